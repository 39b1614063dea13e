#include "cases.h"
#include "check.h"
#include "port.h"
#include "stack.h"

static void startup_initialises_data_and_bss(void) {
    static volatile uint32_t set[3] = {1, 2, 3};
    static volatile uint32_t unset[3];
    CHECK(set[0] == 1 && set[2] == 3 && unset[0] == 0 && unset[2] == 0);
}

#if defined(__arm__) || defined(__riscv)
static void ticks_count_instructions(void) {
    uint32_t rounds = 500000; /* of two instructions */
    const uint32_t before = port_ticks();
#ifdef __riscv
    __asm__ volatile("1: addi %0, %0, -1\n\tbnez %0, 1b" : "+r"(rounds));
#else
    __asm__ volatile(".syntax unified\n1: subs %0, #1\n\tbne 1b" : "+l"(rounds) : : "cc");
#endif
    const uint64_t ticks = port_ticks() - before;
    const uint64_t counted = ticks * 1000000u / TICKS_PER_MILLION_INSTRUCTIONS;
    CHECK(counted >= 1000000u && counted <= 1000020u);
}

static void stack_peak_reports_stack_usage(void) {
    volatile uint8_t used[600];
    for (size_t i = 0; i < sizeof used; i++) {
        used[i] = 0;
    }
    CHECK(stack_peak_bytes() > sizeof used && stack_peak_bytes() < sizeof used + 200u);
}
#endif

void run_port_tests(void) {
    RUN(startup_initialises_data_and_bss);
#if defined(__arm__) || defined(__riscv)
    RUN(ticks_count_instructions);
    RUN(stack_peak_reports_stack_usage);
#endif
}
