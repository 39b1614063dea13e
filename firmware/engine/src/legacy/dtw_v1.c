#include "dtw_v1.h"

#include "../detector/keyword_settings.h"
#include "../method.h"

static bool is_template_active(const sayso_engine *engine, const uint8_t *length) {
    const sayso_model *model = engine->model;
    return sayso_is_keyword_active(engine, model->template_words[length - model->template_lengths]);
}

void sayso_prune_paths_v1(const sayso_model *model, int32_t *paths, int32_t from_age) {
    size_t frames = sayso_count_template_frames(model);
    for (size_t i = 0; i < frames; i++) {
        if ((paths[i] & SAYSO_AGE_MASK) >= from_age) {
            paths[i] = SAYSO_NO_PATH;
        }
    }
}

/* Dot products are cheaper in batches, so a batch is as many templates as fit `scratch`. */
sayso_complete_path sayso_advance_paths_v1(const sayso_engine *engine, int32_t *paths,
                                           const int8_t *embedding, int32_t *scratch) {
    const sayso_model *model = engine->model;
    const size_t width = model->layers[model->layer_count - 1].outputs;
    const int8_t *vectors = model->vectors;
    const uint8_t *length = model->template_lengths;
    const uint8_t *end = length + model->template_count;
    sayso_complete_path best = {SAYSO_NO_PATH / 2, SAYSO_NO_WORD};
    while (length != end) {
        if (!is_template_active(engine, length)) {
            for (size_t remaining = *length++; remaining > 0; remaining--, vectors += width) {
                *paths++ = SAYSO_NO_PATH;
            }
            continue;
        }
        const uint8_t *batch_end = length;
        size_t frames = 0;
        while (batch_end != end && frames + *batch_end <= SAYSO_SCRATCH_WORDS &&
               is_template_active(engine, batch_end)) {
            frames += *batch_end++;
        }
        sayso_multiply_rows_i8(vectors, embedding, width, frames, scratch);
        vectors += frames * width;
        for (const int32_t *dots = scratch; length != batch_end; length++) {
            const size_t frame_count = *length;
            sayso_extend_paths_v1(paths, dots, frame_count);
            paths += frame_count;
            dots += frame_count;
            if (paths[-1] > best.path) {
                best.path = paths[-1];
                best.word = model->template_words[length - model->template_lengths];
            }
        }
    }
    return best;
}
