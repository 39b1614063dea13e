/* QEMU's RISC-V machine "virt", which is no real chip. Addresses: hw/riscv/virt.c in QEMU.
 * Registers: the 16550's data sheet, and the RISC-V specifications (privileged, PLIC, ACLINT). */
#include "port.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART(offset) (*(volatile uint8_t *)(0x10000000u + (offset)))

#define UART_DATA UART(0)
#define UART_INTERRUPTS UART(1)
#define UART_FORMAT UART(3)
#define UART_STATUS UART(5)
#define UART_8_BITS 3u
#define UART_RECEIVED (1u << 0)
#define UART_TRANSMIT_EMPTY (1u << 5)
#define UART_LINE 10u

#define PLIC_PRIORITY(line) REGISTER(0x0C000000u + 4u * (line))
#define PLIC_ENABLE REGISTER(0x0C002000u)
#define PLIC_CLAIM REGISTER(0x0C200004u)
#define EXTERNAL_INTERRUPTS (1u << 11)

#define TIMER REGISTER(0x0200BFF8u)

/* The machine has only RAM. Write-protecting the 4 MB used as flash traps a stack overflow. */
#define FLASH_REGION ((0x80000000u | (0x400000u / 2u - 1u)) >> 2)
#define LOCKED_READ_EXECUTE 0x9Du

#define WRITE_CSR(name, value)                                                                     \
    __asm__ volatile(".option arch, +zicsr\ncsrw " #name ", %0" : : "r"(value))

void port_start(void) {
    WRITE_CSR(pmpaddr0, FLASH_REGION);
    WRITE_CSR(pmpcfg0, LOCKED_READ_EXECUTE);

    UART_FORMAT = UART_8_BITS;
    UART_INTERRUPTS = UART_RECEIVED;
    PLIC_PRIORITY(UART_LINE) = 1;
    PLIC_ENABLE = 1u << UART_LINE;
    WRITE_CSR(mie, EXTERNAL_INTERRUPTS);
}

bool port_uart_read(uint8_t *byte) {
    if (!(UART_STATUS & UART_RECEIVED)) {
        return false;
    }
    *byte = UART_DATA;
    return true;
}

void port_uart_wait(void) {
    const uint32_t line = PLIC_CLAIM;
    PLIC_CLAIM = line;
    if (!(UART_STATUS & UART_RECEIVED)) {
        __asm__ volatile("wfi" ::: "memory");
    }
}

void port_uart_write(uint8_t byte) {
    while (!(UART_STATUS & UART_TRANSMIT_EMPTY)) {
    }
    UART_DATA = byte;
}

uint32_t port_ticks(void) {
    return TIMER;
}
