/* This core's kernels against the portable ones, on random and extreme input. Whole buffers are
 * compared, so a write past the end fails too. */
#include "check.h"
#include "frontend/window.h"
#include "kernels/half_band.h"
#include "kernels/kernels_portable.h"
#include "kernels/sparse.h"
#include "legacy/dtw_v1.h"

#include <string.h>

#define ROUNDS 240
#define MAX_ROWS 23
#define MAX_TAPS 8

typedef union {
    int8_t bytes[MAX_TAPS * SAYSO_MAX_WIDTH];
    int16_t halves[256];
    int32_t words[128];
} buffer;

static buffer input, actual, expected;
static union {
    int8_t bytes[MAX_ROWS * SAYSO_MAX_WIDTH];
    int16_t halves[MAX_ROWS * SAYSO_ITAKURA_TERMS];
    int32_t alignment;
} table;

static enum { UNIFORM, MINIMUM, MAXIMUM, EXTREMES, SMALL, DISTRIBUTION_COUNT } distribution;

static uint32_t random_below(uint32_t limit) {
    return generate_random() % limit;
}

static size_t choose_width(void) {
    static const uint8_t widths[] = {16, 32, 48, 64, 96, SAYSO_MAX_WIDTH};
    return widths[random_below(sizeof widths)];
}

static void choose_distribution(void) {
    distribution = random_below(2) ? UNIFORM : random_below(DISTRIBUTION_COUNT);
}

/* Returns a value from -size to size - 1. */
static int32_t draw_value(int32_t size) {
    switch (distribution) {
    case MINIMUM:
        return -size;
    case MAXIMUM:
        return size - 1;
    case EXTREMES:
        return random_below(2) ? -size : size - 1;
    case SMALL:
        return (int32_t)random_below(3) - 1;
    default:
        return (int32_t)random_below(2 * (uint32_t)size) - size;
    }
}

static void fill_bytes(int8_t *values, size_t count) {
    choose_distribution();
    for (size_t i = 0; i < count; i++) {
        values[i] = (int8_t)draw_value(128);
    }
}

static void fill_halves(int16_t *values, size_t count, int32_t size) {
    choose_distribution();
    for (size_t i = 0; i < count; i++) {
        values[i] = (int16_t)draw_value(size);
    }
}

static void fill_words(int32_t *values, size_t count, int32_t size) {
    choose_distribution();
    for (size_t i = 0; i < count; i++) {
        values[i] = draw_value(size);
    }
}

static void init_outputs(void) {
    fill_bytes(actual.bytes, sizeof actual);
    expected = actual;
}

static bool are_outputs_equal(void) {
    return memcmp(&actual, &expected, sizeof actual) == 0;
}

static void difference_matches_at_any_length_and_alignment(void) {
    for (size_t round = 0; round < 2 * (SAYSO_HOP_SAMPLES + 1); round++) {
        size_t count = round / 2, from = random_below(2), to = random_below(2);
        fill_halves(input.halves, COUNT(input.halves), 32768);
        int16_t previous = (int16_t)draw_value(32768);
        init_outputs();
        CHECK(sayso_compute_difference(&input.halves[from], count, previous, &actual.halves[to]) ==
              portable_compute_difference(&input.halves[from], count, previous,
                                          &expected.halves[to]));
        CHECK(are_outputs_equal());
    }
}

static void window_matches_in_place_and_out_of_place(void) {
    for (size_t round = 0; round < ROUNDS; round++) {
        const int16_t *window_q15 = sayso_rising_window_q15;
        unsigned shift = 5 + random_below(16);
        init_outputs();
        fill_halves(actual.halves, SAYSO_HOP_SAMPLES, shift < 15 ? 1 << shift : 32768);
        input = expected = actual;
        if (round % 3 == 0) {
            sayso_write_falling_window(actual.halves);
            expected = actual;
            sayso_apply_window(input.halves, actual.halves, shift, actual.halves);
            window_q15 = expected.halves;
        } else {
            sayso_apply_window(round % 2 ? actual.halves : input.halves, window_q15, shift,
                               actual.halves);
        }
        portable_apply_window(input.halves, window_q15, shift, expected.halves);
        CHECK(are_outputs_equal());
    }
}

static void half_band_matches_in_place(void) {
    for (size_t round = 0; round < ROUNDS; round++) {
        const size_t count = 1 + round % 32;
        fill_halves(actual.halves, COUNT(actual.halves), 32768);
        expected = actual;
        sayso_filter_half_band(actual.halves, count, &actual.halves[128], actual.halves);
        portable_filter_half_band(expected.halves, count, &expected.halves[128], expected.halves);
        CHECK(are_outputs_equal());
    }
}

static void correlation_matches_at_every_order(void) {
    const size_t samples = SAYSO_MAX_ORDER + SAYSO_HOP_SAMPLES;
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned order = 1 + round % SAYSO_MAX_ORDER;
        /* The most energy that a frame can have: spread evenly, or nearly all in one sample. */
        bool spike = random_below(4) == 0;
        fill_halves(input.halves, samples, spike ? 100 : 2500);
        if (spike) {
            input.halves[random_below(samples)] = random_below(2) ? INT16_MIN : INT16_MAX;
        }
        fill_words(actual.words, COUNT(actual.words), 1 << 29);
        expected = actual;
        (order <= 9 && random_below(2) ? sayso_accumulate_lags_to_9 : sayso_accumulate_lags)(
            &input.halves[SAYSO_MAX_ORDER], order, actual.words);
        portable_accumulate_lags(&input.halves[SAYSO_MAX_ORDER], order, expected.words);
        for (unsigned lag = order + 1; lag <= SAYSO_MAX_ORDER; lag++) {
            actual.words[lag] = expected.words[lag];
        }
        CHECK(are_outputs_equal());
    }
}

static void dots_of_16_bits_match(void) {
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t count = 1 + round % MAX_ROWS;
        bool spike = random_below(4) == 0;
        fill_halves(table.halves, COUNT(table.halves), spike ? 3640 : 6553);
        for (size_t row = 0; spike && row < count; row++) {
            table.halves[row * SAYSO_ITAKURA_TERMS + random_below(SAYSO_ITAKURA_TERMS)] = INT16_MIN;
        }
        fill_halves(input.halves, SAYSO_ITAKURA_TERMS, 32768);
        init_outputs();
        sayso_multiply_rows_i16(table.halves, input.halves, count, actual.words);
        portable_multiply_rows_i16(table.halves, input.halves, count, expected.words);
        CHECK(are_outputs_equal());
    }
}

static void dots_of_8_bits_match_at_every_width(void) {
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t count = 1 + round % MAX_ROWS, width = choose_width();
        fill_bytes(table.bytes, count * width);
        fill_bytes(input.bytes, width);
        init_outputs();
        sayso_multiply_rows_i8(table.bytes, input.bytes, width, count, actual.words);
        portable_multiply_rows_i8(table.bytes, input.bytes, width, count, expected.words);
        CHECK(are_outputs_equal());
    }
}

static void filter_matches_in_output_and_history(void) {
    for (size_t round = 0; round < ROUNDS; round++) {
        const sayso_layer layer = {.filter = table.bytes,
                                   .inputs = (uint8_t)choose_width(),
                                   .taps = (uint8_t)(2 + round % (MAX_TAPS - 1)),
                                   .filter_shift = (uint8_t)(round % 16)};
        fill_bytes(table.bytes, MAX_TAPS * SAYSO_MAX_WIDTH);
        fill_bytes(input.bytes, SAYSO_MAX_WIDTH);
        init_outputs();
        sayso_apply_filter(&layer, &actual.bytes[SAYSO_MAX_WIDTH], input.bytes, actual.bytes);
        portable_apply_filter(&layer, &expected.bytes[SAYSO_MAX_WIDTH], input.bytes,
                              expected.bytes);
        CHECK(are_outputs_equal());
    }
}

static void activation_matches_rectified_or_not(void) {
    for (size_t round = 0; round < ROUNDS; round++) {
        const sayso_layer layer = {.biases = table.halves,
                                   .outputs = (uint8_t)choose_width(),
                                   .shift = (uint8_t)(round % 16)};
        bool rectify = random_below(2);
        fill_halves(table.halves, SAYSO_MAX_WIDTH, 1 << random_below(16));
        fill_words(input.words, SAYSO_MAX_WIDTH, (1 << random_below(21)) + 1);
        init_outputs();
        sayso_apply_activation(&layer, input.words, rectify, actual.bytes);
        portable_apply_activation(&layer, input.words, rectify, expected.bytes);
        CHECK(are_outputs_equal());
    }
}

static uint32_t sparse_words[2][2 + 2 * SAYSO_MAX_WIDTH];
static sayso_sparse_vector *const vector = (sayso_sparse_vector *)sparse_words[0];
static sayso_sparse_vector *const expected_vector = (sayso_sparse_vector *)sparse_words[1];

static void sparse_filter_matches_in_entries_and_history(void) {
    for (size_t round = 0; round < ROUNDS; round++) {
        const uint8_t width = (uint8_t)(32 + 32 * random_below(4));
        const sayso_layer layer = {.filter = table.bytes,
                                   .inputs = width,
                                   .outputs = width,
                                   .filter_shift = (uint8_t)(round % 16)};
        fill_bytes(table.bytes, width * sizeof(sayso_sparse_filter));
        fill_bytes(input.bytes, width);
        fill_bytes(actual.bytes, sizeof actual);
        for (size_t i = 0; i < sizeof actual; i++) {
            input.bytes[i] &= INT8_MAX;
            actual.bytes[i] &= INT8_MAX;
        }
        expected = actual;
        sayso_apply_sparse_filter(&layer, (uint32_t *)actual.words, input.bytes, vector);
        portable_apply_sparse_filter(&layer, (uint32_t *)expected.words, input.bytes,
                                     expected_vector);
        CHECK(are_outputs_equal());
        CHECK(memcmp(vector, expected_vector, 8 + 8 * expected_vector->count) == 0);
    }
}

/* Columns overlap, so that the table is small. */
static void sparse_dots_match_at_every_density(void) {
    for (size_t round = 0; round < ROUNDS; round++) {
        const size_t width = 32 + 32 * random_below(4);
        fill_bytes(table.bytes, 512 + width / 2);
        if (round % 4 == 0) {
            memset(table.bytes, round % 8 == 0 ? 0xFF : 0, 512 + width / 2);
        }
        vector->count = round % 3 == 0 ? SAYSO_MAX_WIDTH : random_below(10);
        vector->sum = 0;
        for (size_t i = 0; i < vector->count; i++) {
            const uint32_t value =
                round % 2 ? 1 + random_below(SAYSO_MAX_ACTIVATION) : SAYSO_MAX_ACTIVATION;
            vector->entries[i] = (sayso_sparse_entry){16 * random_below(32), value};
            vector->sum += value;
        }
        sayso_pad_sparse_vector(vector);
        init_outputs();
        sayso_multiply_sparse(table.bytes, vector, width, actual.words);
        portable_multiply_sparse(table.bytes, vector, width, expected.words);
        CHECK(are_outputs_equal());
    }
}

/* This compares with the definition, since the kernel processes frames in pairs. */
static void format_1_paths_extend_the_best_of_three_predecessors(void) {
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t length = 1 + round % 16;
        fill_words(input.words, length, (1 << 19) + 1);
        fill_words(actual.words, COUNT(actual.words), 1 << 29);
        for (size_t i = 0; i < length; i++) {
            actual.words[i] += random_below(4) == 0 ? SAYSO_NO_PATH : 0;
        }
        expected = actual;
        sayso_extend_paths_v1(actual.words, input.words, length);
        for (size_t i = length; i-- > 0;) {
            int32_t from = sayso_max(expected.words[i], i > 0 ? expected.words[i - 1] : 0);
            from = sayso_max(from, i > 1 ? expected.words[i - 2] : SAYSO_NO_PATH);
            expected.words[i] = from + (input.words[i] >> SAYSO_DOT_SHIFT) * 256 + 1;
        }
        CHECK(are_outputs_equal());
    }
}

static void itakura_costs_match_for_dots_of_every_size(void) {
    for (size_t round = 0; round < 4 * ROUNDS; round++) {
        sayso_cells cells = {actual.words, input.words, table.halves, 1 + round % 32, 0, 0, 0};
        fill_halves(table.halves, cells.count, random_below(8) == 0 ? 32768 : 2048);
        choose_distribution();
        for (size_t i = 0; i < cells.count; i++) {
            input.words[i] =
                (draw_value(1 << 30) * 2 + (int32_t)random_below(2)) >> random_below(32);
        }
        fill_words(actual.words, COUNT(actual.words), 1 << 30);
        cells.residual_log2_q8 = draw_value(32 * 256);
        cells.previous_cost_q8 = draw_value(1 << 30);
        cells.min_previous_q8 = sayso_min(cells.previous_cost_q8, draw_value(1 << 30));
        expected = actual;
        sayso_extend_itakura(&cells);
        cells.costs_q8 = expected.words;
        portable_extend_itakura(&cells);
        CHECK(are_outputs_equal());
    }
}

static void fixed_point_helpers_match_wide_arithmetic(void) {
    for (size_t round = 0; round < 10 * ROUNDS; round++) {
        choose_distribution();
        int32_t sum = draw_value(1 << 29), value = draw_value(1 << 29);
        choose_distribution();
        int32_t factor = draw_value(32768), unsaturated = draw_value(1 << random_below(21));
        CHECK(sayso_multiply_add_q15(sum, value, factor) ==
              sum + (((int64_t)value * factor) >> 15));
        CHECK(sayso_saturate_i8(unsaturated) == sayso_clamp(unsaturated, INT8_MIN, INT8_MAX));
    }
}

void run_kernel_tests(void) {
    RUN(difference_matches_at_any_length_and_alignment);
    RUN(window_matches_in_place_and_out_of_place);
    RUN(half_band_matches_in_place);
    RUN(correlation_matches_at_every_order);
    RUN(dots_of_16_bits_match);
    RUN(dots_of_8_bits_match_at_every_width);
    RUN(filter_matches_in_output_and_history);
    RUN(activation_matches_rectified_or_not);
    RUN(sparse_filter_matches_in_entries_and_history);
    RUN(sparse_dots_match_at_every_density);
    RUN(format_1_paths_extend_the_best_of_three_predecessors);
    RUN(itakura_costs_match_for_dots_of_every_size);
    RUN(fixed_point_helpers_match_wide_arithmetic);
}
