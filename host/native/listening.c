/* Collects the engine's detections and the endpointer's segments into arrays. */
#include "host.h"

const sayso_method *const host_method_itakura = &sayso_method_itakura;
const sayso_method *const host_method_tuned = &sayso_method_tuned;
const sayso_method *const host_method_tuned_v1 = &sayso_method_tuned_v1;
const sayso_method *const host_method_sentences = &sayso_method_sentences;
const sayso_search *const host_sentence_search = &sayso_sentence_search;
const sayso_cues *const host_cues_8khz = &sayso_cues_8khz;
const sayso_cues *const host_cues_16khz = &sayso_cues_16khz;
const sayso_encoding *const host_staggered = &sayso_staggered;
const sayso_encoding *const host_sparse = &sayso_sparse;
const sayso_encoding *const host_sparse_dual_phase = &sayso_sparse_dual_phase;

size_t host_count_work_words(const sayso_model *model) {
    return sayso_count_work_words(model);
}

void host_collect_result(void *collector, const sayso_result *command) {
    host_collector *target = collector;
    target->commands[target->count++] = *command;
}

void host_collect_enrollment(void *collector, const sayso_take *take) {
    host_collector *target = collector;
    target->latest_utterance = *take;
    target->utterance_count++;
}

size_t host_count_enrollment_words(size_t templates) {
    return SAYSO_TEACHING_WORK_WORDS(templates);
}

void host_reset_endpointer(host_endpointer *endpointer) {
    *endpointer = (host_endpointer){.now = 0};
    sayso_reset_frontend(&endpointer->frontend);
}

static size_t process_frame(host_endpointer *endpointer, host_segment *segment) {
    endpointer->now++;
    if (sayso_update_endpointer(&endpointer->endpointer, &endpointer->frontend) !=
        SAYSO_UTTERANCE_ENDED) {
        return 0;
    }
    sayso_result word;
    sayso_get_utterance_span(&endpointer->endpointer, endpointer->now, &word);
    *segment = (host_segment){word.start, word.end, endpointer->endpointer.peak_q8};
    return 1;
}

size_t host_push_endpointer(host_endpointer *endpointer, const int16_t *samples, size_t count,
                            host_segment *segments) {
    size_t segment_count = 0;
    while (count > 0) {
        if (sayso_consume_samples(&endpointer->frontend, &samples, &count)) {
            segment_count += process_frame(endpointer, &segments[segment_count]);
        }
    }
    return segment_count;
}

size_t host_flush_endpointer(host_endpointer *endpointer, host_segment *segments) {
    size_t segment_count = 0;
    for (int hop = 0; hop < SAYSO_PADDING_HOPS; hop++) {
        sayso_pad_frame(&endpointer->frontend);
        segment_count += process_frame(endpointer, &segments[segment_count]);
    }
    return segment_count;
}
