/* Segments utterances from the encoder's steps, and buffers their embeddings. Unlike the Itakura
 * endpointer it searches backwards from a sound's end, since no work is needed before that. */
#ifndef SAYSO_SEGMENTER_H
#define SAYSO_SEGMENTER_H

#include "../encoder/encoder.h"
#include "sayso_teach.h"

/* Steps are counted back from the latest, so `first` is the greater. */
typedef struct {
    const sayso_take_finder *finder;
    sayso_verdict verdict;
    unsigned first;
    unsigned last;
} sayso_utterance;

/* Clears the buffer: only later audio can be an utterance. */
void sayso_arm_segmenter(sayso_take_finder *finder);

/* Buffers the frame's level. Call it at every hop, armed or not. */
void sayso_record_hop_level(sayso_take_finder *finder, const sayso_frontend *frontend);

/* Call it next, while armed. Returns true if a candidate utterance has ended, and sets O utterance.
 * I embedding[width]: NULL except at the end of a step. */
bool sayso_segment_utterance(sayso_take_finder *finder, const sayso_frontend *frontend,
                             const sayso_embedding *embedding, size_t width,
                             sayso_utterance *utterance);

static inline const int8_t *sayso_get_past_embedding(const sayso_take_finder *finder,
                                                     unsigned steps) {
    return (const int8_t *)finder->vectors[(finder->step - steps) % SAYSO_TAKE_STEPS];
}

/* Returns `utterance` extended by up to `steps` on each side. */
sayso_utterance sayso_pad_utterance(sayso_utterance utterance, unsigned steps);

static inline unsigned sayso_count_utterance_steps(const sayso_utterance *utterance) {
    return utterance->first - utterance->last + 1;
}

#endif
