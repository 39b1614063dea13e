/* The measurements of `sayso doctor`. */
#ifndef SAYSO_DIAGNOSTICS_H
#define SAYSO_DIAGNOSTICS_H

#include "service.h"

#define NO_OFFSET INT32_MIN

/* This is also the layout of the reply. Powers are mean squares of one block's samples. */
typedef struct {
    uint32_t expected_answer;
    uint32_t answer;
    uint32_t test_samples;
    uint32_t busy_ticks;
    uint32_t microphone_rate_hz; /* nominal; 0 if the microphone is not running */
    uint32_t microphone_samples;
    uint32_t timed_samples; /* the samples that arrived during `timed_ticks` */
    uint32_t timed_ticks;
    uint32_t overruns;
    uint32_t min_power;
    uint32_t max_power;
    uint32_t peak;
    uint32_t clipped_samples;
    int32_t offset; /* from port_microphone_offset(), or NO_OFFSET */
} diagnostics;

/* Run the model on three seconds of a test signal while the microphone is metered, and write
 * `result` (out). This overwrites the engine and its work buffer. */
void run_diagnostics(const service_context *context, diagnostics *result);

#endif
