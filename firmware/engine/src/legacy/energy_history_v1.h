/* The recent levels, for the context penalty of format 1 models. */
#ifndef SAYSO_ENERGY_HISTORY_V1_H
#define SAYSO_ENERGY_HISTORY_V1_H

#include "../detector/level_history.h"

/* Returns 0 for a match with a pause on both sides, up to 256 within continuous speech. The match
 * started `oldest` steps ago. A window is a pause if it is under `noise_q8`, or far below the
 * match's peak. */
int32_t sayso_compute_context_energy_v1_q8(const sayso_level_history *history, unsigned oldest,
                                           int32_t noise_q8);

#endif
