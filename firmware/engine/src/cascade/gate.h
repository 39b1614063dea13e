/* A cascade's first stage: a small encoder and DTW on the main model's features. It has no
 * detector, since the main model decides. */
#ifndef SAYSO_GATE_H
#define SAYSO_GATE_H

#include "sayso_types.h"

/* Initializes O work[sayso_count_work_words(gate)]. */
void sayso_reset_gate(const sayso_model *gate, int32_t *work);

/* Drops all paths, as after an idle period. */
void sayso_clear_gate_paths(const sayso_model *gate, int32_t *work);

/* Processes one step. Returns the hops that its longest candidate spans, or 0 if it has none. A
 * candidate may score `margin` below the gate's threshold.
 * I/O scratch[SAYSO_SCRATCH_WORDS]: starts with the encoder's input on entry. */
uint32_t sayso_advance_gate(const sayso_model *gate, int32_t *work, bool in_pause, int32_t margin,
                            int32_t *scratch);

#endif
