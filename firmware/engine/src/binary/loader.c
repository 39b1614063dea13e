/* Builds a sayso_model that points into a binary file. It checks the invariants of the host's
 * Model class, on which the engine's memory and overflow bounds depend. */
#include "../bytes.h"
#include "../crc32.h"
#include "../decoder/dtw.h"
#include "../encoder/encoder.h"
#include "../fixed.h"
#include "../itakura/endpointer.h"
#include "../kernels/sparse.h"
#include "../method.h"
#include "fields.h"
#include "reader.h"
#include "sayso_binary.h"

#define MAX_ENCODER_INPUTS 64
#define MAX_NAME_BYTES 4096

/* The fields that have no member in sayso_model. */
typedef struct {
    const char *names;
    uint32_t name_bytes;
    uint32_t encoder_checksum;
    uint8_t embedding_width;
    uint8_t method_index;
    bool is_teachable;
    bool has_auxiliary_features;
    bool is_wideband;
    bool is_dual_phase;
    bool omits_encoder;
    bool has_grammar;
} file_fields;

/* The terms of the expressions in fields.h. */
#define IS_ITAKURA (file->method_index == SAYSO_METHOD_ITAKURA)
#define IF_TUNED(value) (file->method_index == SAYSO_METHOD_TUNED ? (value) : 0)
#define IF_PRESENT(tag, count) (sayso_has_record(reader, tag) ? (count) : 0)
#define FRAME_COUNT (reader->failed ? 0 : sayso_count_template_frames(model))

#define READ_SCALAR(tag, owner, name, type, min, max)                                              \
    owner->name = (type)sayso_read_scalar(reader, tag, min, max);
#define READ_BOUNDED(tag, owner, name, count, min, max)                                            \
    owner->name = sayso_read_bounded(reader, tag, (size_t)(count), sizeof *owner->name, min, max);
#define READ_ARRAY(tag, owner, name, byte_count)                                                   \
    owner->name = sayso_read_array(reader, tag, (size_t)(byte_count));

#define HASH_SCALAR(tag, owner, name, ...) checksum = extend_checksum(checksum, tag, owner->name);
#define HASH_ARRAY(tag, owner, name, byte_count)                                                   \
    checksum =                                                                                     \
        extend_checksum(checksum, tag, sayso_compute_crc32(owner->name, (size_t)(byte_count)));
#define HASH_BOUNDED(tag, owner, name, count, ...)                                                 \
    HASH_ARRAY(tag, owner, name, (size_t)(count) * sizeof *owner->name)

/* A zero `value` is skipped, so that a new field does not change the checksums in stored files. */
SAYSO_COLD static uint32_t extend_checksum(uint32_t checksum, uint32_t tag, uint32_t value) {
    const uint32_t words[] = {checksum, tag, value};
    return value == 0 ? checksum : sayso_compute_crc32(words, sizeof words);
}

SAYSO_COLD uint32_t sayso_compute_encoder_checksum(const sayso_model *model) {
    uint32_t checksum = 0;
    for (size_t i = 0; i < model->layer_count; i++) {
        const sayso_layer *layer = &model->layers[i];
        SAYSO_LAYER_FIELDS(HASH_SCALAR, HASH_BOUNDED, HASH_ARRAY)
    }
    return checksum;
}

SAYSO_COLD static void read_header(sayso_reader *reader, file_fields *file, sayso_model *model,
                                   sayso_teachable *teachable) {
    static const sayso_method *const methods[] = {&sayso_method_tuned, &sayso_method_tuned_v1,
                                                  &sayso_method_itakura};
    SAYSO_HEADER_FIELDS(READ_SCALAR, READ_BOUNDED, READ_ARRAY)
    model->format_version = SAYSO_FORMAT_VERSION;
    model->method = methods[file->method_index];
    if (file->has_auxiliary_features) {
        model->cues = file->is_wideband ? &sayso_cues_16khz : &sayso_cues_8khz;
    }
    teachable->model = file->is_teachable ? model : NULL;
}

static bool is_kernel_width(unsigned width) {
    return width % (width <= 64 ? 16 : 32) == 0;
}

SAYSO_COLD static void read_layers(sayso_reader *reader, sayso_layer *layers, size_t count) {
    for (sayso_layer *layer = layers; layer < layers + count; layer++) {
        SAYSO_LAYER_FIELDS(READ_SCALAR, READ_BOUNDED, READ_ARRAY)
        sayso_require(reader, is_kernel_width(layer->inputs) && is_kernel_width(layer->outputs) &&
                                  layer->taps != 1 &&
                                  (layer == layers || layer->inputs == layer[-1].outputs));
    }
}

/* Checks the encoder's input against the features, and its output against the decoder. */
SAYSO_COLD static void check_encoder(sayso_reader *reader, file_fields *file,
                                     const sayso_model *model) {
    const int min_inputs = file->is_dual_phase
                               ? MAX_ENCODER_INPUTS
                               : SAYSO_FEATURES + model->trends * SAYSO_NORMALISED_FEATURES +
                                     file->has_auxiliary_features * SAYSO_AUXILIARY_FEATURES;
    const int inputs = model->layers[0].inputs;
    file->embedding_width = model->layers[model->layer_count - 1].outputs;
    sayso_require(reader, min_inputs <= inputs && inputs <= MAX_ENCODER_INPUTS &&
                              file->embedding_width <= SAYSO_MAX_EMBEDDING_WIDTH);
}

/* A sparse block needs ReLU before and after it, and the tuned method. */
SAYSO_COLD static void select_encoding(sayso_reader *reader, const file_fields *file,
                                       sayso_model *model) {
    model->encoding = file->is_dual_phase ? &sayso_staggered : NULL;
    for (size_t i = 0; i < model->layer_count; i++) {
        if (model->layers[i].is_sparse) {
            sayso_require(reader, IF_TUNED(0 < i && i + 1 < model->layer_count));
            model->encoding = file->is_dual_phase ? &sayso_sparse_dual_phase : &sayso_sparse;
        }
    }
}

/* O words[count]: the NUL-terminated strings that fill `file->names`. */
SAYSO_COLD static void split_names(sayso_reader *reader, const file_fields *file,
                                   const char **words, size_t count) {
    size_t offset = 0;
    for (size_t i = 0; i < count && !reader->failed; i++) {
        const size_t start = offset;
        while (offset < file->name_bytes && file->names[offset] != '\0') {
            offset++;
        }
        sayso_require(reader, start < offset && offset - start <= MAX_NAME_BYTES &&
                                  offset < file->name_bytes);
        words[i] = reader->failed ? NULL : &file->names[start];
        offset++;
    }
    sayso_require(reader, offset == file->name_bytes);
}

/* sayso_multiply_rows_i16 requires each row's L1 norm to be under 2^16. */
SAYSO_COLD static void check_predictors(sayso_reader *reader, const sayso_model *model) {
    const int16_t *term = model->predictors;
    for (size_t remaining = FRAME_COUNT; remaining > 0; remaining--) {
        int32_t norm = 0;
        for (const int16_t *end = term + SAYSO_ITAKURA_TERMS; term < end; term++) {
            norm += *term < 0 ? -*term : *term;
        }
        sayso_require(reader, norm <= UINT16_MAX);
    }
}

SAYSO_COLD static void read_vocabulary(sayso_reader *reader, file_fields *file,
                                       sayso_binary_model *loaded) {
    sayso_model *model = &loaded->model;
    SAYSO_VOCABULARY_FIELDS(READ_SCALAR, READ_BOUNDED, READ_ARRAY)
    split_names(reader, file, loaded->words, model->word_count);
    model->words = loaded->words;
    if (IS_ITAKURA) {
        check_predictors(reader, model);
    }
}

/* Checks that `texts` holds exactly each slot's name and texts. */
SAYSO_COLD static void check_slot_texts(sayso_reader *reader, const sayso_grammar *grammar) {
    int32_t missing_count = grammar->slot_count;
    for (size_t i = 0; i < grammar->slot_count; i++) {
        missing_count += grammar->slot_text_counts[i];
    }
    for (size_t i = 0; i < grammar->text_bytes; i++) {
        sayso_require(reader, missing_count > 0);
        missing_count -= grammar->texts[i] == 0;
    }
    sayso_require(reader, missing_count == 0);
}

SAYSO_COLD static void read_grammar(sayso_reader *reader, const file_fields *file,
                                    sayso_model *model, sayso_grammar *grammar) {
    SAYSO_GRAMMAR_FIELDS(READ_SCALAR, READ_BOUNDED, READ_ARRAY)
    if (reader->failed) {
        return;
    }
    for (size_t i = 0; i < grammar->pronunciation_count; i++) {
        const int length = grammar->pronunciation_starts[i + 1] - grammar->pronunciation_starts[i];
        sayso_require(reader, 2 <= length && length <= SAYSO_MAX_PRONUNCIATION_STATES);
    }
    for (size_t i = 0; i < grammar->arc_count; i++) {
        sayso_require(reader, grammar->arc_sources[i] < grammar->arc_targets[i]);
    }
    check_slot_texts(reader, grammar);
    grammar->search = &sayso_sentence_search;
    model->method = &sayso_method_sentences;
    model->grammar = grammar;
}

SAYSO_COLD static sayso_status read_model(sayso_reader *reader, sayso_binary_model *loaded,
                                          const sayso_model *encoder_source) {
    sayso_model *model = &loaded->model;
    file_fields file = {.names = NULL};
    read_header(reader, &file, model, &loaded->teachable);
    if (!file.omits_encoder) {
        read_layers(reader, loaded->layers, model->layer_count);
        model->layers = loaded->layers;
    } else if (encoder_source != NULL && encoder_source->layer_count == model->layer_count &&
               sayso_compute_encoder_checksum(encoder_source) == file.encoder_checksum) {
        model->layers = encoder_source->layers;
    } else {
        return SAYSO_WRONG_ENCODER;
    }
    if (model->layer_count > 0) {
        check_encoder(reader, &file, model);
        select_encoding(reader, &file, model);
    }
    read_vocabulary(reader, &file, loaded);
    if (file.has_grammar) {
        read_grammar(reader, &file, model, &loaded->grammar);
    }
    if (reader->failed || reader->remaining > 0) {
        return SAYSO_WRONG_FORMAT;
    }
    loaded->work_words = (uint32_t)sayso_count_work_words(model);
    loaded->sample_rate = file.is_wideband ? 2 * SAYSO_SAMPLE_RATE : SAYSO_SAMPLE_RATE;
    return SAYSO_OK;
}

SAYSO_COLD sayso_status sayso_load_model(sayso_binary_model *loaded, const void *file,
                                         size_t capacity, const sayso_model *encoder_source) {
    sayso_reader reader;
    sayso_memset(loaded, 0, sizeof *loaded);
    sayso_status status = sayso_open_reader(&reader, file, capacity);
    if (status == SAYSO_OK) {
        loaded->file_bytes = (uint32_t)(SAYSO_BINARY_HEADER_BYTES + reader.remaining);
        status = read_model(&reader, loaded, encoder_source);
    }
    if (status != SAYSO_OK) {
        sayso_memset(loaded, 0, sizeof *loaded);
    }
    return status;
}
