/* The DTW of tuned templates. Each frame of a template is matched with exactly one step of the
 * audio, one to five steps after the frame before. A path may begin at any step, so no endpoints
 * are needed, and all paths through a template sum the same number of scores.
 *
 * A path is 16 bits: its score, which saturates, above the clock at which it began. One comparison
 * carries both along.
 *
 * Pruning is exact: a path is dropped only if it would miss the cutoff even with the highest
 * possible score at every remaining frame. In other speech most paths end within three frames. */
#ifndef SAYSO_DTW_H
#define SAYSO_DTW_H

#include "../kernels/kernels.h"

#define SAYSO_MAX_TUNED_FRAMES 16
#define SAYSO_LONGEST_GAP 5
#define SAYSO_CLOCK_BITS 6
#define SAYSO_DEAD_PATH INT16_MIN

/* Scores are log odds in Q4. A dot product has this many more fraction bits. */
#define SAYSO_SCORE_SHIFT 8

/* The paths that reached one template frame in the latest steps. The last frame needs none. */
typedef struct {
    int16_t paths[SAYSO_LONGEST_GAP];
} sayso_path_history;

typedef struct {
    uint8_t steps; /* wraps */
    uint8_t slot;  /* this step's index in each path history */
    bool held;     /* in a pause steps share a slot, so that a phrase may contain one */
} sayso_path_clock;

typedef struct {
    const int8_t *vectors;
    size_t length;
    int32_t bias_q4; /* added to each frame's score */
} sayso_template;

/* One step of one template. */
typedef struct {
    size_t length;
    size_t live_count; /* I/O: the path histories after this many hold no live path */
    int32_t bias_q4;
    int32_t cutoff;          /* paths that cannot end with this score are pruned; INT16_MIN: none */
    int32_t max_frame_score; /* from sayso_compute_max_frame_score */
    sayso_path_clock clock;
} sayso_path_step;

/* Returns an upper bound on the score of any frame of `model`, whose vectors are `width` long. */
int32_t sayso_compute_max_frame_score(const sayso_model *model, size_t width);

static inline void sayso_advance_path_clock(sayso_path_clock *clock, bool in_pause) {
    clock->steps++;
    clock->held = in_pause;
    if (!in_pause && ++clock->slot == SAYSO_LONGEST_GAP) {
        clock->slot = 0;
    }
}

/* O histories[count]: every path becomes SAYSO_DEAD_PATH. */
void sayso_clear_paths(sayso_path_history *histories, size_t count);

/* Extends a template's paths by one step. Returns the best complete path, or SAYSO_DEAD_PATH.
 * I/O histories[length - 1]. I/O dots[live_count + 1]: each frame's Q12 dot with the embedding on
 * entry, and the path that reached the frame on return. */
int32_t sayso_extend_paths(sayso_path_step *step, sayso_path_history *histories, int32_t *dots);

/* As sayso_extend_paths without pruning, from I embedding[width]. O scratch[length]. */
static inline int32_t sayso_match_template(const sayso_template *template_,
                                           sayso_path_history *histories,
                                           const sayso_path_clock *clock, const int8_t *embedding,
                                           size_t width, int32_t *scratch) {
    const size_t length = template_->length;
    sayso_path_step step = {length, length - 1, template_->bias_q4, INT16_MIN, 0, *clock};
    sayso_multiply_rows_i8(template_->vectors, embedding, width, length, scratch);
    return sayso_extend_paths(&step, histories, scratch);
}

static inline int32_t sayso_get_path_score(int32_t path) {
    return path >> SAYSO_CLOCK_BITS;
}

/* Returns the steps from the first frame to the last. Gaps add at most 60 to the minimum, so six
 * bits suffice; only long pauses in the longest phrases can make the result too small. */
static inline unsigned sayso_count_path_steps(int32_t path, const sayso_path_clock *clock,
                                              size_t length) {
    const unsigned min_steps = (unsigned)length - 1;
    return min_steps +
           ((clock->steps - (unsigned)path - min_steps) & ((1u << SAYSO_CLOCK_BITS) - 1));
}

#endif
