/* Switch from the ring oscillator to the 12 MHz crystal and both PLLs. RP2040 data sheet, chapters
 * Clocks, Crystal Oscillator, PLL and Watchdog. */
#include "rp2040.h"

#define CRYSTAL_MHZ 12u
#define CRYSTAL_CONTROL REGISTER(0x40024000u)
#define CRYSTAL_STATUS REGISTER(0x40024004u)
#define CRYSTAL_STARTUP REGISTER(0x4002400Cu)
#define CRYSTAL_1_TO_15_MHZ 0xAA0u
#define CRYSTAL_ENABLE (0xFABu << 12)
#define CRYSTAL_STABLE (1u << 31)
/* In units of 256 cycles. A Pico needs 1 ms; the crystals of some other boards need far more. */
#define CRYSTAL_64_MS (64000u * CRYSTAL_MHZ / 256u)

#define PLL_SYSTEM 0x40028000u
#define PLL_USB 0x4002C000u
#define PLL_STATUS(pll) REGISTER(pll)
#define PLL_POWER_UP(pll) CLEAR_BITS((pll) + 0x4u)
#define PLL_MULTIPLIER(pll) REGISTER((pll) + 0x8u)
#define PLL_DIVIDERS(pll) REGISTER((pll) + 0xCu)
#define PLL_LOCKED (1u << 31)
#define PLL_CORE_AND_OSCILLATOR (1u << 0 | 1u << 5)
#define PLL_OUTPUT (1u << 3)

#define CLOCK_REFERENCE 0x40008030u
#define CLOCK_SYSTEM 0x4000803Cu
#define CLOCK_PERIPHERALS 0x40008048u
#define CLOCK_ADC 0x40008060u
#define CLOCK_CONTROL(clock) REGISTER(clock)
#define CLOCK_DIVIDER(clock) REGISTER((clock) + 0x4u)
#define CLOCK_SELECTED(clock) REGISTER((clock) + 0x8u)
#define CLOCK_RESUSCITATION REGISTER(0x40008078u)
#define CLOCK_ENABLE (1u << 11)
#define UNDIVIDED (1u << 8)
#define REFERENCE_FROM_CRYSTAL 2u
#define SYSTEM_FROM_REFERENCE 0u
#define SYSTEM_FROM_AUXILIARY 1u

#define TICK REGISTER(0x4005802Cu)
#define TICK_ENABLE (1u << 9)

#if BOARD_CLOCK_HZ != 125000000u || BOARD_TICK_HZ != 1000000u
#error "board.json must set clock_hz to 125000000 and tick_hz to 1000000"
#endif

static void start_crystal(void) {
    CRYSTAL_STARTUP = CRYSTAL_64_MS;
    CRYSTAL_CONTROL = CRYSTAL_ENABLE | CRYSTAL_1_TO_15_MHZ;
    while (!(CRYSTAL_STATUS & CRYSTAL_STABLE)) {
    }
}

/* Start `pll` at crystal * multiplier / (divider1 * divider2). The VCO needs 750 to 1600 MHz. */
static void start_pll(uint32_t pll, uint32_t multiplier, uint32_t divider1, uint32_t divider2) {
    PLL_MULTIPLIER(pll) = multiplier;
    PLL_POWER_UP(pll) = PLL_CORE_AND_OSCILLATOR;
    while (!(PLL_STATUS(pll) & PLL_LOCKED)) {
    }
    PLL_DIVIDERS(pll) = divider1 << 16 | divider2 << 12;
    PLL_POWER_UP(pll) = PLL_OUTPUT;
}

/* Switch only the glitch-free multiplexer: the auxiliary one must not change while in use. */
static void select_source(uint32_t clock, uint32_t source) {
    CLOCK_CONTROL(clock) = (CLOCK_CONTROL(clock) & ~3u) | source;
    while (CLOCK_SELECTED(clock) != 1u << source) {
    }
}

void start_clocks(void) {
    /* After a debugger's reset the clocks may still run from the PLLs that are about to stop. */
    CLOCK_RESUSCITATION = 0;
    CLEAR_BITS(CLOCK_PERIPHERALS) = CLOCK_ENABLE;
    CLEAR_BITS(CLOCK_ADC) = CLOCK_ENABLE;
    start_crystal();
    select_source(CLOCK_SYSTEM, SYSTEM_FROM_REFERENCE);
    select_source(CLOCK_REFERENCE, REFERENCE_FROM_CRYSTAL);
    CLOCK_DIVIDER(CLOCK_REFERENCE) = UNDIVIDED;
    CLOCK_DIVIDER(CLOCK_SYSTEM) = UNDIVIDED;
    CLOCK_DIVIDER(CLOCK_ADC) = UNDIVIDED;

    /* Auxiliary source 0 is the right one for all three: the system PLL for the system, the system
     * clock for the peripherals, the USB PLL for the ADC. */
    CLOCK_CONTROL(CLOCK_SYSTEM) = SYSTEM_FROM_REFERENCE;
    CLOCK_CONTROL(CLOCK_PERIPHERALS) = 0;
    CLOCK_CONTROL(CLOCK_ADC) = 0;

    reset_peripherals(BLOCK_PLLS);
    start_pll(PLL_SYSTEM, 125, 6, 2);
    start_pll(PLL_USB, 100, 5, 5);
    select_source(CLOCK_SYSTEM, SYSTEM_FROM_AUXILIARY);
    CLOCK_CONTROL(CLOCK_PERIPHERALS) = CLOCK_ENABLE;
    CLOCK_CONTROL(CLOCK_ADC) = CLOCK_ENABLE;
    TICK = TICK_ENABLE | CRYSTAL_MHZ;
}
