#include "encoder.h"

#include "../fixed.h"
#include "../frontend/frontend.h"
#include "layer.h"

#define STEP_BYTES (SAYSO_HOPS_PER_STEP * SAYSO_FEATURES)

SAYSO_NOINLINE void sayso_copy_values(int8_t *to, const int8_t *from, size_t count) {
    for (const int8_t *end = from + count; from != end; from += 16, to += 16) {
        sayso_copy_words(to, from, 4);
    }
}

static size_t count_auxiliary_bytes(const sayso_model *model) {
    return model->cues != NULL ? sizeof(sayso_auxiliary_state) : 0;
}

/* Only a step's last frame has auxiliary features. They follow its basic features, and precede any
 * mean-normalised ones. */
static size_t count_last_frame_bytes(const sayso_model *model) {
    return model->cues != NULL ? SAYSO_FEATURES + SAYSO_AUXILIARY_FEATURES : SAYSO_FEATURES;
}

/* The layers' history begins with the features of the frames before that one, oldest first. */
SAYSO_NOINLINE static size_t count_earlier_frame_bytes(const sayso_model *model) {
    return model->layers[0].inputs - count_last_frame_bytes(model) -
           model->trends * SAYSO_NORMALISED_FEATURES;
}

SAYSO_NOINLINE static size_t count_feature_state_bytes(const sayso_model *model) {
    return count_auxiliary_bytes(model) + model->trends * sizeof(sayso_normalisation_state);
}

SAYSO_COLD size_t sayso_count_layer_histories(const sayso_model *model) {
    size_t bytes = 0;
    for (size_t i = 0; i < model->layer_count; i++) {
        bytes += sayso_count_history_bytes(&model->layers[i]);
    }
    return bytes;
}

SAYSO_COLD size_t sayso_count_encoder_state_bytes(const sayso_model *model) {
    return count_feature_state_bytes(model) + count_earlier_frame_bytes(model) +
           sayso_count_layer_histories(model);
}

/* `scratch` holds the activations, the matrix's input, then a block of dots. */
SAYSO_COLD SAYSO_NOINLINE void sayso_run_dense_layer(const sayso_layer *layer, int8_t *history,
                                                     bool last, int32_t *scratch) {
    int8_t *values = (int8_t *)scratch, *input = (int8_t *)&scratch[SAYSO_LAYER_WORDS];
    int32_t *dots = &scratch[SAYSO_LAYER_WORDS + layer->inputs / 4u];
    const size_t capacity = (size_t)(&scratch[SAYSO_SCRATCH_WORDS] - dots) & ~(size_t)7;
    sayso_prepare_layer_input(layer, history, values, input);
    const int8_t *weights = layer->weights;
    sayso_layer block; /* only the fields of sayso_apply_activation */
    block.biases = layer->biases;
    block.shift = layer->shift;
    for (size_t remaining = layer->outputs; remaining > 0; remaining -= block.outputs) {
        block.outputs = (uint8_t)(remaining < capacity ? remaining : capacity);
        sayso_multiply_rows_i8(weights, input, layer->inputs, block.outputs, dots);
        sayso_apply_activation(&block, dots, !last, values);
        weights += block.outputs * layer->inputs;
        block.biases += block.outputs;
        values += block.outputs;
    }
}

/* On entry `embedding` holds the last frame's features, and `scratch` any mean-normalised ones. */
SAYSO_COLD static void run_layers(const sayso_model *model, int8_t *history, int32_t *scratch,
                                  int8_t *embedding) {
    const sayso_layer *last = &model->layers[model->layer_count - 1];
    const size_t earlier = count_earlier_frame_bytes(model);
    int8_t *values = (int8_t *)scratch;
    sayso_copy_values(values, history, earlier);
    sayso_copy_values(values + earlier, embedding, count_last_frame_bytes(model));
    if (earlier > 0) {
        sayso_copy_values(history, values + STEP_BYTES, earlier - SAYSO_FEATURES);
    }
    sayso_run_network(model, history + earlier, 0, scratch);
    sayso_copy_values(embedding, values, last->outputs);
}

SAYSO_COLD sayso_encoder_event sayso_encode_frame(sayso_encoder *encoder, int8_t *history,
                                                  const sayso_model *model,
                                                  sayso_frontend *frontend,
                                                  sayso_embedding *embedding) {
    sayso_auxiliary_state *auxiliary_state = (sayso_auxiliary_state *)history;
    int8_t *features = embedding->values;
    sayso_normalisation_state *normalisation_state =
        (sayso_normalisation_state *)&history[count_auxiliary_bytes(model)];
    history += count_feature_state_bytes(model);
    if (!encoder->mid_step) { /* A one-frame first layer skips this frame's LPC. */
        const size_t earlier = count_earlier_frame_bytes(model);
        features = earlier > 0 ? &history[earlier - SAYSO_FEATURES] : NULL;
    }
    if (!sayso_compute_features(&encoder->levels, frontend, model->order, model->noise_floor_shift,
                                features)) {
        return SAYSO_NO_ACTIVITY;
    }
    encoder->mid_step = !encoder->mid_step;
    if (model->cues != NULL) {
        model->cues->step(auxiliary_state, frontend,
                          encoder->mid_step ? NULL : &embedding->values[SAYSO_FEATURES]);
    }
    if (encoder->mid_step) {
        return SAYSO_MID_STEP;
    }
    int32_t *scratch = sayso_get_scratch(frontend);
    if (model->trends) {
        int8_t *inputs_end = (int8_t *)scratch + model->layers[0].inputs;
        sayso_compute_normalised_features(normalisation_state, frontend, features,
                                          inputs_end - SAYSO_NORMALISED_FEATURES);
    }
    run_layers(model, history, scratch, embedding->values);
    return SAYSO_STEP_ENCODED;
}

/* The energy is at most 2^19, so it fits 32 bits in Q8. */
SAYSO_COLD int32_t sayso_compute_norm_q4(const int8_t *vector, size_t width) {
    int32_t energy;
    sayso_multiply_rows_i8(vector, vector, width, 1, &energy);
    return sayso_sqrt(energy << 8);
}

void sayso_normalise_embedding(sayso_embedding *vector, size_t width) {
    const int32_t gain_q12 =
        sayso_divide(127 << 16, sayso_max(sayso_compute_norm_q4(vector->values, width), 1));
    for (size_t i = 0; i < width; i++) {
        vector->values[i] = (int8_t)sayso_saturate_i8((vector->values[i] * gain_q12 + 2048) >> 12);
    }
}
