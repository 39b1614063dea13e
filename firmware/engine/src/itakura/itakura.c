#include "itakura.h"

#include "../fixed.h"

#define BLOCK_FRAMES 32

void sayso_lpc_to_itakura_frame(const sayso_lpc *lpc, sayso_itakura_frame *frame) {
    /* Rounding the divisor up keeps lag 0 under 2^15. */
    int32_t unit = (lpc->lags[0] >> 15) + 1;
    for (size_t i = 0; i < SAYSO_ITAKURA_TERMS; i++) {
        frame->lags_q15[i] = (int16_t)(lpc->lags[i] / unit);
    }
    frame->residual_log2_q8 =
        sayso_log2_q8((uint32_t)lpc->residual) - sayso_log2_q8((uint32_t)unit);
}

void sayso_advance_itakura_dtw(const sayso_itakura_frame *frame, size_t index,
                               const int16_t *predictors, const int16_t *gains_q8, size_t length,
                               int32_t *costs_q8) {
    if (index == 0) {
        for (size_t i = 0; i < length; i++) {
            costs_q8[i] = i == 0 ? 0 : SAYSO_UNREACHED;
        }
    }
    int32_t dots[BLOCK_FRAMES];
    sayso_cells cells;
    cells.dots = dots;
    cells.residual_log2_q8 = frame->residual_log2_q8;
    /* Blocks run in reverse, so that the costs before each are still the previous column's. */
    size_t end = 2 * index + 1 < length ? 2 * index + 1 : length;
    while (end > 0) {
        size_t first = (end - 1) / BLOCK_FRAMES * BLOCK_FRAMES;
        cells.costs_q8 = &costs_q8[first];
        cells.gains_q8 = &gains_q8[first];
        cells.count = end - first;
        cells.previous_cost_q8 = cells.min_previous_q8 = SAYSO_UNREACHED;
        if (first > 0) {
            cells.previous_cost_q8 = costs_q8[first - 1];
            cells.min_previous_q8 = sayso_min(costs_q8[first - 1], costs_q8[first - 2]);
        }
        sayso_multiply_rows_i16(&predictors[first * SAYSO_ITAKURA_TERMS], frame->lags_q15,
                                cells.count, dots);
        sayso_extend_itakura(&cells);
        end = first;
    }
}
