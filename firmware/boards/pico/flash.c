/* The Pico's flash, through the boot ROM. RP2040 data sheet, "Bootrom Contents".
 * The flash is unreadable during a write, so interrupts are masked and run_unmapped is in RAM. */
#include <string.h>

#include "word_store.h"

#define XIP_BASE 0x10000000u
#define PROGRAM_BYTES 256u
#define LOADER_BYTES 256u
/* The ROM would use this block erase command for a range that contains a whole block. */
#define BLOCK_BYTES 0x10000u
#define ERASE_BLOCK 0xD8u

#define ROM_FUNCTION_TABLE 0x14u
#define ROM_LOOK_UP 0x18u

typedef void (*routine)(void);
typedef void (*operation)(uint32_t, uint32_t, uint32_t, uint32_t);

typedef struct {
    routine connect, unmap, flush_cache, map;
    operation operate;
    uint32_t arguments[4];
} flash_job;

/* The load is in assembly, since GCC treats so low an address as a null dereference. */
static uint32_t read_rom_pointer(uint32_t address) {
    __asm__("ldrh %0, [%0]" : "+l"(address));
    return address;
}

static uint32_t find_in_rom(const char *code) {
    uint32_t (*look_up)(uint32_t, uint32_t) =
        (uint32_t (*)(uint32_t, uint32_t))read_rom_pointer(ROM_LOOK_UP);
    return look_up(read_rom_pointer(ROM_FUNCTION_TABLE),
                   (uint32_t)code[0] | (uint32_t)code[1] << 8);
}

__attribute__((section(".ram_code"), noinline)) static void run_unmapped(const flash_job *job) {
    __asm__ volatile("cpsid i" ::: "memory");
    job->connect();
    job->unmap();
    job->operate(job->arguments[0], job->arguments[1], job->arguments[2], job->arguments[3]);
    job->flush_cache();
    job->map();
    __asm__ volatile("cpsie i" ::: "memory");
}

/* Call the ROM function `code` at `address`. A copy of boot.S then restores fast XIP. */
static void run_flash_operation(const char *code, uint32_t address, uint32_t argument1,
                                uint32_t argument2) {
    static uint32_t loader[LOADER_BYTES / 4];
    memcpy(loader, (const void *)XIP_BASE, sizeof loader);
    const flash_job job = {
        (routine)find_in_rom("IF"),   (routine)find_in_rom("EX"),
        (routine)find_in_rom("FC"),   (routine)((uint32_t)loader | 1u),
        (operation)find_in_rom(code), {address - XIP_BASE, argument1, argument2, ERASE_BLOCK}};
    void (*volatile long_call)(const flash_job *) = run_unmapped;
    long_call(&job);
}

/* The ROM programs 256 bytes at once. Padding with 0xFF leaves the other bytes unchanged. */
void port_flash_program(uintptr_t address, const void *data, size_t count) {
    static uint8_t page[PROGRAM_BYTES];
    for (size_t written = 0; written < count;) {
        const uint32_t start = (address + written) & ~(PROGRAM_BYTES - 1u);
        memset(page, 0xFF, sizeof page);
        for (size_t i = address + written - start; i < sizeof page && written < count; i++) {
            page[i] = ((const uint8_t *)data)[written++];
        }
        run_flash_operation("RP", start, (uint32_t)page, sizeof page);
    }
}

void port_flash_erase(uintptr_t address) {
    run_flash_operation("RE", address, BOARD_FLASH_PAGE_BYTES, BLOCK_BYTES);
}
