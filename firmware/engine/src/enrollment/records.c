#include "records.h"

#include "../bytes.h"

#define FORMAT 1

sayso_record *sayso_get_next_record(const sayso_teacher *teacher, sayso_record *record) {
    const size_t offset =
        record == NULL
            ? SAYSO_VOCABULARY_HEADER_BYTES
            : (size_t)((uint8_t *)record - teacher->memory) +
                  sayso_count_record_bytes(record, sayso_get_embedding_width(&teacher->model));
    return offset < teacher->used ? (sayso_record *)(teacher->memory + offset) : NULL;
}

sayso_record *sayso_find_keyword_record(const sayso_teacher *teacher, int word,
                                        sayso_record *record) {
    do {
        record = sayso_get_next_record(teacher, record);
    } while (record != NULL && sayso_get_record_keyword(teacher, record) != word);
    return record;
}

static size_t count_path_histories(const sayso_teacher *teacher) {
    size_t count = 0;
    for (sayso_record *entry = NULL; (entry = sayso_get_next_record(teacher, entry)) != NULL;) {
        count += entry->length - 1u;
    }
    return count;
}

sayso_record *sayso_add_record(sayso_teacher *teacher, int word, const char *name, size_t length) {
    const size_t name_bytes = sayso_strnlen(name, SAYSO_MOST_NAME_BYTES);
    const sayso_record record = {.slot = (uint8_t)(word - teacher->teachable->model->word_count),
                                 .length = (uint8_t)length,
                                 .name_words = (uint8_t)(name_bytes > 0 ? name_bytes / 4 + 1 : 0)};
    const size_t bytes =
        sayso_count_record_bytes(&record, sayso_get_embedding_width(&teacher->model));
    const size_t path_bytes =
        (count_path_histories(teacher) + length - 1) * sizeof(sayso_path_history);
    if (teacher->used + bytes + path_bytes > teacher->capacity) {
        return NULL;
    }
    sayso_record *added = sayso_memset(teacher->memory + teacher->used, 0, bytes);
    *added = record;
    if (name_bytes > 0) {
        sayso_memcpy(added + 1, name, name_bytes);
    }
    teacher->used += bytes;
    return added;
}

void sayso_remove_record(sayso_teacher *teacher, sayso_record *record) {
    uint8_t *start = (uint8_t *)record;
    const size_t bytes =
        sayso_count_record_bytes(record, sayso_get_embedding_width(&teacher->model));
    teacher->used -= bytes;
    sayso_memmove(start, start + bytes, teacher->used - (size_t)(start - teacher->memory));
}

void sayso_remove_records(sayso_teacher *teacher, int word) {
    for (sayso_record *record; (record = sayso_find_keyword_record(teacher, word, NULL)) != NULL;) {
        sayso_remove_record(teacher, record);
    }
}

void sayso_clear_enrolled_paths(sayso_teacher *teacher) {
    sayso_clear_paths(sayso_get_enrolled_paths(teacher), count_path_histories(teacher));
}

void sayso_write_records_header(const sayso_teacher *teacher, uint8_t *header) {
    header[0] = 'S';
    header[1] = 'W';
    header[2] = FORMAT;
    header[3] = (uint8_t)sayso_get_embedding_width(&teacher->model);
    for (unsigned i = 0; i < 4; i++) {
        header[4 + i] = (uint8_t)(teacher->teachable->encoder_id >> 8 * i);
    }
}

static bool is_record_valid(const sayso_record *record, size_t width, size_t remaining_bytes) {
    return remaining_bytes >= sizeof *record &&
           remaining_bytes >= sayso_count_record_bytes(record, width) && record->length >= 1 &&
           record->length <= SAYSO_TAUGHT_FRAMES && record->norm > 0 &&
           record->name_words <= SAYSO_MOST_NAME_BYTES / 4 + 1 &&
           record->hold_off_steps <= SAYSO_MAX_HOLD_OFF_STEPS &&
           (record->name_words == 0 ||
            ((const uint8_t *)(record + 1))[4u * record->name_words - 1] == '\0');
}

sayso_status sayso_validate_records(const sayso_teacher *teacher, const uint8_t *bytes,
                                    size_t count) {
    uint8_t header[SAYSO_VOCABULARY_HEADER_BYTES];
    sayso_write_records_header(teacher, header);
    if (count < sizeof header || sayso_memcmp(bytes, header, 2) != 0) {
        return SAYSO_DAMAGED;
    }
    if (sayso_memcmp(bytes, header, sizeof header) != 0) {
        return bytes[2] != FORMAT ? SAYSO_WRONG_FORMAT : SAYSO_WRONG_ENCODER;
    }
    const size_t width = sayso_get_embedding_width(&teacher->model);
    size_t required_bytes = count;
    for (size_t offset = sizeof header; offset < count;) {
        const sayso_record *record = (const sayso_record *)(bytes + offset);
        if (!is_record_valid(record, width, count - offset)) {
            return SAYSO_DAMAGED;
        }
        if (sayso_get_record_keyword(teacher, record) >= SAYSO_MOST_WORDS) {
            return SAYSO_NO_ROOM;
        }
        required_bytes += (record->length - 1u) * sizeof(sayso_path_history);
        offset += sayso_count_record_bytes(record, width);
    }
    return required_bytes > teacher->capacity ? SAYSO_NO_ROOM : SAYSO_OK;
}
