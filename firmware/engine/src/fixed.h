/* Fixed-point helpers. Right shifts of negative numbers are arithmetic, as on every Arm compiler.
 */
#ifndef SAYSO_FIXED_H
#define SAYSO_FIXED_H

#include "compiler.h"

static inline int32_t sayso_min(int32_t a, int32_t b) {
    return a < b ? a : b;
}

static inline int32_t sayso_max(int32_t a, int32_t b) {
    return a > b ? a : b;
}

static inline int32_t sayso_clamp(int32_t value, int32_t low, int32_t high) {
    return sayso_min(sayso_max(value, low), high);
}

static inline int32_t sayso_saturate_i8(int32_t value) {
#if SAYSO_GNU_C && defined(__ARM_FEATURE_SAT) && defined(__thumb2__) /* Clang's M23 claims SAT. */
    __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
    return value;
#else
    return (int8_t)value == value ? value : (value >> 31) ^ INT8_MAX;
#endif
}

static inline int32_t sayso_saturate_i16(int32_t value) {
#if SAYSO_GNU_C && defined(__ARM_FEATURE_SAT) && defined(__thumb2__)
    __asm__("ssat %0, #16, %1" : "=r"(value) : "r"(value));
    return value;
#else
    return (int16_t)value == value ? value : (value >> 31) ^ INT16_MAX;
#endif
}

/* Returns the maximum of I values[5]. */
static inline int32_t sayso_max_of_five(const int16_t *values) {
#if SAYSO_GNU_C && defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED)
    typedef uint32_t __attribute__((may_alias, aligned(2))) pair;
    uint32_t best = *(const pair *)&values[0], other = *(const pair *)&values[2], unused;
    __asm__("ssub16 %1, %0, %2\n  sel %0, %0, %2\n"
            "ssub16 %1, %0, %3\n  sel %0, %0, %3\n"
            "ror %2, %0, #16\n"
            "ssub16 %1, %0, %2\n  sel %0, %0, %2"
            : "+&r"(best), "=&r"(unused), "+&r"(other)
            : "r"(*(const pair *)&values[3])
            : "cc");
    return (int32_t)best >> 16;
#else
    return sayso_max(sayso_max(sayso_max(values[0], values[1]), sayso_max(values[2], values[3])),
                     values[4]);
#endif
}

/* Returns value / divisor, for divisor > 0. A core without division then links one routine only. */
static inline int32_t sayso_divide(int32_t value, int32_t divisor) {
#if defined(__riscv_div) || defined(__ARM_FEATURE_IDIV)
    return value / divisor;
#else
    const int32_t size = (int32_t)((uint32_t)(value < 0 ? -value : value) / (uint32_t)divisor);
    return value < 0 ? -size : size;
#endif
}

/* Returns sum + floor(value * factor / 2^15), for a Q15 `factor` and |value| <= 2^30. */
static inline int32_t sayso_multiply_add_q15(int32_t sum, int32_t value, int32_t factor) {
#if SAYSO_GNU_C && defined(__ARM_FEATURE_DSP) && defined(__thumb2__)
    __asm__("smlawb %0, %1, %2, %3" : "=r"(sum) : "r"(value * 2), "r"(factor), "r"(sum));
    return sum;
#elif SIZE_MAX > UINT32_MAX
    return sum + (int32_t)((int64_t)value * factor >> 15);
#elif defined(__riscv_mul) || defined(__thumb2__) /* The high word is one instruction. */
    return sum + (int32_t)((int64_t)(value * 2) * (factor * 65536) >> 32);
#else
    return sum + (value >> 15) * factor + (((value & 0x7FFF) * factor) >> 15);
#endif
}

/* Returns floor(sqrt(value)), for 0 <= value < 2^30. */
static inline int32_t sayso_sqrt(int32_t value) {
    int32_t root = 0;
    SAYSO_UNROLL(1)
    for (int32_t bit = 1 << 14; bit > 0; bit >>= 1) {
        if ((root + bit) * (root + bit) <= value) {
            root += bit;
        }
    }
    return root;
}

/* RISC-V has no instruction for the highest set bit before Zbb, and the compilers' routines are
 * slower than halving. */
#if SAYSO_GNU_C && !(defined(__riscv) && !defined(__riscv_zbb))
#define SAYSO_DEFINE_FIND_MSB(name, unrolled)                                                      \
    static inline int32_t name(uint32_t value) {                                                   \
        return 31 - __builtin_clz(value);                                                          \
    }
#else
#define SAYSO_DEFINE_FIND_MSB(name, unrolled)                                                      \
    static inline int32_t name(uint32_t value) {                                                   \
        int32_t top = 0;                                                                           \
        SAYSO_UNROLL(unrolled)                                                                     \
        for (int32_t step = 16; step > 0; step /= 2) {                                             \
            if (value >> step != 0) {                                                              \
                value >>= step;                                                                    \
                top += step;                                                                       \
            }                                                                                      \
        }                                                                                          \
        return top;                                                                                \
    }
#endif

/* Both return the index of the highest set bit of `value` > 0. The second is for inner loops. */
SAYSO_DEFINE_FIND_MSB(sayso_find_msb, 1)
SAYSO_DEFINE_FIND_MSB(sayso_find_msb_unrolled, 5)

/* Returns log2(value) in Q8, given its integer part `exponent`, by parabolic interpolation. */
static inline int32_t sayso_interpolate_log2_q8(uint32_t value, int32_t exponent) {
    int32_t mantissa = (int32_t)((value << (31 - exponent)) >> 23) & 0xFF;
    return exponent * 256 + mantissa + ((mantissa * (256 - mantissa) * 89 + 49152) >> 16);
}

/* Returns log2(value) in Q8 to within 0.012, for `value` > 0. */
static inline int32_t sayso_log2_q8(uint32_t value) {
    return sayso_interpolate_log2_q8(value, sayso_find_msb(value));
}

#endif
