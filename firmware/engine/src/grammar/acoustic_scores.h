/* The acoustic scores of one step: the log likelihood ratio, in Q3, of each state against other
 * speech. Only the vectors that the search reaches are evaluated. */
#ifndef SAYSO_ACOUSTIC_SCORES_H
#define SAYSO_ACOUSTIC_SCORES_H

#include "../encoder/encoder.h"
#include "../fixed.h"

#define SAYSO_SILENCE_VECTOR 0
/* A dot product has this many more fraction bits than a score. */
#define SAYSO_ACOUSTIC_SHIFT 7
/* The limit bounds the cost of a step that noise has masked. */
#define SAYSO_MAX_ACOUSTIC_Q3 96
#define SAYSO_CACHE_OFFSET 128

typedef struct {
    const sayso_grammar *grammar;
    const sayso_embedding *embedding; /* NULL if no word can be under way */
    size_t width;
    uint8_t *cache; /* [vector_count]: score + SAYSO_CACHE_OFFSET, or 0 if not yet evaluated */
} sayso_acoustic_scores;

static inline int32_t sayso_get_vector_score_q3(const sayso_acoustic_scores *scores,
                                                size_t vector) {
    if (scores->cache[vector] == 0) {
        const sayso_grammar *grammar = scores->grammar;
        int32_t dot;
        sayso_multiply_rows_i8(grammar->vectors + vector * scores->width, scores->embedding->values,
                               scores->width, 1, &dot);
        const int32_t score_q3 =
            sayso_clamp((dot >> SAYSO_ACOUSTIC_SHIFT) + grammar->biases_q3[vector],
                        -SAYSO_MAX_ACOUSTIC_Q3, SAYSO_MAX_ACOUSTIC_Q3);
        scores->cache[vector] = (uint8_t)(score_q3 + SAYSO_CACHE_OFFSET);
    }
    return scores->cache[vector] - SAYSO_CACHE_OFFSET;
}

#endif
