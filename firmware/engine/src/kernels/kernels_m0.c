/* For cores with only 16-bit Thumb: Cortex-M0, M0+, M1 and M23.
 *
 * An M0 loads and multiplies only in r0-r7, and loads signed values only at a base plus an index.
 * So the loops keep their sums in r8-r11, point each base at its array's end, and share one index
 * that counts up to zero, which also ends the loop. */
#include "kernels_portable.h"

#ifdef SAYSO_KERNELS_M0

#include "assembly.h"

/* `count` is even and not 0. r6 and r7 hold the energy; r2 and r4 take turns as the previous
 * sample. */
SAYSO_ASSEMBLY static uint64_t compute_difference_pairs(SAYSO_ARG const int16_t *samples,
                                                        SAYSO_ARG size_t count,
                                                        SAYSO_ARG int32_t previous,
                                                        SAYSO_ARG int16_t *out) {
    UNIFIED(".macro one_sample now, before, clipped, resume\n"
            "  ldrsh \\now, [r0, r1]\n"
            "  subs \\before, \\now, \\before\n"
            "  sxth r5, \\before\n"
            "  subs \\before, r5\n" /* leaves 0 for the carry's addition */
            "  bne \\clipped\\()f\n"
            "\\resume:\n"
            "  strh r5, [r3, r1]\n"
            "  muls r5, r5\n"
            "  adds r6, r5\n"
            "  adcs r7, \\before\n"
            "  adds r1, #2\n"
            ".endm\n"
            ".macro saturate before, resume\n"
            "  asrs \\before, #31\n"
            "  ldr r5, =32767\n"
            "  eors r5, \\before\n"
            "  movs \\before, #0\n"
            "  b \\resume\\()b\n"
            ".endm\n"

            "  push {r4-r7, lr}\n"
            "  lsls r1, #1\n"
            "  adds r0, r1\n"
            "  adds r3, r1\n"
            "  negs r1, r1\n"
            "  movs r6, #0\n"
            "  movs r7, #0\n"
            "1:one_sample r4, r2, 4, 2\n"
            "  one_sample r2, r4, 5, 3\n"
            "  bne 1b\n"
            "  movs r0, r6\n"
            "  movs r1, r7\n"
            "  pop {r4-r7, pc}\n"
            "4:saturate r2, 2\n"
            "5:saturate r4, 3\n"
            ".ltorg\n"
            ".purgem one_sample\n"
            ".purgem saturate\n");
}

uint64_t sayso_compute_difference(const int16_t *samples, size_t count, int16_t previous,
                                  int16_t *out) {
    size_t odd = count % 2;
    uint64_t energy = portable_compute_difference(samples, odd, previous, out);
    if (count > 1) {
        energy += compute_difference_pairs(samples + odd, count - odd, odd ? *samples : previous,
                                           out + odd);
    }
    return energy;
}

/* One load brings two samples. The window is positive, so it can be loaded unsigned. */
SAYSO_ASSEMBLY void sayso_apply_window(SAYSO_ARG const int16_t *hop,
                                       SAYSO_ARG const int16_t *window_q15,
                                       SAYSO_ARG unsigned shift, SAYSO_ARG int16_t *out) {
    UNIFIED("  push {r4-r7, lr}\n"
            "  movs r4, #160\n"
            "  lsls r4, #1\n"
            "  adds r4, r0\n"
            "  mov r12, r4\n"
            "1:.irp at, 0, 8\n"
            "    ldm r0!, {r4, r5}\n"
            "    .irp pair, 4, 5\n"
            "      sxth r6, r\\pair\n"
            "      asrs r\\pair, #16\n"
            "      ldrh r7, [r1, #\\at + 4 * (\\pair - 4)]\n"
            "      muls r6, r7\n"
            "      asrs r6, r2\n"
            "      strh r6, [r3, #\\at + 4 * (\\pair - 4)]\n"
            "      ldrh r7, [r1, #\\at + 4 * (\\pair - 4) + 2]\n"
            "      muls r\\pair, r7\n"
            "      asrs r\\pair, r2\n"
            "      strh r\\pair, [r3, #\\at + 4 * (\\pair - 4) + 2]\n"
            "    .endr\n"
            "  .endr\n"
            "  adds r1, #16\n"
            "  adds r3, #16\n"
            "  cmp r0, r12\n"
            "  bne 1b\n"
            "  pop {r4-r7, pc}\n");
}

/* Adds to four consecutive lags; `earlier` is the hop less the first of them. r4-r7 hold the last
 * four earlier samples and take turns: the oldest is multiplied where it is, and is then free. */
SAYSO_ASSEMBLY static void correlate_four_lags(SAYSO_ARG const int16_t *hop,
                                               SAYSO_ARG const int16_t *earlier,
                                               SAYSO_ARG int32_t *lags) {
    UNIFIED(".macro one_sample newest, second, third, oldest\n"
            "  ldrsh \\newest, [r1, r2]\n"
            "  ldrsh r3, [r0, r2]\n"
            "  muls \\oldest, r3\n"
            "  add r11, \\oldest\n"
            "  mov \\oldest, \\third\n"
            "  muls \\oldest, r3\n"
            "  add r10, \\oldest\n"
            "  mov \\oldest, \\second\n"
            "  muls \\oldest, r3\n"
            "  add r9, \\oldest\n"
            "  muls r3, \\newest\n"
            "  add r8, r3\n"
            "  adds r2, #2\n"
            ".endm\n"

            "  push {r4-r7, lr}\n"
            "  mov r4, r8\n  mov r5, r9\n  mov r6, r10\n  mov r7, r11\n"
            "  push {r4-r7}\n"
            "  mov r12, r2\n"
            "  ldm r2!, {r4-r7}\n"
            "  mov r8, r4\n  mov r9, r5\n  mov r10, r6\n  mov r11, r7\n"
            "  movs r2, #0\n"
            "  .irp held, r5, r6, r7\n"
            "    subs r2, #2\n"
            "    ldrsh \\held, [r1, r2]\n"
            "  .endr\n"
            "  movs r2, #160\n"
            "  lsls r2, #1\n"
            "  adds r0, r2\n"
            "  adds r1, r2\n"
            "  negs r2, r2\n"
            "1:one_sample r4, r5, r6, r7\n"
            "  one_sample r7, r4, r5, r6\n"
            "  one_sample r6, r7, r4, r5\n"
            "  one_sample r5, r6, r7, r4\n"
            "  bne 1b\n"
            "  mov r2, r12\n"
            "  mov r4, r8\n  mov r5, r9\n  mov r6, r10\n  mov r7, r11\n"
            "  stm r2!, {r4-r7}\n"
            "  pop {r4-r7}\n"
            "  mov r8, r4\n  mov r9, r5\n  mov r10, r6\n  mov r11, r7\n"
            "  pop {r4-r7, pc}\n"
            ".purgem one_sample\n");
}

/* Lags 0 and 1, in r3 and r4. A pair's first sample meets both its neighbours in one multiply. */
SAYSO_ASSEMBLY static void correlate_first_lags(SAYSO_ARG const int16_t *hop,
                                                SAYSO_ARG int32_t *lags) {
    UNIFIED(".macro one_pair pair, before\n"
            "  ldm r0!, {\\pair}\n"
            "  sxth r2, \\pair\n"
            "  asrs \\pair, #16\n"
            "  adds \\before, \\pair\n"
            "  muls \\before, r2\n"
            "  adds r4, \\before\n"
            "  muls r2, r2\n"
            "  adds r3, r2\n"
            "  movs r2, \\pair\n"
            "  muls r2, r2\n"
            "  adds r3, r2\n"
            ".endm\n"

            "  push {r4-r7, lr}\n"
            "  ldr r3, [r1]\n"
            "  ldr r4, [r1, #4]\n"
            "  subs r5, r0, #2\n"
            "  ldrh r5, [r5]\n"
            "  sxth r5, r5\n"
            "  movs r7, #160 / 4\n"
            "1:one_pair r6, r5\n"
            "  one_pair r5, r6\n"
            "  subs r7, #1\n"
            "  bne 1b\n"
            "  stm r1!, {r3, r4}\n"
            "  pop {r4-r7, pc}\n"
            ".purgem one_pair\n");
}

SAYSO_NOINLINE static void correlate_one_lag(const int16_t *hop, size_t lag, int32_t *lags) {
    lags[lag] += portable_compute_lag(hop, lag);
}

void sayso_accumulate_lags(const int16_t *hop, unsigned order, int32_t *lags) {
    correlate_first_lags(hop, lags);
    size_t first = 2;
    for (; first <= order && first + 3 <= SAYSO_MAX_ORDER; first += 4) {
        correlate_four_lags(hop, hop - first, &lags[first]);
    }
    for (; first <= order; first++) {
        correlate_one_lag(hop, first, lags);
    }
}

/* Four rows of `bytes` at a time, for as many fours as lie before `end`, the fifth argument. r4-r7
 * are the rows' bases and r1 the vector's. */
#define FOUR_ROWS(name, type, load, size, unrolled)                                                \
    SAYSO_ASSEMBLY static void name(SAYSO_ARG const type *rows, SAYSO_ARG const type *vector,      \
                                    SAYSO_ARG size_t bytes, SAYSO_ARG int32_t *dots,               \
                                    SAYSO_ARG const int32_t *end) {                                \
        UNIFIED(ENTER "  mov r12, r2\n"                                                            \
                      "  mov lr, r3\n"                                                             \
                      "  adds r1, r2\n"                                                            \
                      "  movs r7, r0\n"                                                            \
                      "  movs r0, #0\n"                                                            \
                      "1:mov r8, r0\n  mov r9, r0\n  mov r10, r0\n  mov r11, r0\n"                 \
                      "  mov r2, r12\n"                                                            \
                      "  adds r4, r7, r2\n"                                                        \
                      "  adds r5, r4, r2\n"                                                        \
                      "  adds r6, r5, r2\n"                                                        \
                      "  adds r7, r6, r2\n"                                                        \
                      "  negs r0, r2\n"                                                            \
                      "2:.rept " #unrolled "\n"                                                    \
                      "  " load " r2, [r1, r0]\n"                                                  \
                      "  " load " r3, [r4, r0]\n  muls r3, r2\n  add r8, r3\n"                     \
                      "  " load " r3, [r5, r0]\n  muls r3, r2\n  add r9, r3\n"                     \
                      "  " load " r3, [r6, r0]\n  muls r3, r2\n  add r10, r3\n"                    \
                      "  " load " r3, [r7, r0]\n  muls r3, r2\n  add r11, r3\n"                    \
                      "  adds r0, #" #size "\n"                                                    \
                      "  .endr\n"                                                                  \
                      "  bne 2b\n"                                                                 \
                      "  mov r2, lr\n"                                                             \
                      "  mov r3, r8\n  mov r4, r9\n  mov r5, r10\n  mov r6, r11\n"                 \
                      "  stm r2!, {r3-r6}\n"                                                       \
                      "  mov lr, r2\n"                                                             \
                      "  ldr r3, [sp, #52]\n"                                                      \
                      "  cmp r2, r3\n"                                                             \
                      "  bne 1b\n" LEAVE);                                                         \
    }

FOUR_ROWS(multiply_four_rows_i16, int16_t, "ldrsh", 2, 5)
FOUR_ROWS(multiply_four_rows_i8, int8_t, "ldrsb", 1, 4)

void sayso_multiply_rows_i16(const int16_t *rows, const int16_t *vector, size_t count,
                             int32_t *dots) {
    size_t blocked_rows = count & ~3u;
    if (blocked_rows > 0) {
        multiply_four_rows_i16(rows, vector, SAYSO_ITAKURA_TERMS * sizeof *rows, dots,
                               dots + blocked_rows);
    }
    portable_multiply_rows_i16(rows + blocked_rows * SAYSO_ITAKURA_TERMS, vector, count % 4,
                               dots + blocked_rows);
}

/* The row and the vector lie from `index` up to their ends. */
SAYSO_ASSEMBLY static int32_t multiply_row_i8(SAYSO_ARG const int8_t *row_end,
                                              SAYSO_ARG const int8_t *end, SAYSO_ARG int index) {
    UNIFIED("  push {r4, r5, lr}\n"
            "  movs r5, #0\n"
            "1:.rept 4\n"
            "    ldrsb r3, [r0, r2]\n"
            "    ldrsb r4, [r1, r2]\n"
            "    muls r3, r4\n"
            "    adds r5, r3\n"
            "    adds r2, #1\n"
            "  .endr\n"
            "  bne 1b\n"
            "  movs r0, r5\n"
            "  pop {r4, r5, pc}\n");
}

void sayso_multiply_rows_i8(const int8_t *rows, const int8_t *vector, size_t width, size_t count,
                            int32_t *dots) {
    size_t blocked_rows = count & ~3u;
    if (blocked_rows > 0) {
        multiply_four_rows_i8(rows, vector, width, dots, dots + blocked_rows);
    }
    for (; blocked_rows < count; blocked_rows++) {
        dots[blocked_rows] =
            multiply_row_i8(rows + (blocked_rows + 1) * width, vector + width, -(int)width);
    }
}

/* `filter_inputs` loads these into r0-r5. */
typedef struct {
    const int8_t *filter;
    int8_t *history;
    size_t width;
    size_t newest; /* the last tap's offset */
    int32_t half;
    unsigned shift;
} filter_job;

/* One input at a time, from its newest tap back; r4 is the tap's offset and r5 the sum. r6 and r7
 * take turns as the value that moves a tap back. `in` is in r12 and `out` in lr. */
SAYSO_ASSEMBLY static void filter_inputs(SAYSO_ARG const filter_job *job,
                                         SAYSO_ARG const int8_t *in, SAYSO_ARG int8_t *out) {
    UNIFIED(".macro one_tap newer, older\n"
            "  ldrsb \\older, [r1, r4]\n"
            "  strb \\newer, [r1, r4]\n"
            "  ldrsb \\newer, [r0, r4]\n"
            "  muls \\newer, \\older\n"
            "  adds r5, \\newer\n"
            "  subs r4, r2\n"
            ".endm\n"

            ENTER "  mov r12, r1\n"
            "  mov lr, r2\n"
            "  ldm r0, {r0-r5}\n"
            "  mov r8, r3\n"
            "  mov r9, r4\n"
            "  mov r10, r5\n"
            "  negs r3, r2\n" /* the index of `in` and `out`, from their ends */
            "  add r12, r2\n"
            "  add lr, r2\n"
            "1:mov r4, r8\n"
            "  mov r6, r12\n"
            "  ldrsb r6, [r6, r3]\n"
            "  ldrsb r5, [r0, r4]\n"
            "  muls r5, r6\n"
            "  subs r4, r2\n"
            "2:one_tap r6, r7\n"
            "  bmi 3f\n"
            "  one_tap r7, r6\n"
            "  bpl 2b\n"
            "3:add r5, r9\n"
            "  mov r4, r10\n"
            "  asrs r5, r4\n"
            "  sxtb r4, r5\n"
            "  cmp r4, r5\n"
            "  bne 5f\n"
            "4:mov r6, lr\n"
            "  strb r4, [r6, r3]\n"
            "  adds r0, #1\n"
            "  adds r1, #1\n"
            "  adds r3, #1\n"
            "  bne 1b\n" LEAVE "5:asrs r5, #31\n"
            "  movs r4, #127\n"
            "  eors r4, r5\n"
            "  b 4b\n"
            ".purgem one_tap\n");
}

void sayso_apply_filter(const sayso_layer *layer, int8_t *history, const int8_t *in, int8_t *out) {
    const size_t width = layer->inputs;
    const unsigned shift = layer->filter_shift;
    const filter_job job = {layer->filter,   history, width, (layer->taps - 1u) * width,
                            1 << shift >> 1, shift};
    filter_inputs(&job, in, out);
}

/* The values lie from `end + index` up to `end`. */
SAYSO_ASSEMBLY static void rectify_pairs(SAYSO_ARG const int32_t *dots,
                                         SAYSO_ARG const int16_t *biases, SAYSO_ARG unsigned shift,
                                         SAYSO_ARG int8_t *end, SAYSO_ARG int index) {
    UNIFIED(".macro one_value sum\n"
            "  ldm r0!, {r6}\n"
            "  adds \\sum, r6\n"
            "  asrs \\sum, r2\n"
            "  ldrsb r6, [r3, r7]\n"
            "  adds \\sum, r6\n"
            "  asrs r6, \\sum, #31\n"
            "  bics \\sum, r6\n"
            "  cmp \\sum, #127\n"
            "  ble 2f\n"
            "  movs \\sum, #127\n"
            "2:strb \\sum, [r3, r7]\n"
            "  adds r7, #1\n"
            ".endm\n"

            "  push {r4-r7, lr}\n"
            "  ldr r7, [sp, #20]\n"
            "1:ldm r1!, {r5}\n"
            "  sxth r4, r5\n"
            "  asrs r5, #16\n"
            "  one_value r4\n"
            "  one_value r5\n"
            "  bne 1b\n"
            "  pop {r4-r7, pc}\n"
            ".purgem one_value\n");
}

void sayso_apply_activation(const sayso_layer *layer, const int32_t *dots, bool rectify,
                            int8_t *values) {
    if (rectify) {
        rectify_pairs(dots, layer->biases, layer->shift, values + layer->outputs, -layer->outputs);
    } else {
        portable_apply_activation(layer, dots, false, values);
    }
}

/* r0-r6 start as the fields of `cells`. Halving steps stand in for counting leading zeros, in r4.
 */
SAYSO_ASSEMBLY void sayso_extend_itakura(SAYSO_ARG const sayso_cells *cells) {
    UNIFIED(SAYSO_LOG_CONSTANTS ENTER "  ldm r0, {r0-r6}\n"
                                      "  lsls r3, #2\n"
                                      "  adds r3, r0\n"
                                      "  mov r12, r3\n"
                                      "  ldr r3, =-LOG_BEND\n"
                                      "  mov r8, r3\n"
                                      "  ldr r3, =LOG_LINE\n"
                                      "  mov r9, r3\n"
                                      "  ldr r3, =LOG_BASE\n"
                                      "  lsls r4, #16\n"
                                      "  subs r3, r4\n"
                                      "  mov r10, r3\n"
                                      "1:ldm r1!, {r3}\n"
                                      "  cmp r3, #0\n"
                                      "  ble 5f\n"
                                      "2:movs r4, #0\n"
                                      "  .irp bits, 16, 8, 4, 2\n"
                                      "    lsrs r7, r3, #32 - \\bits\n"
                                      "    bne 3f\n"
                                      "    lsls r3, #\\bits\n"
                                      "    adds r4, #\\bits\n"
                                      "3:\n"
                                      "  .endr\n"
                                      "  lsls r3, #1\n"
                                      "  bcs 3f\n"
                                      "  lsls r3, #1\n"
                                      "  adds r4, #1\n"
                                      "3:lsrs r3, #24\n"
                                      "  mov r7, r8\n"
                                      "  muls r7, r3\n"
                                      "  add r7, r9\n"
                                      "  muls r7, r3\n"
                                      "  add r7, r10\n"
                                      "  asrs r7, #16\n"
                                      "  lsls r4, #8\n"
                                      "  subs r7, r4\n"
                                      "  ldrh r3, [r2]\n"
                                      "  adds r2, #2\n"
                                      "  sxth r3, r3\n"
                                      "  adds r7, r3\n" /* the distance */
                                      "  lsrs r3, r7, #13\n"
                                      "  bne 6f\n"
                                      "4:ldr r3, [r0]\n"
                                      "  cmp r6, r3\n"
                                      "  ble 3f\n"
                                      "  movs r6, r3\n"
                                      "3:adds r7, r6\n"
                                      "  stm r0!, {r7}\n"
                                      "  movs r6, r5\n"
                                      "  movs r5, r3\n"
                                      "  cmp r6, r3\n"
                                      "  ble 3f\n"
                                      "  movs r6, r3\n"
                                      "3:cmp r0, r12\n"
                                      "  bne 1b\n" LEAVE "5:movs r3, #1\n"
                                      "  b 2b\n"
                                      "6:asrs r7, #31\n"
                                      "  mvns r7, r7\n"
                                      "  lsrs r7, #32 - 13\n"
                                      "  b 4b\n"
                                      ".ltorg\n");
}

#endif
