/* The encoder's basic features: a frame's cepstrum and level changes, invariant to input gain. */
#ifndef SAYSO_FRAME_FEATURES_H
#define SAYSO_FRAME_FEATURES_H

#include "sayso_types.h"

#define SAYSO_CEPSTRA 14
#define SAYSO_FEATURES (SAYSO_CEPSTRA + 2)

/* The initial state is all zeros. */
typedef struct {
    int16_t previous_level_q8;
    int16_t recent_peak_q8;
} sayso_level_state;

/* Processes every completed frame. Returns false, and writes nothing, if the front end is idle.
 * O features_q4[SAYSO_FEATURES], or NULL to update only `state`. */
bool sayso_compute_features(sayso_level_state *state, sayso_frontend *frontend, unsigned order,
                            unsigned noise_floor_shift, int8_t *features_q4);

#endif
