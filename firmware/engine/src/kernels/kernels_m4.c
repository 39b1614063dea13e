/* For cores with dual 16-bit multiply-accumulates: Cortex-M4, M7, M33 and M35P. Loops that need
 * most of the fourteen registers are in assembly. */
#include "kernels_portable.h"

#ifdef SAYSO_KERNELS_M4

#include "assembly.h"

typedef int32_t __attribute__((may_alias)) packed;
typedef int32_t __attribute__((may_alias, aligned(2))) unaligned_pair;

/* Single instructions. The arm_acle.h of GCC 7 and 8 lacks them. */

static inline int32_t subtract_pairs(int32_t a, int32_t b) {
    int32_t pair;
    __asm__("qsub16 %0, %1, %2" : "=r"(pair) : "r"(a), "r"(b));
    return pair;
}

static inline int64_t add_squares(int64_t sum, int32_t pair) {
    __asm__("smlald %Q0, %R0, %1, %1" : "+r"(sum) : "r"(pair));
    return sum;
}

static inline int32_t extract_even_bytes(int32_t four) {
    int32_t pair;
    __asm__("sxtb16 %0, %1" : "=r"(pair) : "r"(four));
    return pair;
}

static inline int32_t join_halves(int32_t low, int32_t high) {
    int32_t pair;
    __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(pair) : "r"(low), "r"(high));
    return pair;
}

static inline int32_t extract_odd_bytes(int32_t four) {
    int32_t pair;
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(pair) : "r"(four));
    return pair;
}

uint64_t sayso_compute_difference(const int16_t *samples, size_t count, int16_t previous,
                                  int16_t *out) {
    int64_t energy = 0;
    int32_t before = previous;
    for (const int16_t *end = samples + (count & ~7u); samples != end; samples += 8, out += 8) {
        SAYSO_UNROLL(4)
        for (size_t i = 0; i < 8; i += 2) {
            int32_t pair = *(const unaligned_pair *)&samples[i];
            before = i == 0 ? join_halves(before, pair) : *(const unaligned_pair *)&samples[i - 1];
            int32_t steps = subtract_pairs(pair, before);
            *(unaligned_pair *)&out[i] = steps;
            energy = add_squares(energy, steps);
            before = pair >> 16;
        }
    }
    return (uint64_t)energy + portable_compute_difference(samples, count % 8, (int16_t)before, out);
}

SAYSO_ASSEMBLY void sayso_apply_window(SAYSO_ARG const int16_t *hop,
                                       SAYSO_ARG const int16_t *window_q15,
                                       SAYSO_ARG unsigned shift, SAYSO_ARG int16_t *out) {
    __asm__(".macro weigh pair, weights\n"
            "  smulbb r12, \\pair, \\weights\n"
            "  smultt \\pair, \\pair, \\weights\n"
            "  asr r12, r2\n"
            "  asrs \\pair, r2\n"
            "  pkhbt \\pair, r12, \\pair, lsl #16\n"
            ".endm\n"

            "  push {r4-r11, lr}\n"
            "  add lr, r0, #2 * 160\n"
            "1:ldm r0!, {r4-r7}\n"
            "  ldm r1!, {r8-r11}\n"
            "  weigh r4, r8\n"
            "  weigh r5, r9\n"
            "  weigh r6, r10\n"
            "  weigh r7, r11\n"
            "  stm r3!, {r4-r7}\n"
            "  cmp r0, lr\n"
            "  bne 1b\n"
            "  pop {r4-r11, pc}\n"
            ".purgem weigh\n");
}

/* The odd lags need pairs that straddle two words. Where a project forbids unaligned loads, as
 * Clang does by default, two words are joined instead, with their halves crossed; that takes up r4.
 */
#ifdef __ARM_FEATURE_UNALIGNED
#define HELD "5"
#define LAST_HELD "r4"
#define LOAD_STRADDLING "ldr lr, [r12, #\\at - 2]\n products smlad, lr, \\back\n"
#else
#define HELD "4"
#define LAST_HELD "r3"
#define LOAD_STRADDLING                                                                            \
    "ldrd r4, lr, [r12, #\\at - 4]\n pkhbt lr, lr, r4\n products smladx, lr, \\back\n"
#endif

/* `count` even lags, then as many odd ones. Each pass holds HELD pairs from r0 up and its sums from
 * r5 up, and streams the earlier samples through lr, so that one load feeds up to five multiplies.
 * A pair that lies `back` words before r0 meets word `held` in sum number held + back. */
#define CORRELATE(name, count)                                                                     \
    SAYSO_ASSEMBLY static void name(SAYSO_ARG const int16_t *hop, SAYSO_ARG const int16_t *end,    \
                                    SAYSO_ARG int32_t *lags) {                                     \
        __asm__(".macro products multiply, pair, back\n"                                           \
                "  .irp held, 0, 1, 2, 3, 4\n"                                                     \
                "    .irp sum, 5, 6, 7, 8, 9, 10, 11\n"                                            \
                "      .if (\\sum - 5 == \\held + \\back) && (\\sum - 5 < " #count ")\n"           \
                "        .if \\held < " HELD "\n"                                                  \
                "          \\multiply r\\sum, r\\held, \\pair, r\\sum\n"                           \
                "        .endif\n"                                                                 \
                "      .endif\n"                                                                   \
                "    .endr\n"                                                                      \
                "  .endr\n"                                                                        \
                ".endm\n"                                                                          \
                ".macro earlier odd, back, at\n"                                                   \
                "  .if \\odd\n" LOAD_STRADDLING "  .else\n"                                        \
                "    ldr lr, [r12, #\\at]\n"                                                       \
                "    products smlad, lr, \\back\n"                                                 \
                "  .endif\n"                                                                       \
                ".endm\n"                                                                          \
                ".macro each_sum move, odd\n"                                                      \
                "  ldr lr, [sp, #8]\n"                                                             \
                "  .irp sum, 5, 6, 7, 8, 9, 10, 11\n"                                              \
                "    .if \\sum - 5 < " #count "\n"                                                 \
                "      \\move r\\sum, [lr, #8 * (\\sum - 5) + 4 * \\odd]\n"                        \
                "    .endif\n"                                                                     \
                "  .endr\n"                                                                        \
                ".endm\n"                                                                          \
                "  push {r0-r2, r4-r11, lr}\n"                                                     \
                "  .irp odd, 0, 1\n"                                                               \
                "    ldr r12, [sp]\n"                                                              \
                "    each_sum ldr, \\odd\n"                                                        \
                "1:  ldm r12!, {r0-" LAST_HELD "}\n"                                               \
                "    .irp ahead, 0, 1, 2, 3, 4\n"                                                  \
                "      .if \\ahead < " HELD "\n"                                                   \
                "        .if \\odd\n"                                                              \
                "          earlier 1, -\\ahead, 4*(\\ahead-" HELD ")\n"                            \
                "        .else\n"                                                                  \
                "          products smlad, r\\ahead, -\\ahead\n"                                   \
                "        .endif\n"                                                                 \
                "      .endif\n"                                                                   \
                "    .endr\n"                                                                      \
                "    .irp back, 1, 2, 3, 4, 5, 6\n"                                                \
                "      .if \\back < " #count "\n"                                                  \
                "        earlier \\odd, \\back, -4*(\\back+" HELD ")\n"                            \
                "      .endif\n"                                                                   \
                "    .endr\n"                                                                      \
                "    ldr lr, [sp, #4]\n"                                                           \
                "    cmp r12, lr\n"                                                                \
                "    bne 1b\n"                                                                     \
                "    each_sum str, \\odd\n"                                                        \
                "  .endr\n"                                                                        \
                "  pop {r0-r2, r4-r11, pc}\n"                                                      \
                ".purgem products\n"                                                               \
                ".purgem earlier\n"                                                                \
                ".purgem each_sum\n");                                                             \
    }

CORRELATE(correlate_to_9, 5)
CORRELATE(correlate_to_13, 7)

void sayso_accumulate_lags_to_9(const int16_t *hop, unsigned order, int32_t *lags) {
    (void)order;
    correlate_to_9(hop, hop + SAYSO_HOP_SAMPLES, lags);
}

void sayso_accumulate_lags(const int16_t *hop, unsigned order, int32_t *lags) {
    for (size_t lag = 14; lag <= order; lag++) {
        lags[lag] += portable_compute_lag(hop, lag);
    }
    correlate_to_13(hop, hop + SAYSO_HOP_SAMPLES, lags);
}

SAYSO_ASSEMBLY void sayso_multiply_rows_i16(SAYSO_ARG const int16_t *rows,
                                            SAYSO_ARG const int16_t *vector, SAYSO_ARG size_t count,
                                            SAYSO_ARG int32_t *dots) {
    __asm__("  push {r4-r11, lr}\n"
            "  ldm r1, {r9-r12, lr}\n"
            "1:ldm r0!, {r4-r8}\n"
            "  smuad r1, r4, r9\n"
            "  smlad r1, r5, r10, r1\n"
            "  smlad r1, r6, r11, r1\n"
            "  smlad r1, r7, r12, r1\n"
            "  smlad r1, r8, lr, r1\n"
            "  str r1, [r3], #4\n"
            "  subs r2, #1\n"
            "  bne 1b\n"
            "  pop {r4-r11, pc}\n");
}

/* Four rows and eight columns at a time, for as many fours as lie before `end`. r0 walks the first
 * row and r1 the widened vector, up to lr; r8-r11 are the sums. There is a copy for each width,
 * because no register is left for a stride. */
#define FOUR_ROWS(width)                                                                           \
    SAYSO_ASSEMBLY static void multiply_rows_##width(                                              \
        SAYSO_ARG const int8_t *rows, SAYSO_ARG const int32_t *widened, SAYSO_ARG int32_t *dots,   \
        SAYSO_ARG const int32_t *end) {                                                            \
        __asm__("  push {r2-r11, lr}\n"                                                            \
                "  add lr, r1, #2 * " #width "\n"                                                  \
                "1:.irp sum, r8, r9, r10, r11\n"                                                   \
                "    mov \\sum, #0\n"                                                              \
                "  .endr\n"                                                                        \
                "2:ldm r1!, {r4-r7}\n"                                                             \
                "  .irp sum, 11, 10, 9, 8\n"                                                       \
                "    .if \\sum == 8\n"                                                             \
                "      ldm r0!, {r2, r3}\n"                                                        \
                "    .else\n"                                                                      \
                "      ldrd r2, r3, [r0, #(\\sum - 8) * " #width "]\n"                             \
                "    .endif\n"                                                                     \
                "    sxtb16 r12, r2\n"                                                             \
                "    smlad r\\sum, r12, r4, r\\sum\n"                                              \
                "    sxtb16 r12, r2, ror #8\n"                                                     \
                "    smlad r\\sum, r12, r5, r\\sum\n"                                              \
                "    sxtb16 r12, r3\n"                                                             \
                "    smlad r\\sum, r12, r6, r\\sum\n"                                              \
                "    sxtb16 r12, r3, ror #8\n"                                                     \
                "    smlad r\\sum, r12, r7, r\\sum\n"                                              \
                "  .endr\n"                                                                        \
                "  cmp r1, lr\n"                                                                   \
                "  bne 2b\n"                                                                       \
                "  adds r0, #3 * " #width "\n"                                                     \
                "  subs r1, #2 * " #width "\n"                                                     \
                "  ldrd r2, r3, [sp]\n"                                                            \
                "  stm r2!, {r8-r11}\n"                                                            \
                "  str r2, [sp]\n"                                                                 \
                "  cmp r2, r3\n"                                                                   \
                "  bne 1b\n"                                                                       \
                "  pop {r2-r11, pc}\n");                                                           \
    }

FOUR_ROWS(32)
FOUR_ROWS(64)
FOUR_ROWS(96)
FOUR_ROWS(128)

/* One row and sixteen columns at a time, for the rows before `end`. It takes as many instructions
 * as four rows at a time, but loads the vector for each. r3 is the sum, and lr the vector's end. */
SAYSO_ASSEMBLY static void multiply_single_rows(SAYSO_ARG const int8_t *rows,
                                                SAYSO_ARG const int32_t *widened,
                                                SAYSO_ARG int32_t *dots,
                                                SAYSO_ARG const int32_t *end,
                                                SAYSO_ARG const int32_t *widened_end) {
    __asm__(".macro eight_columns first, second\n"
            "  ldm r1!, {r8-r11}\n"
            "  sxtb16 r12, \\first\n"
            "  smlad r3, r12, r8, r3\n"
            "  sxtb16 r12, \\first, ror #8\n"
            "  smlad r3, r12, r9, r3\n"
            "  sxtb16 r12, \\second\n"
            "  smlad r3, r12, r10, r3\n"
            "  sxtb16 r12, \\second, ror #8\n"
            "  smlad r3, r12, r11, r3\n"
            ".endm\n"

            "  push {r1, r3-r11, lr}\n"
            "  ldr lr, [sp, #44]\n"
            "1:movs r3, #0\n"
            "2:ldm r0!, {r4-r7}\n"
            "  eight_columns r4, r5\n"
            "  eight_columns r6, r7\n"
            "  cmp r1, lr\n"
            "  bne 2b\n"
            "  stm r2!, {r3}\n"
            "  ldrd r1, r3, [sp]\n"
            "  cmp r2, r3\n"
            "  bne 1b\n"
            "  pop {r1, r3-r11, pc}\n"
            ".purgem eight_columns\n");
}

/* O to[width / 2]: each word of I vector[width] as its even bytes, then its odd bytes. */
SAYSO_ASSEMBLY static void widen_vector(SAYSO_ARG const int8_t *vector, SAYSO_ARG size_t width,
                                        SAYSO_ARG int32_t *to) {
    __asm__("  push {r3-r9, lr}\n"
            "1:ldm r0!, {r4, r6, r8, lr}\n"
            "  sxtb16 r3, r4\n  sxtb16 r4, r4, ror #8\n"
            "  sxtb16 r5, r6\n  sxtb16 r6, r6, ror #8\n"
            "  sxtb16 r7, r8\n  sxtb16 r8, r8, ror #8\n"
            "  sxtb16 r12, lr\n  sxtb16 lr, lr, ror #8\n"
            "  stm r2!, {r3-r8, r12, lr}\n"
            "  subs r1, #16\n"
            "  bne 1b\n"
            "  pop {r3-r9, pc}\n");
}

void sayso_multiply_rows_i8(const int8_t *rows, const int8_t *vector, size_t width, size_t count,
                            int32_t *dots) {
    static void (*const four_rows[])(const int8_t *, const int32_t *, int32_t *,
                                     const int32_t *) = {multiply_rows_32, multiply_rows_64,
                                                         multiply_rows_96, multiply_rows_128};
    int32_t widened[width / 2]; /* so that a narrow encoder needs less stack */
    widen_vector(vector, width, widened);
    if (count % 4 != 0 || width % 32 != 0) {
        multiply_single_rows(rows, widened, dots, dots + count, widened + width / 2);
    } else {
        four_rows[width / 32 - 1](rows, widened, dots, dots + count);
    }
}

static inline void accumulate_four_products(int32_t *sums, int32_t values, int32_t weights) {
    int32_t value_pair = extract_even_bytes(values), weight_pair = extract_even_bytes(weights);
    sums[0] += (int16_t)value_pair * (int16_t)weight_pair;
    sums[2] += (value_pair >> 16) * (weight_pair >> 16);
    value_pair = extract_odd_bytes(values);
    weight_pair = extract_odd_bytes(weights);
    sums[1] += (int16_t)value_pair * (int16_t)weight_pair;
    sums[3] += (value_pair >> 16) * (weight_pair >> 16);
}

void sayso_apply_filter(const sayso_layer *layer, int8_t *history, const int8_t *in, int8_t *out) {
    const int8_t *filter = layer->filter;
    const size_t width = layer->inputs;
    const size_t newest = (layer->taps - 1u) * width;
    const unsigned shift = layer->filter_shift;
    const int32_t half = (1 << shift) / 2;
    for (const int8_t *end = in + width; in != end; in += 4, out += 4, filter += 4, history += 4) {
        int32_t sums[4] = {half, half, half, half};
        int32_t values = *(const packed *)in;
        accumulate_four_products(sums, values, *(const packed *)&filter[newest]);
        size_t at = newest;
        do {
            at -= width;
            int32_t older = *(packed *)&history[at];
            *(packed *)&history[at] = values;
            values = older;
            accumulate_four_products(sums, values, *(const packed *)&filter[at]);
        } while (at != 0);
        SAYSO_UNROLL(4)
        for (size_t i = 0; i < 4; i++) {
            out[i] = (int8_t)sayso_saturate_i8(sums[i] >> shift);
        }
    }
}

void sayso_apply_activation(const sayso_layer *layer, const int32_t *dots, bool rectify,
                            int8_t *values) {
    if (!rectify) {
        portable_apply_activation(layer, dots, false, values);
        return;
    }
    const int16_t *biases = layer->biases;
    __asm__ volatile("1:ldm %[dots]!, {r2-r5}\n"
                     "  ldrd r6, r12, [%[biases]], #8\n"
                     "  sxtah r2, r2, r6\n"
                     "  sxtah r3, r3, r6, ror #16\n"
                     "  sxtah r4, r4, r12\n"
                     "  sxtah r5, r5, r12, ror #16\n"
                     "  ldr r6, [%[values]]\n"
                     "  .irp sum, 2, 3, 4, 5\n"
                     "    asr r\\sum, %[shift]\n"
                     "    sxtab r\\sum, r\\sum, r6, ror #8 * (\\sum - 2)\n"
                     "    usat r\\sum, #7, r\\sum\n"
                     "    strb r\\sum, [%[values]], #1\n"
                     "  .endr\n"
                     "  cmp %[values], %[end]\n"
                     "  bne 1b\n"
                     : [dots] "+&r"(dots), [biases] "+&r"(biases), [values] "+&r"(values)
                     : [shift] "r"(layer->shift), [end] "r"(values + layer->outputs)
                     : "r2", "r3", "r4", "r5", "r6", "r12", "cc", "memory");
}

/* r0-r6 are the fields of `cells`, in order. */
SAYSO_ASSEMBLY void sayso_extend_itakura(SAYSO_ARG const sayso_cells *cells) {
    __asm__(SAYSO_LOG_CONSTANTS "  push {r4-r10, lr}\n"
                                "  ldm r0, {r0-r6}\n"
                                "  mov r8, #LOG_BEND\n"
                                "  ldr r9, =LOG_LINE\n"
                                "  ldr r10, =LOG_BASE\n"
                                "  sub r10, r10, r4, lsl #16\n"
                                "1:ldr r4, [r1], #4\n"
                                "  cmp r4, #0\n"
                                "  ble 3f\n"
                                "2:clz r12, r4\n"
                                "  lsls r4, r12\n"
                                "  ubfx r4, r4, #23, #8\n"
                                "  mls lr, r4, r8, r9\n"
                                "  mla lr, lr, r4, r10\n"
                                "  ldrsh r7, [r2], #2\n"
                                "  add r7, r7, lr, asr #16\n"
                                "  sub r7, r7, r12, lsl #8\n"
                                "  usat r7, #13, r7\n" /* the distance */
                                "  ldr r4, [r0]\n"
                                "  cmp r6, r4\n"
                                "  ite lt\n"
                                "  addlt r7, r6\n"
                                "  addge r7, r4\n"
                                "  str r7, [r0], #4\n"
                                "  cmp r5, r4\n"
                                "  ite lt\n"
                                "  movlt r6, r5\n"
                                "  movge r6, r4\n"
                                "  mov r5, r4\n"
                                "  subs r3, #1\n"
                                "  bne 1b\n"
                                "  pop {r4-r10, pc}\n"
                                "3:movs r4, #1\n"
                                "  b 2b\n"
                                ".ltorg\n");
}

#endif
