/* Auxiliary features of a frame: pitch, signal-to-noise ratios and the band above 4 kHz. All are
 * invariant to the input gain. */
#ifndef SAYSO_AUXILIARY_FEATURES_H
#define SAYSO_AUXILIARY_FEATURES_H

#include "high_band.h"
#include "low_band.h"

#define SAYSO_AUXILIARY_FEATURES 16
#define SAYSO_HIGH_BAND_FEATURES 5 /* the last ones; zero for 8 kHz audio */

/* The initial state is all zeros. */
typedef struct {
    sayso_low_band low;
    sayso_high_band high;
    int16_t previous_high_q8[SAYSO_HIGH_LEVELS];
    int16_t low_peak_q8;
    int16_t low_headroom_q8; /* from the band's floor up to INT16_MAX */
    int16_t high_headroom_q8;
} sayso_auxiliary_state;

struct sayso_cues {
    /* Processes every active frame; uses the front end's scratch.
     * O features_q4[SAYSO_AUXILIARY_FEATURES], or NULL to update only the state. */
    void (*step)(sayso_auxiliary_state *state, sayso_frontend *frontend, int8_t *features_q4);
    /* I samples[count], at the model's sample rate. */
    void (*push)(sayso_engine *engine, const int16_t *samples, size_t count);
};

void sayso_compute_auxiliary_features(sayso_auxiliary_state *state, sayso_frontend *frontend,
                                      int8_t *features_q4);

/* Returns the latest frame's low-band level, on the front end's scale for a tone of 500 Hz. */
static inline int32_t sayso_get_low_level_q8(const sayso_auxiliary_state *state) {
    const int16_t *levels_q8 = state->low.levels_q8;
    return (levels_q8[0] > levels_q8[1] ? levels_q8[0] : levels_q8[1]) + 512;
}

#endif
