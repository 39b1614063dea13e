/* The DTW of tuned models of format 1. A path may enter a template at any step, and each step adds
 * a signed score, so no endpoints are needed.
 *
 * A path is its score times 256 plus its age in steps, so one comparison carries both along. A dot
 * product is at most 2^19, so a step adds at most 2^22; dropping old paths keeps every age under
 * 120, and so every path within 2^29. */
#ifndef SAYSO_DTW_V1_H
#define SAYSO_DTW_V1_H

#include "../fixed.h"
#include "../kernels/kernels.h"

#define SAYSO_AGE_BITS 8
#define SAYSO_DOT_SHIFT 5 /* from a dot product to a score */
#define SAYSO_NO_PATH (-(1 << 30))
#define SAYSO_AGE_MASK ((1 << SAYSO_AGE_BITS) - 1)

/* Drop paths of SAYSO_PRUNE_AGE steps at least every SAYSO_PRUNE_INTERVAL_STEPS. */
#define SAYSO_PRUNE_AGE 80
#define SAYSO_PRUNE_INTERVAL_STEPS 32

typedef struct {
    int32_t path;
    int16_t word; /* SAYSO_NO_WORD if no path has reached a template's end */
} sayso_complete_path;

static inline int32_t sayso_accumulate_score_v1(int32_t path, int32_t dot) {
    return path + (dot >> SAYSO_DOT_SHIFT) * (1 << SAYSO_AGE_BITS) + 1;
}

/* One DTW step in a template: each frame adds its dot to the best path from 0, 1 or 2 frames back.
 * A new path enters only at frame 0. Frames go in pairs, which share two of their three
 * predecessors. I/O paths[length]; I dots[length]. */
static inline void sayso_extend_paths_v1(int32_t *paths, const int32_t *dots, size_t length) {
    int32_t one_back = SAYSO_NO_PATH;
    int32_t two_back = 0;
    for (const int32_t *end = paths + (length & ~(size_t)1); paths != end; paths += 2, dots += 2) {
        int32_t shared = sayso_max(paths[0], one_back);
        int32_t first = sayso_accumulate_score_v1(sayso_max(shared, two_back), dots[0]);
        two_back = paths[0];
        one_back = paths[1];
        paths[1] = sayso_accumulate_score_v1(sayso_max(shared, one_back), dots[1]);
        paths[0] = first;
    }
    if (length % 2 == 1) {
        *paths = sayso_accumulate_score_v1(sayso_max(*paths, sayso_max(one_back, two_back)), *dots);
    }
}

/* Clears the paths of at least `from_age` steps in I/O paths[template frames]. */
void sayso_prune_paths_v1(const sayso_model *model, int32_t *paths, int32_t from_age);

/* Extends every active keyword's paths by 0, 1 or 2 template frames, and returns the best complete
 * one. I/O paths[template frames]; I embedding[width]; O scratch[SAYSO_SCRATCH_WORDS]. */
sayso_complete_path sayso_advance_paths_v1(const sayso_engine *engine, int32_t *paths,
                                           const int8_t *embedding, int32_t *scratch);

#endif
