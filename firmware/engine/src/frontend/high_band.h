/* Splits 16 kHz audio into 8 kHz audio for the front end and the levels of the high band. */
#ifndef SAYSO_HIGH_BAND_H
#define SAYSO_HIGH_BAND_H

#include "../kernels/half_band.h"

#define SAYSO_SPLIT_SAMPLES 32 /* maximum output per call */
/* The levels of the whole band from 4 to 7 kHz, of its centre and of its edges. */
#define SAYSO_HIGH_LEVELS 3

/* The initial state is all zeros. */
typedef struct {
    uint32_t energies[SAYSO_HIGH_LEVELS][2]; /* low and high words: `work` is 4-byte aligned */
    int16_t levels_q8[SAYSO_HIGH_LEVELS];    /* of the hop just completed; zeros if it had none */
    int16_t recent[SAYSO_HALF_BAND_TAPS - 1];
    int16_t previous_sample;
    int16_t previous_differences[2];
    bool started;
    bool mid_pair;
} sayso_high_band;

/* Returns the number of samples written. I/O (*samples)[*count]: 16 kHz input, advanced past those
 * consumed. O low[min(capacity, SAYSO_SPLIT_SAMPLES)]: 8 kHz output. */
size_t sayso_split_bands(sayso_high_band *band, const int16_t **samples, size_t *count,
                         size_t capacity, int16_t *low);

/* Computes the hop's levels. Call it before the front end consumes the hop's last sample. */
void sayso_update_high_levels(sayso_high_band *band);

/* Call it after that hop is processed, since the next may be padding or 8 kHz audio. */
static inline void sayso_clear_high_levels(sayso_high_band *band) {
    for (size_t i = 0; i < SAYSO_HIGH_LEVELS; i++) {
        band->levels_q8[i] = 0;
    }
}

#endif
