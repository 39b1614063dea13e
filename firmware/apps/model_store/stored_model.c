/* The store is the flash between the program and the keyword store. The work buffer is the RAM
 * after the variables, so that a later model may need more than the first. */
#include "stored_model.h"

#include <string.h>

#include "active_model.h"
#include "sayso_binary.h"

/* Enough for the settings of 100 keywords and for an empty vocabulary. */
#define MIN_WORD_MEMORY_BYTES (WORD_MEMORY_BYTES ? 128u : 0u)

extern const uint8_t first_model_slot[];    /* generated with the model */
extern int32_t free_ram_start[], ram_end[]; /* from the linker script */

/* This starts the free RAM, so that the link fails unless the first model fits. */
__attribute__((section(".noinit"), used)) static int32_t reserved_work[BUILT_IN_WORK_WORDS];

static model_store store;
static sayso_binary_model loaded;

static size_t count_free_bytes(void) {
    return (uintptr_t)ram_end - (uintptr_t)free_ram_start;
}

static sayso_status load_model(const uint8_t *file, size_t capacity) {
    const sayso_status status = sayso_load_model(&loaded, file, capacity, NULL);
    if (status != SAYSO_OK) {
        return status;
    }
    if (WORD_MEMORY_BYTES && loaded.teachable.model == NULL) {
        return SAYSO_WRONG_ENCODER;
    }
    const size_t max_work_words = (count_free_bytes() - MIN_WORD_MEMORY_BYTES) / sizeof(int32_t);
    return loaded.work_words > max_work_words ? SAYSO_WORK_TOO_SMALL : SAYSO_OK;
}

const active_model *load_active_model(void) {
    static active_model active;
    const uintptr_t store_bytes =
        BOARD_FLASH_END - BOARD_WORD_STORE_BYTES - (uintptr_t)first_model_slot;
    store.start = first_model_slot;
    store.slot_bytes = store_bytes / (2u * BOARD_FLASH_PAGE_BYTES) * BOARD_FLASH_PAGE_BYTES;
    store.check_model = load_model;
    const uint8_t *file = open_model_store(&store, &active.known_answer);
    if (file == NULL) {
        return NULL;
    }
    const size_t free_words = count_free_bytes() / sizeof(int32_t);
    const size_t requested_words = loaded.work_words + WORD_MEMORY_BYTES / sizeof(int32_t);
    active.work = free_ram_start;
    active.work_words = requested_words < free_words ? requested_words : free_words;
    const size_t file_bytes = loaded.file_bytes;
    if (BOARD_RUN_FROM_RAM && file_bytes <= (free_words - active.work_words) * sizeof(int32_t)) {
        load_model(memcpy(active.work + active.work_words, file, file_bytes), file_bytes);
    }
    active.model = &loaded.model;
    active.teachable = WORD_MEMORY_BYTES ? &loaded.teachable : NULL;
    active.model_work_words = loaded.work_words;
    active.sample_rate = loaded.sample_rate;
    return &active;
}

model_store *get_model_store(void) {
    return &store;
}

uint32_t get_max_model_bytes(void) {
    return store.slot_bytes - SLOT_HEADER_BYTES;
}
