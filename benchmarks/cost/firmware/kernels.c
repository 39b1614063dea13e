/* The engine's kernels and CMSIS-DSP's on each frame of audio.raw. For each frame it reports the
 * ticks of an empty job and then of each pair, and it ends with an error if two exact results
 * differ. */
#include "arm_math.h"
#include "decoder/dtw.h"
#include "frontend/frontend.h"
#include "frontend/window.h"
#include "itakura/itakura.h"
#include "mel_tables.h"
#include "report.h"

#define ORDER (SAYSO_ITAKURA_TERMS - 1)
#define ROWS 48
#define SIDE 16 /* of a DTW table */

static sayso_frontend frontend;
static sayso_lpc lpc;
static sayso_itakura_frame itakura_frame;
static int16_t frame[SAYSO_MAX_ORDER + SAYSO_FRAME_SAMPLES] __ALIGNED(4);
static int16_t *const samples = &frame[SAYSO_MAX_ORDER];
static int16_t rows_q15[ROWS * SAYSO_ITAKURA_TERMS] __ALIGNED(4), gains_q8[SIDE];
static int8_t rows_q7[ROWS * ROWS] __ALIGNED(4);
static int8_t features[ROWS] __ALIGNED(4), outputs[ROWS] __ALIGNED(4);
static int32_t sayso_dots[ROWS], cmsis_dots[ROWS], paths[SIDE], cell_dots[SIDE][SIDE];
static q63_t wide[ROWS];
static float32_t vectors[2 * SIDE][SAYSO_ITAKURA_TERMS], costs[SIDE * SIDE], table[SIDE * SIDE];
static q15_t spectrum_input[FFT_POINTS];
static arm_mfcc_instance_q15 mfcc;

static void run_empty_job(void) {
}

static void run_sayso_autocorrelation(void) {
    memset(lpc.lags, 0, SAYSO_ITAKURA_TERMS * sizeof *lpc.lags);
    sayso_accumulate_lags_to_9(samples, ORDER, lpc.lags);
    sayso_accumulate_lags_to_9(samples + SAYSO_HOP_SAMPLES, ORDER, lpc.lags);
}

static void run_cmsis_autocorrelation(void) {
    for (size_t lag = 0; lag <= ORDER; lag++) {
        arm_dot_prod_q15(samples, samples + lag, SAYSO_FRAME_SAMPLES - lag, &wide[lag]);
    }
}

static void run_sayso_predictor(void) {
    sayso_solve_lpc(&lpc, ORDER, 10, sayso_get_scratch(&frontend));
}

static void run_cmsis_predictor(void) {
    q31_t error;
    arm_levinson_durbin_q31(lpc.lags, cmsis_dots, &error, ORDER);
}

static void run_sayso_dots_q15(void) {
    sayso_multiply_rows_i16(rows_q15, itakura_frame.lags_q15, ROWS, sayso_dots);
}

static void run_cmsis_dots_q15(void) {
    for (size_t row = 0; row < ROWS; row++) {
        arm_dot_prod_q15(&rows_q15[row * SAYSO_ITAKURA_TERMS], itakura_frame.lags_q15,
                         SAYSO_ITAKURA_TERMS, &wide[row]);
    }
}

static void run_sayso_dots_q7(void) {
    sayso_multiply_rows_i8(rows_q7, features, 16, ROWS, sayso_dots);
}

static void run_cmsis_dots_q7(void) {
    for (size_t row = 0; row < ROWS; row++) {
        arm_dot_prod_q7(&rows_q7[row * 16], features, 16, &cmsis_dots[row]);
    }
}

static void run_sayso_matrix(void) {
    const sayso_layer layer = {.biases = rows_q15, .outputs = ROWS, .shift = 7};
    sayso_multiply_rows_i8(rows_q7, features, ROWS, ROWS, sayso_dots);
    sayso_apply_activation(&layer, sayso_dots, true, outputs);
}

static void run_cmsis_matrix(void) {
    const arm_matrix_instance_q7 matrix = {ROWS, ROWS, rows_q7};
    arm_mat_vec_mult_q7(&matrix, features, outputs);
}

static void run_sayso_dtw(void) {
    static sayso_path_history histories[SIDE - 1];
    sayso_path_step state = {.length = SIDE, .cutoff = INT16_MIN};
    for (size_t step = 0; step < SIDE; step++) {
        sayso_advance_path_clock(&state.clock, false);
        state.live_count = SIDE - 1;
        sayso_extend_paths(&state, histories, cell_dots[step]);
    }
}

static void run_cmsis_dtw(void) {
    arm_matrix_instance_f32 from = {SIDE, SIDE, costs}, to = {SIDE, SIDE, table};
    float32_t distance;
    arm_dtw_distance_f32(&from, NULL, &to, &distance);
}

/* The frame index starts at SIDE, so that no cell is skipped. */
static void run_sayso_dtw_with_costs(void) {
    for (size_t step = 0; step < SIDE; step++) {
        sayso_advance_itakura_dtw(&itakura_frame, SIDE + step, rows_q15, gains_q8, SIDE, paths);
    }
}

static void run_cmsis_dtw_with_costs(void) {
    for (size_t cell = 0; cell < SIDE * SIDE; cell++) {
        costs[cell] = arm_euclidean_distance_f32(vectors[cell / SIDE], vectors[SIDE + cell % SIDE],
                                                 SAYSO_ITAKURA_TERMS);
    }
    run_cmsis_dtw();
}

static void run_sayso_cepstrum(void) {
    sayso_autocorrelate_frame(&frontend, sayso_accumulate_lags, CEPSTRA, lpc.lags);
    sayso_solve_lpc(&lpc, CEPSTRA, 10, sayso_get_scratch(&frontend));
    sayso_lpc_to_cepstrum(&lpc, CEPSTRA, CEPSTRA, features, sayso_get_scratch(&frontend));
}

static void run_cmsis_cepstrum(void) {
    static q31_t scratch[2 * FFT_POINTS];
    q15_t cepstrum[CEPSTRA];
    arm_mfcc_q15(&mfcc, spectrum_input, cepstrum, scratch);
}

__attribute__((noipa)) static void measure_job(void (*job)(void)) {
    const uint32_t before = port_ticks();
    job();
    write_word(port_ticks() - before);
}

#define MEASURE_BOTH(job) (measure_job(run_sayso_##job), measure_job(run_cmsis_##job))

/* Templates and DTW sequences are made of the latest frames. */
static void store_frame(size_t index) {
    for (size_t i = 0; i < SAYSO_ITAKURA_TERMS; i++) {
        for (size_t row = index % 4; row < ROWS; row += 4) {
            rows_q15[row * SAYSO_ITAKURA_TERMS + i] = (int16_t)(itakura_frame.lags_q15[i] / 8);
        }
        for (size_t row = index % 4; row < 2 * SIDE; row += 4) {
            vectors[row][i] = (float32_t)(itakura_frame.lags_q15[i] + (int32_t)row);
        }
    }
    memcpy(&rows_q7[index * 16 % sizeof rows_q7], features, 16);
}

__attribute__((noinline)) static bool compare_on_frame(size_t index) {
    bool equal = true;
    const unsigned shift = (unsigned)(frontend.level_q8 / 512 + 1);
    sayso_write_falling_window(&samples[SAYSO_HOP_SAMPLES]);
    for (size_t half = 0; half < 2; half++) {
        sayso_apply_window(&frontend.hops[frontend.newer ^ !half].samples[SAYSO_MAX_ORDER],
                           half ? &samples[SAYSO_HOP_SAMPLES] : sayso_rising_window_q15, shift,
                           &samples[half * SAYSO_HOP_SAMPLES]);
    }
    memcpy(spectrum_input, samples, sizeof spectrum_input);
    measure_job(run_empty_job);
    MEASURE_BOTH(cepstrum);
    MEASURE_BOTH(autocorrelation);
    for (size_t lag = 0; lag <= ORDER; lag++) {
        equal &= lpc.lags[lag] == wide[lag];
    }
    MEASURE_BOTH(predictor);
    sayso_lpc_to_itakura_frame(&lpc, &itakura_frame);
    store_frame(index);
    MEASURE_BOTH(dots_q15);
    for (size_t row = 0; row < ROWS; row++) {
        equal &= sayso_dots[row] == wide[row];
    }
    MEASURE_BOTH(dots_q7);
    equal &= memcmp(sayso_dots, cmsis_dots, sizeof sayso_dots) == 0;
    MEASURE_BOTH(matrix);
    MEASURE_BOTH(dtw_with_costs);
    for (size_t step = 0; step < SIDE; step++) {
        sayso_multiply_rows_i8(&rows_q7[step * 16], features, 16, SIDE, cell_dots[step]);
    }
    MEASURE_BOTH(dtw);
    return equal;
}

int main(void) {
    static int16_t hop[SAYSO_HOP_SAMPLES];
    port_start();
    arm_mfcc_init_256_q15(&mfcc, MEL_FILTERS, CEPSTRA, dct, filter_starts, filter_lengths, filters,
                          window);
    sayso_reset_frontend(&frontend);
    const uint32_t audio = open_audio();
    for (size_t index = 0; read_audio(audio, hop, sizeof hop); index++) {
        const int16_t *next = hop;
        size_t count = SAYSO_HOP_SAMPLES;
        sayso_consume_samples(&frontend, &next, &count);
        if (!compare_on_frame(index)) {
            return 1;
        }
    }
    return 0;
}
