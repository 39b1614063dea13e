/* Converts audio.raw, read by semihosting, from RATE_HZ to TO_HZ in blocks of 20 ms. */
#include "report.h"
#include "sayso_audio.h"

#define BLOCK_SAMPLES (RATE_HZ / 50)

int main(void) {
    static sayso_converter converter;
    static int16_t block[BLOCK_SAMPLES];

    port_start();
    const uint32_t audio = open_audio();
    if (!sayso_converter_init_to(&converter, RATE_HZ, TO_HZ, SAYSO_MONO, 0)) {
        return 1;
    }
    while (read_audio(audio, block, sizeof block)) {
        sayso_convert_s16(&converter, block, BLOCK_SAMPLES, block);
    }
    return 0;
}
