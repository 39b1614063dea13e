#include "sayso.h"

#include "aligned_copy.h"
#include "detector/keyword_settings.h"
#include "detector/wake_window.h"
#include "fixed.h"
#include "frontend/frontend.h"
#include "method.h"

SAYSO_COLD sayso_status sayso_init(sayso_engine *engine, const sayso_model *model, int32_t *work,
                                   size_t work_words, sayso_handler on_command, void *context) {
    /* With no model, every other call does nothing. Assigning a literal instead would make an
     * unoptimised build copy a whole engine on the stack. */
    sayso_clear_words_compact(engine, sizeof *engine / sizeof(uint32_t));
    if (model->format_version != SAYSO_FORMAT_VERSION) {
        return SAYSO_WRONG_FORMAT;
    }
    if (work_words < sayso_count_work_words(model)) {
        return SAYSO_WORK_TOO_SMALL;
    }
    engine->model = model;
    engine->word_settings = (uint8_t *)work;
    engine->work = work + SAYSO_BYTES_TO_WORDS(model->word_count);
    engine->on_command = on_command;
    engine->context = context;
    engine->wake_word = model->wake_word;
    engine->wake_window_hops = model->wake_window_hops;
    engine->wake_renews = model->wake_renews;
    for (size_t i = 0; i < model->word_count; i++) {
        engine->word_settings[i] = model->word_sensitivities != NULL ? model->word_sensitivities[i]
                                                                     : SAYSO_DEFAULT_SENSITIVITY;
    }
    sayso_set_sensitivity(engine, model->sensitivity);
    sayso_reset(engine);
    return SAYSO_OK;
}

SAYSO_COLD void sayso_reset(sayso_engine *engine) {
    if (engine->model == NULL) {
        return;
    }
    sayso_reset_frontend(&engine->frontend);
    engine->best = (sayso_result){.word = SAYSO_NO_WORD, .score = INT32_MIN};
    engine->now = 0;
    engine->ignored_hops = 0;
    engine->is_undecided = false;
    engine->model->method->reset(engine);
    sayso_close_window(engine);
}

/* Maps `score` to 0 to 100: 75 at one span above the threshold, 25 at one span below. */
SAYSO_NOINLINE static uint8_t compute_confidence(const sayso_model *model, int32_t score) {
    int32_t margin = sayso_clamp(score - model->threshold, -(1 << 24), 1 << 24);
    return (uint8_t)(50 + sayso_divide(50 * margin,
                                       (margin < 0 ? -margin : margin) + model->score_span));
}

SAYSO_NOINLINE static void process_frame(sayso_engine *engine) {
    const sayso_model *model = engine->model;
    sayso_result match;
    engine->now++;
    sayso_advance_wake_window(engine);
    if (model->method->step(engine, &match) &&
        sayso_is_keyword_active(engine, (size_t)match.word) &&
        sayso_apply_wake_gate(engine, &match) && engine->on_command != NULL) {
        match.confidence = compute_confidence(model, match.score);
        engine->on_command(engine->context, &match);
    }
}

/* As sayso_consume_samples, but completes the hop with silence whatever the samples are. */
static bool skip_samples(sayso_engine *engine, const int16_t **samples, size_t *count) {
    const size_t capacity = (size_t)(SAYSO_HOP_SAMPLES - engine->ignored_samples);
    const size_t consumed = *count < capacity ? *count : capacity;
    *samples += consumed;
    *count -= consumed;
    engine->ignored_samples = (uint8_t)(engine->ignored_samples + consumed);
    if (consumed < capacity) {
        return false;
    }
    engine->ignored_samples = 0;
    engine->ignored_hops--;
    sayso_pad_frame(&engine->frontend);
    engine->frontend.started = false; /* The next sample has no predecessor. */
    return true;
}

void sayso_push(sayso_engine *engine, const int16_t *samples, size_t count) {
    if (engine->model == NULL) {
        return;
    }
    while (count > 0) {
        if (engine->ignored_hops > 0 ? skip_samples(engine, &samples, &count)
                                     : sayso_consume_samples(&engine->frontend, &samples, &count)) {
            /* The frame after padding is half padding, so it must not update the noise floor. */
            engine->frontend.ended = !engine->frontend.started;
            process_frame(engine);
        }
    }
}

void sayso_ignore(sayso_engine *engine, uint32_t milliseconds) {
    if (engine->ignored_hops == 0) {
        const uint8_t filled = engine->frontend.filled;
        engine->ignored_samples = filled == SAYSO_HOP_SAMPLES ? 0 : filled;
        if (milliseconds == 0) {
            return;
        }
    }
    engine->ignored_hops =
        (uint16_t)(sayso_milliseconds_to_hops(milliseconds) + (engine->ignored_samples > 0));
}

bool sayso_is_quiet(const sayso_engine *engine) {
    return engine->ignored_hops == 0 && sayso_is_frontend_idle(&engine->frontend) &&
           !engine->is_undecided && !sayso_window_is_open(engine);
}

SAYSO_COLD void sayso_finish(sayso_engine *engine) {
    if (engine->model == NULL) {
        return;
    }
    SAYSO_UNROLL(1)
    for (int hop = 0; hop < SAYSO_PADDING_HOPS; hop++) {
        sayso_pad_frame(&engine->frontend);
        process_frame(engine);
    }
}

SAYSO_COLD void sayso_best(const sayso_engine *engine, bool forced, sayso_result *result) {
    if (engine->model == NULL) {
        *result = (sayso_result){.word = SAYSO_NO_WORD, .score = INT32_MIN};
        return;
    }
    *result = engine->best;
    if (result->word != SAYSO_NO_WORD) {
        result->confidence = compute_confidence(engine->model, result->score);
        const int32_t threshold = sayso_get_keyword_threshold(engine, (size_t)result->word);
        if (!forced && result->score < threshold - engine->model->take_leeway) {
            result->word = SAYSO_NO_WORD;
        }
    }
}
