/* Itakura's distance and the DTW over it.
 *
 * The distance is log2 of the ratio of two residuals on the input frame: the template predictor's
 * and the frame's own. With the template stored as its predictor's autocorrelation, that is one dot
 * product and one logarithm. */
#ifndef SAYSO_ITAKURA_H
#define SAYSO_ITAKURA_H

#include "../frontend/lpc.h"

/* The cost of a cell that no path has reached. Real costs stay under 2^21. */
#define SAYSO_UNREACHED (1 << 30)

typedef struct {
    int16_t lags_q15[SAYSO_ITAKURA_TERMS]; /* divided by lag 0 */
    int32_t residual_log2_q8;              /* on the scale of `lags_q15` */
} sayso_itakura_frame;

void sayso_lpc_to_itakura_frame(const sayso_lpc *lpc, sayso_itakura_frame *frame);

/* Extends every path through one template by input frame `index`, advancing 0, 1 or 2 template
 * frames. I predictors[length][SAYSO_ITAKURA_TERMS], gains_q8[length]. I/O costs_q8[length]: the
 * DTW table's column, initialized at index 0. */
void sayso_advance_itakura_dtw(const sayso_itakura_frame *frame, size_t index,
                               const int16_t *predictors, const int16_t *gains_q8, size_t length,
                               int32_t *costs_q8);

/* Returns a complete path's mean cost per input frame, or SAYSO_UNREACHED. */
static inline int32_t sayso_compute_mean_cost_q12(int32_t total_q8, size_t frames) {
    /* cppcheck-suppress integerOverflowCond ; real costs stay under 2^21 */
    return total_q8 >= SAYSO_UNREACHED ? SAYSO_UNREACHED : total_q8 * 16 / (int32_t)frames;
}

#endif
