#include "lpc.h"

#include "../fixed.h"

#define MAX_REFLECTION_Q15 32750

/* Returns the largest left shift at which the positive `value` does not overflow. */
SAYSO_NOINLINE static int32_t count_headroom_bits(int32_t value) {
    return 30 - sayso_find_msb((uint32_t)value);
}

/* I/O lags[order + 1]: regularised and scaled. O terms[2 * (order + 1)]: each lag twice. */
static void normalise_lags(int32_t *lags, unsigned order, unsigned noise_floor_shift,
                           int32_t *terms) {
    lags[0] += (lags[0] >> noise_floor_shift) + 1;
    int32_t headroom_bits = count_headroom_bits(lags[0]);
    for (const int32_t *last = &lags[order]; lags <= last; lags++, terms += 2) {
        terms[0] = terms[1] = *lags = (*lags * (1 << headroom_bits)) >> 2;
    }
}

/* Returns -correlation / residual, by one 32-bit division with a 16-bit divisor. */
static int32_t compute_reflection_q15(int32_t correlation, int32_t residual) {
    int32_t headroom_bits = count_headroom_bits(residual);
    uint32_t magnitude =
        (uint32_t)sayso_min(correlation < 0 ? -correlation : correlation, residual);
    uint32_t ratio = (magnitude << headroom_bits) / (((uint32_t)residual << headroom_bits) >> 15);
    int32_t reflection = sayso_min((int32_t)ratio, MAX_REFLECTION_Q15);
    return correlation < 0 ? reflection : -reflection;
}

/* I a, b: at most 2^29 in magnitude; I reflection: Q15; O to_a, to_b. */
static inline void apply_lattice_stage(int32_t a, int32_t b, int32_t reflection, int32_t *to_a,
                                       int32_t *to_b) {
    int32_t new_a = sayso_multiply_add_q15(a, b, reflection);
    int32_t new_b = sayso_multiply_add_q15(b, a, reflection);
    *to_a = new_a;
    *to_b = new_b;
}

/* Schur's recursion: unlike Levinson's, none of its terms can exceed lag 0.
 *
 * `terms` holds pairs of a backward and a forward term. A stage writes each pair back swapped and
 * drops the first term, which pairs every backward term with the next forward one. */
void sayso_solve_lpc(sayso_lpc *lpc, unsigned order, unsigned noise_floor_shift, int32_t *scratch) {
    int32_t *terms = scratch;
    normalise_lags(lpc->lags, order, noise_floor_shift, terms);
    int32_t *first = &terms[1];
    int32_t *end = first + 2 * order;
    for (int32_t *newest = lpc->predictor_q24; first != end; first++, end--, newest++) {
        int32_t reflection = compute_reflection_q15(first[1], sayso_max(first[0], 1));
        int32_t *pair = first;
        do {
            apply_lattice_stage(pair[0], pair[1], reflection, &pair[1], &pair[0]);
            pair += 2;
        } while (pair != end);
        for (int32_t *low = lpc->predictor_q24, *high = newest; low < high; low++) {
            high--;
            apply_lattice_stage(*low, *high, reflection, low, high);
        }
        *newest = reflection * (1 << 9);
    }
    lpc->residual = sayso_max(*first, 1);
}

/* n c(n) is the sum of the poles' n-th powers, so at most 16 in size; the predictor's magnitudes
 * sum to at most 128. In Q10 times Q9 the sum therefore stays within 2^30 + 2^28. */
void sayso_lpc_to_cepstrum(const sayso_lpc *lpc, unsigned order, unsigned count,
                           int8_t *cepstrum_q4, int32_t *scratch) {
    int32_t *predictor_q10 = scratch, *cepstrum_q9 = scratch + SAYSO_MAX_ORDER;
    for (unsigned n = 0; n < count; n++) {
        predictor_q10[n] = n < order ? (lpc->predictor_q24[n] + (1 << 13)) >> 14 : 0;
        int32_t sum_q19 = predictor_q10[n] * (int32_t)((n + 1) << 9);
        for (unsigned k = 0; k < n; k++) {
            sum_q19 += cepstrum_q9[k] * predictor_q10[n - 1 - k];
        }
        cepstrum_q9[n] = sayso_clamp((512 - sum_q19) >> 10, -(16 << 9), 16 << 9);
        cepstrum_q4[n] = (int8_t)sayso_clamp((cepstrum_q9[n] + 16) >> 5, -127, 127);
    }
}
