#include "high_band.h"

#include "../fixed.h"
#include "../kernels/kernels.h"
#include "frontend.h"

#define HISTORY_SAMPLES (SAYSO_HALF_BAND_TAPS - 1)

static uint64_t join_halves(const uint32_t *halves) {
    return (uint64_t)halves[1] << 32 | halves[0];
}

SAYSO_NOINLINE static void add_energy(uint32_t *halves, int64_t energy) {
    const uint64_t sum = join_halves(halves) + (uint64_t)energy;
    halves[0] = (uint32_t)sum;
    halves[1] = (uint32_t)(sum >> 32);
}

/* At 8 kHz the high band is mirrored. Its first difference d suppresses what is above 7 kHz, where
 * converters and codecs differ, and with it the leakage from the loudest part of speech. The other
 * energies are those of d[i] + d[i - lag], from the expansion of that square.
 * I high[count]; O scratch[count + 2]. */
static void accumulate_energies(sayso_high_band *band, const int16_t *high, size_t count,
                                int16_t *scratch) {
    scratch[0] = band->previous_differences[0];
    scratch[1] = band->previous_differences[1];
    const int64_t energy =
        (int64_t)sayso_compute_difference(high, count, band->previous_sample, &scratch[2]);
    int64_t products[2] = {0, 0};
    SAYSO_UNROLL(2)
    for (const int16_t *d = scratch; d != &scratch[count]; d++) {
        products[0] += d[2] * d[1];
        products[1] += d[2] * d[0];
    }
    add_energy(band->energies[0], energy);
    int64_t lagged_energy = energy;
    for (size_t lag = 1; lag < SAYSO_HIGH_LEVELS; lag++) {
        const int32_t entering = scratch[2 - lag], leaving = scratch[count + 2 - lag];
        lagged_energy += entering * entering - leaving * leaving;
        add_energy(band->energies[lag], energy + lagged_energy + 2 * products[lag - 1]);
    }
    band->previous_sample = high[count - 1];
    band->previous_differences[0] = scratch[count];
    band->previous_differences[1] = scratch[count + 1];
}

/* `to` is volatile, or the compiler would call a bytewise memcpy. */
SAYSO_NOINLINE static void copy_samples(volatile int16_t *to, const int16_t *from, size_t count) {
    size_t i = 0;
#if SAYSO_GNU_C && (defined(__ARM_FEATURE_UNALIGNED) || defined(__x86_64__))
    typedef uint32_t __attribute__((may_alias, aligned(2))) pair;
    SAYSO_UNROLL(4)
    for (; i < count / 2 * 2; i += 2) {
        *(volatile pair *)&to[i] = *(const pair *)&from[i];
    }
#else
    SAYSO_UNROLL(4)
#endif
    for (; i < count; i++) {
        to[i] = from[i];
    }
}

size_t sayso_split_bands(sayso_high_band *band, const int16_t **samples, size_t *count,
                         size_t capacity, int16_t *low) {
    int16_t buffer[2 + HISTORY_SAMPLES + 2 * SAYSO_SPLIT_SAMPLES] SAYSO_WORD_ALIGNED;
    int16_t *line = &buffer[!band->mid_pair]; /* This aligns the filter's first sample. */
    const size_t requested =
        2 * (capacity < SAYSO_SPLIT_SAMPLES ? capacity : SAYSO_SPLIT_SAMPLES) - band->mid_pair;
    const size_t consumed = *count < requested ? *count : requested;
    const size_t output_count = (consumed + band->mid_pair) / 2;
    const int16_t *in = *samples;
    for (size_t i = 0; !band->started && i < HISTORY_SAMPLES; i++) { /* Avoids a DC transient. */
        band->recent[i] = in[0];
    }
    copy_samples(line, band->recent, HISTORY_SAMPLES);
    copy_samples(&line[HISTORY_SAMPLES], in, consumed);
    copy_samples(band->recent, &line[consumed], HISTORY_SAMPLES);
    if (output_count > 0) {
        sayso_filter_half_band(&line[!band->mid_pair], output_count, low, line);
        accumulate_energies(band, line, output_count, &line[SAYSO_SPLIT_SAMPLES]);
    }
    band->started = true;
    band->mid_pair = (consumed + band->mid_pair) % 2;
    *samples += consumed;
    *count -= consumed;
    return output_count;
}

void sayso_update_high_levels(sayso_high_band *band) {
    for (size_t i = 0; i < SAYSO_HIGH_LEVELS; i++) {
        band->levels_q8[i] =
            sayso_energy_to_level_q8(join_halves(band->energies[i]) + SAYSO_HOP_SAMPLES);
        band->energies[i][0] = band->energies[i][1] = 0;
    }
}
