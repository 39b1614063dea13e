/* The detector: reduces the decoder's matches, which come at every step, to one per command.
 *
 * A match's score is its path's, less the keyword's offset, less the keyword's penalty times the
 * fraction of speech around it; see sayso_decide_match. Of matches that overlap, the best is
 * reported if it reaches the threshold, once no competing path is alive. */
#ifndef SAYSO_DETECTOR_H
#define SAYSO_DETECTOR_H

#include "level_history.h"
#include "sayso_types.h"

/* The delay from a sound to the embedding that represents it. */
#define SAYSO_DELAY_HOPS 5
#define SAYSO_MAX_HOLD_OFF_STEPS 30
/* The longest pause inside a keyword. */
#define SAYSO_MAX_PAUSE_STEPS 17
/* The log odds of a step that is certainly speech, and of any sound for a model with no probe. */
#define SAYSO_SPEECH_ODDS_Q3 8

typedef struct {
    int16_t score;
    uint8_t word;
    uint8_t hops; /* from the step of its first frame to that of its last */
    uint8_t age;  /* hops since then; stops at UINT8_MAX */
} sayso_match;

/* A keyword that may be a phrase's prefix has a long hold-off, so a second match can be queued. */
typedef struct {
    sayso_level_history speech_levels;
    sayso_match pending[2];
    sayso_match reported;
    sayso_match rejected;
    uint8_t pending_count;
    uint8_t pause_steps; /* consecutive steps without speech; stops at UINT8_MAX */
    bool contested;      /* in this step, another path competes with pending[0] */
} sayso_detector;

/* Initializes `detector`, which must be zero-filled. */
void sayso_init_detector(sayso_detector *detector);

/* Ages every match by one hop. Call it first at every hop. */
void sayso_age_matches(sayso_detector *detector);

/* Records a step, including one of an idle period, before its matches. `speech_q3` is the log odds
 * that it is speech. */
void sayso_record_step(sayso_detector *detector, int32_t level_q8, int32_t speech_q3);

/* Returns false if `match` overlaps the reported match, or the rejected one with no higher
 * score. */
bool sayso_is_new_match(const sayso_detector *detector, const sayso_match *match);

/* Queues a step's best new match. It replaces the pending ones that it overlaps and outscores. */
void sayso_submit_match(sayso_detector *detector, const sayso_match *match);

/* Returns true if the first pending match is due and passes its threshold, and sets O command. */
bool sayso_decide_match(sayso_detector *detector, const sayso_engine *engine,
                        sayso_result *command);

/* As sayso_decide_match, with or without a pending match. Call it at every hop. */
static inline bool sayso_poll_detection(sayso_detector *detector, sayso_engine *engine,
                                        sayso_result *command) {
    engine->is_undecided = detector->pending_count > 0;
    return engine->is_undecided && sayso_decide_match(detector, engine, command);
}

/* A path waits out a pause, so it contests a match only while speech continues. No hold-off ends
 * within a step, so a newer match needs no search. */
static inline bool sayso_needs_competitors(const sayso_detector *detector) {
    return detector->pending_count > 0 && detector->pause_steps == 0 &&
           detector->pending[0].age > 2;
}

/* Converts `match` to a result with absolute times. `now` is in hops. */
sayso_result sayso_match_to_result(const sayso_match *match, uint32_t now);

/* Returns the steps that a keyword waits for a phrase with `remaining_frames` more template frames:
 * three for each frame, and the longest pause. */
static inline int32_t sayso_compute_hold_off(int32_t remaining_frames) {
    const int32_t steps = 3 * remaining_frames + SAYSO_MAX_PAUSE_STEPS;
    return steps < SAYSO_MAX_HOLD_OFF_STEPS ? steps : SAYSO_MAX_HOLD_OFF_STEPS;
}

#endif
