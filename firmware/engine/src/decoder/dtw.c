#include "dtw.h"

#include "../encoder/encoder.h"
#include "../fixed.h"

#define CLOCK_MASK ((1 << SAYSO_CLOCK_BITS) - 1)
#define MIN_PATH (SAYSO_DEAD_PATH + CLOCK_MASK + 1)
/* Above one unit of log odds, a frame's score has a slope of 1/4. So a few frames that match very
 * well cannot compensate for a missing one. */
#define KNEE 16
#define BIAS_SHIFT (SAYSO_SCORE_SHIFT - 4)

void sayso_clear_paths(sayso_path_history *histories, size_t count) {
    for (size_t frame = 0; frame < count; frame++) {
        for (size_t slot = 0; slot < SAYSO_LONGEST_GAP; slot++) {
            histories[frame].paths[slot] = SAYSO_DEAD_PATH;
        }
    }
}

static inline int32_t apply_knee(int32_t dot) {
    const int32_t score = dot >> SAYSO_SCORE_SHIFT;
    return score > KNEE ? (score + 3 * KNEE) >> 2 : score;
}

static inline int32_t scale_bias(int32_t bias_q4) {
    return bias_q4 * (1 << BIAS_SHIFT) + (1 << SAYSO_SCORE_SHIFT) / 2;
}

/* By Cauchy-Schwarz, a dot product is at most the product of the norms. */
SAYSO_COLD int32_t sayso_compute_max_frame_score(const sayso_model *model, size_t width) {
    const int8_t *vector = model->vectors;
    int32_t max_dot = 0;
    for (size_t i = 0; i < model->template_count; i++) {
        for (size_t frame = 0; frame < model->template_lengths[i]; frame++, vector += width) {
            const int32_t dot_q4 =
                (sayso_compute_norm_q4(vector, width) + 1) * SAYSO_MAX_EMBEDDING_NORM;
            max_dot = sayso_max(max_dot, (dot_q4 >> 4) + scale_bias(model->template_biases_q4[i]));
        }
    }
    return apply_knee(max_dot);
}

static inline int32_t accumulate_score(int32_t path, int32_t dot) {
    path += apply_knee(dot) * (CLOCK_MASK + 1);
    if ((uint32_t)(path - MIN_PATH) > INT16_MAX - MIN_PATH) {
        path = (path < 0 ? MIN_PATH : INT16_MAX - CLOCK_MASK) + (path & CLOCK_MASK);
    }
    return path;
}

/* A sum is the minimum only if every term is. */
static inline bool has_live_path(const int16_t *paths) {
    return paths[0] + paths[1] + paths[2] + paths[3] + paths[4] > 5 * SAYSO_DEAD_PATH;
}

int32_t sayso_extend_paths(sayso_path_step *step, sayso_path_history *histories, int32_t *dots) {
    const int32_t bias = scale_bias(step->bias_q4), gain = step->max_frame_score * (CLOCK_MASK + 1);
    const size_t slot = step->clock.slot, last_frame = step->length - 1;
    const bool held = step->clock.held;
    size_t live_count = step->live_count;
    int32_t min_path = step->cutoff * (CLOCK_MASK + 1) - (int32_t)last_frame * gain;
    int32_t path = step->clock.steps & CLOCK_MASK;
    for (const int32_t *last = dots + live_count;; histories++, min_path += gain) {
        if (path != SAYSO_DEAD_PATH) {
            path = accumulate_score(path, *dots + bias);
            path = path < min_path ? SAYSO_DEAD_PATH : path;
        }
        *dots = path;
        if (dots++ == last) {
            break;
        }
        int16_t *paths = histories->paths;
        const int32_t best = sayso_max_of_five(paths);
        if (!held || path > paths[slot]) {
            paths[slot] = (int16_t)path;
        }
        path = best;
    }
    if (path == SAYSO_DEAD_PATH) {
        for (; live_count > 0 && !has_live_path((--histories)->paths); live_count--) {
        }
    } else if (live_count < last_frame) {
        histories->paths[slot] = (int16_t)path;
        live_count++;
        path = SAYSO_DEAD_PATH;
    }
    step->live_count = live_count;
    return path;
}
