/* The main model's method runs behind the front end, on a ring of buffered hops.
 *
 * Without a candidate it lags by the whole ring, and sees each hop as idle, which keeps its clock
 * and energy history. A candidate marks an interval to encode, and the method then catches up. */
#include "sayso_cascade.h"

#include "../aligned_copy.h"
#include "../decoder/method_tuned.h"
#include "../encoder/layer.h"
#include "../fixed.h"
#include "../frontend/frontend.h"
#include "../method.h"
#include "gate.h"

/* The encoded interval around a candidate. The encoder needs the hops before it as context. */
#define HOPS_BEFORE 24
#define HOPS_AFTER 12
/* The hops that are encoded per hop of audio while catching up. */
#define CATCH_UP_RATE 4
/* A candidate's margin below the gate's threshold, in Q4 log odds, adapts so that the main encoder
 * runs on at most one hop in DUTY_PERIOD. It falls by about 5 per candidate, and recovers by 1 in
 * 10 s. */
#define MAX_MARGIN 144
#define DUTY_PERIOD 40
#define DEBT_SHIFT 9

/* Word offsets in a hop's features, which follow the previous hop's in the main encoder's input. */
enum {
    GROUP_WORDS = SAYSO_FEATURES / 4,
    AUXILIARY = GROUP_WORDS,
    NORMALISED = 2 * GROUP_WORDS,
    HOP_WORDS = 3 * GROUP_WORDS
};

/* The initial state is all zeros. Times are in hops since the last reset. */
typedef struct {
    sayso_normalisation_state normalisation[SAYSO_HOPS_PER_STEP];
    sayso_level_state levels;
    int32_t previous_features[GROUP_WORDS];
    sayso_embedding first_phase;
    uint32_t processed;    /* the time of the last hop that the method has seen */
    uint32_t skip_count;   /* the next hops that precede the interval to encode */
    uint32_t encode_count; /* the next hops up to that interval's end */
    int32_t debt;          /* DUTY_PERIOD per encoded hop, less 1 per hop */
    bool mid_step;
    bool is_active;
} cascade_state;

typedef char state_fits[sizeof(cascade_state) <= sizeof((sayso_cascade *)0)->state ? 1 : -1];

static sayso_cascade *get_cascade(const sayso_model *model) {
    return (sayso_cascade *)(uintptr_t)model;
}

static cascade_state *get_state(sayso_cascade *cascade) {
    return (cascade_state *)cascade->state;
}

static bool is_dual_phase(const sayso_model *model) {
    return model->encoding != NULL && model->encoding->encode != sayso_encode_frame;
}

/* ---- The main model's encoding, from buffered features. ---- */

SAYSO_COLD static size_t count_history_bytes(const sayso_model *model) {
    return sayso_count_model_history_bytes(get_cascade(model)->main_model);
}

static sayso_encoder_event encode_buffered_hop(sayso_encoder *encoder, int8_t *history,
                                               const sayso_model *model, sayso_frontend *frontend,
                                               sayso_embedding *embedding) {
    (void)encoder;
    if (sayso_is_frontend_idle(frontend)) {
        return SAYSO_NO_ACTIVITY;
    }
    sayso_cascade *cascade = get_cascade(model);
    cascade_state *state = get_state(cascade);
    const sayso_buffered_hop *hop = &cascade->hops[state->processed % SAYSO_CASCADE_HOPS];
    const bool has_two_phases = is_dual_phase(cascade->main_model);
    int32_t *scratch = sayso_get_scratch(frontend);
    cascade->encoded_hops++;
    sayso_copy_words(scratch, state->previous_features, GROUP_WORDS);
    sayso_copy_words(&scratch[GROUP_WORDS], hop->features, HOP_WORDS);
    sayso_copy_words(state->previous_features, hop->features, GROUP_WORDS);
    if (hop->ends_step || has_two_phases) {
        sayso_run_network(cascade->main_model, history + sizeof(sayso_auxiliary_state),
                          hop->ends_step && has_two_phases, scratch);
    }
    sayso_copy_words(hop->ends_step ? embedding : &state->first_phase, scratch,
                     sizeof *embedding / 4);
    if (hop->ends_step && has_two_phases) {
        sayso_average_phases(state->first_phase.values, embedding->values,
                             sayso_get_embedding_width(model), embedding);
    }
    return hop->ends_step ? SAYSO_STEP_ENCODED : SAYSO_MID_STEP;
}

static const sayso_encoding buffered_encoding = {count_history_bytes, encode_buffered_hop, NULL};

/* ---- The method. ---- */

/* Copies the levels and flags that the method reads from the front end to O hop. */
static void save_levels(const sayso_engine *engine, sayso_buffered_hop *hop) {
    const int16_t *low_levels_q8 = sayso_get_auxiliary_state(engine)->low.levels_q8;
    hop->level_q8 = engine->frontend.level_q8;
    hop->floor_q8 = engine->frontend.floor_q8;
    hop->low_levels_q8[0] = low_levels_q8[0];
    hop->low_levels_q8[1] = low_levels_q8[1];
    hop->hangover = engine->frontend.hangover;
    hop->ended = engine->frontend.ended;
}

static void restore_levels(sayso_engine *engine, const sayso_buffered_hop *hop) {
    int16_t *low_levels_q8 = sayso_get_auxiliary_state(engine)->low.levels_q8;
    engine->frontend.level_q8 = hop->level_q8;
    engine->frontend.floor_q8 = hop->floor_q8;
    low_levels_q8[0] = hop->low_levels_q8[0];
    low_levels_q8[1] = hop->low_levels_q8[1];
    engine->frontend.hangover = hop->hangover;
    engine->frontend.ended = hop->ended;
}

/* Fills O hop from the completed frame. Returns false if the front end is idle. */
static bool buffer_hop(sayso_engine *engine, cascade_state *state, sayso_buffered_hop *hop) {
    const sayso_model *model = get_cascade(engine->model)->main_model;
    sayso_frontend *frontend = &engine->frontend;
    int8_t *features = (int8_t *)hop->features;
    const bool is_active = sayso_compute_features(&state->levels, frontend, model->order,
                                                  model->noise_floor_shift, features);
    if (is_active) {
        hop->ends_step = state->mid_step;
        state->mid_step = !state->mid_step;
        const bool is_encoded = hop->ends_step || is_dual_phase(model);
        model->cues->step(sayso_get_auxiliary_state(engine), frontend,
                          is_encoded ? &features[4 * AUXILIARY] : NULL);
        if (is_encoded) {
            sayso_compute_normalised_features(&state->normalisation[hop->ends_step], frontend,
                                              features, &features[4 * NORMALISED]);
        }
    }
    save_levels(engine, hop);
    return is_active;
}

/* Extends the interval to encode so that it covers the last `hops` of the `lag` that are buffered.
 */
static void mark_interval(cascade_state *state, uint32_t lag, uint32_t hops) {
    if (state->encode_count == 0) {
        state->skip_count = lag > hops ? lag - hops : 0;
    }
    state->encode_count = lag + HOPS_AFTER;
}

static void run_gate(sayso_engine *engine, cascade_state *state, const sayso_buffered_hop *hop) {
    const sayso_cascade *cascade = get_cascade(engine->model);
    int32_t *scratch = sayso_get_scratch(&engine->frontend);
    sayso_copy_words(scratch, hop->features, GROUP_WORDS);
    sayso_copy_words(&scratch[GROUP_WORDS], &hop->features[NORMALISED], GROUP_WORDS);
    const uint32_t hops =
        sayso_advance_gate(cascade->gate, cascade->gate_work,
                           sayso_is_frontend_in_pause(&engine->frontend), cascade->margin, scratch);
    if (hops > 0) {
        mark_interval(state, engine->now - state->processed, hops + HOPS_BEFORE);
    }
}

/* Runs the main model's method on the oldest buffered hop, as if that were the present. */
static bool replay_hop(sayso_engine *engine, cascade_state *state, bool is_encoded,
                       sayso_result *match) {
    sayso_cascade *cascade = get_cascade(engine->model);
    const uint32_t now = engine->now;
    engine->now = ++state->processed;
    restore_levels(engine, &cascade->hops[engine->now % SAYSO_CASCADE_HOPS]);
    if (!is_encoded) {
        engine->frontend.hangover = 0;
    }
    const bool detected = cascade->main_model->method->step(engine, match);
    if (engine->awake_hops == 0 && !sayso_is_frontend_idle(&engine->frontend)) {
        state->debt += DUTY_PERIOD;
    }
    engine->now = now;
    restore_levels(engine, &cascade->hops[now % SAYSO_CASCADE_HOPS]);
    return detected;
}

static bool process_frame(sayso_engine *engine, sayso_result *match) {
    sayso_cascade *cascade = get_cascade(engine->model);
    cascade_state *state = get_state(cascade);
    sayso_buffered_hop *hop = &cascade->hops[engine->now % SAYSO_CASCADE_HOPS];
    const bool was_active = state->is_active;
    state->debt = sayso_clamp(state->debt - 1, 0, MAX_MARGIN << DEBT_SHIFT);
    cascade->margin = MAX_MARGIN - (state->debt >> DEBT_SHIFT);
    state->is_active = buffer_hop(engine, state, hop);
    if (state->is_active && !was_active) {
        sayso_clear_gate_paths(cascade->gate, cascade->gate_work);
    }
    if (state->is_active && hop->ends_step) {
        run_gate(engine, state, hop);
    }
    uint32_t lag = engine->now - state->processed;
    if (engine->awake_hops > 0) {
        mark_interval(state, lag, HOPS_BEFORE);
    }

    /* The rate rises as needed to leave no hop to encode once the front end is idle. */
    int32_t budget = sayso_max(
        CATCH_UP_RATE, 1 + sayso_divide((int32_t)(lag - state->skip_count), 1 + hop->hangover));
    for (; lag > 0 && budget > 0; lag--) {
        const bool is_pending = sayso_get_tuned_state(engine)->detector.pending_count > 0;
        const bool is_encoded = is_pending || (state->encode_count > 0 && state->skip_count == 0);
        if (!is_encoded && state->encode_count == 0 && lag < SAYSO_CASCADE_HOPS) {
            break;
        }
        state->skip_count -= state->skip_count > 0;
        state->encode_count -= state->encode_count > 0;
        budget -= is_encoded;
        if (replay_hop(engine, state, is_encoded, match)) {
            return true;
        }
    }
    return false;
}

SAYSO_COLD static size_t count_main_work_words(const sayso_model *model) {
    return get_cascade(model)->main_model->method->work_words(model);
}

SAYSO_COLD static size_t count_work_words(const sayso_model *model) {
    return count_main_work_words(model) + sayso_count_work_words(get_cascade(model)->gate);
}

SAYSO_COLD static void reset_state(sayso_engine *engine) {
    sayso_cascade *cascade = get_cascade(engine->model);
    cascade->main_model->method->reset(engine);
    cascade->gate_work = engine->work + count_main_work_words(engine->model);
    cascade->encoded_hops = 0;
    sayso_clear_words_compact(cascade->state, sizeof cascade->state / 4);
    sayso_reset_gate(cascade->gate, cascade->gate_work);
}

static const sayso_method method = {count_work_words, reset_state, process_frame};

/* The gate's input must be a subset of the main model's. Only tuned models have `trends`. */
SAYSO_COLD static bool share_features(const sayso_model *model, const sayso_model *gate) {
    return model->trends && model->cues != NULL &&
           model->layers[0].inputs == 4 * (GROUP_WORDS + HOP_WORDS) && gate->trends &&
           gate->cues == NULL && gate->layers[0].inputs == 4 * 2 * GROUP_WORDS &&
           gate->encoding == NULL && gate->order == model->order &&
           gate->noise_floor_shift == model->noise_floor_shift;
}

SAYSO_COLD sayso_status sayso_init_cascade(sayso_cascade *cascade, sayso_engine *engine,
                                           const sayso_model *model, const sayso_model *gate,
                                           int32_t *work, size_t work_words,
                                           sayso_handler on_command, void *context) {
    /* With no model, every other call does nothing. */
    sayso_clear_words_compact(engine, sizeof *engine / sizeof(uint32_t));
    if (model->format_version != SAYSO_FORMAT_VERSION ||
        gate->format_version != SAYSO_FORMAT_VERSION) {
        return SAYSO_WRONG_FORMAT;
    }
    if (!share_features(model, gate)) {
        return SAYSO_WRONG_ENCODER;
    }
    cascade->model = *model;
    cascade->model.method = &method;
    cascade->model.encoding = &buffered_encoding;
    cascade->main_model = model;
    cascade->gate = gate;
    return sayso_init(engine, &cascade->model, work, work_words, on_command, context);
}
