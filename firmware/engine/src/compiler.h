/* Everything beyond C99 that the engine asks of a compiler. Without GCC's extensions, as with IAR,
 * it is plain C and uses the portable kernels. */
#ifndef SAYSO_COMPILER_H
#define SAYSO_COMPILER_H

#include <stdint.h>

#if SIZE_MAX < UINT32_MAX
#error "Sayso needs a 32-bit processor."
#endif

/* Arm Compiler 5 and IAR can define __GNUC__, but have other rules for assembly. */
#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(__ICCARM__)
#define SAYSO_GNU_C 1
#define SAYSO_WORD_ALIGNED __attribute__((aligned(4)))
#define SAYSO_NOINLINE __attribute__((noinline)) /* to save stack or flash */
/* Cold code is compiled for size, except on the host. */
#if defined(SAYSO_KERNELS_HOST)
#define SAYSO_COLD
#elif defined(__clang__)
#define SAYSO_COLD __attribute__((cold, minsize))
#else
#define SAYSO_COLD __attribute__((cold))
#endif
#else
#define SAYSO_GNU_C 0
#define SAYSO_WORD_ALIGNED /* The portable kernels need none. */
#define SAYSO_NOINLINE
#define SAYSO_COLD
#endif

#define SAYSO_PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define SAYSO_UNROLL(count) SAYSO_PRAGMA(unroll count)
#elif SAYSO_GNU_C && __GNUC__ >= 8
#define SAYSO_UNROLL(count) SAYSO_PRAGMA(GCC unroll count)
#else
#define SAYSO_UNROLL(count)
#endif

#endif
