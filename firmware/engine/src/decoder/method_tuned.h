/* Internals of the tuned method, for matching enrolled keywords and for tracing a path. */
#ifndef SAYSO_METHOD_TUNED_H
#define SAYSO_METHOD_TUNED_H

#include "../detector/detector.h"
#include "../detector/keyword_settings.h"
#include "../encoder/encoder.h"
#include "dtw.h"

/* A build may define this to receive each template's score at each step, as the web page does. */
#ifdef SAYSO_OBSERVE_SCORE
#define SAYSO_PRUNES false
#else
#define SAYSO_OBSERVE_SCORE(word, score)
#define SAYSO_PRUNES true
#endif

/* The layout of `engine->work`. */
typedef struct {
    sayso_encoder encoder;
    sayso_detector detector;
    sayso_path_clock clock;
    bool active;
    uint16_t history_words;
    int16_t max_frame_score;
    /* The encoder's, then each template's count of live path histories. Those histories follow. */
    int32_t history[];
} sayso_tuned_state;

static inline sayso_tuned_state *sayso_get_tuned_state(const sayso_engine *engine) {
    return (sayso_tuned_state *)engine->work;
}

/* Valid only for a model with auxiliary features. */
static inline sayso_auxiliary_state *sayso_get_auxiliary_state(const sayso_engine *engine) {
    return (sayso_auxiliary_state *)sayso_get_tuned_state(engine)->history;
}

static inline size_t sayso_get_embedding_width(const sayso_model *model) {
    return model->layers[model->layer_count - 1].outputs;
}

/* Encodes and decodes a completed frame, without reporting. Returns true at the end of a step, and
 * then sets O embedding and, unless NULL, O trace[template frames]: the path that reached each.
 * The entries of frames that no path can reach may be left unchanged. */
bool sayso_decode_frame(sayso_engine *engine, sayso_embedding *embedding, int32_t *trace);

/* Returns whether the last step lay in a pause, and so did not count towards a gap. */
static inline bool sayso_is_in_pause(const sayso_engine *engine) {
    return sayso_get_tuned_state(engine)->clock.held;
}

/* Marks the first pending match as contested if I histories[count], of keyword `word`, hold a path
 * that covers half of that match's time, has half of its score, and has reached its own threshold.
 * Pruning never drops such a path. */
void sayso_find_competing_path(const sayso_engine *engine, const sayso_path_history *histories,
                               size_t count, size_t word);

/* Updates `engine->best` and I/O candidate, the step's best new match above its threshold, with a
 * complete `path` through a template of `length` frames. */
static inline void sayso_update_candidates(sayso_engine *engine, int32_t path, size_t length,
                                           uint8_t word, sayso_match *candidate) {
    const sayso_tuned_state *state = sayso_get_tuned_state(engine);
    const int32_t score = sayso_get_path_score(path),
                  threshold = sayso_get_keyword_threshold(engine, word);
    SAYSO_OBSERVE_SCORE(word, score);
    if (path == SAYSO_DEAD_PATH || (score < threshold && score <= engine->best.score)) {
        return;
    }
    const unsigned steps = sayso_count_path_steps(path, &state->clock, length);
    const sayso_match match = {
        .score = (int16_t)score, .word = word, .hops = (uint8_t)(steps * SAYSO_HOPS_PER_STEP)};
    if (score > engine->best.score) {
        engine->best = sayso_match_to_result(&match, engine->now);
    }
    if (score >= threshold && score > candidate->score &&
        sayso_is_new_match(&state->detector, &match)) {
        *candidate = match;
    }
}

#endif
