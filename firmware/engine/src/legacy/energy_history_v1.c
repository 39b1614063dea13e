#include "energy_history_v1.h"

#include "../frontend/frontend.h"

#define WINDOW_STEPS 4u
#define PAUSE_DEPTH_Q8 SAYSO_DECIBELS_Q8(28)
#define RANGE_SHIFT 2 /* maps 12 dB of level to 256 */

static int32_t compute_mean_level_q8(const sayso_level_history *history, unsigned steps_ago) {
    int32_t sum_q8 = 0;
    for (unsigned i = 0; i < WINDOW_STEPS; i++) {
        sum_q8 += sayso_get_level_q8(history, steps_ago + i);
    }
    return sum_q8 / (int32_t)WINDOW_STEPS;
}

int32_t sayso_compute_context_energy_v1_q8(const sayso_level_history *history, unsigned oldest,
                                           int32_t noise_q8) {
    const int32_t pause_q8 =
        sayso_max(noise_q8, sayso_find_peak_level_q8(history, 0, oldest) - PAUSE_DEPTH_Q8);
    const int32_t context_q8 =
        sayso_max(compute_mean_level_q8(history, 0), compute_mean_level_q8(history, oldest + 1));
    return sayso_clamp((context_q8 - pause_q8) >> RANGE_SHIFT, 0, 256);
}
