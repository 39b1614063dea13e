/* The encoder's dense layers. */
#ifndef SAYSO_LAYER_H
#define SAYSO_LAYER_H

#include "../aligned_copy.h"
#include "encoder.h"

#define SAYSO_LAYER_WORDS (SAYSO_MAX_WIDTH / 4)

static inline size_t sayso_count_history_bytes(const sayso_layer *layer) {
    return layer->taps == 0 ? 0 : (layer->taps - 1u) * layer->inputs;
}

/* Returns the bytes of all layers' histories, for one phase. */
size_t sayso_count_layer_histories(const sayso_model *model);

/* I/O history[sayso_count_history_bytes]. I/O scratch[SAYSO_SCRATCH_WORDS]: starts with the layer's
 * input on entry, and with its output on return. */
void sayso_run_dense_layer(const sayso_layer *layer, int8_t *history, bool last, int32_t *scratch);

/* Runs all layers for `phase` 0 or 1. I/O state: the layers' part of `history`.
 * I/O scratch[SAYSO_SCRATCH_WORDS]: starts with the input on entry, and the output on return. */
static inline void sayso_run_network(const sayso_model *model, int8_t *state, size_t phase,
                                     int32_t *scratch) {
    if (model->encoding != NULL && model->encoding->run_network != NULL) {
        model->encoding->run_network(model, state, phase, scratch);
        return;
    }
    const sayso_layer *last = &model->layers[model->layer_count - 1];
    state += phase > 0 ? sayso_count_layer_histories(model) : 0;
    for (const sayso_layer *layer = model->layers; layer <= last; layer++) {
        sayso_run_dense_layer(layer, state, layer == last, scratch);
        state += sayso_count_history_bytes(layer);
    }
}

/* O to[count]; I from[count]. `count` is a multiple of 16. */
void sayso_copy_values(int8_t *to, const int8_t *from, size_t count);

/* Shifts I/O values[4 * words] right with rounding. After ReLU, no byte's sum exceeds 255. */
static inline void sayso_shift_residual(int8_t *values, size_t words, unsigned shift) {
    const uint32_t rounding = 0x01010101u * (1u << shift >> 1),
                   mask = 0x01010101u * (0xFFu >> shift);
    for (size_t i = 0; i < words; i++) {
        ((sayso_word *)values)[i] = ((((sayso_word *)values)[i] + rounding) >> shift) & mask;
    }
}

/* O input[inputs]: the matrix's input. I/O history[taps - 1][inputs]. I/O values: the previous
 * layer's output on entry, and the residual to add to the matrix's output on return. */
static inline void sayso_prepare_layer_input(const sayso_layer *layer, int8_t *history,
                                             int8_t *values, int8_t *input) {
    if (layer->taps == 0) {
        sayso_copy_values(input, values, layer->inputs);
        for (size_t i = 0; i < layer->outputs; i += 16) {
            sayso_clear_words(&values[i], 4);
        }
    } else {
        sayso_apply_filter(layer, history, values, input);
        if (layer->residual_shift > 0) {
            sayso_shift_residual(values, layer->inputs / 4u, layer->residual_shift);
        }
    }
}

#endif
