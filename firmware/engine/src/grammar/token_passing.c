#include "token_passing.h"

#include "../aligned_copy.h"

#define SKIP_COST_Q3 3
#define STAY_COST_Q3 8
/* A node's score is that of silence plus this tolerance, within -FILLER_COST_Q3 to 0. */
#define SILENCE_TOLERANCE_Q3 12
#define FILLER_COST_Q3 24
#define MIN_PATH_Q3 (-96)
#define MAX_PATH_Q3 30000
#define MIN_BEAM_Q3 32
#define MAX_BEAM_Q3 400

/* The pool during a step: new tokens are written from its start, and old ones read up to its end.
 */
typedef struct {
    const sayso_acoustic_scores *scores;
    sayso_token *output;
    const sayso_token *input;
    const sayso_token *input_end;
    int32_t threshold_q3;
    int32_t beam_q3;
    uint8_t expired_start;
} token_pass;

static inline bool is_alive(const sayso_token *token) {
    return token->score_q3 != SAYSO_DEAD_TOKEN;
}

/* Keeps the better of I/O target and the live token `source`, after adding `gain_q3` and `code` to
 * the latter. A loser of the same meaning passes on its own best competitor. */
static void merge_live_token(sayso_token *target, const sayso_token *source, int32_t gain_q3,
                             uint32_t code) {
    const int32_t score_q3 = source->score_q3 + gain_q3;
    const int32_t lead_q3 = score_q3 - target->score_q3;
    const bool is_same_meaning = source->code + code == target->code;
    int32_t margin_q3;
    if (lead_q3 > 0) {
        margin_q3 = lead_q3 + (is_same_meaning ? target->margin_q3 : 0);
        *target = *source;
        target->score_q3 = (int16_t)score_q3;
        target->code += code;
    } else {
        margin_q3 = (is_same_meaning ? source->margin_q3 : 0) - lead_q3;
    }
    if (margin_q3 < target->margin_q3) {
        target->margin_q3 = (uint8_t)margin_q3;
    }
}

static inline void merge_token(sayso_token *target, const sayso_token *source, int32_t gain_q3,
                               uint32_t code) {
    if (is_alive(source)) {
        merge_live_token(target, source, gain_q3, code);
    }
}

/* Adds a step's score to I/O token, which has just moved or else stayed. Returns false if the token
 * is pruned. */
static inline bool add_score(const token_pass *pass, sayso_token *token, int32_t score_q3,
                             bool has_moved) {
    const int32_t total_q3 = token->score_q3 + score_q3;
    const int32_t mismatch_q3 = sayso_max(token->mismatch_q3 - score_q3, 0);
    if (total_q3 < pass->threshold_q3 || mismatch_q3 > UINT8_MAX ||
        token->start == pass->expired_start) {
        return false;
    }
    token->score_q3 = (int16_t)sayso_min(total_q3, MAX_PATH_Q3);
    token->mismatch_q3 = (uint8_t)mismatch_q3;
    token->max_mismatch_q3 = (uint8_t)sayso_max(token->max_mismatch_q3, mismatch_q3);
    if (has_moved || score_q3 < 0) {
        token->evidence_q3 = (int16_t)sayso_saturate_i16(token->evidence_q3 + score_q3);
    }
    if (has_moved && token->visited_states < UINT8_MAX) {
        token->visited_states++;
    }
    return true;
}

/* Returns the minimum score of a new token. The beam narrows over the last free entries, so that a
 * full pool drops only poor tokens. */
static inline int32_t get_min_score_q3(const token_pass *pass) {
    const int32_t free_count = (int32_t)(pass->input - pass->output);
    if (free_count >= 8) {
        return pass->threshold_q3;
    }
    return free_count == 0 ? INT32_MAX
                           : pass->threshold_q3 + (pass->beam_q3 * (8 - free_count) >> 3);
}

static inline bool has_input(const token_pass *pass, size_t arc) {
    return pass->input != pass->input_end && pass->input->position == arc;
}

/* Advances the tokens in the word of `arc`. I/O window[3]: the first is the token that may enter
 * the word. They hold the old tokens of a state and of the two before it, which the output may
 * overwrite in the pool. */
static void advance_word(token_pass *pass, size_t arc, sayso_token *window) {
    const sayso_grammar *grammar = pass->scores->grammar;
    const uint16_t *starts = &grammar->pronunciation_starts[grammar->arc_pronunciations[arc]];
    const uint16_t *last_vector = &grammar->state_vectors[starts[1] - 1];
    sayso_token *previous = &window[0], *skipping = &window[1], *current = &window[2];
    skipping->score_q3 = SAYSO_DEAD_TOKEN;
    for (int32_t state = starts[1] - starts[0] - 1; state >= 0; state--) {
        const int32_t entering_q3 =
            sayso_max(previous->score_q3, skipping->score_q3 - SKIP_COST_Q3);
        const bool has_more = has_input(pass, arc);
        if (entering_q3 == SAYSO_DEAD_TOKEN) {
            if (!has_more) {
                return;
            }
            state = pass->input->state;
        }
        if (has_more && pass->input->state == state) {
            *current = *pass->input++;
        } else {
            current->score_q3 = SAYSO_DEAD_TOKEN;
        }
        const int32_t staying_q3 = current->score_q3 - STAY_COST_Q3;
        const int32_t score_q3 = sayso_get_vector_score_q3(pass->scores, last_vector[-state]);
        if (sayso_max(staying_q3, entering_q3) + score_q3 >= get_min_score_q3(pass)) {
            sayso_token *token = pass->output;
            *token = *current;
            token->score_q3 = (int16_t)sayso_max(staying_q3, SAYSO_DEAD_TOKEN);
            merge_token(token, previous, 0, 0);
            merge_token(token, skipping, -SKIP_COST_Q3, 0);
            token->position = (uint16_t)arc;
            token->state = (uint8_t)state;
            pass->output += add_score(pass, token, score_q3, entering_q3 > staying_q3);
        }
        sayso_token *unused = skipping;
        skipping = previous;
        previous = current;
        current = unused;
    }
}

static void advance_words(const sayso_token_pool *pool, token_pass *pass) {
    const sayso_grammar *grammar = pass->scores->grammar;
    const size_t arc_count = grammar->arc_count;
    sayso_token *input = pool->tokens + grammar->token_capacity;
    pass->input_end = input;
    for (size_t i = *pool->token_count; i > 0;) {
        *--input = pool->tokens[--i];
    }
    pass->input = input;
    sayso_token window[3], *entry = window;
    sayso_clear_words_compact(window, sizeof window / (sizeof(uint32_t)));
    entry->score_q3 = SAYSO_DEAD_TOKEN;
    for (size_t arc = 0; arc < arc_count; arc++) {
        merge_token(entry, &pool->nodes[grammar->arc_sources[arc]], 0, grammar->arc_codes[arc]);
        if ((is_alive(entry) || has_input(pass, arc)) &&
            (arc + 1 == arc_count || grammar->arc_targets[arc + 1] != grammar->arc_targets[arc] ||
             grammar->arc_pronunciations[arc + 1] != grammar->arc_pronunciations[arc])) {
            advance_word(pass, arc, window);
            entry->score_q3 = SAYSO_DEAD_TOKEN;
        }
    }
}

static void advance_nodes(const sayso_token_pool *pool, const token_pass *pass,
                          int32_t silence_q3) {
    const sayso_grammar *grammar = pass->scores->grammar;
    const int32_t score_q3 = sayso_clamp(silence_q3 + SILENCE_TOLERANCE_Q3, -FILLER_COST_Q3, 0);
    for (size_t i = 1; i < grammar->node_count; i++) {
        sayso_token *node = &pool->nodes[i];
        if (is_alive(node) &&
            (++node->position > SAYSO_MAX_WAIT_STEPS || !add_score(pass, node, score_q3, false))) {
            node->score_q3 = SAYSO_DEAD_TOKEN;
        }
    }
    for (const sayso_token *token = pool->tokens; token != pass->output; token++) {
        if (token->state <= 1) {
            sayso_token leaving = *token;
            leaving.position = 0;
            merge_token(&pool->nodes[grammar->arc_targets[token->position]], &leaving,
                        -SKIP_COST_Q3 * token->state, 0);
        }
    }
}

static void find_hypotheses(const sayso_token_pool *pool, const sayso_grammar *grammar,
                            sayso_hypotheses *hypotheses) {
    const sayso_token *best = pool->nodes, *last_node = &pool->nodes[grammar->node_count - 1];
    for (const sayso_token *node = pool->nodes; node != last_node; node++) {
        best = node->score_q3 > best->score_q3 ? node : best;
    }
    hypotheses->is_best_in_node = true;
    for (size_t i = 0; i < *pool->token_count; i++) {
        if (pool->tokens[i].score_q3 > best->score_q3) {
            best = &pool->tokens[i];
            hypotheses->is_best_in_node = false;
        }
    }
    hypotheses->best_open_q3 = best->score_q3;
    if (last_node->score_q3 > best->score_q3) {
        best = last_node;
        hypotheses->is_best_in_node = true;
    }
    hypotheses->best = *best;
    hypotheses->complete.score_q3 = SAYSO_DEAD_TOKEN;
    for (size_t i = 0; i < grammar->final_count; i++) {
        merge_token(&hypotheses->complete, &pool->nodes[grammar->final_nodes[i]], 0,
                    grammar->final_codes[i]);
    }
}

SAYSO_COLD void sayso_clear_tokens(const sayso_token_pool *pool, const sayso_grammar *grammar) {
    sayso_clear_words_compact(pool->nodes,
                              grammar->node_count * sizeof(sayso_token) / sizeof(uint32_t));
    for (size_t i = 1; i < grammar->node_count; i++) {
        pool->nodes[i].score_q3 = SAYSO_DEAD_TOKEN;
    }
    *pool->token_count = 0;
    *pool->beam_q3 = MAX_BEAM_Q3;
}

void sayso_pass_tokens(const sayso_token_pool *pool, const sayso_acoustic_scores *scores,
                       int32_t silence_q3, sayso_hypotheses *hypotheses) {
    const sayso_grammar *grammar = scores->grammar;
    const int32_t best_q3 = hypotheses->best.score_q3;
    token_pass pass = {.scores = scores,
                       .output = pool->tokens,
                       .threshold_q3 = sayso_max(best_q3 - *pool->beam_q3, MIN_PATH_Q3),
                       .expired_start = (uint8_t)(pool->clock + 1)};
    pass.beam_q3 = best_q3 - pass.threshold_q3;
    sayso_clear_words_compact(pool->nodes, sizeof(sayso_token) / sizeof(uint32_t));
    pool->nodes->start = pool->clock;
    pool->nodes->margin_q3 = UINT8_MAX;
    if (scores->embedding != NULL) {
        advance_words(pool, &pass);
    }
    const int32_t count = (int32_t)(pass.output - pool->tokens);
    *pool->token_count = (uint16_t)count;
    /* The beam adapts to keep a quarter of the pool free. */
    const int32_t beam_q3 = 4 * count > 3 * grammar->token_capacity
                                ? pass.beam_q3 - (pass.beam_q3 >> 3)
                                : *pool->beam_q3 + (*pool->beam_q3 >> 3);
    *pool->beam_q3 = (int16_t)sayso_clamp(beam_q3, MIN_BEAM_Q3, MAX_BEAM_Q3);
    advance_nodes(pool, &pass, silence_q3);
    find_hypotheses(pool, grammar, hypotheses);
}
