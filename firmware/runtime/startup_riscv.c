/* Reset handler for a RISC-V core that starts at the first byte of its flash. */
#include "startup.h"

#ifdef __riscv

/* A trap resets the stack pointer, since the fault may be a stack overflow. Interrupts are masked
 * from reset, so an enabled interrupt line wakes the core but runs no handler. */
__attribute__((naked, section(".boot"))) void reset_handler(void) {
    __asm__ volatile(".option arch, +zicsr\n"
                     "  la sp, stack_top\n"
                     "  la t0, 1f\n"
                     "  csrw mtvec, t0\n"
                     "  call init_memory\n"
                     "  call main\n"
                     "  tail exit_program\n"
                     ".balign 4\n"
                     "1:la sp, stack_top\n"
                     "  li a0, %0\n"
                     "  tail exit_program\n"
                     :
                     : "I"(FAULT_STATUS));
}

#endif
