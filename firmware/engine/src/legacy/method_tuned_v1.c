/* The method of stored format 1 models, whose results must not change. */
#include "../detector/keyword_settings.h"
#include "../encoder/encoder.h"
#include "../fixed.h"
#include "../frontend/frontend.h"
#include "../method.h"
#include "dtw_v1.h"
#include "energy_history_v1.h"

/* A match is final when no better one has come for this long. */
#define HOLD_OFF_STEPS 2
/* The next command's path may begin this far before the end of the last one's. */
#define OVERLAP_STEPS 1
/* A path includes about this much of the pause after its keyword. */
#define END_LAG_HOPS 6
#define FLOOR_MARGIN_Q8 SAYSO_DECIBELS_Q8(9)

typedef struct {
    sayso_encoder encoder;
    sayso_result pending;
    sayso_level_history energy_history;
    uint8_t pending_age;
    uint8_t steps_pending;
    uint8_t steps_since_command; /* stops at UINT8_MAX */
    bool active;
    int32_t paths[]; /* one for each template frame; the encoder's history follows */
} matcher;

static size_t count_work_words(const sayso_model *model) {
    return SAYSO_BYTES_TO_WORDS(sizeof(matcher)) + sayso_count_template_frames(model) +
           SAYSO_BYTES_TO_WORDS(sayso_count_encoder_state_bytes(model));
}

static void reset_state(sayso_engine *engine) {
    matcher *state = (matcher *)engine->work;
    size_t words = count_work_words(engine->model) - SAYSO_BYTES_TO_WORDS(sizeof(matcher));
    *state = (matcher){.pending.word = SAYSO_NO_WORD};
    for (size_t i = 0; i < words; i++) {
        state->paths[i] = 0;
    }
}

static sayso_result path_to_result(sayso_complete_path best, uint32_t now) {
    uint32_t hops = (uint32_t)(best.path & SAYSO_AGE_MASK) * SAYSO_HOPS_PER_STEP;
    return (sayso_result){.word = best.word,
                          .score = best.path >> SAYSO_AGE_BITS,
                          .start = now - hops,
                          .end = now - (hops > END_LAG_HOPS ? END_LAG_HOPS : 0)};
}

/* Applies a context penalty of up to 1.5 spans. Returns true if O match still passes. */
static bool release_pending(const sayso_engine *engine, matcher *state, sayso_result *match) {
    if (state->pending.word == SAYSO_NO_WORD) {
        return false;
    }
    *match = state->pending;
    state->pending.word = SAYSO_NO_WORD;
    const int32_t context_q8 = sayso_compute_context_energy_v1_q8(
        &state->energy_history, (unsigned)state->pending_age + state->steps_pending,
        engine->frontend.floor_q8 + FLOOR_MARGIN_Q8);
    match->score -= (context_q8 + context_q8 / 2) * engine->model->score_span >> 8;
    if (match->score < sayso_get_keyword_threshold(engine, (size_t)match->word)) {
        return false;
    }
    state->steps_since_command = state->steps_pending;
    return true;
}

/* Holds the best match until it stops improving. Paths that overlap a reported command belong to
 * the same utterance, and are ignored. */
static bool update_pending(sayso_engine *engine, matcher *state, sayso_complete_path best,
                           sayso_result *match) {
    sayso_result candidate = path_to_result(best, engine->now);
    if (state->steps_since_command < UINT8_MAX) {
        state->steps_since_command++;
    }
    if (best.word != SAYSO_NO_WORD) {
        if (candidate.score > engine->best.score) {
            engine->best = candidate;
        }
        bool is_new = (best.path & SAYSO_AGE_MASK) <= state->steps_since_command + OVERLAP_STEPS;
        bool better =
            state->pending.word == SAYSO_NO_WORD || candidate.score > state->pending.score;
        if (is_new && better &&
            candidate.score >= sayso_get_keyword_threshold(engine, (size_t)best.word)) {
            state->pending = candidate;
            state->pending_age = (uint8_t)(best.path & SAYSO_AGE_MASK);
            state->steps_pending = 0;
            return false;
        }
    }
    return state->pending.word != SAYSO_NO_WORD && ++state->steps_pending == HOLD_OFF_STEPS &&
           release_pending(engine, state, match);
}

static bool process_frame(sayso_engine *engine, sayso_result *match) {
    const sayso_model *model = engine->model;
    matcher *state = (matcher *)engine->work;
    int8_t *history = (int8_t *)&state->paths[sayso_count_template_frames(model)];
    sayso_embedding embedding;
    sayso_encoder_event event =
        sayso_encode_frame(&state->encoder, history, model, &engine->frontend, &embedding);
    if (event == SAYSO_NO_ACTIVITY) {
        state->active = false;
        return release_pending(engine, state, match);
    }
    /* No path spans an idle period. */
    if (!state->active) {
        state->active = true;
        state->steps_since_command = UINT8_MAX;
        sayso_prune_paths_v1(model, state->paths, 0);
    }
    if (event == SAYSO_MID_STEP) {
        return false;
    }
    int32_t *scratch = sayso_get_scratch(&engine->frontend);
    sayso_append_level(&state->energy_history, engine->frontend.level_q8);
    if (state->energy_history.now % SAYSO_PRUNE_INTERVAL_STEPS == 0) {
        sayso_prune_paths_v1(model, state->paths, SAYSO_PRUNE_AGE);
    }
    sayso_complete_path best =
        sayso_advance_paths_v1(engine, state->paths, embedding.values, scratch);
    return update_pending(engine, state, best, match);
}

const sayso_method sayso_method_tuned_v1 = {count_work_words, reset_state, process_frame};
