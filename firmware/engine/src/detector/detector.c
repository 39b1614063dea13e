#include "detector.h"

#include "../encoder/encoder.h"
#include "../fixed.h"
#include "../frontend/frontend.h"
#include "keyword_settings.h"
#include "wake_window.h"

/* Paths extend slightly past their keywords. So one may overlap the last command's by 3/8 of its
 * own length, within these limits, but may not start where that one started. */
#define MIN_OVERLAP_HOPS 4
#define MAX_OVERLAP_HOPS 10
/* A keyword starts about this long before the sound that its first frame matches. */
#define ONSET_HOPS 3
/* The context of a match, in steps. That after it includes the encoder's delay. */
#define STEPS_BEFORE 48
#define STEPS_AFTER 4
#define ONSET_STEPS 3
#define DELAY_STEPS (SAYSO_DELAY_HOPS / SAYSO_HOPS_PER_STEP)
/* A step of the context counts from this depth below the match's peak, and fully 6 dB above it. */
#define CONTEXT_DEPTH_Q8 SAYSO_DECIBELS_Q8(12)
#define CONTEXT_RAMP_Q8 512
/* This many steps of speech incur the full penalty. */
#define FULL_CONTEXT_STEPS 32
/* A step's level is lowered by 6 dB for each unit by which its log odds of speech are under 1. */
#define ATTENUATION_PER_Q3 64

SAYSO_COLD void sayso_init_detector(sayso_detector *detector) {
    detector->reported.age = detector->rejected.age = UINT8_MAX;
}

SAYSO_NOINLINE static void increment_age(sayso_match *match) {
    match->age = (uint8_t)(match->age + (match->age < UINT8_MAX));
}

void sayso_age_matches(sayso_detector *detector) {
    increment_age(&detector->pending[0]);
    increment_age(&detector->pending[1]);
    increment_age(&detector->reported);
    increment_age(&detector->rejected);
}

void sayso_record_step(sayso_detector *detector, int32_t level_q8, int32_t speech_q3) {
    const int32_t attenuation_q8 =
        sayso_max(SAYSO_SPEECH_ODDS_Q3 - speech_q3, 0) * ATTENUATION_PER_Q3;
    sayso_append_level(&detector->speech_levels, sayso_max(level_q8 - attenuation_q8, 0));
    detector->pause_steps =
        speech_q3 >= 0 ? 0 : (uint8_t)sayso_min(detector->pause_steps + 1, UINT8_MAX);
    detector->contested = false;
}

SAYSO_NOINLINE static bool has_overlap(const sayso_match *earlier, const sayso_match *newest) {
    const int32_t allowed = sayso_clamp(newest->hops * 3 >> 3, MIN_OVERLAP_HOPS, MAX_OVERLAP_HOPS);
    return newest->hops > earlier->age + sayso_min(allowed, earlier->hops - SAYSO_HOPS_PER_STEP);
}

bool sayso_is_new_match(const sayso_detector *detector, const sayso_match *match) {
    return !has_overlap(&detector->reported, match) &&
           !(has_overlap(&detector->rejected, match) && match->score <= detector->rejected.score);
}

SAYSO_COLD void sayso_submit_match(sayso_detector *detector, const sayso_match *match) {
    size_t index = detector->pending_count;
    /* The minimum overlap applies here, or a phrase could be queued after its own prefix. */
    for (; index > 0 && match->hops > detector->pending[index - 1].age + MIN_OVERLAP_HOPS;
         index--) {
        if (match->score <= detector->pending[index - 1].score) {
            return;
        }
    }
    if (index < 2) {
        detector->pending[index] = *match;
        detector->pending_count = (uint8_t)(index + 1);
    }
}

SAYSO_NOINLINE sayso_result sayso_match_to_result(const sayso_match *match, uint32_t now) {
    const uint32_t since_end = match->age + (uint32_t)SAYSO_DELAY_HOPS;
    const uint32_t since_start = since_end + match->hops + ONSET_HOPS;
    return (sayso_result){.word = match->word,
                          .score = match->score,
                          .start = now > since_start ? now - since_start : 0,
                          .end = now > since_end ? now - since_end : 0};
}

/* Returns 0 for an isolated match, up to 256 within continuous speech. The context before it begins
 * after the last command. A wake word has none after it, since a command may follow at once. */
static int32_t measure_context_q8(const sayso_detector *detector, const sayso_match *match,
                                  bool is_wake_word) {
    const int32_t end = match->age / SAYSO_HOPS_PER_STEP + DELAY_STEPS;
    const int32_t start = end + match->hops / SAYSO_HOPS_PER_STEP + ONSET_STEPS;
    const int32_t oldest =
        sayso_min(start + STEPS_BEFORE, detector->reported.age / SAYSO_HOPS_PER_STEP);
    const int32_t quiet_q8 =
        sayso_find_peak_level_q8(&detector->speech_levels, (unsigned)end, (unsigned)start) -
        CONTEXT_DEPTH_Q8;
    int32_t sum_q8 = 0;
    for (int32_t i = is_wake_word ? start : sayso_max(end - STEPS_AFTER, 0); i < oldest; i++) {
        if (i < end || i > start) {
            sum_q8 +=
                sayso_clamp(sayso_get_level_q8(&detector->speech_levels, (unsigned)i) - quiet_q8, 0,
                            CONTEXT_RAMP_Q8);
        }
    }
    return sayso_min((int32_t)((uint32_t)sum_q8 / (FULL_CONTEXT_STEPS * CONTEXT_RAMP_Q8 / 256)),
                     256);
}

/* A hold-off ends early with a pause too long for any keyword, or with a later command. */
static bool is_decision_due(const sayso_detector *detector, const sayso_engine *engine) {
    const sayso_match *pending = detector->pending;
    const int32_t hold_off_hops = engine->model->word_patience[pending->word] * SAYSO_HOPS_PER_STEP;
    return (pending->age >= hold_off_hops && !detector->contested) ||
           detector->pause_steps > SAYSO_MAX_PAUSE_STEPS ||
           (engine->frontend.ended && sayso_is_frontend_idle(&engine->frontend)) ||
           (detector->pending_count == 2 && pending[1].age >= SAYSO_DELAY_HOPS - 1);
}

SAYSO_COLD bool sayso_decide_match(sayso_detector *detector, const sayso_engine *engine,
                                   sayso_result *command) {
    const sayso_model *model = engine->model;
    const sayso_match *match = &detector->pending[0];
    if (!is_decision_due(detector, engine)) {
        return false;
    }
    *command = sayso_match_to_result(match, engine->now);
    command->score -= model->word_thresholds[match->word];
    if (!sayso_is_in_wake_window(engine, command->start)) {
        command->score -= measure_context_q8(detector, match, match->word == engine->wake_word) *
                              model->word_talk_penalties[match->word] >>
                          8;
    }
    const bool accepted = command->score >= sayso_get_keyword_threshold(engine, match->word);
    *(accepted ? &detector->reported : &detector->rejected) = *match;
    detector->pending[0] = detector->pending[1];
    detector->pending_count--;
    return accepted;
}
