/* Cuts the power at every byte that a model update erases or programs, for test_model_store.py.
 *
 * Usage: model_store_tests MODEL MODEL MODEL, three binary models. Prints the number of cuts. */
#include <assert.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model_store.h"
#include "port_flash.h"
#include "sayso_binary.h"

#define SLOT_BYTES (8u * BOARD_FLASH_PAGE_BYTES)
#define MODEL_COUNT 3u
#define NO_CUT (-1L)
#define ANSWER(model_index) (0x1234ABCDu * ((uint32_t)(model_index) + 1u))

static uint8_t flash[2u * SLOT_BYTES] __attribute__((aligned(BOARD_FLASH_PAGE_BYTES)));
static uint8_t models[MODEL_COUNT][SLOT_BYTES];
static size_t model_bytes[MODEL_COUNT];

static model_store store;
static jmp_buf power_cut;
static long bytes_until_cut = NO_CUT;
static bool erases_gradually; /* If set, a cut leaves random bits erased throughout the page. */
static const uint8_t *stuck_byte;

static uint8_t *to_flash(uintptr_t address, size_t count) {
    const size_t offset = address - (uintptr_t)flash;
    assert(offset < sizeof flash && offset % 32u == 0 && count % 32u == 0);
    assert(offset % BOARD_FLASH_PAGE_BYTES + count <= BOARD_FLASH_PAGE_BYTES);
    return flash + offset;
}

static bool is_cut_due(void) {
    return bytes_until_cut != NO_CUT && bytes_until_cut-- == 0;
}

void port_flash_erase(uintptr_t address) {
    uint8_t *page = to_flash(address, BOARD_FLASH_PAGE_BYTES);
    for (size_t i = 0; i < BOARD_FLASH_PAGE_BYTES; i++) {
        if (is_cut_due()) {
            page[erases_gradually ? (size_t)rand() % BOARD_FLASH_PAGE_BYTES : i] |= (uint8_t)rand();
            longjmp(power_cut, 1);
        }
        if (erases_gradually) {
            page[(size_t)rand() % BOARD_FLASH_PAGE_BYTES] |= (uint8_t)(1u << rand() % 8);
        } else {
            page[i] = 0xFF;
        }
    }
    memset(page, 0xFF, BOARD_FLASH_PAGE_BYTES);
}

void port_flash_program(uintptr_t address, const void *data, size_t count) {
    uint8_t *target = to_flash(address, count);
    for (size_t i = 0; i < count; i++) {
        const uint8_t byte = ((const uint8_t *)data)[i];
        assert(target[i] == 0xFF);
        if (is_cut_due()) {
            target[i] = byte | (uint8_t)rand();
            longjmp(power_cut, 1);
        }
        target[i] = target + i == stuck_byte ? 0xFF : byte;
    }
}

static sayso_status check_model(const uint8_t *file, size_t capacity) {
    static sayso_binary_model loaded;
    return sayso_load_model(&loaded, file, capacity, NULL);
}

/* Restart, and return the index of the active model. */
static size_t restart_board(void) {
    store = (model_store){.start = flash, .slot_bytes = SLOT_BYTES, .check_model = check_model};
    uint32_t answer;
    const uint8_t *file = open_model_store(&store, &answer);
    assert(file != NULL);
    size_t index = 0;
    while (answer != ANSWER(index)) {
        index++;
        assert(index < MODEL_COUNT);
    }
    assert(memcmp(file, models[index], model_bytes[index]) == 0);
    return index;
}

/* Write model `index` in chunks that cross pages. Each is sent twice, as after a lost reply. */
static void write_model(size_t index) {
    begin_model_update(&store);
    for (uint32_t position = 0; position < model_bytes[index]; position += 96u) {
        for (int attempt = 0; attempt < 2; attempt++) {
            const uint8_t *data = models[index] + position;
            assert(write_model_update(&store, position, data, 96u) == position + 96u);
        }
    }
}

/* Return false if the power was cut, which happens after `byte_count` bytes. */
static bool update_until_cut(size_t index, long byte_count) {
    bytes_until_cut = byte_count;
    if (setjmp(power_cut)) {
        bytes_until_cut = NO_CUT;
        return false;
    }
    write_model(index);
    assert(commit_model_update(&store, ANSWER(index)) == SAYSO_OK);
    assert(commit_model_update(&store, ANSWER(index)) == SAYSO_OK);
    bytes_until_cut = NO_CUT;
    return true;
}

/* Program the first slot, as flashing a firmware image does. */
static void install_first_model(void) {
    const uint32_t header[] = {ANSWER(0), ~ANSWER(0)};
    memcpy(flash, header, sizeof header);
    memcpy(flash + SLOT_HEADER_BYTES, models[0], model_bytes[0]);
}

/* Update to the next model, with a cut at each byte in turn. Return the number of cuts. */
static long test_every_cut(void) {
    static uint8_t initial_flash[sizeof flash];
    memcpy(initial_flash, flash, sizeof flash);
    const size_t old_index = restart_board(), new_index = (old_index + 1u) % MODEL_COUNT;
    for (long byte_count = 0;; byte_count++) {
        memcpy(flash, initial_flash, sizeof flash);
        restart_board();
        if (update_until_cut(new_index, byte_count)) {
            assert(restart_board() == new_index);
            return byte_count;
        }
        const size_t index = restart_board();
        assert(index == old_index || index == new_index);

        /* The next update starts from what the cut left, and is cut too. */
        const size_t third_index = (new_index + 1u) % MODEL_COUNT;
        const bool is_complete = update_until_cut(third_index, rand() % (int)(2u * SLOT_BYTES));
        const size_t next_index = restart_board();
        assert(next_index == third_index || (next_index == index && !is_complete));
    }
}

static void test_rejected_updates(void) {
    const size_t old_index = restart_board(), new_index = (old_index + 1u) % MODEL_COUNT;
    const uint8_t *slot = store.active_slot == flash ? flash + SLOT_BYTES : flash;
    const uint8_t *data = models[new_index];
    assert(write_model_update(&store, 0, data, 32) == 0); /* No update has begun. */
    begin_model_update(&store);
    assert(write_model_update(&store, 0, data, 31) == 0);
    assert(write_model_update(&store, 32, data, 32) == 0);
    assert(write_model_update(&store, 0, data, SLOT_BYTES) == 0);
    assert(write_model_update(&store, 0, data, 32) == 32);
    assert(commit_model_update(&store, ANSWER(new_index)) == SAYSO_DAMAGED);
    assert(restart_board() == old_index);

    const size_t stuck_offsets[] = {0, SLOT_HEADER_BYTES};
    const sayso_status expected_statuses[] = {SAYSO_FLASH_ERROR, SAYSO_DAMAGED};
    for (size_t i = 0; i < 2; i++) {
        stuck_byte = slot + stuck_offsets[i];
        write_model(new_index);
        assert(commit_model_update(&store, ANSWER(new_index)) == expected_statuses[i]);
        assert(restart_board() == old_index);
    }
    stuck_byte = NULL;
}

int main(int argc, char **argv) {
    assert(argc == 1 + MODEL_COUNT);
    for (size_t i = 0; i < MODEL_COUNT; i++) {
        FILE *file = fopen(argv[1 + i], "rb");
        assert(file != NULL);
        model_bytes[i] = fread(models[i], 1, SLOT_BYTES, file);
        fclose(file);
    }
    install_first_model();
    long cut_count = 0;
    for (int update = 0; update < 4; update++) { /* Each slot is the target twice. */
        erases_gradually = update >= 2;
        cut_count += test_every_cut();
        test_rejected_updates();
    }
    assert(update_until_cut(2, NO_CUT) && restart_board() == 2 && store.active_slot != flash);
    install_first_model();
    assert(restart_board() == 0);
    printf("%ld\n", cut_count);
    return 0;
}
