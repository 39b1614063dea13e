/* The half-band filter for cores with the DSP extension. */
#include "half_band.h"

#if defined(SAYSO_KERNELS_M4) || defined(SAYSO_KERNELS_HELIUM)

#include "assembly.h"

/* r10-r12 hold two taps each, outermost first, and lr is the outer sum. The low half of each word
 * of `line` has an outer tap, and the high half of the sixth is the centre. */
SAYSO_ASSEMBLY void sayso_filter_half_band(SAYSO_ARG const int16_t *line, SAYSO_ARG size_t count,
                                           SAYSO_ARG int16_t *low, SAYSO_ARG int16_t *high) {
    __asm__("  push {r4-r11, lr}\n"
            "  ldr r10, =(224 << 16) + (65536 - 88)\n"
            "  ldr r11, =(799 << 16) + (65536 - 432)\n"
            "  ldr r12, =(5179 << 16) + (65536 - 1586)\n"
            "1:adds r4, r0, #24\n"
            "  ldm r4, {r4-r9}\n"
            "  smulbt lr, r4, r12\n"
            "  smlabb lr, r5, r12, lr\n"
            "  smlabt lr, r6, r11, lr\n"
            "  smlabb lr, r7, r11, lr\n"
            "  smlabt lr, r8, r10, lr\n"
            "  smlabb lr, r9, r10, lr\n"
            "  ldm r0, {r4-r9}\n"
            "  smlabb lr, r4, r10, lr\n"
            "  smlabt lr, r5, r10, lr\n"
            "  smlabb lr, r6, r11, lr\n"
            "  smlabt lr, r7, r11, lr\n"
            "  smlabb lr, r8, r12, lr\n"
            "  smlabt lr, r9, r12, lr\n"
            "  asr r9, #16\n"
            "  add r9, #1\n"
            "  add r4, lr, r9, lsl #13\n"
            "  rsb r5, lr, r9, lsl #13\n"
            "  ssat r4, #16, r4, asr #14\n"
            "  ssat r5, #16, r5, asr #14\n"
            "  strh r4, [r2], #2\n"
            "  strh r5, [r3], #2\n"
            "  adds r0, #4\n"
            "  subs r1, #1\n"
            "  bne 1b\n"
            "  pop {r4-r11, pc}\n"
            ".ltorg\n");
}

#endif
