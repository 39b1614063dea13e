/* A one-pass Viterbi beam search over a grammar, by token passing (Young, Russell and Thornton,
 * 1989). At each step a token stays in its state, moves to the next or skips one. Between words it
 * waits in a node, which matches silence, or other speech at a cost. A path may begin at any step.
 *
 * A token carries its path's meaning, so there is no traceback. It also carries its margin over the
 * best path of any other meaning that it has displaced. */
#ifndef SAYSO_TOKEN_PASSING_H
#define SAYSO_TOKEN_PASSING_H

#include "acoustic_scores.h"

#define SAYSO_DEAD_TOKEN INT16_MIN
/* A token leaves its node within this many steps, or is dropped. */
#define SAYSO_MAX_WAIT_STEPS 33

typedef struct {
    uint32_t code;
    int16_t score_q3;
    uint16_t position; /* in a word, the arc's index; in a node, the steps since the word ended */
    /* As the score, but a state adds a gain only at its first step. A sustained sound that matches
     * one state is no evidence of a sentence. */
    int16_t evidence_q3;
    uint8_t state; /* counts down to 0, a word's last state */
    uint8_t start; /* the search's clock at the path's first step */
    uint8_t margin_q3;
    uint8_t mismatch_q3; /* the drop of the acoustic score from its maximum */
    uint8_t max_mismatch_q3;
    uint8_t visited_states; /* saturates */
} sayso_token;

typedef struct {
    sayso_token *nodes;  /* [node_count] */
    sayso_token *tokens; /* [token_capacity], in words, sorted by arc and state */
    uint16_t *token_count;
    int16_t *beam_q3;
    uint8_t clock; /* wraps; a path that lasts a whole period is dropped */
} sayso_token_pool;

/* The best hypotheses after a step. */
typedef struct {
    sayso_token best;
    sayso_token complete; /* the best whole sentence, with its final code */
    int32_t best_open_q3; /* the best score of the paths that can continue */
    bool is_best_in_node;
} sayso_hypotheses;

/* Drops every path. */
void sayso_clear_tokens(const sayso_token_pool *pool, const sayso_grammar *grammar);

/* Extends every path by one step, at which silence scores `silence_q3`. I/O hypotheses: those of
 * the previous step on entry. */
void sayso_pass_tokens(const sayso_token_pool *pool, const sayso_acoustic_scores *scores,
                       int32_t silence_q3, sayso_hypotheses *hypotheses);

#endif
