/* From samples to frames: DC removal, pre-emphasis, level, noise floor and autocorrelation. */
#ifndef SAYSO_FRONTEND_H
#define SAYSO_FRONTEND_H

#include "../kernels/kernels.h"

#define SAYSO_DECIBELS_Q8(decibels) ((decibels) * 85)

/* The hops for which the front end stays active after a sound. */
#define SAYSO_HANGOVER_HOPS 20
/* The padding that ends a recording: the last sample lies in two frames before the hangover. */
#define SAYSO_PADDING_HOPS (SAYSO_HANGOVER_HOPS + 2)

/* Returns log2(energy) in Q8, for 1 <= energy < 2^40. */
int16_t sayso_energy_to_level_q8(uint64_t energy);

void sayso_reset_frontend(sayso_frontend *frontend);

/* Consumes samples up to the end of the hop. Returns true if that completed a frame.
 * I/O (*samples)[*count]: advanced past the consumed samples. */
bool sayso_consume_samples(sayso_frontend *frontend, const int16_t **samples, size_t *count);

/* Completes a frame with silence, after the last sample of a recording. */
void sayso_pad_frame(sayso_frontend *frontend);

/* O lags[SAYSO_MAX_ORDER + 1]: lags 0 to `order` of the completed, windowed frame, at an arbitrary
 * scale. It overwrites the frame's first half, so call it once per frame. */
void sayso_autocorrelate_frame(sayso_frontend *frontend, sayso_correlator *correlate,
                               unsigned order, int32_t *lags);

/* Returns SAYSO_SCRATCH_WORDS words that are free from then until the next sample is consumed. */
static inline int32_t *sayso_get_scratch(sayso_frontend *frontend) {
    return frontend->hops[frontend->newer ^ 1].scratch;
}

/* Returns the completed frame's second half, pre-emphasised: [SAYSO_HOP_SAMPLES]. */
static inline const int16_t *sayso_get_newer_hop(const sayso_frontend *frontend) {
    return &frontend->hops[frontend->newer].samples[SAYSO_MAX_ORDER];
}

/* Returns true if the hangover has expired: frames at the noise floor are not analysed. */
static inline bool sayso_is_frontend_idle(const sayso_frontend *frontend) {
    return frontend->hangover == 0;
}

/* Returns true once a pause has reached the encoder's output, which lags by SAYSO_DELAY_HOPS. */
static inline bool sayso_is_frontend_in_pause(const sayso_frontend *frontend) {
    return frontend->hangover < SAYSO_HANGOVER_HOPS - 6;
}

#endif
