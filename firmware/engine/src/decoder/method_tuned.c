/* Streaming detection with tuned templates: encode each step, extend the paths, and decide. */
#include "method_tuned.h"
#include "../aligned_copy.h"
#include "../fixed.h"
#include "../frontend/frontend.h"
#include "../method.h"

typedef sayso_tuned_state matcher;

static size_t count_path_histories(const sayso_model *model) {
    return sayso_count_template_frames(model) - model->template_count;
}

SAYSO_COLD SAYSO_NOINLINE static size_t count_history_words(const sayso_model *model) {
    return SAYSO_BYTES_TO_WORDS(sayso_count_model_history_bytes(model) + model->template_count);
}

SAYSO_COLD static size_t count_work_words(const sayso_model *model) {
    return count_history_words(model) +
           SAYSO_BYTES_TO_WORDS(sizeof(matcher) +
                                count_path_histories(model) * sizeof(sayso_path_history));
}

SAYSO_COLD static void reset_state(sayso_engine *engine) {
    matcher *state = (matcher *)engine->work;
    const sayso_model *model = engine->model;
    const size_t history_words = count_history_words(model);
    sayso_clear_words_compact(state, sizeof *state / 4 + history_words);
    state->history_words = (uint16_t)history_words;
    state->max_frame_score =
        (int16_t)sayso_compute_max_frame_score(model, sayso_get_embedding_width(model));
    sayso_init_detector(&state->detector);
}

static sayso_path_history *get_path_histories(matcher *state) {
    return (sayso_path_history *)&state->history[state->history_words];
}

SAYSO_COLD SAYSO_NOINLINE static void update_candidates(sayso_engine *engine, int32_t path,
                                                        size_t index, sayso_match *candidate) {
    sayso_update_candidates(engine, path, engine->model->template_lengths[index],
                            engine->model->template_words[index], candidate);
}

/* Updates `engine->best`, and submits the step's best candidate to the detector. A path that can
 * become neither is pruned, unless there is a `trace`. */
SAYSO_NOINLINE static void match_templates(sayso_engine *engine, matcher *state,
                                           const sayso_embedding *embedding, size_t width,
                                           int32_t *trace) {
    const sayso_model *model = engine->model;
    const size_t template_count = model->template_count;
    sayso_path_history *histories = get_path_histories(state);
    uint8_t *live_counts = (uint8_t *)histories - template_count;
    const int8_t *vectors = model->vectors;
    int32_t *dots = trace != NULL ? trace : sayso_get_scratch(&engine->frontend);
    const int32_t max_cutoff =
        SAYSO_PRUNES && trace == NULL ? sayso_max(engine->best.score, INT16_MIN) : INT16_MIN;
    sayso_path_step step = {.clock = state->clock, .max_frame_score = state->max_frame_score};
    sayso_match candidate = {.score = INT16_MIN};
    const bool needs_competitors = sayso_needs_competitors(&state->detector);
    for (size_t i = 0; i < template_count; i++) {
        const size_t length = model->template_lengths[i], word = model->template_words[i];
        if (sayso_is_keyword_active(engine, word)) {
            step.cutoff = sayso_min(sayso_get_keyword_threshold(engine, word), max_cutoff);
            step.length = length;
            step.live_count = live_counts[i];
            step.bias_q4 = model->template_biases_q4[i];
            sayso_multiply_rows_i8(vectors, embedding->values, width, step.live_count + 1, dots);
            const int32_t path = sayso_extend_paths(&step, histories, dots);
            live_counts[i] = (uint8_t)step.live_count;
            if (path != SAYSO_DEAD_PATH || !SAYSO_PRUNES) {
                update_candidates(engine, path, i, &candidate);
            }
            if (needs_competitors) {
                sayso_find_competing_path(engine, histories, step.live_count, word);
            }
        } else if (engine->words_deactivated) {
            sayso_clear_paths(histories, length - 1);
        }
        vectors += length * width;
        histories += length - 1;
        dots += trace != NULL ? length : 0;
    }
    engine->words_deactivated = false;
    if (candidate.score != INT16_MIN) {
        sayso_submit_match(&state->detector, &candidate);
    }
}

/* Speech exceeds impulsive and broadband noise mostly in the low band, if the model measures it. */
static int32_t get_level_q8(const sayso_engine *engine) {
    return engine->model->cues != NULL ? sayso_get_low_level_q8(sayso_get_auxiliary_state(engine))
                                       : engine->frontend.level_q8;
}

/* Returns the log odds that a step is speech. One at the noise floor is not. */
static int32_t compute_speech_odds_q3(const sayso_engine *engine, const sayso_embedding *embedding,
                                      size_t width) {
    const int8_t *probe = engine->model->speech_probe;
    int32_t odds_q3 = SAYSO_SPEECH_ODDS_Q3;
    if (probe != NULL) {
        sayso_multiply_rows_i8(probe, embedding->values, width, 1, &odds_q3);
        odds_q3 = (odds_q3 >> SAYSO_SCORE_SHIFT) + probe[width];
    }
    return sayso_is_frontend_in_pause(&engine->frontend) ? sayso_min(odds_q3, -1) : odds_q3;
}

SAYSO_NOINLINE static void record_step(const sayso_engine *engine, matcher *state,
                                       const sayso_embedding *embedding, size_t width) {
    const int32_t odds_q3 = compute_speech_odds_q3(engine, embedding, width);
    sayso_record_step(&state->detector, get_level_q8(engine), odds_q3);
    const unsigned pause_steps = state->detector.pause_steps;
    sayso_advance_path_clock(&state->clock,
                             pause_steps > 0 && pause_steps <= SAYSO_MAX_PAUSE_STEPS);
}

SAYSO_COLD void sayso_find_competing_path(const sayso_engine *engine,
                                          const sayso_path_history *histories, size_t count,
                                          size_t word) {
    matcher *state = sayso_get_tuned_state(engine);
    const sayso_match *match = &state->detector.pending[0];
    const int32_t min_score =
        sayso_max(sayso_get_keyword_threshold(engine, word), match->score >> 1);
    for (size_t frame = 0; frame < count && word != match->word; frame++) {
        for (size_t slot = 0; slot < SAYSO_LONGEST_GAP; slot++) {
            const int32_t path = histories[frame].paths[slot];
            if (sayso_get_path_score(path) >= min_score && /* never true of a dead path */
                sayso_count_path_steps(path, &state->clock, frame + 1) * SAYSO_HOPS_PER_STEP >=
                    match->age + match->hops / 2u) {
                state->detector.contested = true;
            }
        }
    }
}

SAYSO_COLD bool sayso_decode_frame(sayso_engine *engine, sayso_embedding *embedding,
                                   int32_t *trace) {
    const sayso_model *model = engine->model;
    matcher *state = (matcher *)engine->work;
    sayso_age_matches(&state->detector);
    const sayso_encoder_event event =
        (model->encoding != NULL ? model->encoding->encode : sayso_encode_frame)(
            &state->encoder, (int8_t *)state->history, model, &engine->frontend, embedding);
    if (event != SAYSO_STEP_ENCODED) {
        if (event == SAYSO_NO_ACTIVITY && engine->now % SAYSO_HOPS_PER_STEP == 0) {
            sayso_record_step(&state->detector, 0, -1);
            sayso_advance_path_clock(&state->clock, true);
            state->active &= state->detector.pause_steps <= SAYSO_MAX_PAUSE_STEPS;
        }
        return false;
    }
    if (!state->active) { /* No path spans a long idle period. */
        state->active = true;
        sayso_clear_paths(get_path_histories(state), count_path_histories(model));
    }
    const size_t width = sayso_get_embedding_width(model);
    sayso_normalise_embedding(embedding, width);
    record_step(engine, state, embedding, width);
    match_templates(engine, state, embedding, width, trace);
    return true;
}

static bool process_frame(sayso_engine *engine, sayso_result *match) {
    sayso_embedding embedding;
    sayso_decode_frame(engine, &embedding, NULL);
    return sayso_poll_detection(&((matcher *)engine->work)->detector, engine, match);
}

const sayso_method sayso_method_tuned = {count_work_words, reset_state, process_frame};
