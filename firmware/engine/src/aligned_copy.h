/* Clearing and copying aligned 32-bit words of any type. Unrolled, this is several times faster
 * than a small C library's bytewise memset and memcpy. */
#ifndef SAYSO_ALIGNED_COPY_H
#define SAYSO_ALIGNED_COPY_H

#include <stddef.h>
#include <stdint.h>

#include "compiler.h"

#if SAYSO_GNU_C

/* Volatile, or the compiler turns the loops back into those calls. */
typedef volatile uint32_t __attribute__((may_alias)) sayso_word;

static inline uint32_t sayso_load_word(const void *from) {
    return *(const sayso_word *)from;
}

static inline void sayso_store_word(void *to, uint32_t word) {
    *(sayso_word *)to = word;
}

/* O words[count]. */
static inline void sayso_clear_words(void *words, size_t count) {
    SAYSO_UNROLL(4)
    for (size_t i = 0; i < count; i++) {
        ((sayso_word *)words)[i] = 0;
    }
}

/* O to[count]; I from[count]. They may overlap if `to` is the lower address. */
static inline void sayso_copy_words(void *to, const void *from, size_t count) {
    SAYSO_UNROLL(16)
    for (size_t i = 0; i < count; i++) {
        ((sayso_word *)to)[i] = ((const sayso_word *)from)[i];
    }
}

#else

#include <string.h>

typedef uint32_t sayso_word; /* only over memory that is declared as words */

static inline uint32_t sayso_load_word(const void *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline void sayso_store_word(void *to, uint32_t word) {
    memcpy(to, &word, sizeof word);
}

static inline void sayso_clear_words(void *words, size_t count) {
    memset(words, 0, 4 * count);
}

static inline void sayso_copy_words(void *to, const void *from, size_t count) {
    memmove(to, from, 4 * count);
}

#endif

/* As sayso_clear_words, but not unrolled, which takes less flash. */
static inline void sayso_clear_words_compact(void *words, size_t count) {
    SAYSO_UNROLL(1)
    for (size_t i = 0; i < count; i++) {
        sayso_clear_words((uint32_t *)words + i, 1);
    }
}

#endif
