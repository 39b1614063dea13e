/* Prints the commands in raw audio (mono, 16 bits, 8 kHz) on standard input. Valid C and C++. */
#include <{{ name }}_model.h>
#include <stdio.h>

static sayso_engine engine;
static int32_t work[{{ NAME }}_MODEL_WORK_WORDS];

static void print_command(void *out, const sayso_result *result) {
    fprintf((FILE *)out, "%s\n", {{ name }}_trained_model.words[result->word]);
}

int main(void) {
    if (sayso_init(&engine, &{{ name }}_trained_model, work, {{ NAME }}_MODEL_WORK_WORDS, print_command, stdout) != SAYSO_OK)
        return 1;
    for (int16_t sample; fread(&sample, sizeof sample, 1, stdin);)
        sayso_push(&engine, &sample, 1);
    sayso_finish(&engine);
}
