/* The levels of the latest steps. */
#ifndef SAYSO_LEVEL_HISTORY_H
#define SAYSO_LEVEL_HISTORY_H

#include "../fixed.h"

/* This covers the longest path, its hold-off and the context before it. */
#define SAYSO_HISTORY_STEPS 128

/* The initial state is all zeros. */
typedef struct {
    uint8_t levels_q2[SAYSO_HISTORY_STEPS];
    uint8_t now; /* counts steps, and wraps */
} sayso_level_history;

static inline void sayso_append_level(sayso_level_history *history, int32_t level_q8) {
    history->levels_q2[++history->now % SAYSO_HISTORY_STEPS] = (uint8_t)(level_q8 >> 6);
}

static inline int32_t sayso_get_level_q8(const sayso_level_history *history, unsigned steps_ago) {
    return history->levels_q2[(history->now - steps_ago) % SAYSO_HISTORY_STEPS] * 64;
}

/* Returns the maximum from `newest` steps ago up to, but excluding, `oldest`. */
static inline int32_t sayso_find_peak_level_q8(const sayso_level_history *history, unsigned newest,
                                               unsigned oldest) {
    int32_t peak_q8 = 0;
    for (unsigned i = newest; i < oldest; i++) {
        peak_q8 = sayso_max(peak_q8, sayso_get_level_q8(history, i));
    }
    return peak_q8;
}

#endif
