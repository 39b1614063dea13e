/* Definitions shared within the Pico's port. Registers: RP2040 data sheet. */
#ifndef SAYSO_RP2040_H
#define SAYSO_RP2040_H

#include <stdbool.h>

#include "cortex_m.h"

/* Each peripheral register has aliases that set or clear bits in one step. */
#define SET_BITS(address) REGISTER((address) + 0x2000u)
#define CLEAR_BITS(address) REGISTER((address) + 0x3000u)

#define RESETS_HOLD 0x4000C000u
#define RESETS_DONE REGISTER(0x4000C008u)
#define BLOCK_ADC (1u << 0)
#define BLOCK_DMA (1u << 2)
#define BLOCK_PINS (1u << 5 | 1u << 8)
#define BLOCK_PLLS (1u << 12 | 1u << 13)
#define BLOCK_TIMER (1u << 21)
#define BLOCK_UART0 (1u << 22)

#define PIN_FUNCTION(pin) REGISTER(0x40014004u + 8u * (pin))
#define PAD(pin) REGISTER(0x4001C004u + 4u * (pin))

#define DMA_LINE 11u
#define UART_LINE 20u

#define ADC_CLOCK_HZ 48000000u

/* Assert and release the reset of the peripherals in `mask`, whose clocks must be on. A debugger's
 * reset leaves them running. */
static inline void reset_peripherals(uint32_t mask) {
    SET_BITS(RESETS_HOLD) = mask;
    CLEAR_BITS(RESETS_HOLD) = mask;
    while ((RESETS_DONE & mask) != mask) {
    }
}

/* Prevent the compiler from reordering a buffer's accesses past the counter that publishes it. */
static inline void insert_compiler_barrier(void) {
    __asm__ volatile("" ::: "memory");
}

/* Run the system and UART at BOARD_CLOCK_HZ, the ADC at ADC_CLOCK_HZ and the tick at 1 MHz. */
void start_clocks(void);

void handle_microphone_interrupt(void);
bool microphone_has_block(void);

#endif
