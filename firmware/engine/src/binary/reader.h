/* Bounds-checked reading of a binary model's records. After an error, every read returns zero. */
#ifndef SAYSO_BINARY_READER_H
#define SAYSO_BINARY_READER_H

#include "sayso.h"

typedef struct {
    const uint8_t *next; /* aligned to four bytes */
    size_t remaining;    /* a multiple of four */
    bool failed;
} sayso_reader;

/* Checks the header and CRC of I file[capacity], and positions O reader at the first record. */
sayso_status sayso_open_reader(sayso_reader *reader, const uint8_t *file, size_t capacity);

bool sayso_has_record(const sayso_reader *reader, unsigned tag);

/* Returns the next record's value, or 0 if it is not `tag`. Fails outside `min` to `max`. */
int32_t sayso_read_scalar(sayso_reader *reader, unsigned tag, int32_t min, int32_t max);

/* Returns the next record's data, or NULL if `byte_count` is 0. Fails on another tag or length. */
const void *sayso_read_array(sayso_reader *reader, unsigned tag, size_t byte_count);

/* As sayso_read_array, for unsigned values of `size` 1 or 2. Fails outside `min` to `max`. */
const void *sayso_read_bounded(sayso_reader *reader, unsigned tag, size_t count, size_t size,
                               int32_t min, int32_t max);

static inline void sayso_require(sayso_reader *reader, bool condition) {
    reader->failed = reader->failed || !condition;
}

#endif
