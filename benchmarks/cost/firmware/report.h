/* A benchmark's input, by semihosting, and its output, on the UART. */
#ifndef SAYSO_REPORT_H
#define SAYSO_REPORT_H

#include "port.h"
#include "semihosting.h"

enum { SEMIHOSTING_OPEN = 1, SEMIHOSTING_READ = 6, READ_BINARY = 1 };

static inline uint32_t call_emulator(uint32_t request, uintptr_t a, uintptr_t b, uintptr_t c) {
    const uintptr_t arguments[] = {a, b, c};
    return call_semihosting(request, arguments);
}

static inline uint32_t open_audio(void) {
    static const char name[] = "audio.raw";
    return call_emulator(SEMIHOSTING_OPEN, (uintptr_t)name, READ_BINARY, sizeof name - 1);
}

/* Returns false if fewer than `bytes` remained. */
static inline bool read_audio(uint32_t file, void *buffer, size_t bytes) {
    return call_emulator(SEMIHOSTING_READ, file, (uintptr_t)buffer, bytes) == 0;
}

static inline void write_word(uint32_t word) {
    for (unsigned shift = 0; shift < 32; shift += 8) {
        port_uart_write((uint8_t)(word >> shift));
    }
}

#endif
