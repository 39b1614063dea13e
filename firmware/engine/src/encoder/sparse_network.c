/* An encoder with sparse blocks; see kernels/sparse.h. Only its models link this code.
 *
 * The layers' state is a workspace, which all blocks share, and then each phase's histories. */
#include "../fixed.h"
#include "../kernels/sparse.h"
#include "encoder.h"
#include "layer.h"

/* The workspace is the dots and the sparse vector of the widest block. */
SAYSO_NOINLINE static size_t count_workspace_bytes(const sayso_model *model) {
    int32_t width = 0;
    for (size_t i = 0; i < model->layer_count; i++) {
        width = sayso_max(width, model->layers[i].inputs);
    }
    return sizeof(sayso_sparse_vector) +
           (size_t)width * (sizeof(int32_t) + sizeof(sayso_sparse_entry));
}

static void run_block(const sayso_layer *layer, uint32_t *history, int32_t *workspace,
                      int8_t *values) {
    sayso_sparse_vector *activations = (sayso_sparse_vector *)&workspace[layer->outputs];
    sayso_apply_sparse_filter(layer, history, values, activations);
    sayso_pad_sparse_vector(activations);
    sayso_multiply_sparse(layer->weights, activations, layer->outputs, workspace);
    sayso_apply_activation(layer, workspace, true, values);
}

static void run_network(const sayso_model *model, int8_t *state, size_t phase, int32_t *scratch) {
    const sayso_layer *last = &model->layers[model->layer_count - 1];
    int8_t *history =
        state + count_workspace_bytes(model) + phase * sayso_count_layer_histories(model);
    for (const sayso_layer *layer = model->layers; layer <= last; layer++) {
        if (layer->is_sparse) {
            run_block(layer, (uint32_t *)history, (int32_t *)state, (int8_t *)scratch);
        } else {
            sayso_run_dense_layer(layer, history, layer == last, scratch);
        }
        history += sayso_count_history_bytes(layer);
    }
}

SAYSO_COLD static size_t count_single_phase_bytes(const sayso_model *model) {
    return sayso_count_encoder_state_bytes(model) + count_workspace_bytes(model);
}

SAYSO_COLD static size_t count_dual_phase_bytes(const sayso_model *model) {
    return sayso_count_dual_phase_bytes(model) + count_workspace_bytes(model);
}

const sayso_encoding sayso_sparse = {count_single_phase_bytes, sayso_encode_frame, run_network};
const sayso_encoding sayso_sparse_dual_phase = {count_dual_phase_bytes, sayso_encode_dual_phase,
                                                run_network};
