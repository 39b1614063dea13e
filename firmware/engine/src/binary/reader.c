#include "reader.h"

#include "../bytes.h"
#include "../crc32.h"
#include "sayso_binary.h"

#define MAGIC                                                                                      \
    0x42594153u /* "SAYB"; a big-endian core reads another value, and rejects the file             \
                 */
#define WORD_BYTES sizeof(uint32_t)
#define TAG_BITS 8

/* The header's words. The CRC covers everything after itself. */
enum { MAGIC_WORD, CRC_WORD, SIZE_WORD, VERSION_WORD };

static uint32_t read_word(const uint8_t *bytes, size_t index) {
    uint32_t word;
    sayso_memcpy(&word, bytes + index * WORD_BYTES, sizeof word);
    return word;
}

SAYSO_COLD sayso_status sayso_open_reader(sayso_reader *reader, const uint8_t *file,
                                          size_t capacity) {
    if ((uintptr_t)file % WORD_BYTES != 0) {
        return SAYSO_WRONG_FORMAT;
    }
    if (capacity < SAYSO_BINARY_HEADER_BYTES || read_word(file, MAGIC_WORD) != MAGIC) {
        return SAYSO_DAMAGED;
    }
    const size_t size = read_word(file, SIZE_WORD), checked = SIZE_WORD * WORD_BYTES;
    if (size < SAYSO_BINARY_HEADER_BYTES || size > capacity || size % WORD_BYTES != 0 ||
        sayso_compute_crc32(file + checked, size - checked) != read_word(file, CRC_WORD)) {
        return SAYSO_DAMAGED;
    }
    *reader =
        (sayso_reader){file + SAYSO_BINARY_HEADER_BYTES, size - SAYSO_BINARY_HEADER_BYTES, false};
    return read_word(file, VERSION_WORD) == SAYSO_BINARY_VERSION ? SAYSO_OK : SAYSO_WRONG_FORMAT;
}

SAYSO_COLD bool sayso_has_record(const sayso_reader *reader, unsigned tag) {
    return !reader->failed && reader->remaining > 0 && reader->next[0] == tag;
}

SAYSO_COLD const void *sayso_read_array(sayso_reader *reader, unsigned tag, size_t byte_count) {
    if (byte_count == 0) {
        return NULL;
    }
    sayso_require(reader, sayso_has_record(reader, tag) &&
                              read_word(reader->next, 0) >> TAG_BITS == byte_count &&
                              byte_count <= reader->remaining - WORD_BYTES);
    if (reader->failed) {
        return NULL;
    }
    const uint8_t *data = reader->next + WORD_BYTES;
    const size_t padded = (byte_count + WORD_BYTES - 1) & ~(WORD_BYTES - 1);
    reader->next = data + padded;
    reader->remaining -= WORD_BYTES + padded;
    return data;
}

SAYSO_COLD int32_t sayso_read_scalar(sayso_reader *reader, unsigned tag, int32_t min, int32_t max) {
    const uint8_t *data = sayso_read_array(reader, tag, sayso_has_record(reader, tag) * WORD_BYTES);
    const int32_t value = data != NULL ? (int32_t)read_word(data, 0) : 0;
    sayso_require(reader, min <= value && value <= max);
    return reader->failed ? 0 : value;
}

SAYSO_COLD const void *sayso_read_bounded(sayso_reader *reader, unsigned tag, size_t count,
                                          size_t size, int32_t min, int32_t max) {
    const uint8_t *bytes = sayso_read_array(reader, tag, count * size);
    for (size_t i = 0; bytes != NULL && i < count; i++) {
        const int32_t value = size == 1 ? bytes[i] : bytes[2 * i] | bytes[2 * i + 1] << 8;
        sayso_require(reader, min <= value && value <= max);
    }
    return reader->failed ? NULL : bytes;
}
