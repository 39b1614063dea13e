/* The STM32F405's sectors 5 to 11, of 128 kB each. ST's reference manual RM0090, chapter "Embedded
 * Flash memory interface". Reads stall during an operation, so this may run from the flash. */
#include <string.h>

#include "cortex_m.h"
#include "port_flash.h"

#define FLASH_ACCESS REGISTER(0x40023C00u)
#define FLASH_KEY REGISTER(0x40023C04u)
#define FLASH_STATUS REGISTER(0x40023C0Cu)
#define FLASH_CONTROL REGISTER(0x40023C10u)
#define DATA_CACHE_ON (1u << 10)
#define DATA_CACHE_RESET (1u << 12)
#define ERROR_FLAGS 0xF2u
#define BUSY (1u << 16)
#define PROGRAM (1u << 0)
#define ERASE_SECTOR(index) (1u << 1 | (index) << 3)
#define PARALLEL_32_BITS (2u << 8) /* This needs a supply of at least 2.7 V. */
#define START (1u << 16)
#define LOCK (1u << 31)

#define SECTOR_5_ADDRESS 0x08020000u

static void wait_until_ready(void) {
    __asm__ volatile("dsb" ::: "memory");
    while (FLASH_STATUS & BUSY) {
    }
}

/* The data cache stays off until end_operation(), since it would keep the old contents. */
static void begin_operation(uint32_t operation) {
    FLASH_ACCESS &= ~DATA_CACHE_ON;
    if (FLASH_CONTROL & LOCK) {
        FLASH_KEY = 0x45670123u;
        FLASH_KEY = 0xCDEF89ABu;
    }
    FLASH_STATUS = ERROR_FLAGS;
    FLASH_CONTROL = PARALLEL_32_BITS | operation;
}

static void end_operation(void) {
    FLASH_CONTROL = LOCK;
    FLASH_ACCESS |= DATA_CACHE_RESET;
    FLASH_ACCESS &= ~DATA_CACHE_RESET;
    FLASH_ACCESS |= DATA_CACHE_ON;
}

void port_flash_erase(uintptr_t address) {
    begin_operation(ERASE_SECTOR(5u + (address - SECTOR_5_ADDRESS) / BOARD_FLASH_PAGE_BYTES));
    FLASH_CONTROL |= START;
    wait_until_ready();
    end_operation();
}

void port_flash_program(uintptr_t address, const void *data, size_t count) {
    begin_operation(PROGRAM);
    for (const uint8_t *source = data; count > 0; count -= 4, source += 4, address += 4) {
        uint32_t word;
        memcpy(&word, source, sizeof word);
        REGISTER(address) = word;
        wait_until_ready();
    }
    end_operation();
}
