#include "frame_features.h"

#include "../fixed.h"
#include "frontend.h"
#include "lpc.h"

#define PEAK_DECAY_Q8 48 /* per frame: 28 dB/s, so that an impulse decays quickly */

SAYSO_COLD bool sayso_compute_features(sayso_level_state *state, sayso_frontend *frontend,
                                       unsigned order, unsigned noise_floor_shift,
                                       int8_t *features_q4) {
    int32_t level_q8 = frontend->level_q8;
    int32_t rise_q8 = level_q8 - state->previous_level_q8;
    state->previous_level_q8 = frontend->level_q8;
    state->recent_peak_q8 = (int16_t)sayso_max(state->recent_peak_q8 - PEAK_DECAY_Q8, level_q8);
    if (sayso_is_frontend_idle(frontend)) {
        return false;
    }
    if (features_q4 == NULL) {
        return true;
    }
    sayso_lpc lpc;
    sayso_autocorrelate_frame(frontend, sayso_accumulate_lags, order, lpc.lags);
    sayso_solve_lpc(&lpc, order, noise_floor_shift, sayso_get_scratch(frontend));
    sayso_lpc_to_cepstrum(&lpc, order, SAYSO_CEPSTRA, features_q4, sayso_get_scratch(frontend));
    /* Both are capped, so that digital silence resembles low-level noise. */
    features_q4[SAYSO_CEPSTRA] = (int8_t)sayso_clamp(rise_q8 >> 4, -64, 64);
    features_q4[SAYSO_CEPSTRA + 1] =
        (int8_t)sayso_max(32 + ((level_q8 - state->recent_peak_q8) >> 5), -64);
    return true;
}
