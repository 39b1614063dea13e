/* Runs two models on standard input. Prints each one's work size, then its commands. */
#include <stdio.h>

#include "lamp_model.h"
#include "timer_model.h"

static void print_lamp_command(void *out, const sayso_result *result) {
    fprintf(out, "lamp %s\n", lamp_trained_model.words[result->word]);
}

static void print_timer_command(void *out, const sayso_result *result) {
    fprintf(out, "timer %s\n", timer_trained_model.words[result->word]);
}

int main(void) {
    sayso_engine lamp, timer;
    int32_t lamp_work[LAMP_MODEL_WORK_WORDS], timer_work[TIMER_MODEL_WORK_WORDS];
    if (sayso_init(&lamp, &lamp_trained_model, lamp_work, LAMP_MODEL_WORK_WORDS, print_lamp_command,
                   stdout) ||
        sayso_init(&timer, &timer_trained_model, timer_work, TIMER_MODEL_WORK_WORDS,
                   print_timer_command, stdout)) {
        return 1;
    }
    printf("lamp %d\ntimer %d\n", LAMP_MODEL_WORK_WORDS, TIMER_MODEL_WORK_WORDS);
    for (int16_t sample; fread(&sample, sizeof sample, 1, stdin);) {
        sayso_push(&lamp, &sample, 1);
        sayso_push(&timer, &sample, 1);
    }
    sayso_finish(&lamp);
    sayso_finish(&timer);
    return LAMP_WORD_ON + TIMER_WORD_ON;
}
