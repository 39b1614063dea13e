/* The model that an application runs: compiled in or, with MODEL_STORE, replaceable in flash. */
#ifndef SAYSO_ACTIVE_MODEL_H
#define SAYSO_ACTIVE_MODEL_H

#include "sayso_model.h"

/* The build defines these where they apply. */
#ifndef MODEL_STORE
#define MODEL_STORE 0
#endif
#ifndef WORD_MEMORY_BYTES /* for enrolled keywords */
#define WORD_MEMORY_BYTES 0
#endif
#ifndef KNOWN_ANSWER
#define KNOWN_ANSWER 0u
#endif

#define BUILT_IN_WORK_WORDS (SAYSO_MODEL_WORK_WORDS + WORD_MEMORY_BYTES / 4)

typedef struct {
    const sayso_model *model;
    const sayso_teachable *teachable; /* NULL unless the application enrolls keywords */
    int32_t *work;
    size_t work_words;       /* including the memory for enrolled keywords */
    size_t model_work_words; /* without that memory */
    uint32_t sample_rate;
    uint32_t known_answer; /* the host's result for the test signal of diagnostics.c */
} active_model;

/* load_active_model() returns NULL if the flash holds no usable model. Call it from one source
 * file only, and initialize the engine after each call. */
#if MODEL_STORE

const active_model *load_active_model(void);

#else

static inline const active_model *load_active_model(void) {
    static int32_t work[BUILT_IN_WORK_WORDS];
    static const active_model active = {
        .model = &sayso_trained_model,
#if WORD_MEMORY_BYTES
        .teachable = &sayso_teachable_model,
#endif
        .work = work,
        .work_words = BUILT_IN_WORK_WORDS,
        .model_work_words = SAYSO_MODEL_WORK_WORDS,
        .sample_rate = SAYSO_MODEL_SAMPLE_RATE,
        .known_answer = KNOWN_ANSWER,
    };
    return &active;
}

#endif

#endif
