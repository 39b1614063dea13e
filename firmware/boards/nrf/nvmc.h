/* Defines port_flash.h for the nRF51 and nRF52 series: chapter NVMC of their manuals. The core
 * halts while a word is written or a page erased, so this may run from the flash itself. */
#include "cortex_m.h"
#include "word_store.h"

#define NVMC_READY REGISTER(0x4001E400u)
#define NVMC_MODE REGISTER(0x4001E504u)
#define NVMC_ERASE_PAGE REGISTER(0x4001E508u)
enum { READ_ONLY, WRITING, ERASING };

static void wait_until_ready(void) {
    __asm__ volatile("dsb" ::: "memory"); /* A Cortex-M4 buffers the preceding write. */
    while (!NVMC_READY) {
    }
}

static void set_mode(uint32_t mode) {
    NVMC_MODE = mode;
    wait_until_ready();
}

void port_flash_program(uintptr_t address, const void *data, size_t count) {
    set_mode(WRITING);
    for (size_t index = 0; index < count; index += 4) {
        uint32_t word;
        memcpy(&word, (const uint8_t *)data + index, 4);
        REGISTER(address + index) = word;
        wait_until_ready();
    }
    set_mode(READ_ONLY);
}

void port_flash_erase(uintptr_t address) {
    set_mode(ERASING);
    NVMC_ERASE_PAGE = address;
    wait_until_ready();
    set_mode(READ_ONLY);
}
