/* Calls to the emulator or the debugger: Arm's "Semihosting for AArch32 and AArch64", and
 * "RISC-V Semihosting", whose three instructions must be uncompressed and on one page. */
#ifndef SAYSO_SEMIHOSTING_H
#define SAYSO_SEMIHOSTING_H

#include <stdint.h>

static inline uint32_t call_semihosting(uint32_t request, const uintptr_t *arguments) {
#ifdef __riscv
    register uint32_t request_and_result __asm__("a0") = request;
    register const uintptr_t *argument_block __asm__("a1") = arguments;
    __asm__ volatile(".balign 16\n.option push\n.option norvc\n"
                     "slli x0, x0, 0x1f\nebreak\nsrai x0, x0, 7\n.option pop"
                     : "+r"(request_and_result)
                     : "r"(argument_block)
                     : "memory");
#else
    register uint32_t request_and_result __asm__("r0") = request;
    register const uintptr_t *argument_block __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xAB" : "+r"(request_and_result) : "r"(argument_block) : "memory");
#endif
    return request_and_result;
}

#endif
