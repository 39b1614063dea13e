#include "segmenter.h"

#include "../bytes.h"
#include "../detector/detector.h"
#include "../fixed.h"
#include "../frontend/frontend.h"

#define SPEECH_SNR_Q8 SAYSO_DECIBELS_Q8(6)
#define MIN_UTTERANCE_SNR_Q8 SAYSO_DECIBELS_Q8(9)
#define MIN_ACCEPTED_SNR_Q8 SAYSO_DECIBELS_Q8(12)
#define DYNAMIC_RANGE_Q8 SAYSO_DECIBELS_Q8(28) /* from an utterance's peak to its weakest sound */
#define PAUSE_STEPS 7
#define MIN_STEPS 3 /* a click touches two at most */
#define MAX_STEPS 50
#define INVALID_LEVEL (-1) /* marks ignored audio, and audio from before enrollment */

static int32_t get_past_level_q8(const sayso_take_finder *finder, unsigned steps) {
    return steps < finder->remembered ? finder->levels_q8[(finder->step - steps) % SAYSO_TAKE_STEPS]
                                      : 0;
}

static int32_t *append_step(sayso_take_finder *finder, int16_t level_q8) {
    const unsigned index = ++finder->step % SAYSO_TAKE_STEPS;
    finder->remembered = (uint8_t)sayso_min(finder->remembered + 1, SAYSO_TAKE_STEPS);
    finder->levels_q8[index] = level_q8;
    return finder->vectors[index];
}

void sayso_arm_segmenter(sayso_take_finder *finder) {
    finder->peak_q8 = 0;
    finder->remembered = 0;
    sayso_memset(append_step(finder, INVALID_LEVEL), 0, sizeof finder->vectors[0]);
}

void sayso_record_hop_level(sayso_take_finder *finder, const sayso_frontend *frontend) {
    finder->hop_levels_q8[++finder->hop % 8u] =
        frontend->started ? frontend->level_q8 : INVALID_LEVEL;
}

static int32_t compute_threshold_q8(const sayso_take_finder *finder, int32_t floor_q8) {
    return sayso_max(floor_q8 + SPEECH_SNR_Q8, finder->peak_q8 - DYNAMIC_RANGE_Q8);
}

static bool find_boundaries(const sayso_take_finder *finder, int32_t floor_q8,
                            sayso_utterance *utterance) {
    const unsigned last = finder->faint_steps;
    unsigned first = last;
    for (unsigned steps_ago = last + 1; steps_ago <= first + PAUSE_STEPS; steps_ago++) {
        first = get_past_level_q8(finder, steps_ago) > compute_threshold_q8(finder, floor_q8)
                    ? steps_ago
                    : first;
    }
    *utterance = (sayso_utterance){finder, SAYSO_TAKE_ACCEPTED, first, last};
    if (get_past_level_q8(finder, first + 1) == INVALID_LEVEL ||
        get_past_level_q8(finder, last - 1) == INVALID_LEVEL) {
        utterance->verdict = SAYSO_TAKE_CUT_OFF;
    } else if (finder->peak_q8 < floor_q8 + MIN_ACCEPTED_SNR_Q8) {
        utterance->verdict = SAYSO_TAKE_TOO_QUIET;
    } else if (sayso_count_utterance_steps(utterance) > MAX_STEPS) {
        utterance->verdict = SAYSO_TAKE_TOO_LONG;
    }
    return sayso_count_utterance_steps(utterance) >= MIN_STEPS &&
           finder->peak_q8 >= floor_q8 + MIN_UTTERANCE_SNR_Q8;
}

bool sayso_segment_utterance(sayso_take_finder *finder, const sayso_frontend *frontend,
                             const sayso_embedding *embedding, size_t width,
                             sayso_utterance *utterance) {
    if (embedding != NULL) {
        const int16_t level_q8 = finder->hop_levels_q8[(finder->hop + 8u - SAYSO_DELAY_HOPS) % 8u];
        sayso_memcpy(append_step(finder, level_q8), embedding->values, width);
        if (level_q8 > compute_threshold_q8(finder, frontend->floor_q8)) {
            finder->peak_q8 = (int16_t)sayso_max(finder->peak_q8, level_q8);
            finder->faint_steps = 0;
        } else if (finder->faint_steps < PAUSE_STEPS) {
            finder->faint_steps++;
        }
    }
    if (finder->peak_q8 == 0 ||
        (finder->faint_steps < PAUSE_STEPS && !sayso_is_frontend_idle(frontend))) {
        return false;
    }
    const bool is_utterance = find_boundaries(finder, frontend->floor_q8, utterance);
    finder->peak_q8 = 0;
    return is_utterance;
}

sayso_utterance sayso_pad_utterance(sayso_utterance utterance, unsigned steps) {
    utterance.first =
        (unsigned)sayso_min((int32_t)(utterance.first + steps), utterance.finder->remembered - 1);
    utterance.last = utterance.last > steps ? utterance.last - steps : 0;
    return utterance;
}
