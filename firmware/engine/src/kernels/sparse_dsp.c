/* A sparse block for cores with the DSP extension. Helium has its own matrix. */
#include "sparse.h"

#if defined(SAYSO_KERNELS_M4) || defined(SAYSO_KERNELS_HELIUM)

#include "assembly.h"

/* r2 is the next entry, r7 the column's offset and lr the sum. The end stays on the stack, above
 * `out`. A filter is r8, its older taps, and r9, its bias and newest tap. */
SAYSO_ASSEMBLY static void filter_inputs(SAYSO_ARG uint32_t *history, SAYSO_ARG const int8_t *in,
                                         SAYSO_ARG sayso_sparse_vector *out,
                                         SAYSO_ARG const sayso_filter_job *job) {
    __asm__("  push {r2-r11, lr}\n"
            "  ldm r3, {r3-r6}\n"
            "  str r6, [sp, #4]\n"
            "  adds r2, #8\n"
            "  movs r7, #0\n"
            "  mov lr, #0\n"
            "1:.rept 4\n"
            "    ldm r3!, {r8, r9}\n"
            "    ldr r10, [r0]\n"
            "    ldrb r6, [r1], #1\n"
            "    orr r11, r6, r10, lsl #8\n"
            "    str r11, [r0], #4\n"
            "    smulbt r6, r6, r9\n"
            "    sxtah r6, r6, r9\n"
            "    uxtb16 r11, r10\n"
            "    sxtb16 r9, r8\n"
            "    smlad r6, r11, r9, r6\n"
            "    uxtb16 r11, r10, ror #8\n"
            "    sxtb16 r9, r8, ror #8\n"
            "    smlad r6, r11, r9, r6\n"
            "    asrs r6, r4\n"
            "    usat r6, #5, r6\n"
            "    cbz r6, 2f\n"
            "    strd r7, r6, [r2], #8\n"
            "    add lr, r6\n"
            "2:  add r7, r5\n"
            "  .endr\n"
            "  ldr r6, [sp, #4]\n"
            "  cmp r1, r6\n"
            "  bne 1b\n"
            "  ldr r0, [sp]\n"
            "  subs r2, r0\n"
            "  lsrs r2, #3\n"
            "  subs r2, #1\n"
            "  stm r0, {r2, lr}\n"
            "  pop {r2-r11, pc}\n");
}

void sayso_apply_sparse_filter(const sayso_layer *layer, uint32_t *history, const int8_t *in,
                               sayso_sparse_vector *out) {
    const sayso_filter_job job = sayso_create_filter_job(layer, in);
    filter_inputs(history, in, out, &job);
}

#ifdef SAYSO_KERNELS_M4

/* Eight rows at a time, in the halves of r4-r7; see sparse_portable.c. r1 is the next entry, r2 the
 * entries' end and r12 the mask. The stack holds the first entry, the excess, the next dot and the
 * dots' end. */
SAYSO_ASSEMBLY void sayso_multiply_sparse(SAYSO_ARG const int8_t *weights,
                                          SAYSO_ARG const sayso_sparse_vector *vector,
                                          SAYSO_ARG size_t outputs, SAYSO_ARG int32_t *dots) {
    __asm__(".macro one_column offset, value\n"
            "  ldr \\offset, [r0, \\offset]\n"
            "  mla r4, \\offset, \\value, r4\n"
            "  .irp sum, 5, 6, 7\n"
            "    and r3, r12, \\offset, lsr #4 * (\\sum - 4)\n"
            "    mla r\\sum, r3, \\value, r\\sum\n"
            "  .endr\n"
            ".endm\n"

            "  push {r4-r11, lr}\n"
            "  add r4, r3, r2, lsl #2\n"
            "  ldm r1!, {r5, r6}\n"
            "  lsls r6, #3\n"
            "  negs r2, r6\n"
            "  push {r1-r4}\n"
            "  add r2, r1, r5, lsl #3\n"
            "  mov r12, #0x000F000F\n"
            "1:.irp sum, r4, r5, r6, r7\n"
            "    movs \\sum, #0\n"
            "  .endr\n"
            "2:.rept 2\n"
            "    ldm r1!, {r8-r11}\n"
            "    one_column r8, r9\n"
            "    one_column r10, r11\n"
            "  .endr\n"
            "  cmp r1, r2\n"
            "  bne 2b\n"
            "  ldm sp, {r1, r3, r11, lr}\n"
            "  sub r4, r4, r5, lsl #4\n"
            "  sub r4, r4, r6, lsl #8\n"
            "  sub r4, r4, r7, lsl #12\n"
            "  add r8, r3, r4, lsr #16\n"
            "  add r9, r3, r5, lsr #16\n"
            "  add r10, r3, r6, lsr #16\n"
            "  uxtah r4, r3, r4\n"
            "  uxtah r5, r3, r5\n"
            "  uxtah r6, r3, r6\n"
            "  add lr, r3, r7, lsr #16\n"
            "  uxtah r7, r3, r7\n"
            "  stm r11!, {r4-r10, lr}\n"
            "  str r11, [sp, #8]\n"
            "  adds r0, #4\n"
            "  ldr lr, [sp, #12]\n"
            "  cmp r11, lr\n"
            "  bne 1b\n"
            "  add sp, #16\n"
            "  pop {r4-r11, pc}\n"
            ".purgem one_column\n");
}

#else

/* Thirty-two rows at a time. q0 and q1 sum the even and odd rows of the first sixteen, and q2 and
 * q3 those of the rest. r5 is the count and r6 the excess. */
SAYSO_ASSEMBLY void sayso_multiply_sparse(SAYSO_ARG const int8_t *weights,
                                          SAYSO_ARG const sayso_sparse_vector *vector,
                                          SAYSO_ARG size_t outputs, SAYSO_ARG int32_t *dots) {
    __asm__(".macro sixteen_rows at, even, odd\n"
            "  vldrb.u16 q4, [r4, #\\at]\n"
            "  vand q5, q4, q6\n"
            "  vmla.s16 \\even, q5, r7\n"
            "  vshr.u16 q4, q4, #4\n"
            "  vmla.s16 \\odd, q4, r7\n"
            ".endm\n"
            ".macro store_rows even, odd\n"
            "  vmovlb.s16 q4, \\even\n"
            "  vmovlb.s16 q5, \\odd\n"
            "  vmovlt.s16 q6, \\even\n"
            "  vmovlt.s16 q7, \\odd\n"
            "  vst40.32 {q4, q5, q6, q7}, [r3]\n"
            "  vst41.32 {q4, q5, q6, q7}, [r3]\n"
            "  vst42.32 {q4, q5, q6, q7}, [r3]\n"
            "  vst43.32 {q4, q5, q6, q7}, [r3]!\n"
            ".endm\n"

            "  push {r4-r7, lr}\n"
            "  vpush {d8-d15}\n"
            "  ldm r1!, {r5, r6}\n"
            "  lsls r6, #3\n"
            "  negs r6, r6\n"
            "1:.irp sum, q0, q1, q2, q3\n"
            "    vdup.16 \\sum, r6\n"
            "  .endr\n"
            "  vmov.i16 q6, #0xF\n"
            "  mov r12, r1\n"
            "  dls lr, r5\n"
            "2:ldm r12!, {r4, r7}\n"
            "  add r4, r0\n"
            "  sixteen_rows 0, q0, q1\n"
            "  sixteen_rows 8, q2, q3\n"
            "  le lr, 2b\n"
            "  store_rows q0, q1\n"
            "  store_rows q2, q3\n"
            "  adds r0, #16\n"
            "  subs r2, #32\n"
            "  bne 1b\n"
            "  vpop {d8-d15}\n"
            "  pop {r4-r7, pc}\n"
            ".purgem sixteen_rows\n"
            ".purgem store_rows\n");
}

#endif
#endif
