#include "model_store.h"

#include <string.h>

#include "port_flash.h"

/* An interrupted write or erase changes bits in one direction only, so it cannot produce another
 * pair of complementary words. */
typedef struct {
    uint32_t known_answer;
    uint32_t complement;
    uint8_t unused[SLOT_HEADER_BYTES - 8u];
} slot_header;

static bool has_header(const uint8_t *slot) {
    const volatile slot_header *header = (const volatile void *)slot;
    const uint32_t known_answer = header->known_answer;
    return known_answer == ~header->complement;
}

static sayso_status check_slot(const model_store *store, const uint8_t *slot) {
    return store->check_model(slot + SLOT_HEADER_BYTES, store->slot_bytes - SLOT_HEADER_BYTES);
}

static const uint8_t *get_inactive_slot(const model_store *store) {
    return store->active_slot == store->start ? store->start + store->slot_bytes : store->start;
}

const uint8_t *open_model_store(model_store *store, uint32_t *known_answer) {
    for (size_t index = 0; index < 2; index++) {
        const uint8_t *slot = store->start + index * store->slot_bytes;
        if (has_header(slot) && check_slot(store, slot) == SAYSO_OK) {
            store->active_slot = slot;
            memcpy(known_answer, slot, sizeof *known_answer);
            return slot + SLOT_HEADER_BYTES;
        }
    }
    return NULL;
}

void begin_model_update(model_store *store) {
    port_flash_erase((uintptr_t)get_inactive_slot(store));
    store->position = 0;
    store->is_updating = true;
}

uint32_t write_model_update(model_store *store, uint32_t position, const uint8_t *data,
                            size_t count) {
    if (!store->is_updating || position != store->position || count % SLOT_BLOCK_BYTES != 0 ||
        count > store->slot_bytes - SLOT_HEADER_BYTES - position) {
        return store->position;
    }
    for (size_t written = 0, run; written < count; written += run) {
        const size_t offset = SLOT_HEADER_BYTES + position + written;
        const uintptr_t address = (uintptr_t)get_inactive_slot(store) + offset;
        const size_t page_remainder = BOARD_FLASH_PAGE_BYTES - offset % BOARD_FLASH_PAGE_BYTES;
        if (page_remainder == BOARD_FLASH_PAGE_BYTES) {
            port_flash_erase(address);
        }
        run = count - written < page_remainder ? count - written : page_remainder;
        port_flash_program(address, data + written, run);
    }
    return store->position += (uint32_t)count;
}

static sayso_status activate_slot(const model_store *store, const uint8_t *slot,
                                  uint32_t known_answer) {
    const sayso_status status = check_slot(store, slot);
    if (status != SAYSO_OK) {
        return status;
    }
    const slot_header header = {.known_answer = known_answer, .complement = ~known_answer};
    port_flash_program((uintptr_t)slot, &header, sizeof header);
    if (!has_header(slot)) {
        return SAYSO_FLASH_ERROR;
    }
    if (slot != store->start) {
        port_flash_erase((uintptr_t)store->start);
        return has_header(store->start) ? SAYSO_FLASH_ERROR : SAYSO_OK;
    }
    return SAYSO_OK;
}

sayso_status commit_model_update(model_store *store, uint32_t known_answer) {
    if (store->is_updating) {
        store->is_updating = false;
        store->commit_status = activate_slot(store, get_inactive_slot(store), known_answer);
    }
    return store->commit_status;
}
