#include "low_band.h"

#include "../aligned_copy.h"
#include "../fixed.h"
#include "frontend.h"

#define DECIMATION 4
#define HOP (SAYSO_HOP_SAMPLES / DECIMATION)
#define HISTORY_SAMPLES (SAYSO_MAX_PERIOD + SAYSO_PITCH_WINDOW)
#define WINDOW_PAIRS (SAYSO_PITCH_WINDOW / 2)

/* The integrators of a third-order CIC filter (Hogenauer). Their sums wrap, which run_combs undoes.
 * I/O integrators[3]; I hop[SAYSO_HOP_SAMPLES]; O sums[HOP]. */
SAYSO_NOINLINE static void run_integrators(uint32_t *integrators, const int16_t *hop,
                                           uint32_t *sums) {
    uint32_t first = integrators[0], second = integrators[1], third = integrators[2];
    for (const uint32_t *end = sums + HOP; sums != end; sums++) {
        SAYSO_UNROLL(4)
        for (size_t i = 0; i < DECIMATION; i++) {
            const int32_t sample = *hop++;
            first += (uint32_t)sample;
            second += first;
            third += second;
        }
        *sums = third;
    }
    integrators[0] = first;
    integrators[1] = second;
    integrators[2] = third;
}

/* Returns the energy of `out`. I sums[3 + HOP], starting with three earlier ones; O out[HOP]. */
SAYSO_NOINLINE static uint64_t run_combs(const uint32_t *sums, int16_t *out) {
    uint32_t low = HOP, high = 0;
    for (const int16_t *end = out + HOP; out != end; out++, sums++) {
        const uint32_t value = sums[3] - sums[0] + 3 * (sums[1] - sums[2]);
        const int32_t sample = sayso_saturate_i16((int32_t)(value + 16) >> 5);
        *out = (int16_t)sample;
        const uint32_t square = (uint32_t)(sample * sample);
        low += square;
        high += low < square;
    }
    return (uint64_t)high << 32 | low;
}

void sayso_update_low_band(sayso_low_band *band, const int16_t *hop, int32_t *scratch) {
    uint32_t *sums = (uint32_t *)scratch;
    sayso_copy_words(band->samples, &band->samples[HOP], (HISTORY_SAMPLES - HOP) / 2);
    sayso_copy_words(sums, band->latest_sums, 3);
    run_integrators(band->integrators, hop, &sums[3]);
    sayso_copy_words(band->latest_sums, &sums[HOP], 3);
    const uint64_t energy = run_combs(sums, &band->samples[HISTORY_SAMPLES - HOP]);
    band->levels_q8[2] = band->levels_q8[1];
    band->levels_q8[1] = band->levels_q8[0];
    band->levels_q8[0] = sayso_energy_to_level_q8(energy);
}

/* O lags[0] and lags[-2]: the correlations with I pairs[WINDOW_PAIRS + 1] from its first and second
 * words.
 *
 * Samples are packed two per word, and the window's in reverse order. The upper half of a product
 * is then the sum of two products, and the lower half is too small to disturb it. */
SAYSO_NOINLINE static void correlate_window(const uint32_t *window, const uint32_t *pairs,
                                            int16_t *lags) {
    uint32_t first = 1u << 15, second = first, pair = pairs[0];
    SAYSO_UNROLL(32)
    for (size_t i = 0; i < WINDOW_PAIRS; i++) {
        first += window[i] * pair;
        pair = pairs[i + 1];
        second += window[i] * pair;
    }
    lags[0] = (int16_t)((int32_t)first >> 16);
    lags[-2] = (int16_t)((int32_t)second >> 16);
}

static uint32_t extract_low_half(uint32_t pair) {
    return (uint32_t)((int32_t)(pair << 16) >> 16);
}

static uint32_t extract_high_half(uint32_t pair) {
    return (uint32_t)((int32_t)(pair + (1u << 15)) >> 16);
}

/* O window[WINDOW_PAIRS]: starts at the first sample of `pairs` or, if `early`, one before. */
static void load_window(uint32_t *window, const uint32_t *pairs, bool early) {
    for (const uint32_t *end = pairs + WINDOW_PAIRS; pairs != end; pairs++) {
        *window++ = early ? (extract_high_half(pairs[-1]) << 16) + extract_low_half(pairs[0])
                          : (pairs[0] << 16) + extract_high_half(pairs[0]);
    }
}

/* O pairs[HISTORY_SAMPLES / 2], scaled so that a hop's energy is under 2^13 and a sum under
 * 2^15. */
static void pack_samples(const sayso_low_band *band, uint32_t *pairs) {
    const int16_t *levels_q8 = band->levels_q8;
    const int32_t max_level_q8 = sayso_max(sayso_max(levels_q8[0], levels_q8[1]), levels_q8[2]);
    const int32_t shift = 2 + (max_level_q8 + 256) / 512, half = 1 << shift >> 1;
    for (const int16_t *sample = band->samples; sample != &band->samples[HISTORY_SAMPLES];
         sample += 2) {
        *pairs++ = (uint32_t)((sample[0] * 256 + half) >> shift) +
                   ((uint32_t)((sample[1] * 256 + half) >> shift) << 16);
    }
}

/* Interpolates a lagged window's energy linearly between the `newest` and `oldest` energies. */
static int32_t normalise_correlation_q6(int32_t correlation, int32_t lag, int32_t newest,
                                        int32_t oldest) {
    const int32_t energy_sum = 2 * newest + (oldest - newest) * lag / SAYSO_MAX_PERIOD;
    return sayso_clamp(sayso_divide(128 * correlation, energy_sum + 16), -64, 64);
}

void sayso_estimate_pitch(const sayso_low_band *band, int32_t *scratch, sayso_pitch *pitch) {
    uint32_t *pairs = (uint32_t *)scratch, *window = &pairs[HISTORY_SAMPLES / 2];
    const uint32_t *latest = &pairs[SAYSO_MAX_PERIOD / 2];
    int16_t lags[SAYSO_MAX_PERIOD + 1];
    pack_samples(band, pairs);
    load_window(window, pairs, false);
    correlate_window(window, pairs, &lags[2]);
    const int32_t oldest = lags[2];
    for (size_t odd = 0; odd < 2; odd++) {
        load_window(window, latest, odd);
        for (size_t lag = 2 + odd; lag <= SAYSO_MAX_PERIOD + 2; lag += 4) {
            const size_t capped = lag < SAYSO_MAX_PERIOD ? lag : SAYSO_MAX_PERIOD;
            correlate_window(window, latest - (capped + 1) / 2, &lags[capped]);
        }
    }
    /* The weights prefer a period to its double. */
    int32_t period = SAYSO_MIN_PERIOD, best = INT32_MIN;
    for (int32_t lag = SAYSO_MIN_PERIOD; lag <= SAYSO_MAX_PERIOD; lag++) {
        if (lags[lag] * (224 - lag) > best) {
            best = lags[lag] * (224 - lag);
            period = lag;
        }
    }
    pitch->period = period;
    pitch->voicing_q6 =
        sayso_max(normalise_correlation_q6(lags[period], period, lags[0], oldest), 0);
    for (int32_t lag = 1; lag < SAYSO_MIN_PERIOD; lag++) {
        pitch->first_lags_q6[lag - 1] = normalise_correlation_q6(lags[lag], lag, lags[0], oldest);
    }
}
