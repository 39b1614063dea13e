/* The first slot of the model store: see apps/model_store. Generated: do not edit. */
#include <stdint.h>

__attribute__((section(".model_slot"), aligned(BOARD_FLASH_PAGE_BYTES)))
const uint8_t first_model_slot[] = {
{{ content | c_array }}
};
