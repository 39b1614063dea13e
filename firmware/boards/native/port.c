/* The host as a board: standard input and output emulate the UART. */
#define _POSIX_C_SOURCE 200809L

#include "port.h"
#include "stack.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef _WIN32

#include <fcntl.h>
#include <windows.h>

void port_start(void) {
    (void)_setmode(STDIN_FILENO, _O_BINARY);
    (void)_setmode(STDOUT_FILENO, _O_BINARY);
}

/* The call fails on a file and on a closed pipe, and a read of either returns at once. */
static bool is_input_ready(void) {
    DWORD count;
    return !PeekNamedPipe(GetStdHandle(STD_INPUT_HANDLE), NULL, 0, NULL, &count, NULL) || count > 0;
}

#else

#include <poll.h>

void port_start(void) {
}

static bool is_input_ready(void) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    return poll(&input, 1, 0) > 0;
}

#endif

static uint8_t received[1024];
static size_t received_count, read_index;

void port_uart_wait(void) {
    if (read_index == received_count) {
        (void)fflush(stdout);
        const ssize_t count = read(STDIN_FILENO, received, sizeof received);
        if (count <= 0) {
            exit(EXIT_SUCCESS); /* The peer closed the stream. */
        }
        received_count = (size_t)count;
        read_index = 0;
    }
}

bool port_uart_read(uint8_t *byte) {
    if (read_index == received_count) {
        (void)fflush(stdout);
        if (!is_input_ready()) {
            return false;
        }
        port_uart_wait();
    }
    *byte = received[read_index++];
    return true;
}

void port_uart_write(uint8_t byte) {
    (void)putchar(byte);
}

uint32_t port_ticks(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)now.tv_sec * 1000000u + (uint32_t)(now.tv_nsec / 1000);
}

uint32_t stack_peak_bytes(void) {
    return 0;
}
