/* Prints the keyword and score of each command in the samples on standard input, NUL-terminated.
 * The argument is the initial value of the engine's clock. */
#include <stdio.h>
#include <stdlib.h>

#include "sayso_model.h"

static void print_command(void *context, const sayso_result *command) {
    (void)context;
    printf("%s%c%ld%c", sayso_trained_model.words[command->word], 0, (long)command->score, 0);
}

int main(int argc, char **argv) {
    sayso_engine engine;
    int32_t work[SAYSO_MODEL_WORK_WORDS];
    int16_t samples[97];
    if (argc != 2 || sayso_init(&engine, &sayso_trained_model, work, SAYSO_MODEL_WORK_WORDS,
                                print_command, NULL) != SAYSO_OK) {
        return 1;
    }
    engine.now = (uint32_t)strtoul(argv[1], NULL, 10);
    for (size_t count; (count = fread(samples, sizeof *samples, 97, stdin)) > 0;) {
        sayso_push_at_model_rate(&engine, samples, count);
    }
    sayso_finish(&engine);
    return 0;
}
