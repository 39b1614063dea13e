/* CMSIS-DSP expects its intrinsics from CMSIS-Core, which its source package lacks. These map them
 * to the same instructions, so that it runs its fastest path. */
#ifndef SAYSO_CMSIS_COMPILER_H
#define SAYSO_CMSIS_COMPILER_H

#include <arm_acle.h>
#include <stdint.h>

#define __ASM __asm__
#define __ALIGNED(bytes) __attribute__((aligned(bytes)))
#define __STATIC_INLINE static inline
#define __STATIC_FORCEINLINE __attribute__((always_inline)) static inline
#define __WEAK __attribute__((weak))
#define __CLZ(value) ((value) == 0 ? 32 : __builtin_clz(value))
#define __ROR(value, bits) ((uint32_t)(value) >> (bits) | (uint32_t)(value) << (32 - (bits)))

#ifdef __ARM_FEATURE_DSP
#define __FPU_USED 1
#define __SSAT(value, bits) ((int32_t)__builtin_arm_ssat(value, bits))
#define __USAT __builtin_arm_usat
#define __QADD __qadd
#define __QSUB __qsub
#define __QADD16 __qadd16
#define __QSUB16 __qsub16
#define __QASX __qasx
#define __QSAX __qsax
#define __SHADD16 __shadd16
#define __SHSUB16 __shsub16
#define __SHASX __shasx
#define __SHSAX __shsax
#define __SMLAD __smlad
#define __SMLADX __smladx
#define __SMLALD __smlald
#define __SMLSDX __smlsdx
#define __SMUAD __smuad
#define __SMUADX __smuadx
#define __SMUSD __smusd
#define __SMUSDX __smusdx
#define __SXTB16 __sxtb16
#define __PKHBT(low, high, bits)                                                                   \
    __extension__({                                                                                \
        uint32_t pair;                                                                             \
        __asm__("pkhbt %0, %1, %2, lsl %3" : "=r"(pair) : "r"(low), "r"(high), "I"(bits));         \
        pair;                                                                                      \
    })
#else
__STATIC_FORCEINLINE int32_t __SSAT(int32_t value, uint32_t bits) {
    const int32_t highest = (int32_t)((1u << (bits - 1)) - 1);
    return value > highest ? highest : value < ~highest ? ~highest : value;
}
#endif

#endif
