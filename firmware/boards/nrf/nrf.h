/* Common to the nRF51 and nRF52 series: chapters CLOCK, GPIO and TIMER of their manuals. Defines
 * port_ticks(), so include it once. */
#include "cortex_m.h"
#include "port.h"

#define CLOCK_START_CRYSTAL REGISTER(0x40000000u)
#define CLOCK_CRYSTAL_STARTED REGISTER(0x40000100u)
#define CLOCK_STATUS REGISTER(0x4000040Cu)
#define CLOCK_RUNS_FROM_CRYSTAL 0x10001u

/* A pin's number as in the PSEL registers. */
#define PIN(port, index) (32u * (port) + (index))
#define GPIO_BASE(pin) (0x50000000u + 0x300u * ((pin) / 32u))
#define GPIO_SET(pin) REGISTER(GPIO_BASE(pin) + 0x508u)
#define GPIO_CONFIGURE(pin) REGISTER(GPIO_BASE(pin) + 0x700u + 4u * ((pin) % 32u))
#define PIN_INPUT 0x0u
#define PIN_INPUT_PULLED_UP 0xCu
#define PIN_OUTPUT 0x3u
#define PIN_OUTPUT_HIGH_CURRENT 0x303u

/* The nRF51 has no SysTick, and TIMER0 is its only timer of 32 bits. */
#define TIMER_START REGISTER(0x40008000u)
#define TIMER_CAPTURE REGISTER(0x40008040u)
#define TIMER_WIDTH REGISTER(0x40008508u)
#define TIMER_PRESCALER REGISTER(0x40008510u)
#define TIMER_CAPTURED REGISTER(0x40008540u)
#define TIMER_32_BITS 3u

static void drive_pin_high(uint32_t pin, uint32_t configuration) {
    GPIO_SET(pin) = 1u << pin % 32u;
    GPIO_CONFIGURE(pin) = configuration;
}

/* Start the crystal, unless a boot loader left it running, and the 16 MHz tick counter. The
 * internal oscillator may be 5% off, too much for a UART. */
static void start_clocks(void) {
    CLOCK_CRYSTAL_STARTED = 0;
    CLOCK_START_CRYSTAL = 1;
    while (!CLOCK_CRYSTAL_STARTED && CLOCK_STATUS != CLOCK_RUNS_FROM_CRYSTAL) {
    }
    TIMER_WIDTH = TIMER_32_BITS;
    TIMER_PRESCALER = 0;
    TIMER_START = 1;
}

/* An interrupt handler that captures between the two accesses only makes the result later. */
uint32_t port_ticks(void) {
    TIMER_CAPTURE = 1;
    return TIMER_CAPTURED;
}
