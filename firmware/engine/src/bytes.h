/* The string.h functions that enrollment calls. A freestanding toolchain may lack the header,
 * though its compiler needs the functions anyway. */
#ifndef SAYSO_BYTES_H
#define SAYSO_BYTES_H

#include <stddef.h>

#include "compiler.h"

#if SAYSO_GNU_C
#define sayso_memcmp __builtin_memcmp
#define sayso_memcpy __builtin_memcpy
#define sayso_memmove __builtin_memmove
#define sayso_memset __builtin_memset
#else
#include <string.h>
#define sayso_memcmp memcmp
#define sayso_memcpy memcpy
#define sayso_memmove memmove
#define sayso_memset memset
#endif

/* Returns the length of `text`, at most `max_length` + 1. NULL has length 0. */
static inline size_t sayso_strnlen(const char *text, size_t max_length) {
    size_t count = 0;
    while (text != NULL && count <= max_length && text[count] != '\0') {
        count++;
    }
    return count;
}

#endif
