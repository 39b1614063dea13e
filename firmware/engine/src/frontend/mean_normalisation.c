#include "mean_normalisation.h"

#include "../fixed.h"

/* Adding a Q4 difference to a Q8 mean is a smoothing factor of 1/16: a time constant of 0.64 s. */
SAYSO_COLD void sayso_compute_normalised_features(sayso_normalisation_state *state,
                                                  const sayso_frontend *frontend,
                                                  const int8_t *features_q4,
                                                  int8_t *normalised_q4) {
    int16_t *mean_q8 = state->mean_cepstrum_q8;
    for (size_t i = 0; i < SAYSO_CEPSTRA; i++) {
        const int32_t difference_q4 = features_q4[i] - (mean_q8[i] >> 4);
        mean_q8[i] = (int16_t)(mean_q8[i] + difference_q4);
        normalised_q4[i] = (int8_t)sayso_saturate_i8(difference_q4);
    }
    const int32_t level_q8 = frontend->level_q8;
    normalised_q4[SAYSO_CEPSTRA] =
        (int8_t)sayso_clamp((level_q8 - state->previous_level_q8) >> 5, -64, 64);
    normalised_q4[SAYSO_CEPSTRA + 1] =
        (int8_t)sayso_clamp(((level_q8 - frontend->floor_q8) >> 5) - 48, -64, 64);
    state->previous_level_q8 = level_q8;
}
