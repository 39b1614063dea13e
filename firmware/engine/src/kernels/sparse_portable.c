/* A sparse block for processors with no kernels of their own, such as RISC-V and the Cortex-M3. */
#include "sparse.h"

#ifdef SAYSO_KERNELS_PORTABLE

#define LANES 0x000F000Fu
#ifdef __riscv /* It has twice the registers. */
#define BLOCK_WORDS 4
#else
#define BLOCK_WORDS 1
#endif

void sayso_apply_sparse_filter(const sayso_layer *layer, uint32_t *history, const int8_t *in,
                               sayso_sparse_vector *out) {
    portable_apply_sparse_filter(layer, history, in, out);
}

/* Sum k holds rows k and k + 4 of a word's eight. The first is left unmasked, and the others are
 * subtracted from it at the end. */
void sayso_multiply_sparse(const int8_t *weights, const sayso_sparse_vector *vector, size_t outputs,
                           int32_t *dots) {
    const sayso_sparse_entry *end = vector->entries + vector->count;
    const int32_t excess = SAYSO_WEIGHT_OFFSET * (int32_t)vector->sum;
    for (const int32_t *last = dots + outputs; dots != last; weights += 4 * BLOCK_WORDS) {
        uint32_t sums[BLOCK_WORDS][4] = {{0}};
        for (const sayso_sparse_entry *entry = vector->entries; entry != end; entry++) {
            const int8_t *column = weights + entry->offset;
            SAYSO_UNROLL(4)
            for (size_t i = 0; i < BLOCK_WORDS; i++) {
                const uint32_t word = sayso_load_little_endian(column + 4 * i);
                sums[i][0] += word * entry->value;
                SAYSO_UNROLL(3)
                for (size_t k = 1; k < 4; k++) {
                    sums[i][k] += (word >> 4 * k & LANES) * entry->value;
                }
            }
        }
        SAYSO_UNROLL(4)
        for (size_t i = 0; i < BLOCK_WORDS; i++, dots += 8) {
            sums[i][0] -= (sums[i][1] << 4) + (sums[i][2] << 8) + (sums[i][3] << 12);
            SAYSO_UNROLL(4)
            for (size_t k = 0; k < 4; k++) {
                dots[k] = (int32_t)(sums[i][k] & 0xFFFFu) - excess;
                dots[k + 4] = (int32_t)(sums[i][k] >> 16) - excess;
            }
        }
    }
}

#endif
