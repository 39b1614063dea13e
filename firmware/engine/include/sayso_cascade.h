/* Waiting for a wake word at a small model's cost, with a large model's accuracy.
 *
 * The gate, a small model of the wake word, listens all the time. The main model runs only on the
 * buffered features around the gate's candidates, and while the wake window is open.
 *
 *     static sayso_cascade cascade;
 *     static int32_t work[SAYSO_MODEL_WORK_WORDS + GATE_MODEL_WORK_WORDS];
 *     sayso_init_cascade(&cascade, &engine, &sayso_trained_model, &gate_trained_model, work,
 *                        sizeof work / sizeof *work, on_command, NULL);
 *
 * The engine is then used as in sayso.h. A firmware that calls none of this links none of it. */
#ifndef SAYSO_CASCADE_H
#define SAYSO_CASCADE_H

#include "sayso.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The buffer holds 2.56 s. A wake word should be at most 1.8 s long. */
#define SAYSO_CASCADE_HOPS 128

/* Private: what the main model needs of the front end for one hop. */
typedef struct {
    int32_t features[12];
    int16_t level_q8, floor_q8, low_levels_q8[2];
    uint8_t hangover;
    bool ended;
    bool ends_step;
} sayso_buffered_hop;

typedef struct {
    /* Private. */
    sayso_model model; /* the main one, with the cascade's method and encoding */
    const sayso_model *main_model, *gate;
    int32_t *gate_work;
    int32_t state[37];
    sayso_buffered_hop hops[SAYSO_CASCADE_HOPS];

    /* The hops on which the main encoder has run since the last reset, for measuring its duty
     * cycle. */
    uint32_t encoded_hops;
    /* How far below its threshold the gate now accepts a candidate, in 1/16 log odds. */
    int32_t margin;
} sayso_cascade;

/* As sayso_init. `gate` has the small encoder, and `model` a larger one; otherwise the
 * result is SAYSO_WRONG_ENCODER. Any keyword of `gate` starts the main model. The gate's threshold
 * adapts to the background, so that the main encoder runs for at most about 2.5% of the time.
 *
 * `cascade` and both models must outlive `engine`. Keywords cannot be enrolled in a cascade. */
sayso_status sayso_init_cascade(sayso_cascade *cascade, sayso_engine *engine,
                                const sayso_model *model, const sayso_model *gate, int32_t *work,
                                size_t work_words, sayso_handler on_command, void *context);

#ifdef __cplusplus
}
#endif

#endif
