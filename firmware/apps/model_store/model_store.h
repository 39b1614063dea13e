/* Two slots of flash for binary models, one of which is replaced while the other runs.
 *
 * A slot is a header and a binary model. The first slot is active whenever it is valid, and the
 * second otherwise. An update writes the inactive slot, its header last, and then erases the first
 * slot's header if it wrote the second. So one flash operation switches models, and a firmware
 * image, which includes the first slot, always starts with its own model. */
#ifndef SAYSO_MODEL_STORE_H
#define SAYSO_MODEL_STORE_H

#include "sayso.h"

#define SLOT_HEADER_BYTES 32u
#define SLOT_BLOCK_BYTES 32u /* the programming granularity */

typedef struct {
    /* The caller sets these. `start` and `slot_bytes` are multiples of BOARD_FLASH_PAGE_BYTES. */
    const uint8_t *start;
    uint32_t slot_bytes;
    /* Returns SAYSO_OK if the application can run the binary model in `file[capacity]`. */
    sayso_status (*check_model)(const uint8_t *file, size_t capacity);

    /* Private. */
    const uint8_t *active_slot;
    uint32_t position; /* bytes of the new model that were written */
    bool is_updating;
    sayso_status commit_status;
} model_store;

/* Return the active slot's binary model, or NULL if neither slot is valid, and write the header's
 * value to `known_answer` (out). The last call of `check_model` was for that model. */
const uint8_t *open_model_store(model_store *store, uint32_t *known_answer);

/* Start writing the inactive slot from its beginning. */
void begin_model_update(model_store *store);

/* Append `data` (in, [count]) if `position` is the number of bytes written so far, `count` is a
 * multiple of SLOT_BLOCK_BYTES and the data fits. Return the number of bytes written so far. */
uint32_t write_model_update(model_store *store, uint32_t position, const uint8_t *data,
                            size_t count);

/* Activate the written model if it passes `check_model`. A repeated call returns the same status.
 * Call open_model_store() next, whatever the status. */
sayso_status commit_model_update(model_store *store, uint32_t known_answer);

#endif
