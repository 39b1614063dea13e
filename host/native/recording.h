/* Feeds a whole recording to a front end, and ends it as sayso_finish does. */
#ifndef SAYSO_HOST_RECORDING_H
#define SAYSO_HOST_RECORDING_H

#include "frontend/frontend.h"
#include "frontend/high_band.h"

typedef struct {
    sayso_frontend *frontend;
    const int16_t *samples;
    size_t count;
    int padding;
    sayso_high_band *high_band; /* non-NULL for 16 kHz samples */
} host_recording;

static inline host_recording host_open_recording(sayso_frontend *frontend, const int16_t *samples,
                                                 size_t count) {
    sayso_reset_frontend(frontend);
    return (host_recording){frontend, samples, count, SAYSO_PADDING_HOPS, NULL};
}

static inline bool host_read_wideband_hop(host_recording *recording) {
    int16_t hop[SAYSO_HOP_SAMPLES];
    size_t output_count = 0;
    while (recording->count > 0 && output_count < SAYSO_HOP_SAMPLES) {
        output_count +=
            sayso_split_bands(recording->high_band, &recording->samples, &recording->count,
                              SAYSO_HOP_SAMPLES - output_count, &hop[output_count]);
    }
    if (output_count == SAYSO_HOP_SAMPLES) {
        sayso_update_high_levels(recording->high_band);
    }
    const int16_t *low = hop;
    return output_count > 0 && sayso_consume_samples(recording->frontend, &low, &output_count);
}

static inline bool host_read_frame(host_recording *recording) {
    if (recording->high_band != NULL) {
        sayso_clear_high_levels(recording->high_band);
    }
    if (recording->count > 0 &&
        (recording->high_band != NULL
             ? host_read_wideband_hop(recording)
             : sayso_consume_samples(recording->frontend, &recording->samples,
                                     &recording->count))) {
        return true;
    }
    if (recording->padding-- == 0) {
        return false;
    }
    sayso_pad_frame(recording->frontend);
    return true;
}

#endif
