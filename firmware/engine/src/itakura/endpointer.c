#include "endpointer.h"

#include "../fixed.h"
#include "../frontend/frontend.h"

#define SPEECH_SNR_Q8 SAYSO_DECIBELS_Q8(8)
#define DYNAMIC_RANGE_Q8 SAYSO_DECIBELS_Q8(28) /* from an utterance's peak to its weakest sound */

static int32_t find_lookahead_peak_q8(const sayso_endpointer *endpointer) {
    int32_t peak_q8 = 0;
    for (size_t i = 0; i < SAYSO_ENDPOINT_SLOTS; i++) {
        peak_q8 = sayso_max(peak_q8, endpointer->levels_q8[i]);
    }
    return peak_q8;
}

sayso_endpoint_event sayso_update_endpointer(sayso_endpointer *endpointer,
                                             const sayso_frontend *frontend) {
    /* Idle frames are not analysed, so they must never start an utterance. */
    endpointer->levels_q8[endpointer->slot] =
        sayso_is_frontend_idle(frontend) ? 0 : frontend->level_q8;
    endpointer->slot =
        (uint8_t)(endpointer->slot == SAYSO_LOOKAHEAD_HOPS ? 0 : endpointer->slot + 1);

    int16_t level_q8 = endpointer->levels_q8[endpointer->slot];
    int32_t ahead_q8 = find_lookahead_peak_q8(endpointer);
    if (endpointer->peak_q8 < ahead_q8 - DYNAMIC_RANGE_Q8) {
        endpointer->inside = false;
    }
    int32_t peak_q8 = endpointer->inside ? sayso_max(endpointer->peak_q8, ahead_q8) : ahead_q8;
    int32_t threshold_q8 =
        sayso_max(frontend->floor_q8 + SPEECH_SNR_Q8, peak_q8 - DYNAMIC_RANGE_Q8);

    if (!endpointer->inside) {
        if (level_q8 <= threshold_q8) {
            return SAYSO_NO_UTTERANCE;
        }
        endpointer->inside = true;
        endpointer->peak_q8 = level_q8;
        endpointer->frames = 1;
        return SAYSO_FIRST_FRAME;
    }
    if (ahead_q8 <= threshold_q8) {
        endpointer->inside = false;
        return endpointer->frames >= SAYSO_MIN_UTTERANCE_FRAMES ? SAYSO_UTTERANCE_ENDED
                                                                : SAYSO_NO_UTTERANCE;
    }
    endpointer->peak_q8 = (int16_t)sayso_max(endpointer->peak_q8, level_q8);
    if (endpointer->frames <= SAYSO_MAX_UTTERANCE_FRAMES) {
        endpointer->frames++;
    }
    return SAYSO_NEXT_FRAME;
}

void sayso_get_utterance_span(const sayso_endpointer *endpointer, uint32_t now,
                              sayso_result *result) {
    result->end = now - SAYSO_ENDPOINT_SLOTS;
    result->start = result->end - endpointer->frames;
}
