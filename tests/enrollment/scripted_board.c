/* A mock board for the one-button example. Standard input interleaves samples and button states. It
 * prints each keyword ID and each LED transition. The file "flash" persists its flash. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sayso_teach.h"

#define PAGE_BYTES 1024u
#define PAGES 16u

static uint8_t memory[PAGES * PAGE_BYTES];
static bool button, led;

static void save_flash(void) {
    FILE *file = fopen("flash", "wb");
    if (file == NULL || fwrite(memory, sizeof memory, 1, file) != 1 || fclose(file) != 0) {
        abort();
    }
}

void board_start(void) {
    FILE *file = fopen("flash", "rb");
    if (file != NULL && (fread(memory, sizeof memory, 1, file) != 1 || fclose(file) != 0)) {
        abort();
    }
    atexit(save_flash);
}

size_t board_microphone(int16_t *samples, size_t capacity) {
    size_t count = 0;
    for (int16_t pair[2]; count < capacity && fread(pair, sizeof pair, 1, stdin) == 1; count++) {
        samples[count] = pair[0];
        button = pair[1] != 0;
    }
    return count;
}

bool board_button_is_down(void) {
    return button;
}

void board_set_led(bool on) {
    if (on != led) {
        puts((led = on) ? "on" : "off");
    }
}

void board_obey(int keyword_id) {
    printf("%d\n", keyword_id);
}

static bool read_flash(void *context, uint32_t offset, void *data, size_t count) {
    return memcpy(data, (uint8_t *)context + offset, count) != NULL;
}

static bool program_flash(void *context, uint32_t offset, const void *data, size_t count) {
    return memcpy((uint8_t *)context + offset, data, count) != NULL;
}

static bool erase_page(void *context, uint32_t offset) {
    return memset((uint8_t *)context + offset, 0xFF, PAGE_BYTES) != NULL;
}

const sayso_flash board_flash = {read_flash, program_flash, erase_page, memory, PAGE_BYTES, PAGES};
