/* The front end's output for whole recordings, which training learns from. */
#include "host.h"
#include "recording.h"

size_t host_compute_itakura_frames(const int16_t *samples, size_t count, unsigned noise_floor_shift,
                                   sayso_itakura_frame *frames, int32_t *predictors_q24,
                                   int16_t *levels_q8) {
    const unsigned order = SAYSO_ITAKURA_TERMS - 1;
    sayso_frontend frontend;
    host_recording recording = host_open_recording(&frontend, samples, count);
    size_t written = 0;
    for (; host_read_frame(&recording); written++) {
        sayso_lpc lpc;
        sayso_autocorrelate_frame(&frontend, sayso_accumulate_lags_to_9, order, lpc.lags);
        sayso_solve_lpc(&lpc, order, noise_floor_shift, sayso_get_scratch(&frontend));
        sayso_lpc_to_itakura_frame(&lpc, &frames[written]);
        for (size_t i = 0; i < order; i++) {
            *predictors_q24++ = lpc.predictor_q24[i];
        }
        levels_q8[written] = frontend.level_q8;
    }
    return written;
}

size_t host_compute_features(const int16_t *samples, size_t count, bool wideband, unsigned order,
                             unsigned noise_floor_shift, bool cues, bool trends,
                             int8_t *features_q4, uint32_t *hops) {
    sayso_frontend frontend;
    host_recording recording = host_open_recording(&frontend, samples, count);
    sayso_level_state memory = {0, 0};
    sayso_auxiliary_state auxiliary_state = {.low_peak_q8 = 0};
    /* Training may begin a step at any frame, so each alignment has its own state. */
    sayso_normalisation_state normalisation_states[SAYSO_HOPS_PER_STEP] = {
        {.previous_level_q8 = 0}};
    recording.high_band = wideband ? &auxiliary_state.high : NULL;
    size_t written = 0;
    for (uint32_t hop = 0; host_read_frame(&recording); hop++) {
        if (sayso_compute_features(&memory, &frontend, order, noise_floor_shift, features_q4)) {
            const int8_t *frame = features_q4;
            features_q4 += SAYSO_FEATURES;
            if (cues) {
                sayso_compute_auxiliary_features(&auxiliary_state, &frontend, features_q4);
                features_q4 += SAYSO_AUXILIARY_FEATURES;
            }
            if (trends) {
                sayso_compute_normalised_features(
                    &normalisation_states[written % SAYSO_HOPS_PER_STEP], &frontend, frame,
                    features_q4);
                features_q4 += SAYSO_NORMALISED_FEATURES;
            }
            hops[written++] = hop;
        }
    }
    return written;
}
