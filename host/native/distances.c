/* The distance matrix that template selection works on. */
#include "avx2.h"
#include "host.h"

static void portable_fill_column(const host_utterance *tests, size_t rows,
                                 const host_utterance *reference, size_t stride,
                                 int32_t *distances_q12) {
    for (size_t row = 0; row < rows; row++) {
        const host_utterance *test = &tests[row];
        int32_t costs_q8[SAYSO_MAX_UTTERANCE_FRAMES];
        for (size_t index = 0; index < test->length; index++) {
            sayso_advance_itakura_dtw(&test->frames[index], index, reference->predictors,
                                      reference->gains_q8, reference->length, costs_q8);
        }
        distances_q12[row * stride] =
            sayso_compute_mean_cost_q12(costs_q8[reference->length - 1], test->length);
    }
}

#if HOST_X86

#define LANES 8
#define PAIRS (SAYSO_ITAKURA_TERMS / 2)
#define MAX_STRIPS ((SAYSO_MAX_UTTERANCE_FRAMES + LANES - 1) / LANES)

/* Eight consecutive frames of a template, one in each lane. */
typedef union {
    struct {
        __m256i pairs[PAIRS];
        __m256i gains_q8;
    };
    int32_t lanes[PAIRS + 1][LANES];
} strip;

static void split_into_strips(const host_utterance *reference, strip *strips) {
    memset(strips, 0, (reference->length + LANES - 1) / LANES * sizeof *strips);
    for (size_t frame = 0; frame < reference->length; frame++) {
        strip *target = &strips[frame / LANES];
        for (size_t pair = 0; pair < PAIRS; pair++) {
            target->lanes[pair][frame % LANES] =
                load_pair(&reference->predictors[frame * SAYSO_ITAKURA_TERMS + 2 * pair]);
        }
        target->lanes[PAIRS][frame % LANES] = reference->gains_q8[frame];
    }
}

/* sayso_log2_q8, read off a float's bits. Clearing the 17th bit keeps the conversion's rounding
 * from carrying into the eight that count. */
AVX2 static inline __m256i compute_log2_q8(__m256i value) {
    value = _mm256_andnot_si256(_mm256_srli_epi32(value, 16), value);
    __m256i line = _mm256_srli_epi32(_mm256_castps_si256(_mm256_cvtepi32_ps(value)), 15);
    __m256i mantissa = _mm256_and_si256(line, _mm256_set1_epi32(255));
    __m256i bend = _mm256_mullo_epi16(mantissa, _mm256_sub_epi32(_mm256_set1_epi32(256), mantissa));
    bend = _mm256_madd_epi16(bend, _mm256_set1_epi32(89));
    bend = _mm256_add_epi32(bend, _mm256_set1_epi32(49152 - (127 * 256 << 16)));
    return _mm256_add_epi32(line, _mm256_srai_epi32(bend, 16));
}

AVX2 static inline __m256i compute_distances_q8(const strip *reference,
                                                const sayso_itakura_frame *frame) {
    __m256i dots = _mm256_setzero_si256();
    for (size_t pair = 0; pair < PAIRS; pair++) {
        __m256i lags = _mm256_set1_epi32(load_pair(&frame->lags_q15[2 * pair]));
        dots = _mm256_add_epi32(dots, _mm256_madd_epi16(reference->pairs[pair], lags));
    }
    __m256i offsets =
        _mm256_sub_epi32(reference->gains_q8, _mm256_set1_epi32(frame->residual_log2_q8));
    __m256i sum =
        _mm256_add_epi32(compute_log2_q8(_mm256_max_epi32(dots, _mm256_set1_epi32(1))), offsets);
    return _mm256_min_epi32(_mm256_max_epi32(sum, _mm256_setzero_si256()),
                            _mm256_set1_epi32(SAYSO_MAX_DISTANCE_Q8));
}

/* Fills the DTW table a strip at a time, skipping the input frames at which no path can have
 * reached the strip or can still reach the end. */
AVX2 static int32_t compute_min_cost_q8(const host_utterance *test, const strip *strips,
                                        size_t length) {
    if (length > 2 * test->length - 1) {
        return SAYSO_UNREACHED;
    }
    const __m256i unreached = _mm256_set1_epi32(SAYSO_UNREACHED);
    __m256i before[SAYSO_MAX_UTTERANCE_FRAMES]; /* the last strip's costs before each input frame */
    __m256i costs = _mm256_insert_epi32(unreached, 0, 0);
    size_t filled = 0;
    for (size_t first = 0; first < length; first += LANES, strips++) {
        size_t beyond = length > first + LANES ? length - first - LANES : 0;
        size_t end = test->length - (beyond + 1) / 2;
        size_t index = first / 2;
        if (first == 0) {
            costs = _mm256_add_epi32(costs, compute_distances_q8(strips, &test->frames[index++]));
        } else {
            costs = unreached;
        }
        for (; index < end; index++) {
            __m256i lower = index < filled ? before[index] : unreached;
            before[index] = costs;
            lower = _mm256_permute2x128_si256(lower, costs, 0x21);
            __m256i moved = _mm256_min_epi32(_mm256_alignr_epi8(costs, lower, 12),
                                             _mm256_alignr_epi8(costs, lower, 8));
            costs = _mm256_add_epi32(_mm256_min_epi32(costs, moved),
                                     compute_distances_q8(strips, &test->frames[index]));
        }
        if (beyond > 0) {
            before[end] = costs;
            filled = end + 1;
        }
    }
    int32_t last[LANES];
    _mm256_storeu_si256((__m256i *)last, costs);
    return last[(length - 1) % LANES];
}

AVX2 static void avx2_fill_column(const host_utterance *tests, size_t rows,
                                  const host_utterance *reference, size_t stride,
                                  int32_t *distances_q12) {
    strip strips[MAX_STRIPS];
    split_into_strips(reference, strips);
    for (size_t row = 0; row < rows; row++) {
        int32_t total_q8 = compute_min_cost_q8(&tests[row], strips, reference->length);
        distances_q12[row * stride] = sayso_compute_mean_cost_q12(total_q8, tests[row].length);
    }
}

#endif

/* A block of tests stays in the cache while every template is compared with it. */
#define BLOCK_ROWS 256

void host_compute_itakura_distances(const host_utterance *tests, size_t rows,
                                    const host_utterance *templates, size_t columns,
                                    int32_t *distances_q12) {
    for (size_t first = 0; first < rows; first += BLOCK_ROWS) {
        size_t count = rows - first < BLOCK_ROWS ? rows - first : BLOCK_ROWS;
        for (size_t column = 0; column < columns; column++) {
            DISPATCH(fill_column)(&tests[first], count, &templates[column], columns,
                                  &distances_q12[first * columns + column]);
        }
    }
}
