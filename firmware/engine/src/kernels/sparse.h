/* The inner loops of a sparse block, and their reference versions in plain C.
 *
 *     a[i] = clamp(filter[i] . (x[t][i], ..., x[t-4][i]) + bias[i] >> filter_shift, 0, 31)
 *     dots = weights . a
 *
 * Most of `a` is zero, so the matrix is stored by column and those columns are skipped. A weight
 * is four bits, stored plus 8. A sum of 128 products is then under 2^16, so one 32-bit multiply
 * adds two products to the two halves of a word. A width is a multiple of 32. */
#ifndef SAYSO_SPARSE_H
#define SAYSO_SPARSE_H

#include "../aligned_copy.h"
#include "../fixed.h"
#include "kernels.h"

#define SAYSO_SPARSE_TAPS 5
#define SAYSO_MAX_ACTIVATION 31
#define SAYSO_WEIGHT_OFFSET 8

/* The layer's `filter` has one of these per input. */
typedef struct {
    int8_t older[SAYSO_SPARSE_TAPS - 1]; /* newest first */
    int8_t bias_and_newest[4];           /* two 16-bit values, little-endian */
} sayso_sparse_filter;

typedef struct {
    uint32_t offset; /* of its column in the layer's `weights`, in bytes */
    uint32_t value;
} sayso_sparse_entry;

/* Kernels may read entries in groups of this many, so zero entries complete the last group. */
#define SAYSO_ENTRY_GROUP 4

/* The non-zero activations. */
typedef struct {
    uint32_t count;
    uint32_t sum;
    sayso_sparse_entry entries[];
} sayso_sparse_vector;

/* I in[inputs], from 0 to 127. I/O history[inputs]: four earlier inputs per word, the newest in the
 * low byte. O out: at most `inputs` entries, in order. */
void sayso_apply_sparse_filter(const sayso_layer *layer, uint32_t *history, const int8_t *in,
                               sayso_sparse_vector *out);

/* I weights[inputs][outputs / 2], the even row in a byte's low half; O dots[outputs]. `vector` has
 * at least one whole group of entries. */
void sayso_multiply_sparse(const int8_t *weights, const sayso_sparse_vector *vector, size_t outputs,
                           int32_t *dots);

static inline uint32_t sayso_load_little_endian(const int8_t *bytes) {
#if defined(__ARM_BIG_ENDIAN) || (defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
    const uint8_t *from = (const uint8_t *)bytes;
    return from[0] | (uint32_t)from[1] << 8 | (uint32_t)from[2] << 16 | (uint32_t)from[3] << 24;
#else
    return sayso_load_word(bytes);
#endif
}

/* The arguments that an assembly filter loads into r3-r6. */
typedef struct {
    const int8_t *filter;
    unsigned shift;
    uint32_t column_bytes;
    const int8_t *end; /* of the input */
} sayso_filter_job;

static inline sayso_filter_job sayso_create_filter_job(const sayso_layer *layer, const int8_t *in) {
    return (sayso_filter_job){layer->filter, layer->filter_shift, layer->outputs / 2u,
                              in + layer->inputs};
}

/* Completes the last group of I/O vector. */
static inline void sayso_pad_sparse_vector(sayso_sparse_vector *vector) {
    size_t count = vector->count;
    for (; count == 0 || count % SAYSO_ENTRY_GROUP != 0; count++) {
        vector->entries[count].offset = vector->entries[count].value = 0;
    }
    vector->count = (uint32_t)count;
}

static inline void portable_apply_sparse_filter(const sayso_layer *layer, uint32_t *history,
                                                const int8_t *in, sayso_sparse_vector *out) {
    const sayso_sparse_filter *filter = (const sayso_sparse_filter *)layer->filter;
    const uint32_t column_bytes = layer->outputs / 2u;
    const unsigned shift = layer->filter_shift;
    sayso_sparse_entry *entry = out->entries;
    uint32_t sum = 0, offset = 0;
    for (const int8_t *end = in + layer->inputs; in != end; filter++, offset += column_bytes) {
        const uint32_t older = *history;
        const int32_t newest = *in++;
        *history++ = older << 8 | (uint32_t)newest;
        const int32_t pair = (int32_t)sayso_load_little_endian(filter->bias_and_newest);
        int32_t value = (int16_t)pair + (pair >> 16) * newest;
        SAYSO_UNROLL(4)
        for (size_t tap = 0; tap < SAYSO_SPARSE_TAPS - 1; tap++) {
            value += filter->older[tap] * (int32_t)(older >> 8 * tap & 0xFFu);
        }
        if ((value >>= shift) > 0) {
            entry->offset = offset;
            sum += entry++->value = (uint32_t)sayso_min(value, SAYSO_MAX_ACTIVATION);
        }
    }
    out->count = (uint32_t)(entry - out->entries);
    out->sum = sum;
}

static inline void portable_multiply_sparse(const int8_t *weights,
                                            const sayso_sparse_vector *vector, size_t outputs,
                                            int32_t *dots) {
    for (size_t row = 0; row < outputs; row++) {
        dots[row] = 0;
        for (size_t i = 0; i < vector->count; i++) {
            const uint8_t pair = (uint8_t)weights[vector->entries[i].offset + row / 2];
            dots[row] += ((pair >> 4 * (row % 2) & 0xF) - SAYSO_WEIGHT_OFFSET) *
                         (int32_t)vector->entries[i].value;
        }
    }
}

#endif
