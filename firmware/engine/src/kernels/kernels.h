/* The inner loops. kernels_portable.h is the reference; one kernels_*.c, selected here by the
 * compiler's target macros, gives bit-identical results faster.
 *
 * Arrays are aligned to four bytes, except those of sayso_compute_difference. A width is 16, 32,
 * 48, 64, 96 or 128. A layer's outputs may be any multiple of 8. */
#ifndef SAYSO_KERNELS_H
#define SAYSO_KERNELS_H

#include "../compiler.h"
#include "sayso_types.h"

#if defined(SAYSO_KERNELS_PORTABLE) || defined(SAYSO_KERNELS_HOST)
/* The build has chosen. */
#elif !SAYSO_GNU_C || !defined(__ARM_ARCH_PROFILE) || __ARM_ARCH_PROFILE != 'M' ||                 \
    defined(__ARM_BIG_ENDIAN)
#define SAYSO_KERNELS_PORTABLE
#elif defined(__ARM_FEATURE_MVE)
#define SAYSO_KERNELS_HELIUM
#elif defined(__PIC__) || defined(__ARM_RWPI)
/* The next two use r9, which an interrupt handler would read as its static base. */
#define SAYSO_KERNELS_PORTABLE
#elif defined(__ARM_FEATURE_DSP)
#define SAYSO_KERNELS_M4
#elif defined(__thumb2__)
#define SAYSO_KERNELS_PORTABLE
#else
#define SAYSO_KERNELS_M0
#endif

#define SAYSO_MAX_WIDTH 128
#define SAYSO_ITAKURA_TERMS 10 /* order 9 */

#define SAYSO_MAX_DISTANCE_Q8 8191 /* just under 32 bits, which no real frame reaches */

/* Consecutive frames of an Itakura template, in one column of its DTW table. */
typedef struct {
    int32_t *costs_q8;
    const int32_t *dots;
    const int16_t *gains_q8;
    size_t count; /* at least 1 */
    int32_t residual_log2_q8;
    int32_t previous_cost_q8; /* the last column's cost of the frame before these */
    int32_t min_previous_q8;  /* the minimum of that and its predecessor */
} sayso_cells;

/* Returns the energy of `out`. I samples[count]; O out[count]: the saturated first difference. */
uint64_t sayso_compute_difference(const int16_t *samples, size_t count, int16_t previous,
                                  int16_t *out);

/* out = hop * window_q15 >> shift, all [SAYSO_HOP_SAMPLES]; `out` may alias either input. The
 * caller picks a shift that keeps the frame's energy near or under 2^30, so each output fits. */
void sayso_apply_window(const int16_t *hop, const int16_t *window_q15, unsigned shift,
                        int16_t *out);

/* Adds a hop's products to lags 0 to `order`, and possibly to higher ones. By Cauchy-Schwarz no
 * partial sum exceeds the frame's energy, so 32 bits hold them. I hop[-SAYSO_MAX_ORDER to
 * SAYSO_HOP_SAMPLES - 1]; I/O lags[SAYSO_MAX_ORDER + 1]. */
typedef void sayso_correlator(const int16_t *hop, unsigned order, int32_t *lags);
sayso_correlator sayso_accumulate_lags;

/* The same up to order 9. Where that has faster code, only Itakura models link it. */
#ifdef SAYSO_KERNELS_M4
sayso_correlator sayso_accumulate_lags_to_9;
#else
#define sayso_accumulate_lags_to_9 sayso_accumulate_lags
#endif

/* I rows[count][SAYSO_ITAKURA_TERMS], vector[SAYSO_ITAKURA_TERMS]; O dots[count], count >= 1. A
 * row's magnitudes sum to under 2^16, so 32 bits hold its dot product. */
void sayso_multiply_rows_i16(const int16_t *rows, const int16_t *vector, size_t count,
                             int32_t *dots);

/* I rows[count][width], vector[width]; O dots[count], count >= 1, each at most 2^21. */
void sayso_multiply_rows_i8(const int8_t *rows, const int8_t *vector, size_t width, size_t count,
                            int32_t *dots);

/* Depthwise temporal filter. I/O history[taps - 1][inputs]; I in[inputs]; O out[inputs]. */
void sayso_apply_filter(const sayso_layer *layer, int8_t *history, const int8_t *in, int8_t *out);

/* values = saturate(values + (dots + biases >> shift)). I dots[outputs]; I/O values[outputs]. */
void sayso_apply_activation(const sayso_layer *layer, const int32_t *dots, bool rectify,
                            int8_t *values);

/* One DTW step in an Itakura template: each frame adds its distance, log2(dot) + gain - residual,
 * to the minimum cost from 0, 1 or 2 frames back. I/O costs_q8[count]; I dots, gains_q8[count]. */
void sayso_extend_itakura(const sayso_cells *cells);

#endif
