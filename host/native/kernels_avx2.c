/* The engine's kernels for this computer. Compilers vectorise the portable ones well enough, apart
 * from the 8-bit dot products and the loops that carry a value from one pass to the next. */
#include "avx2.h"
#include "kernels/half_band.h"
#include "kernels/kernels_portable.h"
#include "kernels/sparse.h"

#if HOST_X86

AVX2 static inline __m256i load_widened(const int8_t *sixteen) {
    return _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)sixteen));
}

AVX2 static uint64_t avx2_compute_difference(const int16_t *samples, size_t count, int16_t previous,
                                             int16_t *out) {
    size_t done = count == 0 ? 0 : (count - 1) % 16 + 1;
    uint64_t energy = portable_compute_difference(samples, done, previous, out);
    __m256i sums = _mm256_setzero_si256();
    for (; done < count; done += 16) {
        __m256i steps = _mm256_subs_epi16(_mm256_loadu_si256((const __m256i *)&samples[done]),
                                          _mm256_loadu_si256((const __m256i *)&samples[done - 1]));
        _mm256_storeu_si256((__m256i *)&out[done], steps);
        __m256i squares = _mm256_madd_epi16(steps, steps); /* up to 2^31, so unsigned */
        sums = _mm256_add_epi64(sums, _mm256_srli_epi64(squares, 32));
        sums = _mm256_add_epi64(sums, _mm256_and_si256(squares, _mm256_set1_epi64x(UINT32_MAX)));
    }
    return energy + (uint64_t)(sums[0] + sums[1] + sums[2] + sums[3]);
}

AVX2 static void avx2_apply_window(const int16_t *hop, const int16_t *window_q15, unsigned shift,
                                   int16_t *out) {
    portable_apply_window(hop, window_q15, shift, out);
}

/* Eight outputs at a time. Each 32-bit lane holds a sample that has an outer tap, and the next. */
AVX2 static void avx2_filter_half_band(const int16_t *line, size_t count, int16_t *low,
                                       int16_t *high) {
    static const int16_t taps_q14[] = {-88, 224, -432, 799, -1586, 5179};
    for (; count >= 8; count -= 8, line += 16, low += 8, high += 8) {
        const __m256i centre =
            _mm256_srai_epi32(_mm256_loadu_si256((const __m256i *)&line[10]), 16);
        const __m256i middle =
            _mm256_slli_epi32(_mm256_add_epi32(centre, _mm256_set1_epi32(1)), 13);
        __m256i outer = _mm256_setzero_si256();
        for (size_t i = 0; i < 12; i++) {
            const __m256i tap = _mm256_set1_epi32((uint16_t)taps_q14[i < 6 ? i : 11 - i]);
            const __m256i pairs = _mm256_loadu_si256((const __m256i *)&line[2 * i]);
            outer = _mm256_add_epi32(outer, _mm256_madd_epi16(pairs, tap));
        }
        const __m256i bands = _mm256_permute4x64_epi64(
            _mm256_packs_epi32(_mm256_srai_epi32(_mm256_add_epi32(middle, outer), 14),
                               _mm256_srai_epi32(_mm256_sub_epi32(middle, outer), 14)),
            0xD8);
        _mm_storeu_si128((__m128i *)low, _mm256_castsi256_si128(bands));
        _mm_storeu_si128((__m128i *)high, _mm256_extracti128_si256(bands, 1));
    }
    portable_filter_half_band(line, count, low, high);
}

AVX2 static void avx2_accumulate_lags(const int16_t *hop, unsigned order, int32_t *lags) {
    for (size_t lag = 0; lag <= order; lag++) {
        __m256i sums = _mm256_setzero_si256();
        for (const int16_t *at = hop; at != hop + SAYSO_HOP_SAMPLES; at += 16) {
            sums = _mm256_add_epi32(
                sums, _mm256_madd_epi16(_mm256_loadu_si256((const __m256i *)at),
                                        _mm256_loadu_si256((const __m256i *)(at - lag))));
        }
        __m128i sum =
            _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
        sum = _mm_add_epi32(sum, _mm_unpackhi_epi64(sum, sum));
        lags[lag] += _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_srli_epi64(sum, 32)));
    }
}

AVX2 static void avx2_multiply_rows_i8(const int8_t *rows, const int8_t *vector, size_t width,
                                       size_t count, int32_t *dots) {
    for (; count >= 4; count -= 4, rows += 4 * width, dots += 4) {
        __m256i sums[4] = {{0}};
        for (size_t i = 0; i < width; i += 16) {
            for (size_t row = 0; row < 4; row++) {
                __m256i terms = _mm256_madd_epi16(load_widened(&rows[row * width + i]),
                                                  load_widened(&vector[i]));
                sums[row] = _mm256_add_epi32(sums[row], terms);
            }
        }
        __m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]),
                                           _mm256_hadd_epi32(sums[2], sums[3]));
        _mm_storeu_si128((__m128i *)dots, _mm_add_epi32(_mm256_castsi256_si128(halves),
                                                        _mm256_extracti128_si256(halves, 1)));
    }
    portable_multiply_rows_i8(rows, vector, width, count, dots);
}

/* A tap at a time, which vectorises. */
AVX2 static void avx2_apply_filter(const sayso_layer *layer, int8_t *history, const int8_t *in,
                                   int8_t *out) {
    const size_t width = layer->inputs, older_taps = layer->taps - 1u;
    const unsigned shift = layer->filter_shift;
    int32_t sums[SAYSO_MAX_WIDTH] = {0};
    for (size_t tap = 0; tap <= older_taps; tap++) {
        const int8_t *values = tap < older_taps ? &history[tap * width] : in;
        for (size_t i = 0; i < width; i++) {
            sums[i] += layer->filter[tap * width + i] * values[i];
        }
    }
    memmove(history, history + width, (older_taps - 1) * width);
    memcpy(history + (older_taps - 1) * width, in, width);
    for (size_t i = 0; i < width; i++) {
        out[i] = (int8_t)sayso_saturate_i8((sums[i] + (1 << shift) / 2) >> shift);
    }
}

AVX2 static void avx2_apply_activation(const sayso_layer *layer, const int32_t *dots, bool rectify,
                                       int8_t *values) {
    portable_apply_activation(layer, dots, rectify, values);
}

/* Eight inputs at a time. The entries are written without branches, which would be mispredicted. */
AVX2 static void avx2_apply_sparse_filter(const sayso_layer *layer, uint32_t *history,
                                          const int8_t *in, sayso_sparse_vector *out) {
    const __m256i even_words_first = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
    const uint32_t width = layer->inputs, column_bytes = layer->outputs / 2u;
    const __m256i *filters = (const __m256i *)layer->filter;
    uint32_t values[SAYSO_MAX_WIDTH], count = 0, sum = 0;
    for (size_t i = 0; i < width; i += 8, filters += 2) {
        const __m256i low =
            _mm256_permutevar8x32_epi32(_mm256_loadu_si256(filters), even_words_first);
        const __m256i high =
            _mm256_permutevar8x32_epi32(_mm256_loadu_si256(filters + 1), even_words_first);
        const __m256i older = _mm256_loadu_si256((const __m256i *)&history[i]);
        const __m256i newest = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&in[i]));
        _mm256_storeu_si256((__m256i *)&history[i], _mm256_slli_epi32(older, 8) | newest);
        const __m256i pairs =
            _mm256_maddubs_epi16(older, _mm256_permute2x128_si256(low, high, 0x20));
        const __m256i sums = _mm256_add_epi32(
            _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)),
            _mm256_madd_epi16(_mm256_permute2x128_si256(low, high, 0x31),
                              _mm256_slli_epi32(newest, 16) | _mm256_set1_epi32(1)));
        const __m256i shifted = _mm256_sra_epi32(sums, _mm_cvtsi32_si128(layer->filter_shift));
        _mm256_storeu_si256((__m256i *)&values[i],
                            _mm256_min_epi32(_mm256_max_epi32(shifted, _mm256_setzero_si256()),
                                             _mm256_set1_epi32(SAYSO_MAX_ACTIVATION)));
    }
    for (uint32_t i = 0; i < width; i++) {
        out->entries[count] = (sayso_sparse_entry){i * column_bytes, values[i]};
        count += values[i] != 0;
        sum += values[i];
    }
    out->count = count;
    out->sum = sum;
}

/* Thirty-two rows at a time, in 16 bits. */
AVX2 static void avx2_multiply_sparse(const int8_t *weights, const sayso_sparse_vector *vector,
                                      size_t outputs, int32_t *dots) {
    const __m256i initial = _mm256_set1_epi16((int16_t)(-SAYSO_WEIGHT_OFFSET * (int)vector->sum));
    for (size_t row = 0; row < outputs; row += 32) {
        __m256i even = initial, odd = initial;
        for (size_t i = 0; i < vector->count; i++) {
            const int8_t *column = &weights[vector->entries[i].offset + row / 2];
            const __m256i pairs = _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)column));
            const __m256i value = _mm256_set1_epi16((int16_t)vector->entries[i].value);
            even =
                _mm256_add_epi16(even, _mm256_mullo_epi16(pairs & _mm256_set1_epi16(0xF), value));
            odd = _mm256_add_epi16(odd, _mm256_mullo_epi16(_mm256_srli_epi16(pairs, 4), value));
        }
        const __m256i low = _mm256_unpacklo_epi16(even, odd),
                      high = _mm256_unpackhi_epi16(even, odd);
        const __m128i parts[] = {_mm256_castsi256_si128(low), _mm256_castsi256_si128(high),
                                 _mm256_extracti128_si256(low, 1),
                                 _mm256_extracti128_si256(high, 1)};
        for (size_t i = 0; i < 4; i++) {
            _mm256_storeu_si256((__m256i *)&dots[row + 8 * i], _mm256_cvtepi16_epi32(parts[i]));
        }
    }
}

#endif

uint64_t sayso_compute_difference(const int16_t *samples, size_t count, int16_t previous,
                                  int16_t *out) {
    return DISPATCH(compute_difference)(samples, count, previous, out);
}

void sayso_apply_window(const int16_t *hop, const int16_t *window_q15, unsigned shift,
                        int16_t *out) {
    DISPATCH(apply_window)(hop, window_q15, shift, out);
}

void sayso_filter_half_band(const int16_t *line, size_t count, int16_t *low, int16_t *high) {
    DISPATCH(filter_half_band)(line, count, low, high);
}

void sayso_accumulate_lags(const int16_t *hop, unsigned order, int32_t *lags) {
    DISPATCH(accumulate_lags)(hop, order, lags);
}

void sayso_multiply_rows_i16(const int16_t *rows, const int16_t *vector, size_t count,
                             int32_t *dots) {
    portable_multiply_rows_i16(rows, vector, count, dots);
}

void sayso_multiply_rows_i8(const int8_t *rows, const int8_t *vector, size_t width, size_t count,
                            int32_t *dots) {
    DISPATCH(multiply_rows_i8)(rows, vector, width, count, dots);
}

void sayso_apply_filter(const sayso_layer *layer, int8_t *history, const int8_t *in, int8_t *out) {
    DISPATCH(apply_filter)(layer, history, in, out);
}

void sayso_apply_activation(const sayso_layer *layer, const int32_t *dots, bool rectify,
                            int8_t *values) {
    DISPATCH(apply_activation)(layer, dots, rectify, values);
}

void sayso_apply_sparse_filter(const sayso_layer *layer, uint32_t *history, const int8_t *in,
                               sayso_sparse_vector *out) {
    DISPATCH(apply_sparse_filter)(layer, history, in, out);
}

void sayso_multiply_sparse(const int8_t *weights, const sayso_sparse_vector *vector, size_t outputs,
                           int32_t *dots) {
    DISPATCH(multiply_sparse)(weights, vector, outputs, dots);
}

void sayso_extend_itakura(const sayso_cells *cells) {
    portable_extend_itakura(cells);
}
