#include "check.h"
#include "frame.h"

#include <string.h>

#define MAX_BODY 40u

static uint8_t line[2u * (MAX_BODY + 1u + FRAME_CRC_BYTES) + 2u];
static size_t line_length;
static uint8_t body[MAX_BODY + 1u];
static uint8_t buffer[MAX_BODY + FRAME_CRC_BYTES];
static frame_reader reader;

/* Half of the results are SLIP control bytes. */
static uint8_t generate_edge_case_byte(void) {
    static const uint8_t special[] = {0xC0, 0xDB, 0xDC, 0xDD};
    const uint32_t choice = generate_random();
    return choice & 4u ? special[choice & 3u] : (uint8_t)(choice >> 8);
}

static void append_byte(uint8_t byte) {
    line[line_length++] = byte;
}

static void write_random_frame(size_t length) {
    for (size_t i = 0; i < length; i++) {
        body[i] = generate_edge_case_byte();
    }
    line_length = 0;
    frame_write(body, length, append_byte);
}

static unsigned count_events(frame_event expected) {
    unsigned count = 0;
    for (size_t i = 0; i < line_length; i++) {
        count += frame_read(&reader, line[i]) == expected;
    }
    return count;
}

static bool round_trip_frame(size_t length) {
    write_random_frame(length);
    return count_events(FRAME_READY) == 1 && reader.body_length == length &&
           memcmp(buffer, body, length) == 0;
}

static void crc_gives_the_standard_check_value(void) {
    CHECK(sayso_compute_crc32((const uint8_t *)"123456789", 9) == 0xCBF43926u);
}

static void numbers_are_little_endian_at_any_alignment(void) {
    uint8_t bytes[6] = {0};
    CHECK(frame_put(bytes + 1, 0x84030201u, 4) == bytes + 5);
    CHECK(memcmp(bytes, "\x00\x01\x02\x03\x84\x00", sizeof bytes) == 0);
    CHECK(frame_get(bytes + 1, 4) == 0x84030201u);
    CHECK(frame_get(bytes + 3, 2) == 0x8403u);
}

static void bodies_of_every_length_round_trip(void) {
    for (size_t length = 1; length <= MAX_BODY; length++) {
        CHECK(round_trip_frame(length));
    }
}

static void oversized_body_is_reported_as_corrupt(void) {
    write_random_frame(MAX_BODY + 1u);
    CHECK(count_events(FRAME_CORRUPT) == 1);
    CHECK(round_trip_frame(MAX_BODY));
}

static void every_bit_error_is_detected(void) {
    write_random_frame(20);
    for (size_t bit = 8; bit < 8u * (line_length - 1u); bit++) {
        line[bit / 8u] ^= (uint8_t)(1u << bit % 8u);
        CHECK(count_events(FRAME_READY) == 0);
        line[bit / 8u] ^= (uint8_t)(1u << bit % 8u);
    }
    CHECK(count_events(FRAME_READY) == 1);
}

static void reader_resynchronises_after_noise(void) {
    for (int round = 0; round < 500; round++) {
        for (uint32_t remaining = generate_random() % 100u; remaining > 0; remaining--) {
            const uint8_t noise =
                round % 2 ? generate_edge_case_byte() : (uint8_t)generate_random();
            CHECK(frame_read(&reader, noise) != FRAME_READY);
        }
        CHECK(round_trip_frame(1u + generate_random() % MAX_BODY));
    }
}

void run_frame_tests(void) {
    frame_reader_init(&reader, buffer, sizeof buffer);
    RUN(crc_gives_the_standard_check_value);
    RUN(numbers_are_little_endian_at_any_alignment);
    RUN(bodies_of_every_length_round_trip);
    RUN(oversized_body_is_reported_as_corrupt);
    RUN(every_bit_error_is_detected);
    RUN(reader_resynchronises_after_noise);
}
