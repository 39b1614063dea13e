/* Defines port_flash() with port_flash_erase() and port_flash_program(). Include it once. */
#include <string.h>

#include "port_flash.h"

#define WORD_STORE_START (BOARD_FLASH_END - BOARD_WORD_STORE_BYTES)

static bool read_word_store(void *context, uint32_t offset, void *data, size_t count) {
    (void)context;
    memcpy(data, (const void *)(WORD_STORE_START + offset), count);
    return true;
}

static bool program_word_store(void *context, uint32_t offset, const void *data, size_t count) {
    (void)context;
    port_flash_program(WORD_STORE_START + offset, data, count);
    return true;
}

static bool erase_word_store(void *context, uint32_t offset) {
    (void)context;
    port_flash_erase(WORD_STORE_START + offset);
    return true;
}

const sayso_flash *port_flash(void) {
    static const sayso_flash flash = {
        .read = read_word_store,
        .program = program_word_store,
        .erase = erase_word_store,
        .page_bytes = BOARD_FLASH_PAGE_BYTES,
        .page_count = BOARD_WORD_STORE_BYTES / BOARD_FLASH_PAGE_BYTES,
    };
    return &flash;
}
