/* Pushes audio.raw, read by semihosting, one hop at a time. It writes 32-bit words to the UART: HOP
 * and its ticks, RESULT and each command, then the best match and the engine's memory use. */
#include "frontend/frontend.h"
#include "report.h"
#include "sayso.h"
#include "sayso_model.h"
#include "stack.h"

#ifdef CASCADE
#include "gate_model.h"
#include "sayso_cascade.h"
static sayso_cascade cascade;
#define CASCADE_BYTES sizeof cascade
#define WORK_WORDS (SAYSO_MODEL_WORK_WORDS + GATE_MODEL_WORK_WORDS)
#define INIT(engine, model, ...)                                                                   \
    sayso_init_cascade(&cascade, engine, model, &gate_trained_model, __VA_ARGS__)
#else
#define CASCADE_BYTES 0
#define WORK_WORDS SAYSO_MODEL_WORK_WORDS
#define INIT sayso_init
#endif

enum { HOP, RESULT, MEMORY };

#define HOP_SAMPLES (SAYSO_HOP_SAMPLES * SAYSO_MODEL_SAMPLE_RATE / SAYSO_SAMPLE_RATE)
#if SAYSO_MODEL_SAMPLE_RATE == SAYSO_SAMPLE_RATE
#define PUSH sayso_push
#else
#define PUSH sayso_push_at_model_rate
#endif

extern uint32_t stack_top[];

static sayso_result commands[SAYSO_PADDING_HOPS];
static size_t command_count;

static void report_result(const sayso_result *result) {
    write_word(RESULT);
    write_word((uint32_t)result->word);
    write_word((uint32_t)result->score);
    write_word(result->confidence);
    write_word(result->start);
    write_word(result->end);
}

/* Writing to the UART here would be counted as the engine's work. */
static void buffer_command(void *context, const sayso_result *command) {
    (void)context;
    commands[command_count++] = *command;
}

static void report_commands(void) {
    for (size_t i = 0; i < command_count; i++) {
        report_result(&commands[i]);
    }
    command_count = 0;
}

int main(void) {
    static sayso_engine engine;
    static int32_t work[WORK_WORDS];
    static int16_t hop[HOP_SAMPLES];

    port_start();
    const uint32_t audio = open_audio();
    if (INIT(&engine, &sayso_trained_model, work, WORK_WORDS, buffer_command, NULL) != SAYSO_OK) {
        return 1;
    }
    while (read_audio(audio, hop, sizeof hop)) {
        const uint32_t before = port_ticks();
        PUSH(&engine, hop, HOP_SAMPLES);
        const uint32_t ticks = port_ticks() - before;
        write_word(HOP);
        write_word(ticks);
        report_commands();
    }
    sayso_finish(&engine);
    report_commands();
    sayso_result best;
    sayso_best(&engine, true, &best);
    report_result(&best);

    const uintptr_t in_use = (uintptr_t)get_stack_pointer();
    write_word(MEMORY);
    write_word(sizeof engine + sizeof work + CASCADE_BYTES);
    write_word(stack_peak_bytes() - ((uintptr_t)stack_top - in_use));
    return 0;
}
