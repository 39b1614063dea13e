/* Runtime settings: one byte per keyword, with the sensitivity in bits 0 to 6. */
#ifndef SAYSO_KEYWORD_SETTINGS_H
#define SAYSO_KEYWORD_SETTINGS_H

#include "sayso_types.h"

#define SAYSO_DEFAULT_SENSITIVITY 50
#define SAYSO_INACTIVE 0x80u

static inline bool sayso_is_keyword_active(const sayso_engine *engine, size_t word) {
    return engine->word_settings[word] < SAYSO_INACTIVE;
}

/* Returns the threshold offset of a `sensitivity` from 0 to 100. */
int32_t sayso_compute_threshold_offset(const sayso_model *model, unsigned sensitivity);

/* The default sensitivity, which is the common case, skips a division that is slow on a
 * Cortex-M0. */
static inline int32_t sayso_get_keyword_threshold(const sayso_engine *engine, size_t word) {
    const unsigned sensitivity = engine->word_settings[word] & ~SAYSO_INACTIVE;
    return engine->threshold + (sensitivity == SAYSO_DEFAULT_SENSITIVITY
                                    ? 0
                                    : sayso_compute_threshold_offset(engine->model, sensitivity));
}

#endif
