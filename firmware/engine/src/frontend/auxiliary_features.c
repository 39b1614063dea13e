#include "auxiliary_features.h"

#include "../fixed.h"
#include "frontend.h"

#define DRIFT_Q8 10                  /* per frame: floors rise and the peak decays by 6 dB/s */
#define REFERENCE_PERIOD_LOG2_Q8 918 /* 12 samples, or 167 Hz */

static int8_t clamp_to_i8(int32_t value, int32_t limit) {
    return (int8_t)sayso_clamp(value, -limit, limit);
}

/* Caps the SNR at 36 dB, so that digital silence resembles low-level noise. */
static int8_t quantise_snr_q4(int32_t snr_q8) {
    return clamp_to_i8((snr_q8 >> 5) - 48, 48);
}

/* Returns `level_q8` minus the floor. I/O headroom_q8: the floor, updated only if `is_valid`. */
static int32_t track_floor(int16_t *headroom_q8, int32_t level_q8, bool is_valid) {
    if (is_valid) {
        *headroom_q8 = (int16_t)sayso_max(*headroom_q8 - DRIFT_Q8, INT16_MAX - level_q8);
    }
    return level_q8 - (INT16_MAX - *headroom_q8);
}

/* Returns the level rise between the newer hop's halves: a plosive's burst is shorter than a
 * hop. */
static int32_t compute_onset_q8(const sayso_frontend *frontend) {
    const int16_t *hop = sayso_get_newer_hop(frontend);
    const uint64_t energy_offset = SAYSO_HOP_SAMPLES / 2;
    uint64_t early = 0;
    SAYSO_UNROLL(4)
    for (size_t i = 0; i < SAYSO_HOP_SAMPLES / 2; i++) {
        early += (uint32_t)(hop[i] * hop[i]);
    }
    const uint64_t late = frontend->energies[frontend->newer] - early;
    return sayso_energy_to_level_q8(late + energy_offset) -
           sayso_energy_to_level_q8(early + energy_offset);
}

/* O scratch[SAYSO_SCRATCH_WORDS]; O features_q4[5]: voicing, pitch and lags 1 to 3. */
static void compute_pitch_features(const sayso_low_band *band, int32_t *scratch,
                                   int8_t *features_q4) {
    sayso_pitch pitch;
    sayso_estimate_pitch(band, scratch, &pitch);
    const int32_t octaves_q8 = REFERENCE_PERIOD_LOG2_Q8 - sayso_log2_q8((uint32_t)pitch.period);
    features_q4[0] = (int8_t)(pitch.voicing_q6 - 40);
    features_q4[1] = (int8_t)(octaves_q8 * pitch.voicing_q6 * pitch.voicing_q6 >> 15);
    for (size_t i = 0; i < SAYSO_MIN_PERIOD - 1; i++) {
        features_q4[2 + i] = (int8_t)pitch.first_lags_q6[i];
    }
}

/* O features_q4[SAYSO_HIGH_BAND_FEATURES] or NULL, from the louder of the frame's two hops. */
static void compute_high_band_features(sayso_auxiliary_state *state, int32_t level_q8,
                                       int8_t *features_q4) {
    const int16_t *newer_q8 = state->high.levels_q8;
    int16_t *older_q8 = state->previous_high_q8;
    const int16_t *louder_q8 = newer_q8[0] > older_q8[0] ? newer_q8 : older_q8;
    const bool has_signal = newer_q8[0] != 0 && older_q8[0] != 0;
    const int32_t snr_q8 = track_floor(&state->high_headroom_q8, louder_q8[0], has_signal);
    for (size_t i = 0; features_q4 != NULL && i < SAYSO_HIGH_BAND_FEATURES; i++) {
        features_q4[i] = 0;
    }
    if (features_q4 != NULL && has_signal) {
        features_q4[0] = (int8_t)sayso_clamp(80 + (3 * (louder_q8[0] - level_q8) >> 7), 0, 127);
        features_q4[1] = clamp_to_i8((louder_q8[1] - louder_q8[0]) >> 4, 64);
        features_q4[2] = clamp_to_i8((louder_q8[2] - louder_q8[0] - 256) >> 3, 64);
        features_q4[3] = clamp_to_i8((newer_q8[0] - older_q8[0]) >> 4, 64);
        features_q4[4] = (int8_t)sayso_min(snr_q8 >> 5, 96);
    }
    for (size_t i = 0; i < SAYSO_HIGH_LEVELS; i++) {
        older_q8[i] = newer_q8[i];
    }
}

void sayso_compute_auxiliary_features(sayso_auxiliary_state *state, sayso_frontend *frontend,
                                      int8_t *features_q4) {
    sayso_update_low_band(&state->low, sayso_get_newer_hop(frontend), sayso_get_scratch(frontend));
    const int32_t level_q8 = frontend->level_q8, low_q8 = sayso_get_low_level_q8(state);
    const int32_t snr_q8 = track_floor(&state->low_headroom_q8, low_q8, !frontend->ended);
    state->low_peak_q8 = (int16_t)sayso_max(state->low_peak_q8 - DRIFT_Q8, low_q8);
    compute_high_band_features(
        state, level_q8,
        features_q4 != NULL ? &features_q4[SAYSO_AUXILIARY_FEATURES - SAYSO_HIGH_BAND_FEATURES]
                            : NULL);
    if (features_q4 == NULL) {
        return;
    }
    features_q4[0] = clamp_to_i8(8 + ((low_q8 - level_q8) >> 5), 96);
    features_q4[1] = clamp_to_i8((state->low.levels_q8[0] - state->low.levels_q8[1]) >> 4, 64);
    features_q4[2] = clamp_to_i8(32 + ((low_q8 - state->low_peak_q8) >> 5), 64);
    features_q4[3] = quantise_snr_q4(snr_q8);
    features_q4[4] = quantise_snr_q4(level_q8 - frontend->floor_q8);
    features_q4[5] = clamp_to_i8(compute_onset_q8(frontend) >> 4, 64);
    compute_pitch_features(&state->low, sayso_get_scratch(frontend), &features_q4[6]);
}
