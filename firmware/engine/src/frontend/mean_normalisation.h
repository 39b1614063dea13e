/* Cepstral mean normalisation. The mean over about the last second captures the microphone, the
 * background noise and the speaker, which the encoder can then compensate for. */
#ifndef SAYSO_MEAN_NORMALISATION_H
#define SAYSO_MEAN_NORMALISATION_H

#include "frame_features.h"

#define SAYSO_NORMALISED_FEATURES 16

/* The initial state is all zeros. */
typedef struct {
    int16_t mean_cepstrum_q8[SAYSO_CEPSTRA];
    int32_t previous_level_q8;
} sayso_normalisation_state;

/* I features_q4[SAYSO_FEATURES], of a step's last frame.
 * O normalised_q4[SAYSO_NORMALISED_FEATURES]: each cepstral coefficient minus its running mean, the
 * level rise over the step, and the SNR. */
void sayso_compute_normalised_features(sayso_normalisation_state *state,
                                       const sayso_frontend *frontend, const int8_t *features_q4,
                                       int8_t *normalised_q4);

#endif
