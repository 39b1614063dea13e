/* Dual-phase encoding runs the encoder twice per step, one hop apart, and averages the embeddings.
 * Much of the encoder's error depends on the step alignment, and so averages out. */
#include "../frontend/frontend.h"
#include "encoder.h"
#include "layer.h"

/* Both phases use a block of matrix rows in turn. These 4 kB stay in the cache of a serial flash,
 * which is then read only once per step. */
#define BLOCK_ROWS 32

/* Offsets in the first layer's input. */
enum {
    LATEST_FRAME = SAYSO_FEATURES,
    AUXILIARY = LATEST_FRAME + SAYSO_FEATURES,
    NORMALISED = AUXILIARY + SAYSO_AUXILIARY_FEATURES
};

typedef struct {
    int32_t values[SAYSO_LAYER_WORDS];
    int32_t input[SAYSO_LAYER_WORDS];
    sayso_normalisation_state normalisation;
} phase;

/* The initial state is all zeros. */
typedef struct {
    sayso_auxiliary_state auxiliary; /* first, as in any encoder's history */
    phase phases[SAYSO_HOPS_PER_STEP];
    int32_t previous_frame[SAYSO_FEATURES / 4];
    int8_t histories[]; /* layer by layer, one for each phase */
} dual_phase_state;

SAYSO_COLD size_t sayso_count_dual_phase_bytes(const sayso_model *model) {
    return sizeof(dual_phase_state) + SAYSO_HOPS_PER_STEP * sayso_count_layer_histories(model);
}

/* I/O phases[SAYSO_HOPS_PER_STEP]; O dots[BLOCK_ROWS]: scratch. */
static void apply_matrix(const sayso_layer *layer, bool last, phase *phases, int32_t *dots) {
    sayso_layer block = *layer;
    for (size_t row = 0; row < layer->outputs; row += block.outputs) {
        const size_t remaining = layer->outputs - row;
        block.outputs = (uint8_t)(remaining < BLOCK_ROWS ? remaining : BLOCK_ROWS);
        for (phase *current = phases; current < phases + SAYSO_HOPS_PER_STEP; current++) {
            sayso_multiply_rows_i8(block.weights, (int8_t *)current->input, block.inputs,
                                   block.outputs, dots);
            sayso_apply_activation(&block, dots, !last, (int8_t *)current->values + row);
        }
        block.weights += block.outputs * block.inputs;
        block.biases += block.outputs;
    }
}

static void run_dense_layers(const sayso_model *model, dual_phase_state *state, int32_t *scratch) {
    const sayso_layer *last = &model->layers[model->layer_count - 1];
    phase *phases = state->phases;
    int8_t *history = state->histories;
    for (const sayso_layer *layer = model->layers; layer <= last; layer++) {
        for (phase *current = phases; current < phases + SAYSO_HOPS_PER_STEP; current++) {
            sayso_prepare_layer_input(layer, history, (int8_t *)current->values,
                                      (int8_t *)current->input);
            history += sayso_count_history_bytes(layer);
        }
        apply_matrix(layer, layer == last, phases, scratch);
    }
}

SAYSO_NOINLINE static void run_phases(const sayso_model *model, dual_phase_state *state,
                                      int32_t *scratch, sayso_embedding *embedding) {
    const sayso_layer *last = &model->layers[model->layer_count - 1];
    phase *phases = state->phases;
    if (model->encoding->run_network == NULL) {
        run_dense_layers(model, state, scratch);
    } else {
        for (size_t i = 0; i < SAYSO_HOPS_PER_STEP; i++) {
            int8_t *values = (int8_t *)phases[i].values;
            sayso_copy_values((int8_t *)scratch, values, model->layers[0].inputs);
            model->encoding->run_network(model, state->histories, i, scratch);
            sayso_copy_values(values, (int8_t *)scratch, last->outputs);
        }
    }
    sayso_average_phases((int8_t *)phases[0].values, (int8_t *)phases[1].values, last->outputs,
                         embedding);
}

sayso_encoder_event sayso_encode_dual_phase(sayso_encoder *encoder, int8_t *history,
                                            const sayso_model *model, sayso_frontend *frontend,
                                            sayso_embedding *embedding) {
    dual_phase_state *state = (dual_phase_state *)history;
    phase *current = &state->phases[encoder->mid_step];
    int8_t *inputs = (int8_t *)current->values;
    if (!sayso_compute_features(&encoder->levels, frontend, model->order, model->noise_floor_shift,
                                &inputs[LATEST_FRAME])) {
        return SAYSO_NO_ACTIVITY;
    }
    sayso_copy_words(inputs, state->previous_frame, SAYSO_FEATURES / 4);
    sayso_copy_words(state->previous_frame, &inputs[LATEST_FRAME], SAYSO_FEATURES / 4);
    sayso_compute_auxiliary_features(&state->auxiliary, frontend, &inputs[AUXILIARY]);
    sayso_compute_normalised_features(&current->normalisation, frontend, &inputs[LATEST_FRAME],
                                      &inputs[NORMALISED]);
    encoder->mid_step = !encoder->mid_step;
    if (encoder->mid_step) {
        return SAYSO_MID_STEP;
    }
    run_phases(model, state, sayso_get_scratch(frontend), embedding);
    return SAYSO_STEP_ENCODED;
}

const sayso_encoding sayso_staggered = {sayso_count_dual_phase_bytes, sayso_encode_dual_phase,
                                        NULL};
