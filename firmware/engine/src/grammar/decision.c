/* The tuned method extended with sentences: decides when one has ended, and whether to accept it.
 * docs/sentences.md has the rules. */
#include "../aligned_copy.h"
#include "../decoder/method_tuned.h"
#include "../detector/wake_window.h"
#include "../fixed.h"
#include "../frontend/frontend.h"
#include "../method.h"
#include "sayso.h"
#include "search.h"
#include "token_passing.h"

/* The pause that ends a sentence if nothing can follow it, and if something can. */
#define SHORT_PAUSE_STEPS 3
#define LONG_PAUSE_STEPS 25
/* A path that can continue delays a sentence unless it trails by this much. */
#define OPEN_MARGIN_Q3 32
/* A step is speech if the score of silence is below this. */
#define SPEECH_Q3 (-24)
#define MIN_SPEECH_STEPS 5
/* Speech this far below the recent peak of speech is in the background, and counts as silence. */
#define BACKGROUND_DEPTH_Q8 SAYSO_DECIBELS_Q8(15)
#define PEAK_DECAY_Q8 10
/* After this many such steps, which outlast a weak syllable, no word can extend a complete sentence
 * that is the best path. An incomplete one may go on in a soft voice. */
#define MAX_FAINT_STEPS 9
/* Each step of speech directly before a sentence lowers its score. */
#define LEAD_IN_STEPS 12
#define LEAD_IN_COST_Q3 16
/* Outside a wake window, the required evidence is within these bounds per state of the path. */
#define MIN_REQUIRED_PER_STATE_Q3 8
#define MAX_REQUIRED_PER_STATE_Q3 18
#define MARGIN_WEIGHT 4
/* The token clock ticks every four hops, so a sentence lasts at most 20 s. */
#define CLOCK_SHIFT 2
#define HISTORY_STEPS 512u
/* The last command's age is limited to this, so that differences of times do not wrap. */
#define MAX_AGE_HOPS 2048u
/* A keyword that overlaps a sentence by more than this is a part of it. */
#define MAX_OVERLAP_HOPS 8

/* It follows the tuned method's state in `engine->work`. */
typedef struct {
    sayso_hypotheses hypotheses;
    sayso_result deferred_keyword; /* it may be a part of the sentence in progress */
    uint32_t last_hop;
    uint32_t command_end;  /* of the last sentence or wake word */
    uint32_t speech_start; /* of the speech that no command has explained */
    uint32_t speech_end;
    uint32_t speech_history[HISTORY_STEPS / 32]; /* one bit per step */
    uint16_t token_count;
    int16_t beam_q3;
    int16_t levels_q8[3]; /* of the last steps, newest first */
    int16_t peak_q8;
    uint8_t speech_steps; /* since speech_start; saturates */
    uint8_t faint_steps;  /* consecutive; saturates */
    uint8_t silent_steps; /* consecutive; saturates */
    sayso_token tokens[]; /* the nodes, the pool, then the cache of acoustic scores */
} search_state;

static search_state *get_state(const sayso_engine *engine) {
    return (search_state *)(engine->work + sayso_method_tuned.work_words(engine->model));
}

static sayso_token_pool get_pool(const sayso_engine *engine, search_state *state) {
    return (sayso_token_pool){state->tokens, state->tokens + engine->model->grammar->node_count,
                              &state->token_count, &state->beam_q3,
                              (uint8_t)(engine->now >> CLOCK_SHIFT)};
}

SAYSO_COLD static void clear_paths(const sayso_engine *engine, search_state *state) {
    const sayso_token_pool pool = get_pool(engine, state);
    sayso_clear_tokens(&pool, engine->model->grammar);
    sayso_clear_words_compact(&state->hypotheses, sizeof state->hypotheses / sizeof(uint32_t));
    state->hypotheses.complete.score_q3 = SAYSO_DEAD_TOKEN;
}

SAYSO_COLD static void reset_search(const sayso_engine *engine, search_state *state) {
    sayso_clear_words_compact(state, sizeof *state / sizeof(uint32_t));
    state->deferred_keyword.word = SAYSO_NO_WORD;
    clear_paths(engine, state);
}

static uint32_t subtract_hops(uint32_t time, uint32_t hops) {
    return time > hops ? time - hops : 0;
}

/* Returns the hop at which the search scored the first step of the path of `token`. */
static uint32_t get_first_hop(const sayso_engine *engine, const sayso_token *token) {
    const uint32_t clock = engine->now >> CLOCK_SHIFT;
    return (clock - (uint8_t)(clock - token->start)) << CLOCK_SHIFT;
}

static uint32_t get_start(const sayso_engine *engine, const sayso_token *token) {
    return subtract_hops(get_first_hop(engine, token), SAYSO_DELAY_HOPS);
}

static void record_speech(const sayso_engine *engine, search_state *state, bool is_speech) {
    const uint32_t step = engine->now / SAYSO_HOPS_PER_STEP % HISTORY_STEPS;
    uint32_t *bits = &state->speech_history[step / 32];
    *bits = (*bits & ~(1u << step % 32)) | (uint32_t)is_speech << step % 32;
    const uint32_t time = subtract_hops(engine->now, SAYSO_DELAY_HOPS);
    if (is_speech && state->silent_steps == 0) { /* A single step is more often a click. */
        state->speech_start = state->speech_steps == 0 ? time : state->speech_start;
        state->speech_end = time;
        state->speech_steps = (uint8_t)sayso_min(state->speech_steps + 1, UINT8_MAX);
    }
    state->silent_steps = (uint8_t)(is_speech ? 0 : sayso_min(state->silent_steps + 1, UINT8_MAX));
}

/* Returns the score of silence at this step, given its acoustic score `silence_q3`. */
static int32_t discount_background(const sayso_engine *engine, search_state *state,
                                   int32_t silence_q3) {
    /* The embedding lags the audio by two to three steps. */
    const int32_t level_q8 = sayso_max(state->levels_q8[1], state->levels_q8[2]);
    state->levels_q8[2] = state->levels_q8[1];
    state->levels_q8[1] = state->levels_q8[0];
    state->levels_q8[0] = engine->frontend.level_q8;
    state->peak_q8 =
        (int16_t)sayso_max(state->peak_q8 - PEAK_DECAY_Q8, silence_q3 < SPEECH_Q3 ? level_q8 : 0);
    const bool is_faint = level_q8 < state->peak_q8 - BACKGROUND_DEPTH_Q8 &&
                          engine->frontend.level_q8 < state->peak_q8 - BACKGROUND_DEPTH_Q8;
    state->faint_steps = (uint8_t)(is_faint ? sayso_min(state->faint_steps + 1, UINT8_MAX) : 0);
    return is_faint ? 0 : silence_q3;
}

SAYSO_NOINLINE static void advance_search(sayso_engine *engine, search_state *state,
                                          const sayso_embedding *embedding) {
    const sayso_grammar *grammar = engine->model->grammar;
    const sayso_token_pool pool = get_pool(engine, state);
    sayso_acoustic_scores scores = {.grammar = grammar,
                                    .embedding = embedding,
                                    .width = sayso_get_embedding_width(engine->model),
                                    .cache = (uint8_t *)(pool.tokens + grammar->token_capacity)};
    int32_t silence_q3 = 0;
    if (embedding != NULL) {
        sayso_clear_words(scores.cache, SAYSO_BYTES_TO_WORDS(grammar->vector_count));
        silence_q3 = sayso_get_vector_score_q3(&scores, SAYSO_SILENCE_VECTOR);
    }
    silence_q3 = discount_background(engine, state, silence_q3);
    if (state->faint_steps > MAX_FAINT_STEPS &&
        state->hypotheses.complete.score_q3 >= state->hypotheses.best.score_q3) {
        scores.embedding = NULL;
    }
    if (embedding != NULL || state->silent_steps <= 2 * SAYSO_MAX_WAIT_STEPS) {
        sayso_pass_tokens(&pool, &scores, silence_q3, &state->hypotheses);
    }
    record_speech(engine, state, silence_q3 < SPEECH_Q3);
}

/* Counts the steps of speech directly before `token`'s path, but after the previous command. */
static int32_t count_lead_in_steps(const sayso_engine *engine, const search_state *state,
                                   const sayso_token *token) {
    const uint32_t first_hop = get_first_hop(engine, token);
    const uint32_t free_hops = first_hop - (state->command_end + 2 * SAYSO_DELAY_HOPS);
    const int32_t steps = sayso_min((int32_t)free_hops / SAYSO_HOPS_PER_STEP, LEAD_IN_STEPS);
    int32_t count = 0;
    for (int32_t i = 1; i <= steps; i++) {
        const uint32_t step = (first_hop / SAYSO_HOPS_PER_STEP - (uint32_t)i) % HISTORY_STEPS;
        count += (int32_t)(state->speech_history[step / 32] >> step % 32 & 1u);
    }
    return count;
}

static bool has_sentence_ended(const search_state *state) {
    const sayso_hypotheses *hypotheses = &state->hypotheses;
    const unsigned wait_steps = hypotheses->best.position;
    if (!hypotheses->is_best_in_node || wait_steps < SHORT_PAUSE_STEPS) {
        return false;
    }
    if (hypotheses->best.score_q3 >= hypotheses->best_open_q3 + OPEN_MARGIN_Q3 &&
        state->silent_steps >= SHORT_PAUSE_STEPS) {
        return true;
    }
    /* Speech at the end of a long pause may be the onset of the next word. */
    return wait_steps >= (state->silent_steps > 0 ? LONG_PAUSE_STEPS : SAYSO_MAX_WAIT_STEPS);
}

/* Sets O sentence from the best complete path, or returns false if there is none. */
SAYSO_COLD static bool score_sentence(const sayso_engine *engine, const search_state *state,
                                      sayso_result *sentence) {
    const sayso_grammar *grammar = engine->model->grammar;
    const sayso_token *token = &state->hypotheses.complete;
    const uint32_t intent = token->code & ((1u << grammar->intent_bits) - 1);
    if (token->score_q3 == SAYSO_DEAD_TOKEN || intent >= grammar->intent_count) {
        return false;
    }
    sentence->word = grammar->intent_words[intent];
    sentence->slots = token->code;
    sentence->start = get_start(engine, token);
    sentence->end = subtract_hops(engine->now, token->position * (uint32_t)SAYSO_HOPS_PER_STEP +
                                                   SAYSO_DELAY_HOPS);
    const int32_t required_q3 =
        sayso_is_in_wake_window(engine, sentence->start)
            ? grammar->min_evidence_q3
            : sayso_clamp(grammar->unprompted_evidence_q3,
                          MIN_REQUIRED_PER_STATE_Q3 * token->visited_states,
                          MAX_REQUIRED_PER_STATE_Q3 * token->visited_states);
    const int32_t evidence_q3 = token->evidence_q3 - token->max_mismatch_q3 - required_q3 -
                                LEAD_IN_COST_Q3 * count_lead_in_steps(engine, state, token);
    /* A longer sentence has more chances of a slip, so each state adds 1/8 to the limit. */
    const int32_t fit_q3 =
        grammar->max_mismatch_q3 + token->visited_states - token->max_mismatch_q3;
    /* An incomplete sentence that scores higher is a competitor too. */
    const int32_t margin_q3 = token->margin_q3 - grammar->min_margin_q3 -
                              (state->hypotheses.best.score_q3 - token->score_q3);
    sentence->score = engine->model->threshold +
                      sayso_min(sayso_min(evidence_q3, fit_q3), MARGIN_WEIGHT * margin_q3);
    return sayso_is_keyword_active(engine, (size_t)sentence->word);
}

static bool is_sentence_in_progress(const sayso_engine *engine, const search_state *state) {
    return state->hypotheses.best.evidence_q3 > engine->model->grammar->min_evidence_q3;
}

/* Returns true if the sentence that has ended is accepted, and sets O sentence. */
SAYSO_COLD static bool decide_sentence(sayso_engine *engine, search_state *state,
                                       sayso_result *sentence) {
    const bool is_scored = score_sentence(engine, state, sentence);
    const bool is_accepted =
        is_scored && sentence->score >= sayso_get_keyword_threshold(engine, (size_t)sentence->word);
    if (is_accepted || (is_scored && sentence->score > engine->best.score)) {
        engine->best = *sentence;
    }
    if (is_accepted || is_sentence_in_progress(engine, state)) {
        clear_paths(engine, state);
    }
    if (is_accepted) {
        state->command_end = sentence->end;
        state->speech_steps = 0;
    }
    return is_accepted;
}

/* Defers a keyword while the sentence in progress may contain it, and drops one that the last
 * sentence contains. Returns true if I/O match is to be reported. */
static bool poll_keyword(const sayso_engine *engine, search_state *state, bool has_keyword,
                         sayso_result *match) {
    sayso_result *deferred = &state->deferred_keyword;
    if (has_keyword && match->word == engine->wake_word) {
        state->command_end = match->end;
        state->speech_steps = 0;
        return true;
    }
    const sayso_result earlier = *deferred;
    if (has_keyword) {
        *deferred = *match;
    }
    if (has_keyword && earlier.word != SAYSO_NO_WORD) {
        *match = earlier;
    } else if (deferred->word == SAYSO_NO_WORD ||
               (is_sentence_in_progress(engine, state) &&
                (int32_t)(deferred->end - get_start(engine, &state->hypotheses.best)) >
                    MAX_OVERLAP_HOPS)) {
        return false;
    } else {
        *match = *deferred;
        deferred->word = SAYSO_NO_WORD;
    }
    state->speech_steps = 0;
    return (int32_t)(state->command_end - match->start) <= MAX_OVERLAP_HOPS;
}

SAYSO_COLD static void report_not_understood(sayso_engine *engine, search_state *state) {
    const bool is_reported = state->speech_steps >= MIN_SPEECH_STEPS &&
                             sayso_is_in_wake_window(engine, state->speech_start) &&
                             engine->on_not_understood != NULL;
    state->speech_steps = 0;
    if (is_reported) {
        const sayso_result speech = {
            .word = SAYSO_NO_WORD, .start = state->speech_start, .end = state->speech_end};
        engine->on_not_understood(engine->context, &speech);
    }
}

static bool poll_search(sayso_engine *engine, const sayso_embedding *embedding, bool has_keyword,
                        sayso_result *match) {
    search_state *state = get_state(engine);
    if (state->last_hop + 1 != engine->now) { /* An enrollment session has intervened. */
        reset_search(engine, state);
    }
    state->last_hop = engine->now;
    if (engine->now - state->command_end > MAX_AGE_HOPS) {
        state->command_end = engine->now - MAX_AGE_HOPS;
    }
    const bool is_idle = sayso_is_frontend_idle(&engine->frontend);
    if (embedding != NULL || (is_idle && engine->now % SAYSO_HOPS_PER_STEP == 0)) {
        advance_search(engine, state, embedding);
    }
    /* A sentence that began in the wake window may outlast SAYSO_MAX_COMMAND_HOPS. */
    if (engine->awake_hops == 1 && is_sentence_in_progress(engine, state) &&
        sayso_is_in_wake_window(engine, get_start(engine, &state->hypotheses.best))) {
        engine->awake_hops++;
    }
    engine->is_undecided |= is_sentence_in_progress(engine, state);
    const bool is_audio_ended = is_idle && engine->frontend.ended;
    if (!has_keyword && (is_audio_ended || has_sentence_ended(state)) &&
        decide_sentence(engine, state, match)) {
        return true;
    }
    if (poll_keyword(engine, state, has_keyword, match)) {
        return true;
    }
    const uint32_t pause_hops = engine->now - state->speech_end;
    if (state->speech_steps > 0 && !is_sentence_in_progress(engine, state) &&
        (is_audio_ended || pause_hops > SAYSO_MAX_WAIT_STEPS * SAYSO_HOPS_PER_STEP)) {
        report_not_understood(engine, state);
    }
    return false;
}

const sayso_search sayso_sentence_search = {poll_search};

SAYSO_COLD static size_t count_work_words(const sayso_model *model) {
    const sayso_grammar *grammar = model->grammar;
    const size_t token_count = (size_t)grammar->node_count + grammar->token_capacity;
    return sayso_method_tuned.work_words(model) +
           SAYSO_BYTES_TO_WORDS(sizeof(search_state) + token_count * sizeof(sayso_token) +
                                grammar->vector_count);
}

SAYSO_COLD static void reset_state(sayso_engine *engine) {
    sayso_method_tuned.reset(engine);
    reset_search(engine, get_state(engine));
}

static bool process_frame(sayso_engine *engine, sayso_result *match) {
    sayso_embedding embedding;
    const bool stepped = sayso_decode_frame(engine, &embedding, NULL);
    const bool has_keyword =
        sayso_poll_detection(&sayso_get_tuned_state(engine)->detector, engine, match);
    return poll_search(engine, stepped ? &embedding : NULL, has_keyword, match);
}

const sayso_method sayso_method_sentences = {count_work_words, reset_state, process_frame};

void sayso_on_not_understood(sayso_engine *engine, sayso_handler handler) {
    engine->on_not_understood = handler;
}
