/* An enrolled template is the mean of its utterances, each aligned with it by the engine's DTW.
 *
 * Similarity is the mean cosine between its frames and the steps that they match, normalised so
 * that two random steps of speech have 0 and a perfect match has 1 (4096 in Q12). */
#ifndef SAYSO_TEMPLATES_H
#define SAYSO_TEMPLATES_H

#include "records.h"
#include "segmenter.h"

#define SAYSO_PERCENT_Q12(percent) ((percent) * 4096 / 100)

typedef struct {
    int32_t margin_q12;                 /* similarity minus the detection threshold */
    uint8_t steps[SAYSO_TAUGHT_FRAMES]; /* each frame's step, counted back from the latest */
} sayso_alignment;

/* Returns whether `utterance`, which has just ended, has steps unlike the pause after it. The
 * encoder maps beeps and noises near to silence, and speech far from it. */
bool sayso_is_speech(const sayso_teacher *teacher, const sayso_utterance *utterance);

/* Returns a new template of `utterance`, or NULL if memory is full. `name` may be NULL. */
sayso_record *sayso_create_template(sayso_teacher *teacher, int keyword, const char *name,
                                    const sayso_utterance *utterance);

/* O alignment. Returns false if `utterance` is too short for any path. */
bool sayso_align_template(sayso_teacher *teacher, sayso_record *record,
                          const sayso_utterance *utterance, sayso_alignment *alignment);

/* Averages the aligned utterance into I/O record. */
void sayso_update_template(const sayso_teacher *teacher, sayso_record *record,
                           const sayso_alignment *alignment);

/* Converts a similarity difference to the decoder's score units. */
int32_t sayso_similarity_to_score(const sayso_teacher *teacher, const sayso_record *record,
                                  int32_t similarity_q12);

uint8_t sayso_compute_context_penalty(const sayso_teacher *teacher, const sayso_record *record);

/* Raises the hold-off of `record` if it is a prefix of another template, and vice versa. */
void sayso_update_hold_offs(const sayso_teacher *teacher, sayso_record *record);

#endif
