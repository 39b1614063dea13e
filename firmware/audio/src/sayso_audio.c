/* Each stage processes a chunk of samples in the converter's buffer, so that its state stays in
 * registers. Right shifts of negative numbers are arithmetic, as on every compiler for Arm. */
#include "sayso_audio.h"

#include <string.h>

#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define UNROLL_8 _Pragma("GCC unroll 8")
#else
#define UNROLL_8
#endif

#ifdef __GNUC__
#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define NOINLINE __attribute__((noinline))
#else
#define ALWAYS_INLINE inline
#define NOINLINE
#endif

/* The samples before a chunk, where a stage restores its history. */
#define MARGIN (SAYSO_DECIMATOR_TAPS - 1)
/* The DC estimate has a time constant of 2^OFFSET_SHIFT samples: a cutoff of 1.2 to 15 Hz. */
#define OFFSET_SHIFT 10

typedef enum { FORMAT_S16, FORMAT_S32, FORMAT_S24, FORMAT_U12 } sample_format;

/* The kernel for all other rates, sampled at 32 points in each of 8 periods of 16 kHz. It is
 * sinc(t) * numpy.kaiser(257, 6.0) in Q12, and 57 dB down from 11.75 kHz. */
#define POINT_BITS 5
static const int16_t any_rate_q12[] = {
    0,    -1,   -1,   -2,   -3,   -4,   -6,   -7,   -9,   -11,  -13,  -15,  -17,  -19,  -21,  -23,
    -25,  -27,  -29,  -30,  -31,  -32,  -32,  -32,  -31,  -30,  -28,  -25,  -22,  -17,  -12,  -7,
    0,    7,    15,   24,   34,   44,   55,   66,   77,   88,   100,  111,  122,  133,  143,  152,
    159,  166,  171,  175,  176,  176,  173,  168,  160,  150,  137,  121,  102,  81,   57,   30,
    0,    -32,  -66,  -103, -141, -181, -221, -263, -304, -346, -386, -426, -463, -499, -531, -559,
    -584, -604, -618, -626, -628, -623, -611, -590, -561, -523, -477, -421, -356, -281, -197, -103,
    0,    112,  233,  362,  500,  644,  795,  953,  1116, 1283, 1454, 1627, 1802, 1978, 2153, 2327,
    2498, 2666, 2828, 2985, 3136, 3278, 3411, 3535, 3648, 3750, 3840, 3917, 3981, 4031, 4067, 4089,
    4096, 4089, 4067, 4031, 3981, 3917, 3840, 3750, 3648, 3535, 3411, 3278, 3136, 2985, 2828, 2666,
    2498, 2327, 2153, 1978, 1802, 1627, 1454, 1283, 1116, 953,  795,  644,  500,  362,  233,  112,
    0,    -103, -197, -281, -356, -421, -477, -523, -561, -590, -611, -623, -628, -626, -618, -604,
    -584, -559, -531, -499, -463, -426, -386, -346, -304, -263, -221, -181, -141, -103, -66,  -32,
    0,    30,   57,   81,   102,  121,  137,  150,  160,  168,  173,  176,  176,  175,  171,  166,
    159,  152,  143,  133,  122,  111,  100,  88,   77,   66,   55,   44,   34,   24,   15,   7,
    0,    -7,   -12,  -17,  -22,  -25,  -28,  -30,  -31,  -32,  -32,  -32,  -31,  -30,  -29,  -27,
    -25,  -23,  -21,  -19,  -17,  -15,  -13,  -11,  -9,   -7,   -6,   -4,   -3,   -2,   -1,   -1,
    0};

static ALWAYS_INLINE int16_t clamp_int16(int32_t value) {
    if ((int16_t)value != value) {
        value = value < 0 ? INT16_MIN : INT16_MAX;
    }
    return (int16_t)value;
}

static int32_t shift_rounded(int32_t value, int bits) {
    return (value + ((int32_t)1 << (bits - 1))) >> bits;
}

/* ---- From any format to mono Q15. ---- */

/* Return `in[index]` in Q29, which leaves headroom to add or subtract two samples. */
static ALWAYS_INLINE int32_t load_q29(sample_format format, const void *in, size_t index) {
    switch (format) {
    case FORMAT_S16:
        return (int32_t)((uint32_t)((const uint16_t *)in)[index] << 16) >> 2;
    case FORMAT_S32:
        return ((const int32_t *)in)[index] >> 2;
    case FORMAT_S24:
        return (int32_t)(((const uint32_t *)in)[index] << 8) >> 2;
    default: /* The removal of the DC offset centres it. */
        return (int32_t)((uint32_t)((const uint16_t *)in)[index] << 20 >> 2);
    }
}

/* Push `value_q29` (in/out) of either channel. Return true if it now holds a mono sample. */
static bool downmix_to_mono(sayso_converter *converter, int32_t *value_q29) {
    converter->has_left = !converter->has_left;
    if (converter->has_left) {
        converter->left_q29 = *value_q29;
        return false;
    }
    if (converter->channels == SAYSO_STEREO_LEFT) {
        *value_q29 = converter->left_q29;
    } else if (converter->channels == SAYSO_STEREO_MIX) {
        *value_q29 = (*value_q29 + converter->left_q29) >> 1;
    }
    return true;
}

/* Return `value_q29` >> `shift`, after removing `offset_q29` (in/out), which would clip. */
static ALWAYS_INLINE int16_t apply_gain(int32_t value_q29, int32_t *offset_q29, int shift) {
    const int32_t centred_q29 = value_q29 - *offset_q29;
    *offset_q29 += centred_q29 >> OFFSET_SHIFT;
    return clamp_int16(centred_q29 >> shift);
}

/* Convert `in` ([count]) to `out` (Q15) and return its length. The DC estimate starts at the first
 * sample, so that a biased microphone causes no initial transient. */
static ALWAYS_INLINE size_t load_chunk(sayso_converter *converter, sample_format format,
                                       const void *in, size_t count, int16_t *out) {
    const int shift = 29 - 15 - converter->gain_bits;
    int32_t offset_q29 = converter->offset_q29;
    size_t length = 0;
    if (converter->channels == SAYSO_MONO && converter->has_offset && count % 4 == 0) {
        for (; length != count; length += 4) {
            out[length] = apply_gain(load_q29(format, in, length), &offset_q29, shift);
            out[length + 1] = apply_gain(load_q29(format, in, length + 1), &offset_q29, shift);
            out[length + 2] = apply_gain(load_q29(format, in, length + 2), &offset_q29, shift);
            out[length + 3] = apply_gain(load_q29(format, in, length + 3), &offset_q29, shift);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            int32_t value_q29 = load_q29(format, in, i);
            if (converter->channels == SAYSO_MONO || downmix_to_mono(converter, &value_q29)) {
                if (!converter->has_offset) {
                    converter->has_offset = true;
                    offset_q29 = value_q29;
                }
                out[length++] = apply_gain(value_q29, &offset_q29, shift);
            }
        }
    }
    converter->offset_q29 = offset_q29;
    return length;
}

/* ---- Decimation by two. ----
 *
 * An elliptic half-band filter is the mean of two branches of all-pass sections, one for the even
 * samples and one for the odd (Valenzuela and Constantinides, 1983). It takes one multiply per
 * section where an FIR filter of the same stop band takes six. Its phase is not linear, which the
 * engine's autocorrelation ignores. The coefficients are the best in Q8 near the exact design. */

/* Return the output of (c + 1/z) / (1 + c/z). `state_q19` (in/out) is its last input; its last
 * output follows, and is the next section's to update. The impulse response from a branch's input
 * to any difference here has an L1 norm under 4.6, so the product is below 2^30. */
static ALWAYS_INLINE int32_t apply_all_pass(int32_t input_q19, int32_t coefficient_q8,
                                            int32_t *state_q19) {
    const int32_t output_q19 = ((input_q19 - state_q19[1]) * coefficient_q8 >> 8) + state_q19[0];
    state_q19[0] = input_q19;
    return output_q19;
}

/* Prepend any pending sample to `*samples` ([count]), keep an odd last one, and return the number
 * of pairs. */
static size_t align_pairs(sayso_half_band *filter, int16_t **samples, size_t count) {
    if (filter->has_pending) {
        *--*samples = filter->pending;
        count++;
    }
    filter->has_pending = count % 2 != 0;
    if (filter->has_pending) {
        filter->pending = (*samples)[count - 1];
    }
    return count / 2;
}

/* Filter `in` ([count]) to `out`, which may alias it, and return the output length. The stop band
 * is 56 dB down from 11.75 kHz, which would alias below 4.25 kHz. */
static NOINLINE size_t halve_32khz(sayso_half_band *filter, int16_t *in, size_t count,
                                   int16_t *out) {
    const size_t length = align_pairs(filter, &in, count);
    int32_t even_q19[] = {filter->even_q19[0], filter->even_q19[1]};
    int32_t odd_q19[] = {filter->odd_q19[0], filter->odd_q19[1]};
    for (const int16_t *end = out + length; out != end; in += 2) {
        even_q19[1] = apply_all_pass(in[1] * 16, 36, even_q19);
        odd_q19[1] = apply_all_pass(in[0] * 16, 151, odd_q19);
        *out++ = clamp_int16((even_q19[1] + odd_q19[1]) >> 5);
    }
    filter->even_q19[0] = even_q19[0], filter->even_q19[1] = even_q19[1];
    filter->odd_q19[0] = odd_q19[0], filter->odd_q19[1] = odd_q19[1];
    return length;
}

/* As halve_32khz, with a stop band 53 dB down from 4.25 kHz. `in` has 20 - `shift` fraction
 * bits. */
static NOINLINE size_t halve_16khz(sayso_half_band *filter, int16_t *in, size_t count, int shift,
                                   int16_t *out) {
    const size_t length = align_pairs(filter, &in, count);
    int32_t even_q19[] = {filter->even_q19[0], filter->even_q19[1], filter->even_q19[2],
                          filter->even_q19[3]};
    int32_t odd_q19[] = {filter->odd_q19[0], filter->odd_q19[1], filter->odd_q19[2]};
    for (const int16_t *end = out + length; out != end; in += 2) {
        int32_t value_q19 = apply_all_pass(in[1] * 16, 27, &even_q19[0]);
        value_q19 = apply_all_pass(value_q19, 154, &even_q19[1]);
        even_q19[3] = apply_all_pass(value_q19, 240, &even_q19[2]);
        value_q19 = apply_all_pass(in[0] * 16, 89, &odd_q19[0]);
        odd_q19[2] = apply_all_pass(value_q19, 204, &odd_q19[1]);
        *out++ = clamp_int16((even_q19[3] + odd_q19[2]) >> shift);
    }
    filter->even_q19[0] = even_q19[0], filter->even_q19[1] = even_q19[1];
    filter->even_q19[2] = even_q19[2], filter->even_q19[3] = even_q19[3];
    filter->odd_q19[0] = odd_q19[0], filter->odd_q19[1] = odd_q19[1];
    filter->odd_q19[2] = odd_q19[2];
    return length;
}

/* ---- Decimation by three. ---- */

/* Return scipy.signal.firwin(27, 8000, window=("kaiser", 6.2), fs=48000), in Q14, applied to
 * `x` ([27]). The taps' magnitudes sum to under 2, so the sum is below 2^30. */
static int32_t apply_third_band_q14(const int16_t *x) {
    return 5466 * x[13] + 4442 * (x[12] + x[14]) + 2111 * (x[11] + x[15]) - 858 * (x[9] + x[17]) -
           585 * (x[8] + x[18]) + 266 * (x[6] + x[20]) + 172 * (x[5] + x[21]) -
           61 * (x[3] + x[23]) - 32 * (x[2] + x[24]) + 4 * (x[0] + x[26]);
}

/* Filter `in` ([-MARGIN to count - 1]) to `out`, which may overlap the margin; return its length.
 */
static NOINLINE size_t decimate_48khz(sayso_decimator *filter, int16_t *in, size_t count,
                                      int16_t *out) {
    int16_t *line = in - MARGIN;
    size_t length = 0, index = filter->skipped;
    memcpy(line, filter->history, sizeof filter->history);
    memcpy(filter->history, &line[count], sizeof filter->history);
    for (; index < count; index += 3) {
        out[length++] = clamp_int16(shift_rounded(apply_third_band_q14(&line[index]), 14));
    }
    filter->skipped = (uint8_t)(index - count);
    return length;
}

/* ---- Resampling from any other rate. ---- */

/* Add `sample` (Q15), weighted, to each nearby output; memory use is the same at any rate. A period
 * has at most 6 inputs, whose weights' magnitudes sum to under 9, so a sum fits 31 bits. */
static void accumulate_input(sayso_resampler *resampler, int16_t sample) {
    const uint32_t index_q8 = (resampler->phase * resampler->per_hz_q31) >> (31 - POINT_BITS - 8);
    const int32_t fraction_q8 = (int32_t)(index_q8 & 0xFFu);
    const uint32_t oldest = resampler->oldest;
    const int16_t *point_q12 = &any_rate_q12[(1u << POINT_BITS) - (index_q8 >> 8) - 1];
    UNROLL_8
    for (uint32_t tap = 0; tap < SAYSO_RESAMPLER_TAPS; tap++) {
        const int16_t *pair_q12 = &point_q12[tap << POINT_BITS];
        const int32_t step_q12 = shift_rounded((pair_q12[0] - pair_q12[1]) * fraction_q8, 8);
        resampler->sums_q12[(oldest + tap) % SAYSO_RESAMPLER_TAPS] +=
            sample * (pair_q12[1] + step_q12);
    }
    resampler->phase += 16000u;
}

/* If an output is complete, write it to `output` (out, Q14) and return true. The headroom bit
 * prevents clipping by the image of an input under 16 kHz, which the last filter removes. */
static bool pop_output(sayso_resampler *resampler, uint32_t rate_hz, int16_t *output) {
    if (resampler->phase < rate_hz) {
        return false;
    }
    resampler->phase -= rate_hz;
    int32_t *sum_q12 = &resampler->sums_q12[resampler->oldest++ % SAYSO_RESAMPLER_TAPS];
    *output = clamp_int16(shift_rounded(shift_rounded(*sum_q12, 12) * resampler->gain_q14, 14 + 1));
    *sum_q12 = 0;
    return true;
}

/* Resample `in` (Q15, [count]) to `out` (Q14), at most two outputs per input; return its length. */
static NOINLINE size_t resample_chunk(sayso_converter *converter, const int16_t *in, size_t count,
                                      int16_t *out) {
    sayso_resampler *resampler = &converter->to_16khz.from_any_rate;
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        accumulate_input(resampler, in[i]);
        while (pop_output(resampler, converter->rate_hz, &out[length])) {
            length++;
        }
    }
    return length;
}

/* ---- The pipeline. ---- */

/* Below 16 kHz the resampler's output grows faster than it consumes its input, so the input fills
 * only the buffer's second half. */
static size_t get_chunk_capacity(const sayso_converter *converter) {
    return converter->rate_hz < 16000 ? SAYSO_CONVERTER_CHUNK / 2 : SAYSO_CONVERTER_CHUNK;
}

/* Convert `samples` (Q15, [count], in the buffer unless the rate is kept) to the output rate.
 * Return the length of `out`.
 */
static size_t convert_rate(sayso_converter *converter, int16_t *samples, size_t count,
                           int16_t *out) {
    const uint32_t rate_hz = converter->rate_hz;
    int16_t *to = converter->halves_16khz ? &converter->buffer[1] : out;
    int shift = 5;
    if (rate_hz == 32000) {
        count = halve_32khz(&converter->to_16khz.from_32khz, samples, count, to);
    } else if (rate_hz == 48000) {
        count = decimate_48khz(&converter->to_16khz.from_48khz, samples, count, to);
    } else if (rate_hz != 16000 && rate_hz != 8000) {
        count = resample_chunk(converter, samples, count, to);
        shift--; /* The last stage rescales Q14 to Q15. */
        for (size_t i = 0; to == out && i < count; i++) {
            out[i] = clamp_int16(2 * out[i]);
        }
    } else {
        to = samples;
    }
    return converter->halves_16khz ? halve_16khz(&converter->to_8khz, to, count, shift, out)
                                   : count;
}

typedef size_t chunk_loader(sayso_converter *converter, const void *in, size_t count, int16_t *out);

/* `in` has `count` values of `value_bytes` each. */
static size_t convert_block(sayso_converter *converter, chunk_loader *load, size_t value_bytes,
                            const void *in, size_t count, int16_t *out) {
    const size_t capacity = get_chunk_capacity(converter);
    int16_t *chunk = &converter->buffer[MARGIN + SAYSO_CONVERTER_CHUNK - capacity];
    const bool keeps_rate = converter->rate_hz <= 16000 && !converter->halves_16khz;
    size_t length = 0;
    for (size_t first = 0; first < count && converter->rate_hz != 0; first += capacity) {
        int16_t *samples = keeps_rate ? out + length : chunk;
        const size_t loaded = load(converter, (const char *)in + first * value_bytes,
                                   count - first < capacity ? count - first : capacity, samples);
        length += convert_rate(converter, samples, loaded, out + length);
    }
    return length;
}

bool sayso_converter_init(sayso_converter *converter, uint32_t rate_hz, sayso_channels channels,
                          unsigned gain_bits) {
    return sayso_converter_init_to(converter, rate_hz, 8000, channels, gain_bits);
}

bool sayso_converter_init_to(sayso_converter *converter, uint32_t rate_hz, uint32_t to_hz,
                             sayso_channels channels, unsigned gain_bits) {
    memset(converter, 0, sizeof *converter);
    if ((to_hz != 8000 && to_hz != 16000) || rate_hz < to_hz || rate_hz > SAYSO_MAX_RATE_HZ ||
        gain_bits > SAYSO_MAX_GAIN_BITS || (unsigned)channels > SAYSO_STEREO_MIX) {
        return false;
    }
    converter->rate_hz = rate_hz;
    converter->channels = channels;
    converter->gain_bits = (uint8_t)gain_bits;
    converter->halves_16khz = to_hz == 8000 && rate_hz > 8000;
    if (rate_hz == 48000) {
        converter->to_16khz.from_48khz.skipped = 2;
    } else if (rate_hz != 32000) {
        converter->to_16khz.from_any_rate.per_hz_q31 = 0x80000000u / rate_hz;
        converter->to_16khz.from_any_rate.gain_q14 =
            (int32_t)((16000u * 16384u + rate_hz / 2) / rate_hz);
    }
    return true;
}

/* Each format has its own loader, so that the linker drops those that are not called. */
#define DEFINE_CONVERSION(suffix, type, format)                                                    \
    static size_t load_##suffix(sayso_converter *converter, const void *in, size_t count,          \
                                int16_t *out) {                                                    \
        return load_chunk(converter, format, in, count, out);                                      \
    }                                                                                              \
    size_t sayso_convert_##suffix(sayso_converter *converter, const type *in, size_t count,        \
                                  int16_t *out) {                                                  \
        return convert_block(converter, load_##suffix, sizeof *in, in, count, out);                \
    }

DEFINE_CONVERSION(s16, int16_t, FORMAT_S16)
DEFINE_CONVERSION(s32, int32_t, FORMAT_S32)
DEFINE_CONVERSION(s24, int32_t, FORMAT_S24)
DEFINE_CONVERSION(u12, uint16_t, FORMAT_U12)
