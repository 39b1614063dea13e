/* The interface of a template matching method.
 *
 * In the comments under src/, I, O and I/O give a parameter's direction, and [n] its length in
 * elements. A suffix _qN is a fixed-point format with N fraction bits. A state struct passed first
 * is I/O, and a const pointer is I. A word is 32 bits, except in public names. */
#ifndef SAYSO_METHOD_H
#define SAYSO_METHOD_H

#include "sayso_types.h"

struct sayso_method {
    size_t (*work_words)(const sayso_model *model);
    void (*reset)(sayso_engine *engine);
    /* Processes the completed frame and updates `engine->best`. Returns true if it wrote a final
     * detection to `match`. */
    bool (*step)(sayso_engine *engine, sayso_result *match);
};

#define SAYSO_BYTES_TO_WORDS(bytes) (((bytes) + sizeof(int32_t) - 1) / sizeof(int32_t))

/* Returns the length of sayso_init's `work`: a settings byte per keyword, then the method's
 * state. */
static inline size_t sayso_count_work_words(const sayso_model *model) {
    return SAYSO_BYTES_TO_WORDS(model->word_count) + model->method->work_words(model);
}

static inline size_t sayso_count_template_frames(const sayso_model *model) {
    size_t frames = 0;
    for (size_t i = 0; i < model->template_count; i++) {
        frames += model->template_lengths[i];
    }
    return frames;
}

#endif
