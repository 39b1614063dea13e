/* Filters standard input through the sample converter, for test_audio_conversion.py.
 *
 * Usage: convert_samples FORMAT RATE TO_RATE CHANNELS GAIN_BITS BLOCK...  The block sizes repeat.
 * Buffers are exactly as large as the header specifies, so that the sanitizer detects any overrun.
 * If initialization fails, the converter is still used, and the exit status is 2. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sayso_audio.h"

static size_t convert_block(const char *format, sayso_converter *converter, const void *in,
                            size_t count, int16_t *out) {
    if (strcmp(format, "s16") == 0) {
        return sayso_convert_s16(converter, in, count, out);
    }
    if (strcmp(format, "s32") == 0) {
        return sayso_convert_s32(converter, in, count, out);
    }
    if (strcmp(format, "s24") == 0) {
        return sayso_convert_s24(converter, in, count, out);
    }
    return sayso_convert_u12(converter, in, count, out);
}

int main(int argc, char **argv) {
    const char *format = argv[1];
    const size_t width = strcmp(format, "s32") == 0 || strcmp(format, "s24") == 0 ? 4 : 2;
    const uint32_t rate = (uint32_t)atoi(argv[2]), to_hz = (uint32_t)atoi(argv[3]);
    const sayso_channels channels = (sayso_channels)atoi(argv[4]);
    const unsigned gain_bits = (unsigned)atoi(argv[5]);
    sayso_converter converter;
    memset(&converter, 0x55, sizeof converter);
    const bool started =
        to_hz == 8000 ? sayso_converter_init(&converter, rate, channels, gain_bits)
                      : sayso_converter_init_to(&converter, rate, to_hz, channels, gain_bits);
    for (int block_index = 0; !feof(stdin); block_index++) {
        const size_t block = (size_t)atoi(argv[6 + block_index % (argc - 6)]);
        void *in = malloc(block * width);
        int16_t *out = malloc(SAYSO_CONVERTED_TO_MAX(block, rate, to_hz) * sizeof *out);
        if (in == NULL || out == NULL) {
            abort();
        }
        const size_t count = fread(in, width, block, stdin);
        fwrite(out, sizeof *out, convert_block(format, &converter, in, count, out), stdout);
        free(in);
        free(out);
    }
    return started ? 0 : 2;
}
