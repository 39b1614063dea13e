/* The filter that splits 16 kHz audio into two bands at 8 kHz. */
#ifndef SAYSO_HALF_BAND_H
#define SAYSO_HALF_BAND_H

#include "../fixed.h"
#include "kernels.h"

#define SAYSO_HALF_BAND_TAPS 23

/* I line[2 * count + SAYSO_HALF_BAND_TAPS - 1], aligned to four bytes; O low[count], high[count].
 * `high` may be `line` or start before it. `count` is at least 1.
 *
 * The filter is scipy.signal.remez(23, [0, 3200, 4800, 8000], [1, 0], fs=16000) in Q14, rounded so
 * that the outer taps sum to 0.5. The taps between them are zero, except the centre tap of 0.5. So
 * the low band is the centre term plus the outer sum, and the high band is their difference. */
static inline void portable_filter_half_band(const int16_t *line, size_t count, int16_t *low,
                                             int16_t *high) {
    for (size_t i = 0; i < count; i++, line += 2) {
        const int32_t middle_q14 = line[11] * (1 << 13) + (1 << 13);
        const int32_t outer_q14 = 5179 * (line[10] + line[12]) - 1586 * (line[8] + line[14]) +
                                  799 * (line[6] + line[16]) - 432 * (line[4] + line[18]) +
                                  224 * (line[2] + line[20]) - 88 * (line[0] + line[22]);
        low[i] = (int16_t)sayso_saturate_i16((middle_q14 + outer_q14) >> 14);
        high[i] = (int16_t)sayso_saturate_i16((middle_q14 - outer_q14) >> 14);
    }
}

#if defined(SAYSO_KERNELS_M4) || defined(SAYSO_KERNELS_HELIUM) || defined(SAYSO_KERNELS_HOST)
void sayso_filter_half_band(const int16_t *line, size_t count, int16_t *low, int16_t *high);
#else
#define sayso_filter_half_band portable_filter_half_band
#endif

#endif
