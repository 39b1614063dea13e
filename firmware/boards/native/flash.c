/* Flash emulated in RAM; its contents last until the process exits. */
#include <string.h>

#include "port_flash.h"

#define PAGE_BYTES 4096u
#define PAGES 32u

static uint8_t memory[PAGES * PAGE_BYTES];

static bool read_flash(void *context, uint32_t offset, void *data, size_t count) {
    (void)context;
    memcpy(data, memory + offset, count);
    return true;
}

static bool write_flash(void *context, uint32_t offset, const void *data, size_t count) {
    (void)context;
    for (size_t i = 0; i < count; i++) {
        memory[offset + i] &= ((const uint8_t *)data)[i];
    }
    return true;
}

static bool erase_page(void *context, uint32_t offset) {
    (void)context;
    memset(memory + offset, 0xFF, PAGE_BYTES);
    return true;
}

const sayso_flash *port_flash(void) {
    static const sayso_flash flash = {read_flash, write_flash, erase_page, NULL, PAGE_BYTES, PAGES};
    return &flash;
}
