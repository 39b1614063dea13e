#include "gate.h"

#include "../aligned_copy.h"
#include "../decoder/method_tuned.h"
#include "../encoder/layer.h"
#include "../fixed.h"
#include "../method.h"

/* It fits the gate model's work buffer, where a larger sayso_tuned_state would be. */
typedef struct {
    sayso_path_clock clock;
    uint16_t history_bytes;
    int32_t threshold;
    int8_t history[]; /* the encoder's; the path histories follow */
} gate_state;

static sayso_path_history *get_path_histories(gate_state *state) {
    return (sayso_path_history *)&state->history[state->history_bytes];
}

SAYSO_COLD void sayso_reset_gate(const sayso_model *gate, int32_t *work) {
    gate_state *state = (gate_state *)work;
    sayso_clear_words_compact(work, sayso_count_work_words(gate));
    state->history_bytes = (uint16_t)sayso_count_encoder_state_bytes(gate);
    state->threshold = gate->threshold + sayso_compute_threshold_offset(gate, gate->sensitivity);
    sayso_clear_gate_paths(gate, work);
}

void sayso_clear_gate_paths(const sayso_model *gate, int32_t *work) {
    sayso_clear_paths(get_path_histories((gate_state *)work),
                      sayso_count_template_frames(gate) - gate->template_count);
}

uint32_t sayso_advance_gate(const sayso_model *gate, int32_t *work, bool in_pause, int32_t margin,
                            int32_t *scratch) {
    gate_state *state = (gate_state *)work;
    const size_t width = sayso_get_embedding_width(gate);
    sayso_embedding embedding;
    sayso_run_network(gate, state->history, 0, scratch);
    sayso_copy_words(&embedding, scratch, sizeof embedding / 4);
    sayso_normalise_embedding(&embedding, width);
    sayso_advance_path_clock(&state->clock, in_pause);

    sayso_path_history *histories = get_path_histories(state);
    sayso_template template_ = {.vectors = gate->vectors};
    int32_t max_steps = 0;
    for (size_t i = 0; i < gate->template_count; i++) {
        template_.length = gate->template_lengths[i];
        template_.bias_q4 = gate->template_biases_q4[i];
        const int32_t path = sayso_match_template(&template_, histories, &state->clock,
                                                  embedding.values, width, scratch);
        if (path != SAYSO_DEAD_PATH &&
            sayso_get_path_score(path) + margin >=
                state->threshold + gate->word_thresholds[gate->template_words[i]]) {
            max_steps = sayso_max(max_steps, 1 + (int32_t)sayso_count_path_steps(
                                                     path, &state->clock, template_.length));
        }
        template_.vectors += template_.length * width;
        histories += template_.length - 1;
    }
    return (uint32_t)max_steps * SAYSO_HOPS_PER_STEP;
}
