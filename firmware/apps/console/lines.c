#include "lines.h"

#include "frame.h"
#include "port.h"

#define FRAMES_PER_SECOND 50u
#define MAX_LINE_BYTES 512u
#define CHECKSUM_BYTES 8u /* " *", four digits, CR and LF */

static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* A line is sent as it is appended, so that it needs no buffer. */
static uint32_t line_crc;
static size_t line_length;

static void append_byte(uint32_t character) {
    if (line_length < MAX_LINE_BYTES) {
        const uint8_t byte = (uint8_t)character;
        line_crc = sayso_extend_crc32(line_crc, &byte, 1);
        line_length++;
        port_uart_write(byte);
    }
}

void line_append_text(const char *text) {
    for (; *text && line_length < MAX_LINE_BYTES - CHECKSUM_BYTES; text++) {
        /* Control characters in a keyword would end the line or act as terminal escapes. */
        const uint8_t byte = (uint8_t)*text;
        append_byte(byte < ' ' || byte == 0x7F ? '?' : byte);
    }
}

void line_append_decimal(const char *label, uint32_t value) {
    char digits[11] = {0};
    size_t first = sizeof digits - 1;
    do {
        digits[--first] = (char)('0' + value % 10u);
        value /= 10u;
    } while (value);
    line_append_text(label);
    line_append_text(&digits[first]);
}

void line_append_signed(const char *label, int32_t value) {
    line_append_text(label);
    line_append_decimal(value < 0 ? "-" : "", value < 0 ? 0u - (uint32_t)value : (uint32_t)value);
}

static void append_hex_digits(uint32_t value, unsigned digit_count) {
    while (digit_count--) {
        append_byte((uint8_t)"0123456789abcdef"[value >> 4u * digit_count & 15u]);
    }
}

void line_append_hex(const char *label, uint32_t value, unsigned digit_count) {
    line_append_text(label);
    append_hex_digits(value, digit_count);
}

void line_append_seconds(const char *label, uint32_t frames) {
    const uint32_t hundredths = frames % FRAMES_PER_SECOND * (100u / FRAMES_PER_SECOND);
    line_append_decimal(label, frames / FRAMES_PER_SECOND);
    line_append_decimal(hundredths < 10u ? ".0" : ".", hundredths);
}

void line_append_base64(const void *data, size_t length) {
    const uint8_t *bytes = data;
    for (size_t start = 0; start < length; start += 3) {
        uint32_t group = 0;
        for (size_t i = start; i < start + 3; i++) {
            group = group << 8 | (i < length ? bytes[i] : 0u);
        }
        for (size_t i = 0; i < 4; i++) {
            append_byte(start + i <= length ? (uint8_t)base64[group >> (18u - 6u * i) & 63u] : '=');
        }
    }
}

void line_send(void) {
    const uint32_t crc = line_crc;
    append_byte(' ');
    append_byte('*');
    append_hex_digits(crc, 4);
    append_byte('\r');
    append_byte('\n');
    line_crc = 0;
    line_length = 0;
}

size_t decode_base64(const char *text, uint8_t *bytes, size_t capacity) {
    size_t count = 0;
    for (uint32_t group = 0, bits = 0; count < capacity; text++) {
        uint32_t digit = 0;
        while (digit < 64 && base64[digit] != *text) {
            digit++;
        }
        if (digit == 64) {
            break;
        }
        group = group << 6 | digit;
        if ((bits += 6) >= 8) {
            bytes[count++] = (uint8_t)(group >> (bits -= 8));
        }
    }
    return count;
}
