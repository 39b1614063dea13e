/* Measurement of stack usage. */
#ifndef SAYSO_STACK_H
#define SAYSO_STACK_H

#include <stdint.h>

/* Return the peak stack usage since reset, in bytes; 0 on the host. */
uint32_t stack_peak_bytes(void);

#if defined(__arm__) || defined(__riscv)
__attribute__((always_inline)) static inline const uint32_t *get_stack_pointer(void) {
    const uint32_t *pointer;
#ifdef __riscv
    __asm__ volatile("mv %0, sp" : "=r"(pointer));
#else
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
#endif
    return pointer;
}
#endif

#endif
