/* Vector table and reset handler for any Cortex-M. */
#include "startup.h"

#ifdef __arm__

#include "cortex_m.h"

#define VECTOR_TABLE_OFFSET REGISTER(0xE000ED08u)
#define CONFIGURATION_CONTROL REGISTER(0xE000ED14u)
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88u)

/* Reset the stack pointer first, since the fault may be a stack overflow. */
__attribute__((naked)) static void fault_handler(void) {
    __asm__ volatile("ldr r0, =stack_top\n\tmov sp, r0\n\tmovs r0, %0\n\tbl exit_program\n\t.ltorg"
                     :
                     : "I"(FAULT_STATUS));
}

__attribute__((section(".vectors.core"), used)) static const struct {
    const uint32_t *stack;
    void (*handlers[15])(void);
} vectors = {stack_top,
             {reset_handler, fault_handler, fault_handler, fault_handler, fault_handler,
              fault_handler, fault_handler, 0, 0, 0, fault_handler, fault_handler, 0, fault_handler,
              fault_handler}};

void reset_handler(void) {
    __asm__ volatile("cpsid i" ::: "memory");
#if __ARM_ARCH >= 7
    VECTOR_TABLE_OFFSET = (uint32_t)(uintptr_t)&vectors;
#endif
#if defined(__thumb2__) && !defined(__ARM_FEATURE_UNALIGNED)
    CONFIGURATION_CONTROL |= 1u << 3; /* Trap unaligned accesses; this build makes none. */
#endif
#ifdef __ARM_FEATURE_MVE
    CONFIGURATION_CONTROL |= 1u << 19; /* LOB enables low-overhead loops. */
#endif
#if defined(__ARM_FEATURE_MVE) || defined(__ARM_FP)
    COPROCESSOR_ACCESS |= 0xFu << 20;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
#endif
    init_memory();
    exit_program(main());
}

#endif
