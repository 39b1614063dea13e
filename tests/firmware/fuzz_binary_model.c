/* Mutates binary models, and runs the engine on each mutant that the loader accepts.
 *
 *     fuzz_binary_model ROUNDS ENCODER_SOURCE FILE...
 *
 * Each FILE gets ROUNDS mutants from a fixed seed. Every buffer has its exact size, so that ASan
 * reports any overrun. It prints the numbers of accepted and rejected mutants. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "crc32.h"
#include "sayso_binary.h"
#include "sayso_teach.h"

#define MAX_FILE_WORDS (1 << 16)
#define HEADER_WORDS (SAYSO_BINARY_HEADER_BYTES / 4)
#define AUDIO_HOPS 60
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct {
    uint32_t words[MAX_FILE_WORDS];
    size_t count;
} model_file;

static uint32_t draw_below(size_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((state >> 32) % limit);
}

static uint32_t draw_boundary_value(void) {
    static const uint32_t values[] = {0,   1,   2,     3,       8,       9,       15,
                                      16,  30,  32,    48,      64,      100,     128,
                                      150, 255, 60000, 1 << 20, 1 << 22, 1u << 31};
    const uint32_t value = values[draw_below(COUNT_OF(values))] + (draw_below(4) == 0);
    return draw_below(8) == 0 ? 0u - value : value;
}

static size_t count_record_words(uint32_t header) {
    return 1 + ((header >> 8) + 3) / 4;
}

/* Returns the word index of a random record's header. */
static size_t draw_record(const model_file *file) {
    size_t chosen = HEADER_WORDS, seen = 0;
    for (size_t i = HEADER_WORDS; i < file->count; i += count_record_words(file->words[i])) {
        chosen = draw_below(++seen) == 0 ? i : chosen;
    }
    return chosen;
}

static void mutate_file(model_file *file) {
    uint32_t *record = &file->words[draw_record(file)];
    const size_t tail = (size_t)(&file->words[file->count] - record);
    const size_t length = count_record_words(*record) < tail ? count_record_words(*record) : tail;
    if (length < 2) {
        return;
    }
    switch (draw_below(8)) {
    case 0: /* Remove the record. */
        memmove(record, record + length, 4 * (tail - length));
        file->count -= length;
        break;
    case 1: /* Insert a scalar with a tag just below the record's. */
        memmove(record + 2, record, 4 * tail);
        record[0] = 4 << 8 | ((record[0] - 1 - draw_below(3)) & 255);
        record[1] = draw_boundary_value();
        file->count += 2;
        break;
    case 2:
        *record ^= 1u << draw_below(32);
        break;
    case 3:
        file->count -= draw_below(tail);
        break;
    case 4:
        memset(record + 1, (int)(draw_boundary_value() & 255), 4 * (length - 1));
        break;
    case 5:
        ((uint8_t *)(record + 1))[draw_below(4 * (length - 1))] = (uint8_t)draw_boundary_value();
        break;
    default:
        record[1] = draw_boundary_value();
    }
}

/* Reads every string that an application could. */
static void check_command(void *context, const sayso_result *command) {
    const sayso_model *model = context;
    size_t length = strlen(model->words[command->word]);
    int32_t value;
    for (int slot = 0; slot < SAYSO_MAX_SLOTS; slot++) {
        if (sayso_get_slot(model, command, slot, &value)) {
            const char *text = sayso_get_slot_text(model, slot, value);
            length += strlen(sayso_get_slot_name(model, slot)) + (text ? strlen(text) : 0);
        }
    }
    if (length == 0) {
        abort();
    }
}

/* Pushes silence, then square waves of random pitch and level, then silence. */
static void push_audio(sayso_engine *engine, size_t hop_samples) {
    int16_t samples[2 * SAYSO_HOP_SAMPLES];
    for (size_t hop = 0; hop < AUDIO_HOPS; hop++) {
        const uint32_t period = 1 + draw_below(40);
        const int level = hop < 15 || hop > 45 ? 0 : INT16_MAX >> draw_below(4);
        for (size_t i = 0; i < hop_samples; i++) {
            samples[i] = (int16_t)(i / period % 2 ? level : -level);
        }
        sayso_push_at_model_rate(engine, samples, hop_samples);
    }
    sayso_result best;
    sayso_finish(engine);
    sayso_best(engine, true, &best);
}

static void run_engine(sayso_binary_model *loaded) {
    static sayso_engine engine;
    static sayso_teacher teacher;
    const bool enrolls = loaded->teachable.model != NULL && draw_below(2) == 0;
    const size_t work_words = loaded->work_words + (enrolls ? SAYSO_TEACHING_WORK_WORDS(1) : 0);
    int32_t *work = malloc(4 * work_words);
    if (SAYSO_OK != (enrolls ? sayso_init_teaching(&teacher, &engine, &loaded->teachable, work,
                                                   work_words, NULL, NULL, NULL)
                             : sayso_init(&engine, &loaded->model, work, work_words, check_command,
                                          &loaded->model))) {
        abort();
    }
    if (enrolls) {
        sayso_teach(&teacher, SAYSO_NO_WORD, "new", 1);
    }
    push_audio(&engine, loaded->sample_rate / 50);
    free(work);
}

/* Gives `file` a valid size and CRC, and returns whether the loader accepts it. */
static bool try_mutant(model_file *file, const sayso_model *encoder_source) {
    static sayso_binary_model loaded;
    const size_t size = 4 * file->count;
    file->words[2] = (uint32_t)size;
    file->words[1] = sayso_compute_crc32(&file->words[2], size - 8);
    void *copy = memcpy(malloc(size), file->words, size);
    const bool accepted = sayso_load_model(&loaded, copy, size, encoder_source) == SAYSO_OK;
    if (accepted) {
        run_engine(&loaded);
    }
    free(copy);
    return accepted;
}

static void read_file(const char *path, model_file *file) {
    FILE *stream = fopen(path, "rb");
    file->count = fread(file->words, 4, MAX_FILE_WORDS - 16, stream);
    fclose(stream);
}

int main(int argc, char **argv) {
    static model_file source_file, original, mutant;
    static sayso_binary_model source;
    unsigned long counts[2] = {0, 0};
    read_file(argv[2], &source_file);
    if (sayso_load_model(&source, source_file.words, sizeof source_file.words, NULL) != SAYSO_OK) {
        return 1;
    }
    for (int index = 3; index < argc; index++) {
        read_file(argv[index], &original);
        if (!try_mutant(&original, &source.model)) {
            return 1;
        }
        for (long round = atol(argv[1]); round > 0; round--) {
            memcpy(mutant.words, original.words, 4 * (mutant.count = original.count));
            for (uint32_t mutations = 1 + draw_below(3); mutations > 0; mutations--) {
                mutate_file(&mutant);
            }
            counts[try_mutant(&mutant, &source.model)]++;
        }
    }
    printf("%lu %lu\n", counts[true], counts[false]);
    return 0;
}
