/* For processors with no kernels of their own, such as RISC-V and the Cortex-M3. Each loop keeps a
 * few values and sums in registers, so that one load serves several products. */
#include "kernels_portable.h"

#ifdef SAYSO_KERNELS_PORTABLE

#ifdef __riscv /* It has twice the registers. */
#define BLOCK_LAGS 14
#define BLOCK_COLUMNS 16
#define BLOCK_SAMPLES 2 /* four would be a tenth faster, for 250 bytes */
#define BLOCK_VALUES 2  /* likewise */
#else
#define BLOCK_LAGS 7
#define BLOCK_COLUMNS 8
#define BLOCK_SAMPLES 4
#define BLOCK_VALUES 4
#endif

/* An optimisation barrier: deferring these sums to load more values would spill registers. */
static inline int32_t force_evaluation(int32_t sum) {
#if SAYSO_GNU_C
    __asm__ volatile("" : "+r"(sum));
#endif
    return sum;
}

uint64_t sayso_compute_difference(const int16_t *samples, size_t count, int16_t previous,
                                  int16_t *out) {
    uint64_t energy = 0;
    int32_t before = previous;
    for (; count >= BLOCK_VALUES;
         count -= BLOCK_VALUES, samples += BLOCK_VALUES, out += BLOCK_VALUES) {
        int32_t steps[BLOCK_VALUES];
        uint32_t sizes = 0, squares = 0;
        SAYSO_UNROLL(4)
        for (size_t i = 0; i < BLOCK_VALUES; i++) {
            steps[i] = samples[i] - (i == 0 ? before : samples[i - 1]);
            sizes |= (uint32_t)steps[i] + 16384;
            squares += (uint32_t)steps[i] * (uint32_t)steps[i];
        }
        if (sizes >= 32768) { /* These might saturate, or overflow `squares`. */
            break;
        }
        before = samples[BLOCK_VALUES - 1];
        energy += squares;
        SAYSO_UNROLL(4)
        for (size_t i = 0; i < BLOCK_VALUES; i++) {
            out[i] = (int16_t)steps[i];
        }
    }
    return energy + portable_compute_difference(samples, count, (int16_t)before, out);
}

void sayso_apply_window(const int16_t *hop, const int16_t *window_q15, unsigned shift,
                        int16_t *out) {
    for (const int16_t *end = hop + SAYSO_HOP_SAMPLES; hop != end;
         hop += 2, window_q15 += 2, out += 2) {
        SAYSO_UNROLL(2)
        for (size_t i = 0; i < 2; i++) {
            out[i] = (int16_t)((hop[i] * window_q15[i]) >> shift);
        }
    }
}

/* I/O lags[BLOCK_LAGS]. `earlier` is `hop` minus the first of those lags. */
static void correlate_block(const int16_t *hop, const int16_t *earlier, int32_t *lags) {
    int32_t sums[BLOCK_LAGS], held[BLOCK_SAMPLES];
    SAYSO_UNROLL(14)
    for (size_t lag = 0; lag < BLOCK_LAGS; lag++) {
        sums[lag] = lags[lag];
    }
    for (const int16_t *end = hop + SAYSO_HOP_SAMPLES; hop != end;
         hop += BLOCK_SAMPLES, earlier += BLOCK_SAMPLES) {
        SAYSO_UNROLL(8)
        for (int i = 0; i < BLOCK_SAMPLES; i++) {
            held[i] = hop[i];
        }
        SAYSO_UNROLL(21)
        for (int at = 1 - BLOCK_LAGS; at < BLOCK_SAMPLES; at++) {
            const int32_t other = earlier[at];
            SAYSO_UNROLL(8)
            for (int i = 0; i < BLOCK_SAMPLES; i++) {
                if (i >= at && i - at < BLOCK_LAGS) {
                    sums[i - at] = force_evaluation(sums[i - at] + held[i] * other);
                }
            }
        }
    }
    SAYSO_UNROLL(14)
    for (size_t lag = 0; lag < BLOCK_LAGS; lag++) {
        lags[lag] = sums[lag];
    }
}

void sayso_accumulate_lags(const int16_t *hop, unsigned order, int32_t *lags) {
    size_t first = 0;
    for (; first <= order && first + BLOCK_LAGS <= SAYSO_MAX_ORDER; first += BLOCK_LAGS) {
        correlate_block(hop, hop - first, &lags[first]);
    }
    for (; first <= order; first++) {
        lags[first] += portable_compute_lag(hop, first);
    }
}

void sayso_multiply_rows_i16(const int16_t *rows, const int16_t *vector, size_t count,
                             int32_t *dots) {
    int32_t held[SAYSO_ITAKURA_TERMS];
    SAYSO_UNROLL(10)
    for (size_t i = 0; i < SAYSO_ITAKURA_TERMS; i++) {
        held[i] = vector[i];
    }
    for (const int32_t *end = dots + count; dots != end; dots++, rows += SAYSO_ITAKURA_TERMS) {
        int32_t sum = 0;
        SAYSO_UNROLL(10)
        for (size_t i = 0; i < SAYSO_ITAKURA_TERMS; i++) {
            sum += rows[i] * held[i];
        }
        *dots = sum;
    }
}

void sayso_multiply_rows_i8(const int8_t *rows, const int8_t *vector, size_t width, size_t count,
                            int32_t *dots) {
    const int32_t *end = dots + count;
    for (volatile int32_t *dot = dots; dot != end; dot++) { /* not memset, which goes by bytes */
        *dot = 0;
    }
    for (size_t first = 0; first < width; first += BLOCK_COLUMNS) {
        int32_t held[BLOCK_COLUMNS];
        SAYSO_UNROLL(16)
        for (size_t i = 0; i < BLOCK_COLUMNS; i++) {
            held[i] = vector[first + i];
        }
        const int8_t *row = &rows[first];
        for (int32_t *dot = dots; dot != end; dot++, row += width) {
            int32_t sum = *dot;
            SAYSO_UNROLL(16)
            for (size_t i = 0; i < BLOCK_COLUMNS; i++) {
                sum = force_evaluation(sum + row[i] * held[i]);
            }
            *dot = sum;
        }
    }
}

void sayso_apply_filter(const sayso_layer *layer, int8_t *history, const int8_t *in, int8_t *out) {
    const size_t width = layer->inputs, newest = (layer->taps - 1u) * width;
    const int8_t *filter = layer->filter;
    const unsigned shift = layer->filter_shift;
    for (const int8_t *end = in + width; in != end;
         in += BLOCK_VALUES, out += BLOCK_VALUES, filter += BLOCK_VALUES, history += BLOCK_VALUES) {
        const int8_t *weights = filter;
        int32_t sums[BLOCK_VALUES];
        SAYSO_UNROLL(4)
        for (size_t i = 0; i < BLOCK_VALUES; i++) {
            sums[i] = (1 << shift >> 1) + history[i] * weights[i];
        }
        for (int8_t *older = history, *last = history + newest - width;; older += width) {
            const int8_t *newer = older == last ? in : older + width;
            weights += width;
            SAYSO_UNROLL(4)
            for (size_t i = 0; i < BLOCK_VALUES; i++) {
                const int8_t value = newer[i];
                older[i] = value;
                sums[i] = force_evaluation(sums[i] + value * weights[i]);
            }
            if (older == last) {
                break;
            }
        }
        SAYSO_UNROLL(4)
        for (size_t i = 0; i < BLOCK_VALUES; i++) {
            out[i] = (int8_t)sayso_saturate_i8(sums[i] >> shift);
        }
    }
}

void sayso_apply_activation(const sayso_layer *layer, const int32_t *dots, bool rectify,
                            int8_t *values) {
    const int16_t *biases = layer->biases;
    const unsigned shift = layer->shift;
    const int32_t lowest = rectify ? 0 : INT8_MIN;
    for (const int8_t *end = values + layer->outputs; values != end;
         values += 2, dots += 2, biases += 2) {
        SAYSO_UNROLL(2)
        for (size_t i = 0; i < 2; i++) {
            const int32_t sum = ((dots[i] + biases[i]) >> shift) + values[i];
            values[i] = (int8_t)sayso_clamp(sum, lowest, INT8_MAX);
        }
    }
}

void sayso_extend_itakura(const sayso_cells *cells) {
    portable_extend_itakura(cells);
}

#endif
