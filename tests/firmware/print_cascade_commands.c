/* As print_commands.c, for a cascade with the model named `gate`. */
#include <stdio.h>

#include "gate_model.h"
#include "sayso_cascade.h"
#include "sayso_model.h"

static void print_command(void *context, const sayso_result *command) {
    (void)context;
    printf("%s%c%ld%c", sayso_trained_model.words[command->word], 0, (long)command->score, 0);
}

int main(void) {
    sayso_cascade cascade;
    sayso_engine engine;
    int32_t work[SAYSO_MODEL_WORK_WORDS + GATE_MODEL_WORK_WORDS];
    int16_t samples[97];
    if (sayso_init_cascade(&cascade, &engine, &sayso_trained_model, &gate_trained_model, work,
                           sizeof work / sizeof *work, print_command, NULL) != SAYSO_OK) {
        return 1;
    }
    for (size_t count; (count = fread(samples, sizeof *samples, 97, stdin)) > 0;) {
        sayso_push_at_model_rate(&engine, samples, count);
    }
    sayso_finish(&engine);
    return 0;
}
