/* Raspberry Pi Pico: UART0 on GP0 and GP1, and the timer. RP2040 data sheet, chapters UART, GPIO
 * and Timer. */
#include "port.h"
#include "rp2040.h"

#define UART_DATA REGISTER(0x40034000u)
#define UART_FLAGS REGISTER(0x40034018u)
#define UART_DIVIDER_INTEGER REGISTER(0x40034024u)
#define UART_DIVIDER_64THS REGISTER(0x40034028u)
#define UART_FORMAT REGISTER(0x4003402Cu)
#define UART_CONTROL REGISTER(0x40034030u)
#define UART_INTERRUPTS REGISTER(0x40034038u)
#define UART_RECEIVE_EMPTY (1u << 4)
#define UART_TRANSMIT_FULL (1u << 5)
#define UART_8_BITS_WITH_FIFOS (3u << 5 | 1u << 4)
#define UART_SEND_AND_RECEIVE (1u << 0 | 1u << 8 | 1u << 9)
#define UART_RECEIVE_AND_TIMEOUT (1u << 4 | 1u << 6)
/* The clock over 16 times the baud rate, in 64ths. */
#define UART_DIVIDER ((4u * BOARD_CLOCK_HZ + BOARD_BAUD / 2u) / BOARD_BAUD)

#define TIMER_MICROSECONDS REGISTER(0x40054028u)

#define TRANSMIT_PIN 0u
#define RECEIVE_PIN 1u
#define FUNCTION_UART 2u
/* The pull-up keeps an unconnected pin idle, so that it receives no noise. */
#define PAD_INPUT_PULLED_UP 0x5Au

/* A power of two, so that the counters may wrap. */
#define RECEIVE_BUFFER_BYTES 1024u

static volatile uint8_t received[RECEIVE_BUFFER_BYTES];
static volatile uint32_t write_count, read_count;

static void handle_uart_interrupt(void) {
    while (!(UART_FLAGS & UART_RECEIVE_EMPTY)) {
        const uint8_t byte = (uint8_t)UART_DATA;
        if (write_count - read_count < RECEIVE_BUFFER_BYTES) {
            received[write_count % RECEIVE_BUFFER_BYTES] = byte;
            write_count++;
        }
    }
}

__attribute__((section(".vectors.device"), used)) static void (*const handlers[])(void) = {
    [DMA_LINE] = handle_microphone_interrupt, [UART_LINE] = handle_uart_interrupt};

void port_start(void) {
    start_clocks();
    reset_peripherals(BLOCK_PINS | BLOCK_TIMER | BLOCK_UART0 | BLOCK_ADC | BLOCK_DMA);

    UART_DIVIDER_INTEGER = UART_DIVIDER / 64u;
    UART_DIVIDER_64THS = UART_DIVIDER % 64u;
    UART_FORMAT = UART_8_BITS_WITH_FIFOS; /* This write also latches the divider. */
    PAD(RECEIVE_PIN) = PAD_INPUT_PULLED_UP;
    PIN_FUNCTION(TRANSMIT_PIN) = FUNCTION_UART;
    PIN_FUNCTION(RECEIVE_PIN) = FUNCTION_UART;
    UART_CONTROL = UART_SEND_AND_RECEIVE;
    UART_INTERRUPTS = UART_RECEIVE_AND_TIMEOUT;

    wake_on_line(UART_LINE);
    __asm__ volatile("cpsie i" ::: "memory");
}

bool port_uart_read(uint8_t *byte) {
    if (write_count == read_count) {
        return false;
    }
    *byte = received[read_count % RECEIVE_BUFFER_BYTES];
    read_count++;
    return true;
}

/* A microphone block also wakes the core. */
void port_uart_wait(void) {
    /* A masked interrupt still wakes the core, so the test cannot race with the sleep. */
    __asm__ volatile("cpsid i" ::: "memory");
    if (write_count == read_count && !microphone_has_block()) {
        __asm__ volatile("wfi");
    }
    __asm__ volatile("cpsie i" ::: "memory");
}

void port_uart_write(uint8_t byte) {
    while (UART_FLAGS & UART_TRANSMIT_FULL) {
    }
    UART_DATA = byte;
}

uint32_t port_ticks(void) {
    return TIMER_MICROSECONDS;
}
