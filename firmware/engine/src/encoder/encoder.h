/* The encoder: a small neural network that maps the latest frames to one embedding per step. */
#ifndef SAYSO_ENCODER_H
#define SAYSO_ENCODER_H

#include "../frontend/auxiliary_features.h"
#include "../frontend/frame_features.h"
#include "../frontend/mean_normalisation.h"
#include "../kernels/kernels.h"

#define SAYSO_HOPS_PER_STEP 2
#define SAYSO_MAX_EMBEDDING_WIDTH 32
/* Normalisation gives 127, with an error of at most 2.9% in the gain and 0.5 in each value. */
#define SAYSO_MAX_EMBEDDING_NORM 134

typedef union {
    int8_t values[SAYSO_MAX_EMBEDDING_WIDTH];
    uint32_t alignment; /* kernels load four values at a time */
} sayso_embedding;

/* The initial state is all zeros. */
typedef struct {
    sayso_level_state levels;
    bool mid_step;
} sayso_encoder;

typedef enum { SAYSO_NO_ACTIVITY, SAYSO_MID_STEP, SAYSO_STEP_ENCODED } sayso_encoder_event;

/* Returns the size of `history`: the feature state and the layers' past inputs, initially zero. */
size_t sayso_count_encoder_state_bytes(const sayso_model *model);

/* Processes every completed frame, skipping idle ones as if they were cut out. Uses the front end's
 * scratch. I/O history[sayso_count_encoder_state_bytes]; O embedding: valid on
 * SAYSO_STEP_ENCODED. */
sayso_encoder_event sayso_encode_frame(sayso_encoder *encoder, int8_t *history,
                                       const sayso_model *model, sayso_frontend *frontend,
                                       sayso_embedding *embedding);

/* A model's replacements for the two functions above. */
struct sayso_encoding {
    size_t (*history_bytes)(const sayso_model *model);
    sayso_encoder_event (*encode)(sayso_encoder *encoder, int8_t *history, const sayso_model *model,
                                  sayso_frontend *frontend, sayso_embedding *embedding);
    /* For sayso_run_network; NULL if all layers are dense. */
    void (*run_network)(const sayso_model *model, int8_t *state, size_t phase, int32_t *scratch);
};

/* Returns the size of `history` for the encoding of `model`. */
static inline size_t sayso_count_model_history_bytes(const sayso_model *model) {
    return model->encoding != NULL ? model->encoding->history_bytes(model)
                                   : sayso_count_encoder_state_bytes(model);
}

/* I early[width], late[width]: the outputs of the two phases. `embedding` may hold either. */
static inline void sayso_average_phases(const int8_t *early, const int8_t *late, size_t width,
                                        sayso_embedding *embedding) {
    for (size_t i = 0; i < width; i++) {
        embedding->values[i] = (int8_t)((early[i] + late[i]) / 2);
    }
}

size_t sayso_count_dual_phase_bytes(const sayso_model *model);
sayso_encoder_event sayso_encode_dual_phase(sayso_encoder *encoder, int8_t *history,
                                            const sayso_model *model, sayso_frontend *frontend,
                                            sayso_embedding *embedding);

/* Returns the L2 norm of I vector[width], rounded down. */
int32_t sayso_compute_norm_q4(const int8_t *vector, size_t width);

/* Scales I/O vector[width] to an L2 norm of 127. A zero vector stays zero. */
void sayso_normalise_embedding(sayso_embedding *vector, size_t width);

#endif
