/* The page's interface to the engine. It owns the structs, whose layout JavaScript does not know.
 * The page calls the rest of the public API directly, with the pointers from here. */
#include "detector/keyword_settings.h"
#include "itakura/endpointer.h"
#include "sayso_audio.h"
#include "sayso_binary.h"
#include "sayso_teach.h"
#include "score_hook.h"

#define IMPORT(name) __attribute__((import_module("page"), import_name(#name))) name
#define WASM_PAGE_BYTES 65536
#define ENROLLED_TEMPLATES (3 * SAYSO_MOST_WORDS)

void IMPORT(onCommand)(const sayso_result *command, int keyword, int32_t score, unsigned confidence,
                       uint32_t start, uint32_t end);
void IMPORT(onWindow)(bool open);
void IMPORT(onEnrollment)(sayso_verdict status, int keyword, int competitor, unsigned remaining);
void IMPORT(onSpeech)(uint32_t start, uint32_t end);

static sayso_binary_model loaded;
static sayso_engine engine;
static sayso_teacher teacher;
static sayso_converter converter;
static sayso_endpointer endpointer;
static uint32_t speech_start;
static int32_t peak_scores[SAYSO_MOST_WORDS];

static void report_command(void *context, const sayso_result *command) {
    (void)context;
    onCommand(command, command->word, command->score, command->confidence, command->start,
              command->end);
}

static void report_window(void *context, bool open) {
    (void)context;
    onWindow(open);
}

static void report_enrollment(void *context, const sayso_take *utterance) {
    (void)context;
    onEnrollment(utterance->verdict, utterance->word, utterance->rival, utterance->takes_left);
}

/* Returns `byte_count` bytes that are never freed. */
void *web_allocate(size_t byte_count) {
    return (void *)(__builtin_wasm_memory_grow(0, byte_count / WASM_PAGE_BYTES + 1) *
                    WASM_PAGE_BYTES);
}

sayso_status web_init_engine(const void *file, size_t file_bytes) {
    sayso_status status = sayso_load_model(&loaded, file, file_bytes, NULL);
    if (status != SAYSO_OK) {
        return status;
    }
    const size_t words = loaded.work_words + SAYSO_TEACHING_WORK_WORDS(ENROLLED_TEMPLATES);
    int32_t *work = web_allocate(words * sizeof *work);
    status = loaded.teachable.model != NULL
                 ? sayso_init_teaching(&teacher, &engine, &loaded.teachable, work, words,
                                       report_command, report_enrollment, NULL)
                 : sayso_init(&engine, &loaded.model, work, words, report_command, NULL);
    sayso_on_window(&engine, report_window);
    sayso_on_not_understood(&engine, report_command);
    return status;
}

const sayso_model *web_get_model(void) {
    return &loaded.model;
}

sayso_engine *web_get_engine(void) {
    return &engine;
}

sayso_teacher *web_get_teacher(void) {
    return &teacher;
}

/* Starts a stream at `rate_hz`. Returns false if web_convert_samples does not support that rate. */
bool web_reset_stream(uint32_t rate_hz) {
    sayso_reset(&engine);
    endpointer = (sayso_endpointer){.inside = false};
    return sayso_converter_init_to(&converter, rate_hz, loaded.sample_rate, SAYSO_MONO, 0);
}

/* Converts I/O samples[count] to the model's rate, and returns the new count. */
size_t web_convert_samples(int16_t *samples, size_t count) {
    return sayso_convert_s16(&converter, samples, count, samples);
}

static void update_endpointer(void) {
    const sayso_endpoint_event event = sayso_update_endpointer(&endpointer, &engine.frontend);
    if (event == SAYSO_FIRST_FRAME) {
        speech_start = engine.now - SAYSO_ENDPOINT_SLOTS;
    } else if (event == SAYSO_UTTERANCE_ENDED) {
        onSpeech(speech_start, engine.now - SAYSO_ENDPOINT_SLOTS);
    }
}

/* Pushes I samples[count] at the model's rate, at most a hop at a time for the endpointer. */
void web_push_samples(const int16_t *samples, size_t count) {
    for (size_t offset = 0; offset < count; offset += SAYSO_HOP_SAMPLES) {
        const size_t remaining = count - offset;
        const uint32_t previous_hop = engine.now;
        sayso_push_at_model_rate(&engine, samples + offset,
                                 remaining < SAYSO_HOP_SAMPLES ? remaining : SAYSO_HOP_SAMPLES);
        if (engine.now != previous_hop) {
            update_endpointer();
        }
    }
}

bool web_is_inside_speech(void) {
    return endpointer.inside;
}

void web_observe_score(unsigned keyword, int32_t score) {
    score -= engine.model->word_thresholds[keyword];
    if (score > peak_scores[keyword]) {
        peak_scores[keyword] = score;
    }
}

/* Returns the highest score of `keyword` since the previous call, or INT32_MIN. */
int32_t web_pop_peak_score(unsigned keyword) {
    const int32_t score = peak_scores[keyword];
    peak_scores[keyword] = INT32_MIN;
    return score;
}

int32_t web_get_threshold(unsigned keyword) {
    return sayso_get_keyword_threshold(&engine, keyword);
}
