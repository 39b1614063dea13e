/* Yalabik and Mansur's recogniser: the nearest template to each endpointed utterance. Templates are
 * matched during the utterance, so no audio is stored and the load is even. */
#include "../detector/keyword_settings.h"
#include "../frontend/frontend.h"
#include "../method.h"
#include "endpointer.h"
#include "itakura.h"

typedef struct {
    sayso_itakura_frame delayed[SAYSO_ENDPOINT_SLOTS];
    sayso_endpointer endpointer;
    int16_t max_peak_q8;
    int32_t costs_q8[]; /* one for each template frame */
} matcher;

static size_t count_work_words(const sayso_model *model) {
    return SAYSO_BYTES_TO_WORDS(sizeof(matcher)) + sayso_count_template_frames(model);
}

static void reset_state(sayso_engine *engine) {
    *(matcher *)engine->work = (matcher){.max_peak_q8 = 0};
}

static void analyse_frame(sayso_engine *engine, sayso_itakura_frame *frame) {
    sayso_lpc lpc;
    sayso_autocorrelate_frame(&engine->frontend, sayso_accumulate_lags_to_9,
                              SAYSO_ITAKURA_TERMS - 1, lpc.lags);
    sayso_solve_lpc(&lpc, SAYSO_ITAKURA_TERMS - 1, engine->model->noise_floor_shift,
                    sayso_get_scratch(&engine->frontend));
    sayso_lpc_to_itakura_frame(&lpc, frame);
}

static void advance_templates(sayso_engine *engine, matcher *state) {
    const sayso_model *model = engine->model;
    size_t first = 0;
    for (size_t i = 0; i < model->template_count; first += model->template_lengths[i++]) {
        if (!sayso_is_keyword_active(engine, model->template_words[i])) {
            for (size_t j = 0; engine->words_deactivated && j < model->template_lengths[i]; j++) {
                state->costs_q8[first + j] = SAYSO_UNREACHED;
            }
            continue;
        }
        sayso_advance_itakura_dtw(
            &state->delayed[state->endpointer.slot], state->endpointer.frames - 1u,
            &model->predictors[first * SAYSO_ITAKURA_TERMS], &model->predictor_gains_q8[first],
            model->template_lengths[i], &state->costs_q8[first]);
    }
    engine->words_deactivated = false;
}

/* O match: `word` and `score`. Returns false if the utterance is too short for every template. */
static bool find_nearest_template(const sayso_model *model, const matcher *state,
                                  sayso_result *match) {
    int32_t min_cost_q8 = SAYSO_UNREACHED;
    size_t end = 0;
    for (size_t i = 0; i < model->template_count; i++) {
        end += model->template_lengths[i];
        if (state->costs_q8[end - 1] < min_cost_q8) {
            min_cost_q8 = state->costs_q8[end - 1];
            match->word = model->template_words[i];
        }
    }
    match->score = -sayso_compute_mean_cost_q12(min_cost_q8, state->endpointer.frames);
    return min_cost_q8 < SAYSO_UNREACHED;
}

static bool process_frame(sayso_engine *engine, sayso_result *match) {
    matcher *state = (matcher *)engine->work;
    sayso_endpointer *endpointer = &state->endpointer;
    if (!sayso_is_frontend_idle(&engine->frontend)) {
        analyse_frame(engine, &state->delayed[endpointer->slot]);
    }
    sayso_endpoint_event event = sayso_update_endpointer(endpointer, &engine->frontend);
    if (event == SAYSO_NO_UTTERANCE || endpointer->frames > SAYSO_MAX_UTTERANCE_FRAMES) {
        return false;
    }
    if (event != SAYSO_UTTERANCE_ENDED) {
        advance_templates(engine, state);
        return false;
    }
    if (!find_nearest_template(engine->model, state, match)) {
        return false;
    }
    sayso_get_utterance_span(endpointer, engine->now, match);
    /* In a single recording the keyword is the loudest sound; a breath may match more closely. */
    if (endpointer->peak_q8 > state->max_peak_q8) {
        state->max_peak_q8 = endpointer->peak_q8;
        engine->best = *match;
    }
    return match->score >= sayso_get_keyword_threshold(engine, (size_t)match->word);
}

const sayso_method sayso_method_itakura = {count_work_words, reset_state, process_frame};
