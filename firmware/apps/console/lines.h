/* Line-oriented UART I/O, for terminals and `sayso listen`. See docs/pico.md. */
#ifndef SAYSO_LINES_H
#define SAYSO_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Append to the output line. Each value follows a `label` such as " start=". */
void line_append_text(const char *text);
void line_append_decimal(const char *label, uint32_t value);
void line_append_signed(const char *label, int32_t value);
void line_append_hex(const char *label, uint32_t value, unsigned digit_count);
void line_append_seconds(const char *label, uint32_t frames);
void line_append_base64(const void *data, size_t length);

/* End the output line with its checksum. */
void line_send(void);

/* Decode `text` up to its first non-digit into `bytes` (out, [capacity]). Return the length. */
size_t decode_base64(const char *text, uint8_t *bytes, size_t capacity);

#endif
