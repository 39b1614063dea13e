#include "frontend.h"

#include "../aligned_copy.h"
#include "../fixed.h"
#include "window.h"

/* The floor is the minimum level of the last one to two blocks, which outlast any keyword. */
#define FLOOR_BLOCK_FRAMES 64
/* A recording may begin within an utterance. Its first frames set the floor only if they are
 * steady; otherwise, for one block, the floor is at most -80 dBFS. */
#define INITIAL_FRAMES 7
#define STEADY_RANGE_Q8 SAYSO_DECIBELS_Q8(5)
#define INITIAL_FLOOR_Q8 (12 * 256)
#define ACTIVITY_SNR_Q8 SAYSO_DECIBELS_Q8(4)

SAYSO_COLD void sayso_reset_frontend(sayso_frontend *frontend) {
    *frontend = (sayso_frontend){
        .quietest_q8 = {INT16_MAX, INITIAL_FLOOR_Q8},
        .hangover = SAYSO_HANGOVER_HOPS,
    };
}

SAYSO_NOINLINE int16_t sayso_energy_to_level_q8(uint64_t energy) {
    const bool large = energy > UINT32_MAX;
    return (int16_t)(sayso_log2_q8((uint32_t)(large ? energy >> 8 : energy)) + large * 8 * 256);
}

static void track_floor(sayso_frontend *frontend) {
    int16_t *quietest_q8 = frontend->quietest_q8;
    quietest_q8[0] = (int16_t)sayso_min(quietest_q8[0], frontend->level_q8);
    frontend->floor_q8 = (int16_t)sayso_min(quietest_q8[0], quietest_q8[1]);
    if (++frontend->block_frames == FLOOR_BLOCK_FRAMES) {
        frontend->block_frames = 0;
        quietest_q8[1] = quietest_q8[0];
        quietest_q8[0] = INT16_MAX;
    }
}

static void update_initial_floor(sayso_frontend *frontend) {
    frontend->opening_peak_q8 = (int16_t)sayso_max(frontend->opening_peak_q8, frontend->level_q8);
    if (++frontend->opening_frames == INITIAL_FRAMES &&
        frontend->opening_peak_q8 < frontend->quietest_q8[0] + STEADY_RANGE_Q8) {
        frontend->quietest_q8[1] = frontend->quietest_q8[0];
    }
}

SAYSO_COLD static void complete_frame(sayso_frontend *frontend) {
    /* Adding one LSB of noise per sample gives digital silence a finite level. */
    frontend->level_q8 = sayso_energy_to_level_q8(frontend->energies[0] + frontend->energies[1] +
                                                  SAYSO_FRAME_SAMPLES);
    /* Padding must not update the floor, and half of the first frame is padding. */
    if (!frontend->ended && frontend->opening_frames > 0) {
        track_floor(frontend);
    }
    if (frontend->opening_frames < INITIAL_FRAMES) {
        update_initial_floor(frontend);
    }
    if (frontend->level_q8 > frontend->floor_q8 + ACTIVITY_SNR_Q8) {
        frontend->hangover = SAYSO_HANGOVER_HOPS;
    } else if (frontend->hangover > 0) {
        frontend->hangover--;
    }
}

SAYSO_NOINLINE static int16_t *get_write_pointer(sayso_frontend *frontend) {
    if (frontend->filled == SAYSO_HOP_SAMPLES) {
        frontend->filled = 0;
        frontend->newer ^= 1;
        frontend->energies[frontend->newer] = 0;
    }
    return &frontend->hops[frontend->newer].samples[SAYSO_MAX_ORDER + frontend->filled];
}

/* The first difference is both the pre-emphasis and the DC removal: it cancels any offset exactly,
 * from the first sample on, and adds no rounding noise to quiet audio. */
SAYSO_COLD bool sayso_consume_samples(sayso_frontend *frontend, const int16_t **samples,
                                      size_t *count) {
    int16_t *out = get_write_pointer(frontend);
    size_t capacity = (size_t)(SAYSO_HOP_SAMPLES - frontend->filled);
    size_t consumed = *count < capacity ? *count : capacity;
    if (!frontend->started) {
        frontend->started = true;
        frontend->previous_sample = **samples;
    }
    frontend->energies[frontend->newer] +=
        sayso_compute_difference(*samples, consumed, frontend->previous_sample, out);
    frontend->previous_sample = (*samples)[consumed - 1];
    frontend->filled = (uint8_t)(frontend->filled + consumed);
    *samples += consumed;
    *count -= consumed;
    if (consumed < capacity) {
        return false;
    }
    complete_frame(frontend);
    return true;
}

SAYSO_COLD void sayso_pad_frame(sayso_frontend *frontend) {
    int16_t *out = get_write_pointer(frontend);
    for (; frontend->filled < SAYSO_HOP_SAMPLES; frontend->filled++) {
        *out++ = 0;
    }
    frontend->ended = true;
    complete_frame(frontend);
}

/* No later frame needs the older hop, so both halves are windowed into its buffer in turn. */
SAYSO_COLD void sayso_autocorrelate_frame(sayso_frontend *frontend, sayso_correlator *correlate,
                                          unsigned order, int32_t *lags) {
    const int16_t *newer = sayso_get_newer_hop(frontend);
    sayso_hop *work = &frontend->hops[frontend->newer ^ 1];
    int16_t *half = &work->samples[SAYSO_MAX_ORDER];
    /* Scales an energy of under 2^(level + 1) to between 2^28 and 2^30. */
    unsigned shift = (unsigned)(frontend->level_q8 / 512 + 1);
    sayso_clear_words_compact(lags, SAYSO_MAX_ORDER + 1);
    sayso_clear_words_compact(work->scratch, SAYSO_MAX_ORDER / 2);
    sayso_apply_window(half, sayso_rising_window_q15, shift, half);
    correlate(half, order, lags);
    SAYSO_UNROLL(1)
    for (size_t i = 0; i < SAYSO_MAX_ORDER / 2; i++) {
        sayso_copy_words(&work->scratch[i], &work->scratch[SAYSO_HOP_SAMPLES / 2 + i], 1);
    }
    sayso_write_falling_window(half);
    sayso_apply_window(newer, half, shift, half);
    correlate(half, order, lags);
}
