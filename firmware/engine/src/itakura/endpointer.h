/* Finds the start and end of utterances from their frame levels.
 *
 * Each frame is classified SAYSO_LOOKAHEAD_HOPS late. By then the utterance's peak is known, and
 * whether a pause ends it, so the matcher never has to backtrack. */
#ifndef SAYSO_ENDPOINTER_H
#define SAYSO_ENDPOINTER_H

#include "sayso_types.h"

#define SAYSO_LOOKAHEAD_HOPS 12 /* also the longest pause within an utterance */
#define SAYSO_ENDPOINT_SLOTS (SAYSO_LOOKAHEAD_HOPS + 1)
#define SAYSO_MIN_UTTERANCE_FRAMES 5   /* a click touches at most three */
#define SAYSO_MAX_UTTERANCE_FRAMES 150 /* 3 s */

typedef enum {
    SAYSO_NO_UTTERANCE,
    SAYSO_FIRST_FRAME, /* may also restart an utterance that was only a breath */
    SAYSO_NEXT_FRAME,
    SAYSO_UTTERANCE_ENDED, /* the classified frame is the first after the utterance */
} sayso_endpoint_event;

/* The initial state is all zeros. */
typedef struct {
    int16_t levels_q8[SAYSO_ENDPOINT_SLOTS];
    int16_t peak_q8; /* of the current or latest utterance */
    uint8_t frames;  /* in that utterance; stops at SAYSO_MAX_UTTERANCE_FRAMES + 1 */
    uint8_t slot;    /* of the frame classified last, which the next replaces */
    bool inside;
} sayso_endpointer;

/* Appends the frame that the front end has just completed, and classifies the delayed one. */
sayso_endpoint_event sayso_update_endpointer(sayso_endpointer *endpointer,
                                             const sayso_frontend *frontend);

/* O result: `start` and `end`, in hops, of the utterance that ended at hop `now`. */
void sayso_get_utterance_span(const sayso_endpointer *endpointer, uint32_t now,
                              sayso_result *result);

#endif
