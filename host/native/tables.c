/* Whole DTW tables, from which a path can be traced back and drawn. */
#include <string.h>

#include "host.h"
#include "recording.h"

void host_fill_itakura_table(const sayso_itakura_frame *frames, size_t count,
                             const int16_t *predictors, const int16_t *gains_q8, size_t length,
                             int32_t *table) {
    for (size_t index = 0; index < count; index++, table += length) {
        if (index > 0) {
            memcpy(table, table - length, length * sizeof *table);
        }
        sayso_advance_itakura_dtw(&frames[index], index, predictors, gains_q8, length, table);
    }
}

static host_recording open_at_model_rate(sayso_engine *engine, const int16_t *samples,
                                         size_t count) {
    host_recording recording = host_open_recording(&engine->frontend, samples, count);
    if (engine->model->cues == &sayso_cues_16khz) {
        recording.high_band = &sayso_get_auxiliary_state(engine)->high;
    }
    return recording;
}

size_t host_fill_tuned_table(sayso_engine *engine, const int16_t *samples, size_t count,
                             uint32_t *hops, bool *pauses, int32_t *table) {
    const size_t frames = sayso_count_template_frames(engine->model);
    host_recording recording = open_at_model_rate(engine, samples, count);
    size_t steps = 0;
    for (uint32_t hop = 0; host_read_frame(&recording); hop++) {
        sayso_embedding embedding;
        for (size_t frame = 0; frame < frames; frame++) {
            table[steps * frames + frame] = SAYSO_DEAD_PATH;
        }
        if (sayso_decode_frame(engine, &embedding, &table[steps * frames])) {
            pauses[steps] = sayso_is_in_pause(engine);
            hops[steps++] = hop;
        }
    }
    return steps;
}

size_t host_compute_embeddings(sayso_engine *engine, const int16_t *samples, size_t count,
                               int8_t *vectors) {
    const size_t width = sayso_get_embedding_width(engine->model);
    host_recording recording = open_at_model_rate(engine, samples, count);
    size_t steps = 0;
    while (host_read_frame(&recording)) {
        sayso_embedding embedding;
        if (sayso_decode_frame(engine, &embedding, NULL) && !sayso_is_in_pause(engine)) {
            memcpy(&vectors[steps++ * width], embedding.values, width);
        }
    }
    return steps;
}

size_t host_fill_tuned_v1_table(sayso_engine *engine, const int16_t *samples, size_t count,
                                uint32_t *hops, int32_t *table) {
    const sayso_model *model = engine->model;
    const size_t frames = sayso_count_template_frames(model);
    host_recording recording = open_at_model_rate(engine, samples, count);
    sayso_encoder encoder = {.mid_step = false};
    int8_t *history = memset(engine->work, 0, sayso_count_encoder_state_bytes(model));
    size_t steps = 0;
    for (uint32_t hop = 0; host_read_frame(&recording); hop++) {
        sayso_embedding embedding;
        if (sayso_encode_frame(&encoder, history, model, recording.frontend, &embedding) ==
            SAYSO_STEP_ENCODED) {
            if (steps > 0) {
                memcpy(table, table - frames, frames * sizeof *table);
            }
            sayso_prune_paths_v1(model, table, steps == 0 ? 0 : SAYSO_PRUNE_AGE);
            sayso_advance_paths_v1(engine, table, embedding.values,
                                   sayso_get_scratch(recording.frontend));
            table += frames;
            hops[steps++] = hop;
        }
    }
    return steps;
}
