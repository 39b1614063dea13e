/* The band from about 150 to 700 Hz, sampled at 2 kHz, where speech is loudest and shows pitch. */
#ifndef SAYSO_LOW_BAND_H
#define SAYSO_LOW_BAND_H

#include "sayso_types.h"

#define SAYSO_PITCH_WINDOW 64
#define SAYSO_MIN_PERIOD 4  /* 500 Hz */
#define SAYSO_MAX_PERIOD 32 /* 62 Hz */

/* The initial state is all zeros. */
typedef struct {
    uint32_t integrators[3];
    uint32_t latest_sums[3];
    int16_t samples[SAYSO_MAX_PERIOD + SAYSO_PITCH_WINDOW];
    int16_t levels_q8[3]; /* of the hops in `samples`, newest first */
} sayso_low_band;

typedef struct {
    int32_t period;
    int32_t voicing_q6; /* the correlation at that lag, from 0 to 1 */
    int32_t first_lags_q6[SAYSO_MIN_PERIOD - 1];
} sayso_pitch;

/* I hop[SAYSO_HOP_SAMPLES], pre-emphasised; O scratch[SAYSO_SCRATCH_WORDS]. */
void sayso_update_low_band(sayso_low_band *band, const int16_t *hop, int32_t *scratch);

/* O pitch, of the latest 32 ms; O scratch[SAYSO_SCRATCH_WORDS]. */
void sayso_estimate_pitch(const sayso_low_band *band, int32_t *scratch, sayso_pitch *pitch);

#endif
