/* Converts microphone samples to the mono, 16-bit, 8 kHz audio that sayso_push() takes.
 *
 *     sayso_converter converter;
 *     sayso_converter_init(&converter, 48000, SAYSO_STEREO_LEFT, 3);
 *
 *     int16_t audio[SAYSO_CONVERTED_MAX(COUNT, 48000)];
 *     size_t length = sayso_convert_s32(&converter, i2s_words, COUNT, audio);
 *     sayso_push(&engine, audio, length);
 *
 * Blocks may be of any size, and may end between the two samples of a stereo pair. The
 * microphone's DC offset is removed. Above 8 kHz a low-pass filter passes up to 3.4 kHz within
 * 0.1 dB, attenuates by at least 50 dB from 4.25 kHz, and delays the audio by about 1 ms at
 * most.
 *
 * Integers only, no heap and no globals. One converter serves one stream.
 */
#ifndef SAYSO_AUDIO_H
#define SAYSO_AUDIO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Maximum output length for `count` input values at `rate_hz`: the size of an output buffer. */
#define SAYSO_CONVERTED_MAX(count, rate_hz) SAYSO_CONVERTED_TO_MAX(count, rate_hz, 8000)
#define SAYSO_CONVERTED_TO_MAX(count, rate_hz, to_hz)                                              \
    ((count) / ((rate_hz) < (to_hz) ? 1 : (rate_hz) / (to_hz)) + 1)

#define SAYSO_MAX_RATE_HZ 96000
#define SAYSO_MAX_GAIN_BITS 8

/* Channel layout of the input. Stereo is interleaved, left first. */
typedef enum {
    SAYSO_MONO,
    SAYSO_STEREO_LEFT,  /* use the left channel; a single I2S microphone fills only one */
    SAYSO_STEREO_RIGHT, /* use the right channel */
    SAYSO_STEREO_MIX    /* use the mean of both */
} sayso_channels;

/* Private: a low-pass filter that keeps one sample in two. */
typedef struct {
    int32_t even_q19[4], odd_q19[3]; /* each branch's last input, then each section's last output */
    int16_t pending;                 /* the first sample of an incomplete pair */
    bool has_pending;
} sayso_half_band;

#define SAYSO_DECIMATOR_TAPS 27

/* Private: a low-pass filter that keeps one sample in three. */
typedef struct {
    int16_t history[SAYSO_DECIMATOR_TAPS - 1];
    uint8_t skipped; /* inputs before the next output's */
} sayso_decimator;

#define SAYSO_RESAMPLER_TAPS 8

/* Private: resamples any rate to 16 kHz. */
typedef struct {
    int32_t sums_q12[SAYSO_RESAMPLER_TAPS]; /* a ring of the next outputs' accumulators */
    uint32_t oldest;                        /* the next output's index, modulo the ring's length */
    uint32_t phase; /* of the next input; the input rate is one output period */
    uint32_t per_hz_q31;
    int32_t gain_q14;
} sayso_resampler;

#define SAYSO_CONVERTER_CHUNK 128

/* The fields are private. */
typedef struct {
    int32_t offset_q29, left_q29;
    uint32_t rate_hz; /* 0 after a failed initialization */
    sayso_channels channels;
    uint8_t gain_bits;
    bool halves_16khz, has_offset, has_left;
    sayso_half_band to_8khz;
    union {
        sayso_half_band from_32khz;
        sayso_decimator from_48khz;
        sayso_resampler from_any_rate;
    } to_16khz;
    int16_t buffer[SAYSO_DECIMATOR_TAPS - 1 + SAYSO_CONVERTER_CHUNK];
} sayso_converter;

/* Initialize `converter` (out) for a `rate_hz` from 8000 to SAYSO_MAX_RATE_HZ. 8000, 16000, 32000
 * and 48000 Hz cost the least.
 *
 * Each of the `gain_bits` (0 to SAYSO_MAX_GAIN_BITS) doubles the level. The gain precedes the
 * rounding to 16 bits, so the low bits of a quiet 24-bit microphone are kept; louder audio clips.
 * Return false for any other rate or gain; the converter then outputs no samples. */
bool sayso_converter_init(sayso_converter *converter, uint32_t rate_hz, sayso_channels channels,
                          unsigned gain_bits);

/* As sayso_converter_init, for sayso_push_at_model_rate: `to_hz` is 8000 or 16000, and at most
 * `rate_hz`. Size the output with SAYSO_CONVERTED_TO_MAX. At 16 kHz, 8 to 12 kHz aliases,
 * attenuated, into the high band, of which a model uses only the level and the tilt. */
bool sayso_converter_init_to(sayso_converter *converter, uint32_t rate_hz, uint32_t to_hz,
                             sayso_channels channels, unsigned gain_bits);

/* Each function reads `in` ([count], two values per stereo pair), updates `converter`, writes `out`
 * (Q15, up to SAYSO_CONVERTED_MAX(count, rate_hz) samples) and returns the output length. */

/* Signed 16 bits, as from PDM drivers. `out` may alias `in`. */
size_t sayso_convert_s16(sayso_converter *converter, const int16_t *in, size_t count, int16_t *out);

/* Signed 32 bits, or 24 or 18 bits left-justified in 32, as from I2S microphones. */
size_t sayso_convert_s32(sayso_converter *converter, const int32_t *in, size_t count, int16_t *out);

/* Signed 24 bits right-justified in 32. The top byte is ignored. */
size_t sayso_convert_s24(sayso_converter *converter, const int32_t *in, size_t count, int16_t *out);

/* Unsigned 12 bits right-justified in 16, as from ADCs. The top four bits are ignored. */
size_t sayso_convert_u12(sayso_converter *converter, const uint16_t *in, size_t count,
                         int16_t *out);

#ifdef __cplusplus
}
#endif

#endif
