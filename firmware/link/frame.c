#include "frame.h"

#define DELIMITER 0xC0u
#define ESCAPE 0xDBu
#define ESCAPED_DELIMITER 0xDCu
#define ESCAPED_ESCAPE 0xDDu

uint32_t frame_get(const uint8_t *field, size_t bytes) {
    uint32_t value = 0;
    while (bytes--) {
        value = value << 8 | field[bytes];
    }
    return value;
}

uint8_t *frame_put(uint8_t *field, uint32_t value, size_t bytes) {
    for (; bytes--; value >>= 8) {
        *field++ = (uint8_t)value;
    }
    return field;
}

void frame_reader_init(frame_reader *reader, uint8_t *buffer, size_t capacity) {
    *reader = (frame_reader){.buffer = buffer, .capacity = capacity};
}

static frame_event end_frame(frame_reader *reader) {
    const size_t filled = reader->filled;
    const bool corrupt = reader->corrupt || reader->escaped;
    frame_reader_init(reader, reader->buffer, reader->capacity);
    if (filled == 0 && !corrupt) {
        return FRAME_PENDING;
    }
    if (corrupt || filled <= FRAME_CRC_BYTES) {
        return FRAME_CORRUPT;
    }
    const size_t length = filled - FRAME_CRC_BYTES;
    if (frame_get(reader->buffer + length, FRAME_CRC_BYTES) !=
        sayso_compute_crc32(reader->buffer, length)) {
        return FRAME_CORRUPT;
    }
    reader->body_length = length;
    return FRAME_READY;
}

frame_event frame_read(frame_reader *reader, uint8_t byte) {
    if (byte == DELIMITER) {
        return end_frame(reader);
    }
    if (reader->escaped) {
        reader->escaped = false;
        reader->corrupt |= byte != ESCAPED_DELIMITER && byte != ESCAPED_ESCAPE;
        byte = byte == ESCAPED_DELIMITER ? DELIMITER : ESCAPE;
    } else if (byte == ESCAPE) {
        reader->escaped = true;
        return FRAME_PENDING;
    }
    if (reader->filled < reader->capacity) {
        reader->buffer[reader->filled++] = byte;
    } else {
        reader->corrupt = true;
    }
    return FRAME_PENDING;
}

static void write_escaped(const uint8_t *bytes, size_t length, void (*put)(uint8_t byte)) {
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == DELIMITER || bytes[i] == ESCAPE) {
            put(ESCAPE);
            put(bytes[i] == DELIMITER ? ESCAPED_DELIMITER : ESCAPED_ESCAPE);
        } else {
            put(bytes[i]);
        }
    }
}

void frame_write(const uint8_t *body, size_t length, void (*put)(uint8_t byte)) {
    uint8_t crc[FRAME_CRC_BYTES];
    frame_put(crc, sayso_compute_crc32(body, length), sizeof crc);
    put(DELIMITER); /* Terminates any preceding line noise. */
    write_escaped(body, length, put);
    write_escaped(crc, sizeof crc, put);
    put(DELIMITER);
}
