/* Run-time dispatch to AVX2, so that one wheel runs on any x86-64 processor. */
#ifndef SAYSO_AVX2_H
#define SAYSO_AVX2_H

#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>
#include <immintrin.h>
#define HOST_X86 1
#define AVX2 __attribute__((target("avx2")))
#define DISPATCH(name) (has_avx2 ? avx2_##name : portable_##name)

static int has_avx2;

/* __builtin_cpu_supports needs a table in GCC's library, which a cross build does not have. The
 * system must also save the wide registers: Intel's manual, volume 1, "Detection of AVX2". */
__attribute__((constructor, target("xsave"))) static void detect_avx2(void) {
    unsigned a, b, c, d;
    has_avx2 = __get_cpuid(1, &a, &b, &c, &d) && (c & bit_OSXSAVE) && (_xgetbv(0) & 6) == 6 &&
               __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
}
#else
#define HOST_X86 0
#define DISPATCH(name) portable_##name
#endif

static inline int32_t load_pair(const int16_t *values) {
    int32_t pair;
    memcpy(&pair, values, sizeof pair);
    return pair;
}

#endif
