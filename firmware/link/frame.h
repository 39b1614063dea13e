/* Frames for a serial line: a body and its CRC-32, delimited as in SLIP (RFC 1055).
 * See docs/serial-protocol.md. */
#ifndef SAYSO_FRAME_H
#define SAYSO_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../engine/src/crc32.h"

#define FRAME_CRC_BYTES 4u

typedef enum {
    FRAME_PENDING, /* No frame has ended yet. */
    FRAME_READY,   /* The buffer holds a body of `body_length` bytes until the next byte is fed. */
    FRAME_CORRUPT  /* A frame was too long or too short, or failed its CRC. */
} frame_event;

typedef struct {
    uint8_t *buffer;
    size_t capacity;
    size_t body_length;
    size_t filled;
    bool escaped;
    bool corrupt;
} frame_reader;

/* `buffer[capacity]` must hold the longest body and FRAME_CRC_BYTES. */
void frame_reader_init(frame_reader *reader, uint8_t *buffer, size_t capacity);

/* Consumes one byte. After arbitrary input, the next complete frame is decoded correctly. */
frame_event frame_read(frame_reader *reader, uint8_t byte);

/* Sends body[length], of at least one byte, through `put`. */
void frame_write(const uint8_t *body, size_t length, void (*put)(uint8_t byte));

/* Little-endian integers at any alignment. `frame_put` returns the address of the next field. */
uint32_t frame_get(const uint8_t *field, size_t bytes);
uint8_t *frame_put(uint8_t *field, uint32_t value, size_t bytes);

#endif
