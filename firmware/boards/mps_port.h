/* The port of Arm's MPS2 and MPS3 FPGA boards, whose images differ only in addresses: define
 * UART_BASE, UART_LINE, UART_CLOCK_HZ and FPGA_BASE, then include this. Their clocks and pins are
 * fixed. Registers: Cortex-M System Design Kit manual (APB UART) and each image's note (FPGAIO). */
#include "cortex_m.h"
#include "port.h"

#define UART_DATA REGISTER(UART_BASE + 0x00u)
#define UART_STATE REGISTER(UART_BASE + 0x04u)
#define UART_CONTROL REGISTER(UART_BASE + 0x08u)
#define UART_INTERRUPT_CLEAR REGISTER(UART_BASE + 0x0Cu)
#define UART_BAUD_DIVIDER REGISTER(UART_BASE + 0x10u)
#define UART_TRANSMIT_FULL (1u << 0)
#define UART_RECEIVED (1u << 1)
#define UART_ON 0x3u
#define UART_INTERRUPT_ON_RECEIVE (1u << 3)

#define FPGA_COUNTER REGISTER(FPGA_BASE + 0x18u)
#define FPGA_PRESCALER REGISTER(FPGA_BASE + 0x1Cu)

void port_start(void) {
    UART_BAUD_DIVIDER = (UART_CLOCK_HZ + BOARD_BAUD / 2u) / BOARD_BAUD;
    UART_CONTROL = UART_ON | UART_INTERRUPT_ON_RECEIVE;
    wake_on_line(UART_LINE);
    FPGA_PRESCALER = 0;
}

bool port_uart_read(uint8_t *byte) {
    if (!(UART_STATE & UART_RECEIVED)) {
        return false;
    }
    UART_INTERRUPT_CLEAR = UART_RECEIVED;
    *byte = (uint8_t)UART_DATA;
    return true;
}

void port_uart_wait(void) {
    sleep_until_line(UART_LINE);
}

void port_uart_write(uint8_t byte) {
    while (UART_STATE & UART_TRANSMIT_FULL) {
    }
    UART_DATA = byte;
}

uint32_t port_ticks(void) {
    return FPGA_COUNTER;
}
