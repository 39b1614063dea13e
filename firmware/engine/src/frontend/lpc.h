/* Linear prediction: from a frame's autocorrelation to its predictor and cepstrum. Each function
 * needs a `scratch` of 2 * (SAYSO_MAX_ORDER + 1) words, such as the front end's. */
#ifndef SAYSO_LPC_H
#define SAYSO_LPC_H

#include "../kernels/kernels.h"

typedef struct {
    int32_t lags[SAYSO_MAX_ORDER + 1];      /* lag 0 is scaled to between 2^28 and 2^29 */
    int32_t predictor_q24[SAYSO_MAX_ORDER]; /* a1, a2, ... of 1 + a1/z + a2/z^2 + ... */
    int32_t residual;                       /* on the scale of `lags`; at least 1 */
} sayso_lpc;

/* I/O lpc: holds the raw autocorrelation in `lags` on entry. Silence gives a flat spectrum.
 *
 * White noise of 2^-noise_floor_shift of the energy is added first. With a shift of at most 10 the
 * predictor's squares then sum to at most 2^10, so no coefficient exceeds 32 and Q24 holds them. */
void sayso_solve_lpc(sayso_lpc *lpc, unsigned order, unsigned noise_floor_shift, int32_t *scratch);

/* O cepstrum_q4[count]: n c(n) for n = 1 to `count` <= SAYSO_MAX_ORDER. The liftering equalises the
 * coefficients' variances and needs no division. */
void sayso_lpc_to_cepstrum(const sayso_lpc *lpc, unsigned order, unsigned count,
                           int8_t *cepstrum_q4, int32_t *scratch);

#endif
