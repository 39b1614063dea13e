/* The enrolled templates in memory, laid out as they are exported: a header, then each template's
 * record, name and vectors. docs/teaching.md has the format. */
#ifndef SAYSO_RECORDS_H
#define SAYSO_RECORDS_H

#include "../decoder/dtw.h"
#include "../decoder/method_tuned.h"
#include "sayso_teach.h"

#define SAYSO_VOCABULARY_HEADER_BYTES 8u

/* Every field is bytes, so that the record has no alignment and no byte order. */
typedef struct {
    uint8_t slot; /* the keyword ID minus the model's keyword count */
    uint8_t length;
    uint8_t takes;      /* utterances averaged; saturates */
    uint8_t name_words; /* in words; only a keyword's first record has a name */
    uint8_t norm;       /* the L2 norm of each vector */
    uint8_t hold_off_steps;
    uint8_t bias_q4[2];
} sayso_record;

static inline int8_t *sayso_get_record_vectors(sayso_record *record) {
    return (int8_t *)(record + 1) + 4u * record->name_words;
}

static inline int32_t sayso_get_record_bias_q4(const sayso_record *record) {
    return (int8_t)record->bias_q4[1] * 256 + record->bias_q4[0];
}

static inline size_t sayso_count_record_bytes(const sayso_record *record, size_t width) {
    return sizeof *record + 4u * record->name_words + record->length * width;
}

static inline int sayso_get_record_keyword(const sayso_teacher *teacher,
                                           const sayso_record *record) {
    return teacher->teachable->model->word_count + record->slot;
}

/* Returns the record after `record`, the first if `record` is NULL, or NULL at the end. */
sayso_record *sayso_get_next_record(const sayso_teacher *teacher, sayso_record *record);

/* As sayso_get_next_record, among the records of keyword `word`. */
sayso_record *sayso_find_keyword_record(const sayso_teacher *teacher, int word,
                                        sayso_record *record);

/* Appends a record of `length` zero vectors. Returns NULL if memory is full. `name` may be NULL. */
sayso_record *sayso_add_record(sayso_teacher *teacher, int word, const char *name, size_t length);

void sayso_remove_record(sayso_teacher *teacher, sayso_record *record);
void sayso_remove_records(sayso_teacher *teacher, int word);

static inline sayso_path_history *sayso_get_enrolled_paths(const sayso_teacher *teacher) {
    return (sayso_path_history *)(void *)(teacher->memory + teacher->used);
}

void sayso_clear_enrolled_paths(sayso_teacher *teacher);

/* O header[SAYSO_VOCABULARY_HEADER_BYTES]. */
void sayso_write_records_header(const sayso_teacher *teacher, uint8_t *header);

/* Returns SAYSO_OK if bytes[count] is a valid export for this encoder that fits the memory. */
sayso_status sayso_validate_records(const sayso_teacher *teacher, const uint8_t *bytes,
                                    size_t count);

#endif
