/* The reference kernels in plain C. Each core's kernels also use them for remainders. */
#ifndef SAYSO_KERNELS_PORTABLE_H
#define SAYSO_KERNELS_PORTABLE_H

#include "../fixed.h"
#include "kernels.h"

static inline uint64_t portable_compute_difference(const int16_t *samples, size_t count,
                                                   int16_t previous, int16_t *out) {
    uint64_t energy = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t step = sayso_saturate_i16(samples[i] - previous);
        previous = samples[i];
        out[i] = (int16_t)step;
        energy += (uint32_t)(step * step);
    }
    return energy;
}

static inline void portable_apply_window(const int16_t *hop, const int16_t *window_q15,
                                         unsigned shift, int16_t *out) {
    for (size_t i = 0; i < SAYSO_HOP_SAMPLES; i++) {
        out[i] = (int16_t)((hop[i] * window_q15[i]) >> shift);
    }
}

static inline int32_t portable_compute_lag(const int16_t *hop, size_t lag) {
    const int16_t *earlier = hop - lag;
    int32_t sum = 0;
    for (size_t i = 0; i < SAYSO_HOP_SAMPLES; i++) {
        sum += hop[i] * earlier[i];
    }
    return sum;
}

static inline void portable_accumulate_lags(const int16_t *hop, unsigned order, int32_t *lags) {
    for (size_t lag = 0; lag <= order; lag++) {
        lags[lag] += portable_compute_lag(hop, lag);
    }
}

static inline void portable_multiply_rows_i16(const int16_t *rows, const int16_t *vector,
                                              size_t count, int32_t *dots) {
    for (size_t row = 0; row < count; row++, rows += SAYSO_ITAKURA_TERMS) {
        int32_t sum = 0;
        for (size_t i = 0; i < SAYSO_ITAKURA_TERMS; i++) {
            sum += rows[i] * vector[i];
        }
        dots[row] = sum;
    }
}

static inline void portable_multiply_rows_i8(const int8_t *rows, const int8_t *vector, size_t width,
                                             size_t count, int32_t *dots) {
    for (size_t row = 0; row < count; row++, rows += width) {
        int32_t sum = 0;
        for (size_t i = 0; i < width; i++) {
            sum += rows[i] * vector[i];
        }
        dots[row] = sum;
    }
}

static inline void portable_apply_filter(const sayso_layer *layer, int8_t *history,
                                         const int8_t *in, int8_t *out) {
    const int8_t *filter = layer->filter;
    const ptrdiff_t width = layer->inputs;
    const ptrdiff_t newest = (layer->taps - 1) * width;
    const unsigned shift = layer->filter_shift;
    for (ptrdiff_t i = 0; i < width; i++) {
        ptrdiff_t at = newest + i;
        int8_t value = in[i];
        int32_t sum = (1 << shift >> 1) + filter[at] * value;
        at -= width;
        do {
            int8_t older = history[at];
            history[at] = value;
            value = older;
            sum += filter[at] * value;
        } while ((at -= width) >= 0);
        out[i] = (int8_t)sayso_saturate_i8(sum >> shift);
    }
}

static inline void portable_apply_activation(const sayso_layer *layer, const int32_t *dots,
                                             bool rectify, int8_t *values) {
    const int16_t *biases = layer->biases;
    const size_t width = layer->outputs;
    const unsigned shift = layer->shift;
    for (size_t i = 0; i < width; i++) {
        int32_t sum = ((dots[i] + biases[i]) >> shift) + values[i];
        values[i] = (int8_t)sayso_clamp(sum, rectify ? 0 : INT8_MIN, INT8_MAX);
    }
}

/* The true distance is never negative; rounding can make it so. */
static inline void portable_extend_itakura(const sayso_cells *cells) {
    const sayso_cells run = *cells;
    int32_t previous_cost_q8 = run.previous_cost_q8;
    int32_t min_previous_q8 = run.min_previous_q8;
    for (size_t i = 0; i < run.count; i++) {
        const uint32_t dot = (uint32_t)sayso_max(run.dots[i], 1);
        int32_t log_q8 = sayso_interpolate_log2_q8(dot, sayso_find_msb_unrolled(dot));
        int32_t distance_q8 = log_q8 + run.gains_q8[i] - run.residual_log2_q8;
        int32_t cost_q8 = run.costs_q8[i];
        run.costs_q8[i] = sayso_min(cost_q8, min_previous_q8) +
                          sayso_clamp(distance_q8, 0, SAYSO_MAX_DISTANCE_Q8);
        min_previous_q8 = sayso_min(cost_q8, previous_cost_q8);
        previous_cost_q8 = cost_q8;
    }
}

#endif
