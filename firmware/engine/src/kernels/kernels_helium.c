/* For cores with the M-profile vector extension: Cortex-M52, M55 and M85.
 *
 * In assembly, because GCC 12 makes loops of up to twice the length from the intrinsics. A
 * vector's sum can go only to an even register. Only q4-q7 need saving, so few loops use them. */
#include "kernels_portable.h"

#ifdef SAYSO_KERNELS_HELIUM

#include "assembly.h"

uint64_t sayso_compute_difference(const int16_t *samples, size_t count, int16_t previous,
                                  int16_t *out) {
    register uint32_t low __asm__("r4") = 0;
    register uint32_t high __asm__("r5") = 0;
    __asm__ volatile("  wlstp.16 lr, %[count], 2f\n"
                     "1:vldrh.16 q0, [%[samples]], #16\n"
                     "  vmov q1, q0\n"
                     "  vshlc q1, %[carried], #16\n"
                     "  vqsub.s16 q0, q0, q1\n"
                     "  vstrh.16 q0, [%[out]], #16\n"
                     "  vmlaldava.s16 r4, r5, q0, q0\n"
                     "  letp lr, 1b\n"
                     "2:"
                     : [samples] "+&r"(samples), [out] "+&r"(out), [carried] "+&r"(previous),
                       "+&r"(low), "+&r"(high)
                     : [count] "r"(count)
                     : "lr", "q0", "q1", "memory");
    return (uint64_t)high << 32 | low;
}

SAYSO_ASSEMBLY void sayso_apply_window(SAYSO_ARG const int16_t *hop,
                                       SAYSO_ARG const int16_t *window_q15,
                                       SAYSO_ARG unsigned shift, SAYSO_ARG int16_t *out) {
    __asm__("  push {lr}\n"
            "  negs r2, r2\n"
            "  mov lr, #160 / 8\n"
            "1:vldrh.16 q0, [r0], #16\n"
            "  vldrh.16 q1, [r1], #16\n"
            "  vmullb.s16 q2, q0, q1\n"
            "  vmullt.s16 q3, q0, q1\n"
            "  vshl.s32 q2, r2\n"
            "  vshl.s32 q3, r2\n"
            "  vmovnt.i32 q2, q3\n"
            "  vstrh.16 q2, [r3], #16\n"
            "  le lr, 1b\n"
            "  pop {pc}\n");
}

/* A lag at a time, over the whole hop, would load two vectors for each multiply. So five vectors of
 * the hop stay in q1-q5 while every lag passes over them. */
SAYSO_ASSEMBLY void sayso_accumulate_lags(SAYSO_ARG const int16_t *hop, SAYSO_ARG unsigned order,
                                          SAYSO_ARG int32_t *lags) {
    __asm__("  push {r4, r5, lr}\n"
            "  vpush {d8-d11}\n"
            "  add r5, r0, #2 * 160\n"
            "1:adds r3, r0, #2\n"
            "  .irp held, 1, 2, 3, 4, 5\n"
            "    vldrh.16 q\\held, [r0], #16\n"
            "  .endr\n"
            "  mov r12, r2\n"
            "  add lr, r1, #1\n"
            "2:ldr r4, [r12]\n"
            "  vldrh.16 q0, [r3, #-2]!\n"
            "  .irp held, 1, 2, 3, 4\n"
            "    vmlava.s16 r4, q\\held, q0\n"
            "    vldrh.16 q0, [r3, #16 * \\held]\n"
            "  .endr\n"
            "  vmlava.s16 r4, q5, q0\n"
            "  str r4, [r12], #4\n"
            "  le lr, 2b\n"
            "  cmp r0, r5\n"
            "  bne 1b\n"
            "  vpop {d8-d11}\n"
            "  pop {r4, r5, pc}\n");
}

/* Terms 0 to 7, then terms 2 to 9 with zeros against the first six, so nothing is overread. */
SAYSO_ASSEMBLY void sayso_multiply_rows_i16(SAYSO_ARG const int16_t *rows,
                                            SAYSO_ARG const int16_t *vector, SAYSO_ARG size_t count,
                                            SAYSO_ARG int32_t *dots) {
    __asm__("  push {lr}\n"
            "  vldrh.16 q1, [r1]\n"
            "  ldr r1, [r1, #16]\n"
            "  vmov.i32 q2, #0\n"
            "  vmov.32 q2[3], r1\n"
            "  dls lr, r2\n"
            "1:vldrh.16 q0, [r0], #4\n"
            "  vmlav.s16 r2, q0, q1\n"
            "  vldrh.16 q0, [r0], #16\n"
            "  vmlava.s16 r2, q0, q2\n"
            "  str r2, [r3], #4\n"
            "  le lr, 1b\n"
            "  pop {pc}\n");
}

/* A loop for each width, with the vector in q1-q6. The end of the widest passes through q7. */
SAYSO_ASSEMBLY void sayso_multiply_rows_i8(SAYSO_ARG const int8_t *rows,
                                           SAYSO_ARG const int8_t *vector, SAYSO_ARG size_t width,
                                           SAYSO_ARG size_t count, SAYSO_ARG int32_t *dots) {
    __asm__("  ldr r12, [sp]\n"
            "  push {lr}\n"
            "  vpush {d8-d15}\n"
            "  dls lr, r3\n"
            "  .irp vectors, 1, 2, 3, 4, 6, 8\n"
            "    .if \\vectors == 6\n"
            "      vldrb.8 q5, [r1], #16\n"
            "    .endif\n"
            "    .if \\vectors <= 6\n"
            "      vldrb.8 q\\vectors, [r1], #16\n"
            "    .endif\n"
            "    cmp r2, #16 * \\vectors\n"
            "    bne 2f\n"
            "1:  vldrb.8 q0, [r0], #16\n"
            "    vmlav.s8 r2, q0, q1\n"
            "    .irp held, 2, 3, 4, 5, 6\n"
            "      .if \\held <= \\vectors\n"
            "        vldrb.8 q0, [r0], #16\n"
            "        vmlava.s8 r2, q0, q\\held\n"
            "      .endif\n"
            "    .endr\n"
            "    .if \\vectors == 8\n"
            "      .irp at, 0, 16\n"
            "        vldrb.8 q7, [r1, #\\at]\n"
            "        vldrb.8 q0, [r0], #16\n"
            "        vmlava.s8 r2, q0, q7\n"
            "      .endr\n"
            "    .endif\n"
            "    str r2, [r12], #4\n"
            "    le lr, 1b\n"
            "    b 3f\n"
            "2:\n"
            "  .endr\n"
            "3:vpop {d8-d15}\n"
            "  pop {pc}\n");
}

/* Eight inputs at a time; q2 and q3 are the sums of the even and the odd ones. Each older value is
 * stored back a tap earlier, and the input takes the last one's place. */
void sayso_apply_filter(const sayso_layer *layer, int8_t *history, const int8_t *in, int8_t *out) {
    const size_t width = layer->inputs;
    const size_t older_taps = layer->taps - 1u;
    const size_t newest = older_taps * width;
    const int8_t *filter = layer->filter + newest;
    const int32_t left = -(int32_t)layer->filter_shift;
    history += newest;
    for (const int8_t *end = in + width; in != end; filter += newest + 8, history += newest + 8) {
        __asm__ volatile(
            "  vldrb.s16 q0, [%[in]], #8\n"
            "  vldrb.s16 q1, [%[filter]]\n"
            "  vmullb.s16 q2, q0, q1\n"
            "  vmullt.s16 q3, q0, q1\n"
            "  dls lr, %[older_taps]\n"
            "1:sub %[history], %[width]\n"
            "  sub %[filter], %[width]\n"
            "  vldrb.s16 q4, [%[history]]\n"
            "  vstrb.16 q0, [%[history]]\n"
            "  vldrb.s16 q1, [%[filter]]\n"
            "  vmullb.s16 q0, q4, q1\n"
            "  vadd.i32 q2, q2, q0\n"
            "  vmullt.s16 q0, q4, q1\n"
            "  vadd.i32 q3, q3, q0\n"
            "  vmov q0, q4\n"
            "  le lr, 1b\n"
            "  vrshl.s32 q2, %[left]\n"
            "  vrshl.s32 q3, %[left]\n"
            "  vqmovnb.s32 q0, q2\n"
            "  vqmovnt.s32 q0, q3\n"
            "  vqmovnb.s16 q0, q0\n"
            "  vstrb.16 q0, [%[out]], #8\n"
            : [in] "+&l"(in), [out] "+&l"(out), [filter] "+&l"(filter), [history] "+&l"(history)
            : [width] "r"(width), [older_taps] "r"(older_taps), [left] "r"(left)
            : "lr", "q0", "q1", "q2", "q3", "q4", "memory");
    }
}

void sayso_apply_activation(const sayso_layer *layer, const int32_t *dots, bool rectify,
                            int8_t *values) {
    const int16_t *biases = layer->biases;
    __asm__ volatile("  vdup.32 q2, %[lowest]\n"
                     "  vmov.i32 q3, #127\n"
                     "  dls lr, %[fours]\n"
                     "1:vldrw.32 q0, [%[dots]], #16\n"
                     "  vldrh.s32 q1, [%[biases]], #8\n"
                     "  vadd.i32 q0, q0, q1\n"
                     "  vldrb.s32 q1, [%[values]]\n"
                     "  vshl.s32 q0, %[left]\n"
                     "  vadd.i32 q0, q0, q1\n"
                     "  vmax.s32 q0, q0, q2\n"
                     "  vmin.s32 q0, q0, q3\n"
                     "  vstrb.32 q0, [%[values]], #4\n"
                     "  le lr, 1b\n"
                     : [dots] "+&r"(dots), [biases] "+&l"(biases), [values] "+&l"(values)
                     : [fours] "r"(layer->outputs / 4), [left] "r"(-layer->shift),
                       [lowest] "r"(rectify ? 0 : INT8_MIN)
                     : "lr", "q0", "q1", "q2", "q3", "memory");
}

/* r0-r6 are the fields of `cells`, in order. Shifting the vector by a lane gives the costs one
 * frame back, then the minimum of one and two back. The lane shifted out carries to the next
 * four. */
SAYSO_ASSEMBLY void sayso_extend_itakura(SAYSO_ARG const sayso_cells *cells) {
    __asm__(SAYSO_LOG_CONSTANTS "  push {r4-r8, lr}\n"
                                "  vpush {d8-d11}\n"
                                "  ldm r0, {r0-r6}\n"
                                "  ldr r7, =LOG_BASE\n"
                                "  sub r4, r7, r4, lsl #16\n"
                                "  mov r7, #-LOG_BEND\n"
                                "  ldr r8, =LOG_LINE\n"
                                "  mov r12, #-256\n"
                                "  vmov.i32 q3, #0\n"
                                "  vmov.i32 q4, #1\n"
                                "  vmov.i32 q5, #8191\n"
                                "  dlstp.32 lr, r3\n"
                                "1:vldrw.32 q0, [r1], #16\n"
                                "  vmax.s32 q0, q0, q4\n"
                                "  vclz.i32 q2, q0\n"
                                "  vshl.u32 q0, q0, q2\n"
                                "  vshl.i32 q0, q0, #1\n"
                                "  vshr.u32 q0, q0, #24\n"
                                "  vmul.i32 q1, q0, r7\n"
                                "  vadd.i32 q1, q1, r8\n"
                                "  vmlas.s32 q1, q0, r4\n"
                                "  vshr.s32 q1, q1, #16\n"
                                "  vmla.s32 q1, q2, r12\n"
                                "  vldrh.s32 q0, [r2], #8\n"
                                "  vadd.i32 q1, q1, q0\n"
                                "  vmax.s32 q1, q1, q3\n"
                                "  vmin.s32 q2, q1, q5\n" /* the distances */
                                "  vldrw.32 q0, [r0]\n"
                                "  vmov q1, q0\n"
                                "  vshlc q1, r5, #32\n"
                                "  vmin.s32 q1, q1, q0\n"
                                "  vshlc q1, r6, #32\n"
                                "  vmin.s32 q0, q1, q0\n"
                                "  vadd.i32 q0, q0, q2\n"
                                "  vstrw.32 q0, [r0], #16\n"
                                "  letp lr, 1b\n"
                                "  vpop {d8-d11}\n"
                                "  pop {r4-r8, pc}\n"
                                ".ltorg\n");
}

#endif
