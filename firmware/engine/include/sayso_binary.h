/* Models as data: runs a file from `sayso export --binary` in place, from flash or RAM.
 *
 *     static sayso_binary_model loaded;
 *     if (sayso_load_model(&loaded, file, file_bytes, NULL) == SAYSO_OK) {
 *         sayso_init(&engine, &loaded.model, work, work_words, on_command, NULL);
 *     }
 *
 * A firmware that calls none of this links none of it. */
#ifndef SAYSO_BINARY_H
#define SAYSO_BINARY_H

#include "sayso.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SAYSO_BINARY_VERSION 1
#define SAYSO_BINARY_HEADER_BYTES 16
#define SAYSO_BINARY_MAX_KEYWORDS 100
#ifndef SAYSO_BINARY_MAX_LAYERS /* Each takes 20 bytes. Define it for the whole build, if at all.  \
                                 */
#define SAYSO_BINARY_MAX_LAYERS 32
#endif

/* A loaded model. It points into its file and into itself, so it must not be copied or moved. */
typedef struct {
    sayso_model model;         /* for sayso_init */
    sayso_teachable teachable; /* for sayso_init_teaching, unless its `model` is NULL */
    uint32_t file_bytes;
    uint32_t work_words;  /* as SAYSO_MODEL_WORK_WORDS */
    uint32_t sample_rate; /* as SAYSO_MODEL_SAMPLE_RATE */

    /* Private. */
    const char *words[SAYSO_BINARY_MAX_KEYWORDS];
    sayso_layer layers[SAYSO_BINARY_MAX_LAYERS];
    sayso_grammar grammar;
} sayso_binary_model;

/* Validates the file at the start of `file[capacity]` and initializes `loaded`. Any content is
 * safe. `file` must be aligned to four bytes, and stay unchanged while the model is in use.
 *
 * A file that was exported without its encoder uses that of `encoder_source`: a compiled-in model
 * or another loaded one, which must outlive `loaded`. Otherwise `encoder_source` may be NULL.
 *
 * SAYSO_DAMAGED: the file is missing, truncated or corrupt.
 * SAYSO_WRONG_FORMAT: it is misaligned, or has a version, field or value that this engine lacks.
 * SAYSO_WRONG_ENCODER: it has no encoder, and `encoder_source` does not have the required one.
 * After an error `loaded` is zero-filled, and sayso_init rejects its model. */
sayso_status sayso_load_model(sayso_binary_model *loaded, const void *file, size_t capacity,
                              const sayso_model *encoder_source);

/* Returns a checksum of all the encoder's parameters. Models with the same one can share it. */
uint32_t sayso_compute_encoder_checksum(const sayso_model *model);

#ifdef __cplusplus
}
#endif

#endif
