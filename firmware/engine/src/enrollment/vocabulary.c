#include "vocabulary.h"

#include "../bytes.h"
#include "templates.h"

void sayso_commit_vocabulary(sayso_teacher *teacher) {
    const size_t trained = teacher->teachable->model->word_count;
    sayso_write_records_header(teacher, teacher->memory);
    sayso_memset(teacher->word_patience + trained, 0, SAYSO_MOST_WORDS - trained);
    for (sayso_record *entry = NULL; (entry = sayso_get_next_record(teacher, entry)) != NULL;) {
        const int word = sayso_get_record_keyword(teacher, entry);
        teacher->word_talk_penalties[word] = sayso_compute_context_penalty(teacher, entry);
        if (entry->hold_off_steps > teacher->word_patience[word]) {
            teacher->word_patience[word] = entry->hold_off_steps;
        }
    }
    sayso_clear_enrolled_paths(teacher);
    sayso_tuned_state *state = sayso_get_tuned_state(teacher->engine);
    state->detector.pending_count = 0;
    state->active = teacher->engine->is_undecided = false;
    teacher->engine->best = (sayso_result){.word = SAYSO_NO_WORD, .score = INT32_MIN};
}

bool sayso_is_teaching(const sayso_teacher *teacher) {
    return teacher->lesson.takes_left > 0;
}

void sayso_stop_teaching(sayso_teacher *teacher) {
    if (sayso_is_teaching(teacher)) {
        teacher->lesson.takes_left = 0;
        if (teacher->word_is_new) {
            sayso_remove_records(teacher, teacher->lesson.word);
        }
        sayso_commit_vocabulary(teacher);
    }
}

const char *sayso_word_text(const sayso_teacher *teacher, int word) {
    if (teacher->engine == NULL || word < 0) {
        return NULL;
    }
    if (word < teacher->teachable->model->word_count) {
        return teacher->model.words[word];
    }
    const sayso_record *record = sayso_find_keyword_record(teacher, word, NULL);
    return record == NULL ? NULL : record->name_words == 0 ? "" : (const char *)(record + 1);
}

static bool is_wake_word_enrolled(const sayso_teacher *teacher) {
    return sayso_find_keyword_record(teacher, teacher->engine->wake_word, NULL) != NULL;
}

/* Call after a removal, so that the next keyword with the same ID is not the wake word. */
static void release_wake_word(sayso_teacher *teacher) {
    if (teacher->wake_word_was_enrolled && !is_wake_word_enrolled(teacher) &&
        teacher->engine->wake_word >= teacher->teachable->model->word_count) {
        sayso_set_wake_word(teacher->engine, SAYSO_WAKE_BY_CALL);
    }
    teacher->wake_word_was_enrolled = false;
}

static void remove_keywords(sayso_teacher *teacher, int word) {
    sayso_stop_teaching(teacher);
    teacher->wake_word_was_enrolled |= is_wake_word_enrolled(teacher);
    if (word == SAYSO_ALL_WORDS) {
        teacher->used = SAYSO_VOCABULARY_HEADER_BYTES;
    }
    sayso_remove_records(teacher, word);
    sayso_commit_vocabulary(teacher);
}

void sayso_forget(sayso_teacher *teacher, int word) {
    if (teacher->engine == NULL) {
        return;
    }
    remove_keywords(teacher, word);
    release_wake_word(teacher);
    if (word == SAYSO_ALL_WORDS) {
        teacher->stored = SAYSO_OK;
    }
}

static bool is_template_in_model(const sayso_model *model, sayso_record *record) {
    const size_t width = sayso_get_embedding_width(model);
    const int8_t *vectors = model->vectors;
    for (size_t i = 0; i < model->template_count; vectors += model->template_lengths[i++] * width) {
        if (model->template_lengths[i] == record->length &&
            sayso_memcmp(vectors, sayso_get_record_vectors(record), record->length * width) == 0) {
            return true;
        }
    }
    return false;
}

void sayso_remove_merged_keywords(sayso_teacher *teacher) {
    const sayso_model *model = teacher->teachable->model;
    for (int word = model->word_count; word < SAYSO_MOST_WORDS; word++) {
        sayso_record *const first = sayso_find_keyword_record(teacher, word, NULL), *record = first;
        while (record != NULL && is_template_in_model(model, record)) {
            record = sayso_find_keyword_record(teacher, word, record);
        }
        if (first != NULL && record == NULL) {
            sayso_forget(teacher, word);
        }
    }
}

const uint8_t *sayso_export_words(const sayso_teacher *teacher, size_t *count) {
    *count = teacher->used;
    return teacher->memory;
}

uint8_t *sayso_import_buffer(sayso_teacher *teacher, size_t *count) {
    if (teacher->engine != NULL) {
        remove_keywords(teacher, SAYSO_ALL_WORDS);
    }
    *count = teacher->capacity;
    return teacher->memory;
}

sayso_status sayso_import_words(sayso_teacher *teacher, const uint8_t *bytes, size_t count) {
    if (teacher->engine == NULL || (bytes == teacher->memory && count > teacher->capacity)) {
        return SAYSO_NO_ROOM;
    }
    const sayso_status status = sayso_validate_records(teacher, bytes, count);
    if (status == SAYSO_OK) {
        teacher->lesson.takes_left = 0;
        teacher->stored = SAYSO_OK;
        teacher->wake_word_was_enrolled |= is_wake_word_enrolled(teacher);
        sayso_memmove(teacher->memory, bytes, count);
        teacher->used = count;
        release_wake_word(teacher);
    }
    sayso_commit_vocabulary(teacher); /* also restores the header of an import buffer */
    return status;
}
