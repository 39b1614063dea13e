/* Tests of the keyword store, on a mock flash that can lose power at any byte. The argument selects
 * a test, which prints its case count. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "sayso_model.h"
#include "sayso_teach.h"

#define PAGE_BYTES 128u
#define PAGES 9u
#define WIDTH 32u
#define WORK_WORDS (SAYSO_MODEL_WORK_WORDS + SAYSO_TEACHING_WORK_WORDS(2))
#define UNLIMITED (-1L)

typedef struct {
    uint8_t bytes[PAGES * PAGE_BYTES];
    bool programmed[PAGES * PAGE_BYTES];
    unsigned erase_counts[PAGES];
    long bytes_until_failure;
    unsigned bad_page_mask;
    bool powered_off, unreadable, worn_out;
} mock_flash;

typedef struct {
    uint8_t bytes[1024];
    size_t count;
} keyword_set;

static sayso_engine engine;
static sayso_teacher teacher;
static int32_t work[WORK_WORDS];
static mock_flash memory;

static uint32_t draw_random(void) {
    static uint32_t state = 1;
    return (state = state * 1664525u + 1013904223u) >> 8;
}

/* Write `value` at `offset`. A power failure writes a random subset of its bits. */
static void write_byte(uint32_t offset, uint8_t value) {
    if (!memory.powered_off) {
        memory.powered_off = memory.bytes_until_failure-- == 0;
        const uint8_t mask = memory.powered_off ? (uint8_t)draw_random() : 0xFF;
        memory.bytes[offset] = (uint8_t)((value & mask) | (memory.bytes[offset] & ~mask));
    }
}

static bool read_flash(void *context, uint32_t offset, void *data, size_t count) {
    (void)context;
    assert(offset + count <= sizeof memory.bytes);
    memcpy(data, memory.bytes + offset, count);
    return !memory.powered_off && !memory.unreadable;
}

static bool program_flash(void *context, uint32_t offset, const void *data, size_t count) {
    (void)context;
    assert(offset % 32 == 0 && count % 32 == 0 && offset % PAGE_BYTES + count <= PAGE_BYTES);
    for (uint32_t i = 0;
         i < count && !memory.worn_out && !(memory.bad_page_mask >> offset / PAGE_BYTES & 1u);
         i++) {
        assert(!memory.programmed[offset + i]);
        memory.programmed[offset + i] = true;
        write_byte(offset + i, memory.bytes[offset + i] & ((const uint8_t *)data)[i]);
    }
    return !memory.powered_off;
}

/* Erase from the page's end, so that a power loss can leave a header without its payload. */
static bool erase_page(void *context, uint32_t offset) {
    (void)context;
    assert(offset % PAGE_BYTES == 0);
    memory.erase_counts[offset / PAGE_BYTES]++;
    for (uint32_t i = PAGE_BYTES; i-- > 0;) {
        write_byte(offset + i, 0xFF);
        memory.programmed[offset + i] = false;
    }
    return !memory.powered_off;
}

static const sayso_flash flash = {read_flash, program_flash, erase_page, NULL, PAGE_BYTES, PAGES};

static sayso_status reboot_with_model(const sayso_teachable *teachable) {
    memory.bytes_until_failure = UNLIMITED;
    memory.powered_off = false;
    assert(sayso_init_teaching(&teacher, &engine, teachable, work, WORK_WORDS, NULL, NULL, NULL) ==
           SAYSO_OK);
    return sayso_load_words(&teacher, &flash);
}

static sayso_status reboot_device(void) {
    return reboot_with_model(&sayso_teachable_model);
}

static keyword_set export_keywords(void) {
    keyword_set set = {.count = 0};
    const uint8_t *bytes = sayso_export_words(&teacher, &set.count);
    memcpy(set.bytes, bytes, set.count);
    return set;
}

static bool has_keywords(const keyword_set *set) {
    const keyword_set actual = export_keywords();
    return actual.count == set->count && memcmp(actual.bytes, set->bytes, set->count) == 0;
}

/* Return `count` random keywords of two frames each. */
static keyword_set generate_keywords(unsigned count) {
    keyword_set set = export_keywords();
    set.count = 8;
    for (unsigned keyword_id = 0; keyword_id < count; keyword_id++) {
        const uint8_t record[] = {(uint8_t)keyword_id, 2, 3, 1, 100, 2, 0, 0, 'o', 'n', 0, 0};
        memcpy(set.bytes + set.count, record, sizeof record);
        set.count += sizeof record;
        for (unsigned i = 0; i < 2 * WIDTH; i++) {
            set.bytes[set.count++] = (uint8_t)draw_random();
        }
    }
    return set;
}

static sayso_status save_keywords(const keyword_set *set) {
    assert(sayso_import_words(&teacher, set->bytes, set->count) == SAYSO_OK);
    return sayso_save_words(&teacher, &flash);
}

static long test_power_loss(void) {
    long case_count = 0;
    for (unsigned round = 0; round < 21; round++) {
        const keyword_set old = export_keywords(), updated = generate_keywords((round * 3 + 1) % 7);
        const keyword_set later = generate_keywords(1);
        const mock_flash before = memory;
        for (long limit = 0;; limit++, case_count++) {
            memory = before;
            memory.bytes_until_failure = limit;
            const bool saved = save_keywords(&updated) == SAYSO_OK;
            assert(reboot_device() == SAYSO_OK);
            assert(has_keywords(&updated) || (!saved && has_keywords(&old)));
            if (saved) {
                break;
            }
            if (limit % 7 == 0) { /* Saving must succeed after any power loss. */
                assert(save_keywords(&later) == SAYSO_OK && reboot_device() == SAYSO_OK &&
                       has_keywords(&later));
            }
        }
    }
    return case_count;
}

static long test_wear_levelling(void) {
    for (unsigned round = 0; round < 200; round++) {
        const keyword_set set = generate_keywords(draw_random() % 7);
        assert(save_keywords(&set) == SAYSO_OK);
    }
    for (unsigned page = 1; page < PAGES; page++) {
        assert(memory.erase_counts[0] - memory.erase_counts[page] <= 1);
    }
    return memory.erase_counts[0];
}

static void check_bad_pages(void) {
    const mock_flash before = memory;
    for (unsigned page = 0; page < PAGES; page++) {
        memory.bad_page_mask = 1u << page;
        for (unsigned round = 0; round < 30; round++) {
            const keyword_set set = generate_keywords(draw_random() % 7);
            assert(save_keywords(&set) == SAYSO_OK && reboot_device() == SAYSO_OK &&
                   has_keywords(&set));
        }
        memory = before;
    }
}

static void check_bit_errors(void) {
    const mock_flash before = memory;
    const keyword_set old = generate_keywords(1), latest = generate_keywords(1);
    assert(save_keywords(&old) == SAYSO_OK && save_keywords(&latest) == SAYSO_OK);
    const mock_flash saved = memory;
    for (unsigned bit = 0; bit < 8 * (32 + latest.count); bit++) {
        const bool in_header = bit < 8 * 32;
        memory = saved;
        memory.bytes[PAGE_BYTES + bit / 8] ^= (uint8_t)(1u << bit % 8);
        assert(reboot_device() == (in_header ? SAYSO_OK : SAYSO_RECOVERED));
        assert(has_keywords(in_header ? &latest : &old));
        assert(sayso_save_words(&teacher, &flash) == SAYSO_OK && reboot_device() == SAYSO_OK);
    }
    memory = before;
}

static void check_wake_word_removal(void) {
    const keyword_set two = generate_keywords(2), one = generate_keywords(1);
    const mock_flash before = memory;
    assert(save_keywords(&two) == SAYSO_OK);
    sayso_set_wake_word(&engine, 1);
    assert(sayso_load_words(&teacher, &flash) == SAYSO_OK && engine.wake_word == 1);
    sayso_forget(&teacher, 0);
    assert(engine.wake_word == 1);
    sayso_forget(&teacher, 1);
    assert(engine.wake_word == SAYSO_WAKE_BY_CALL);
    sayso_set_wake_word(&engine, 1);
    assert(sayso_load_words(&teacher, &flash) == SAYSO_OK && engine.wake_word == 1);
    assert(save_keywords(&one) == SAYSO_OK && engine.wake_word == SAYSO_WAKE_BY_CALL);
    memory = before;
}

static long test_flash_faults(void) {
    check_bad_pages();
    check_bit_errors();
    check_wake_word_removal();
    const keyword_set set = generate_keywords(2), replacement = generate_keywords(1),
                      too_many = generate_keywords(7);
    assert(save_keywords(&set) == SAYSO_OK);
    assert(save_keywords(&too_many) == SAYSO_NO_ROOM);
    memory.worn_out = true;
    assert(save_keywords(&replacement) == SAYSO_FLASH_ERROR);
    memory.worn_out = false;

    memory.unreadable = true;
    assert(reboot_device() == SAYSO_FLASH_ERROR);
    memory.unreadable = false;
    assert(sayso_save_words(&teacher, &flash) == SAYSO_FLASH_ERROR);

    sayso_teachable other_encoder = sayso_teachable_model;
    other_encoder.encoder_id++;
    assert(reboot_with_model(&other_encoder) == SAYSO_WRONG_ENCODER);
    assert(sayso_save_words(&teacher, &flash) == SAYSO_WRONG_ENCODER);
    uint8_t stored[sizeof set.bytes];
    assert(sayso_read_words(&teacher, &flash, 0, stored, 50) == 50);
    assert(sayso_read_words(&teacher, &flash, 50, stored + 50, 500) == set.count - 50);
    assert(memcmp(stored, set.bytes, set.count) == 0);
    assert(reboot_device() == SAYSO_OK && has_keywords(&set));

    memory.bytes[60] ^= 1;
    assert(reboot_device() == SAYSO_DAMAGED && sayso_word_text(&teacher, 0) == NULL);
    sayso_forget(&teacher, SAYSO_ALL_WORDS);
    assert(sayso_save_words(&teacher, &flash) == SAYSO_OK && reboot_device() == SAYSO_OK);

    assert(sayso_init_teaching(&teacher, &engine, &sayso_teachable_model, work,
                               SAYSO_MODEL_WORK_WORDS, NULL, NULL, NULL) == SAYSO_WORK_TOO_SMALL);
    assert(sayso_teach(&teacher, SAYSO_NO_WORD, NULL, 3) == SAYSO_NO_WORD);
    assert(sayso_load_words(&teacher, &flash) != SAYSO_OK);
    assert(sayso_save_words(&teacher, &flash) != SAYSO_OK);
    return 1;
}

/* A corrupt import is rejected with no change, or else is safe for detection and enrollment. */
static long test_corrupt_imports(void) {
    long rejected_count = 0;
    for (unsigned round = 0; round < 6000; round++) {
        const keyword_set old = export_keywords();
        keyword_set set = generate_keywords(3);
        set.bytes[8 + draw_random() % 3 * 76 + draw_random() % 12] = (uint8_t)draw_random();
        set.count -= round % 5 == 0 ? draw_random() % set.count : 0;
        if (sayso_import_words(&teacher, set.bytes, set.count) != SAYSO_OK) {
            assert(has_keywords(&old));
            rejected_count++;
        } else if (round % 64 == 1) {
            assert(sayso_teach(&teacher, (int)(round / 64 % 4), NULL, 1) != SAYSO_NO_WORD);
            sayso_reset(&engine);
            for (unsigned i = 0; i < 2000; i++) {
                const int16_t sample = (int16_t)(draw_random() % 9999);
                sayso_push(&engine, &sample, 1);
            }
            sayso_finish(&engine);
            sayso_stop_teaching(&teacher);
        }
    }
    return rejected_count;
}

static uint32_t compute_crc(const void *data, size_t count) {
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * count; bit++) {
        const bool is_odd = (crc ^ (uint32_t)((const uint8_t *)data)[bit / 8] >> bit % 8) & 1u;
        crc = crc >> 1 ^ (is_odd ? 0xEDB88320u : 0);
    }
    return ~crc;
}

/* A save as the first release wrote it: a header with two zero fields, then the keywords, which
 * here wrap from the last page to the first. */
static long test_released_layout(void) {
    const keyword_set set = generate_keywords(3);
    uint32_t header[8] = {0, 7, PAGES - 1, (uint32_t)set.count, compute_crc(set.bytes, set.count)};
    memcpy(header, "SYW1", 4);
    header[7] = compute_crc(header, 28);
    memcpy(memory.bytes + (PAGES - 1) * PAGE_BYTES, header, sizeof header);
    for (size_t i = 0; i < set.count; i++) {
        memory.bytes[((PAGES - 1) * PAGE_BYTES + 32 + i) % sizeof memory.bytes] = set.bytes[i];
    }
    assert(set.count > PAGE_BYTES && reboot_device() == SAYSO_OK && has_keywords(&set));
    return 1;
}

/* The model has the template of the first of two stored keywords. */
static long test_merged_keyword(void) {
    static const uint8_t zero[] = {0}, length[] = {2};
    static const int16_t zero_bias[] = {0};
    static const char *const names[] = {"on"};
    const keyword_set set = generate_keywords(2);
    assert(save_keywords(&set) == SAYSO_OK);
    sayso_model model = *sayso_teachable_model.model;
    model.word_count = model.template_count = 1;
    model.words = names;
    model.template_words = model.word_thresholds = zero;
    model.word_talk_penalties = model.word_patience = zero;
    model.template_lengths = length;
    model.template_biases_q4 = zero_bias;
    model.vectors = (const int8_t *)set.bytes + 20;
    sayso_teachable merged = sayso_teachable_model;
    merged.model = &model;
    assert(reboot_with_model(&merged) == SAYSO_OK);
    assert(sayso_word_text(&teacher, 1) == NULL && sayso_word_text(&teacher, 2) != NULL);
    assert(reboot_device() == SAYSO_OK && has_keywords(&set));
    return 1;
}

int main(int argc, char **argv) {
    assert(argc == 2 && reboot_device() == SAYSO_OK);
    printf("%ld\n", strcmp(argv[1], "cuts") == 0       ? test_power_loss()
                    : strcmp(argv[1], "released") == 0 ? test_released_layout()
                    : strcmp(argv[1], "merged") == 0   ? test_merged_keyword()
                    : strcmp(argv[1], "wear") == 0     ? test_wear_levelling()
                    : strcmp(argv[1], "faults") == 0   ? test_flash_faults()
                                                       : test_corrupt_imports());
    return 0;
}
