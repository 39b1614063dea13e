/* The microphone paces the test signal, block for block, so the load and the overruns are those of
 * continuous speech. The loop polls rather than sleeps: an iteration that takes longer than a poll
 * was either work or an interrupt, so the busy time includes the port's handlers. */
#include "diagnostics.h"

#include <string.h>

#include "port.h"

#define TEST_SECONDS 3u
#define CHUNK_SAMPLES 32u
#define MAX_POLL_TICKS (BOARD_TICK_HZ / 50000u + 1u)  /* 20 us */
#define MICROPHONE_TIMEOUT_TICKS (BOARD_TICK_HZ / 2u) /* The test then continues unpaced. */
#define CLIPPING_LEVEL 32000u

#if BOARD_MICROPHONE
#pragma weak port_microphone_offset
#endif

/* Two sawtooth waves that change pitch every 1024 samples. Every fourth segment is 36 dB quieter,
 * which holds the noise floor down. toolchain/known_answer.py generates the same signal. */
static int16_t get_test_sample(uint32_t index) {
    const uint32_t segment = index >> 10, hash = (segment + 1u) * 0x9E3779B1u;
    const uint32_t phase = index * (0x02000000u + (hash >> 6));
    const uint32_t sum = (phase >> 19) + (phase * (2u + (hash >> 8 & 15u)) >> 20);
    return (int16_t)(segment % 4u ? sum : sum >> 6);
}

static void push_test_signal(sayso_engine *engine, uint32_t end_index, diagnostics *result) {
    int16_t chunk[CHUNK_SAMPLES];
    while (result->test_samples < end_index) {
        size_t count = 0;
        while (count < CHUNK_SAMPLES && result->test_samples < end_index) {
            chunk[count++] = get_test_sample(result->test_samples++);
        }
        sayso_push_at_model_rate(engine, chunk, count);
    }
}

#if BOARD_MICROPHONE

static void meter_block(const int16_t *samples, size_t count, diagnostics *result) {
    uint64_t energy = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t magnitude = (uint32_t)(samples[i] < 0 ? -samples[i] : samples[i]);
        energy += magnitude * magnitude;
        result->peak = magnitude > result->peak ? magnitude : result->peak;
        result->clipped_samples += magnitude >= CLIPPING_LEVEL;
    }
    const uint32_t power = (uint32_t)((energy + count - 1u) / count);
    if (result->microphone_samples == 0 || power < result->min_power) {
        result->min_power = power;
    }
    result->max_power = power > result->max_power ? power : result->max_power;
    result->microphone_samples += (uint32_t)count;
}

/* Push the test signal up to `total_samples`, or until the microphone times out. */
static void run_paced_test(const service_context *context, uint32_t total_samples,
                           diagnostics *result) {
    const int16_t *samples;
    while (port_microphone_read(&samples)) {
    }
    const uint32_t rate_ratio = context->active->sample_rate / context->microphone_rate_hz;
    const uint32_t initial_overruns = port_microphone_overruns();
    uint32_t previous_ticks = port_ticks(), block_ticks = previous_ticks;
    uint32_t first_timed_ticks = 0, first_timed_samples = 0;
    bool was_waiting = false;
    while (result->test_samples < total_samples &&
           previous_ticks - block_ticks < MICROPHONE_TIMEOUT_TICKS) {
        const size_t count = port_microphone_read(&samples);
        if (count) {
            block_ticks = port_ticks();
            meter_block(samples, count, result);
            /* Only a block that did not wait in the queue has a known time of arrival. */
            if (was_waiting && first_timed_samples == 0) {
                first_timed_ticks = block_ticks;
                first_timed_samples = result->microphone_samples;
            } else if (was_waiting) {
                result->timed_ticks = block_ticks - first_timed_ticks;
                result->timed_samples = result->microphone_samples - first_timed_samples;
            }
            const uint32_t end_index = result->microphone_samples * rate_ratio;
            push_test_signal(context->engine, end_index < total_samples ? end_index : total_samples,
                             result);
        }
        const uint32_t now = port_ticks();
        if (count || now - previous_ticks > MAX_POLL_TICKS) {
            result->busy_ticks += now - previous_ticks;
        }
        previous_ticks = now;
        was_waiting = count == 0;
    }
    result->overruns = port_microphone_overruns() - initial_overruns;
    if (port_microphone_offset != NULL) {
        result->offset = port_microphone_offset();
    }
}

#endif

/* Their workspace is in the work buffer, and its layout depends on the core. */
static bool has_sparse_blocks(const sayso_model *model) {
    for (size_t i = 0; i < model->layer_count; i++) {
        if (model->layers[i].is_sparse) {
            return true;
        }
    }
    return false;
}

void run_diagnostics(const service_context *context, diagnostics *result) {
    const active_model *active = context->active;
    const size_t work_bytes = active->model_work_words * sizeof *active->work;
    const uint32_t total_samples = TEST_SECONDS * active->sample_rate;
    memset(result, 0, sizeof *result);
    result->expected_answer = active->known_answer;
    result->microphone_rate_hz = context->microphone_rate_hz;
    result->offset = NO_OFFSET;
    memset(active->work, 0, work_bytes);
    sayso_init(context->engine, active->model, active->work, active->model_work_words, NULL, NULL);
#if BOARD_MICROPHONE
    if (context->microphone_rate_hz) {
        run_paced_test(context, total_samples, result);
    }
#endif
    const uint32_t start_ticks = port_ticks();
    push_test_signal(context->engine, total_samples, result);
    result->busy_ticks += port_ticks() - start_ticks;

    /* The work buffer holds the state of every stage, so it also tests a model with no keywords. */
    sayso_result best;
    sayso_best(context->engine, true, &best);
    const size_t checked_bytes = has_sparse_blocks(active->model) ? 0 : work_bytes;
    result->answer = sayso_compute_crc32(active->work, checked_bytes) ^ (uint32_t)best.score;
}
