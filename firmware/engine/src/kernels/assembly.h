/* Macros for kernels whose whole body is assembly. They stay in C files, so that any project which
 * compiles those has them, and they allocate their own registers at any optimisation level. */
#ifndef SAYSO_ASSEMBLY_H
#define SAYSO_ASSEMBLY_H

#include "kernels.h"

/* A compiler must add nothing to such a body: its code would overwrite the arguments. Before
 * version 8, GCC would also conclude from a body that it cannot read that no register changes. */
#if defined(__clang__) || __GNUC__ >= 11
#define SAYSO_NO_PROLOGUE no_stack_protector
#else
#pragma GCC diagnostic ignored "-Wreturn-type" /* GCC 8 looks for a return statement in one. */
#define SAYSO_NO_PROLOGUE used, optimize("no-stack-protector", "no-ipa-ra")
#endif
#define SAYSO_ASSEMBLY __attribute__((naked, no_instrument_function, SAYSO_NO_PROLOGUE))
#define SAYSO_ARG __attribute__((unused)) /* the body finds its arguments in r0-r3 */

#if SAYSO_HOP_SAMPLES != 160 || SAYSO_ITAKURA_TERMS != 10 || SAYSO_MAX_DISTANCE_Q8 != 8191
#error "The kernels' assembly hard-codes these constants."
#endif

#ifdef SAYSO_KERNELS_M0
#define UNIFIED(text) __asm__(".syntax unified\n" text)

/* Leaves the arguments at sp + 16, 20, 24 and 28. */
#define ENTER                                                                                      \
    "  push {r0-r7, lr}\n"                                                                         \
    "  mov r4, r8\n  mov r5, r9\n  mov r6, r10\n  mov r7, r11\n"                                   \
    "  push {r4-r7}\n"
#define LEAVE                                                                                      \
    "  pop {r4-r7}\n"                                                                              \
    "  mov r8, r4\n  mov r9, r5\n  mov r10, r6\n  mov r11, r7\n"                                   \
    "  pop {r0-r7, pc}\n"
#endif

/* sayso_log2_q8 with its constants folded: for a mantissa m and z leading zeros, it is ((LINE -
 * BEND m) m + BASE >> 16) - 256 z. The kernels first subtract the residual from BASE. */
#define SAYSO_LOG_CONSTANTS                                                                        \
    ".set LOG_BEND, 89\n"                                                                          \
    ".set LOG_LINE, 65536 + 256 * LOG_BEND\n"                                                      \
    ".set LOG_BASE, 49152 + (31 << 24)\n"

#endif
