/* BBC micro:bit v1. Registers: nRF51 Series Reference Manual, chapter UART. */
#include "nrf/nrf.h"

#define UART_START_RECEIVER REGISTER(0x40002000u)
#define UART_START_TRANSMITTER REGISTER(0x40002008u)
#define UART_RECEIVED REGISTER(0x40002108u)
#define UART_SENT REGISTER(0x4000211Cu)
#define UART_INTERRUPT_SET REGISTER(0x40002304u)
#define UART_ENABLE REGISTER(0x40002500u)
#define UART_TRANSMIT_PIN REGISTER(0x4000250Cu)
#define UART_RECEIVE_PIN REGISTER(0x40002514u)
#define UART_RECEIVE_DATA REGISTER(0x40002518u)
#define UART_TRANSMIT_DATA REGISTER(0x4000251Cu)
#define UART_BAUD_RATE REGISTER(0x40002524u)
#define UART_ENABLED 4u
#define UART_INTERRUPT_RECEIVED (1u << 2)
#define UART_LINE 2u
/* The rate as a fraction of 16 MHz in Q32, rounded to 20 bits: 0x01D7E000 for 115200. */
#define UART_BAUD_SETTING                                                                          \
    ((uint32_t)((((uint64_t)BOARD_BAUD << 32) / 16000000u) + 0x800u) & ~0xFFFu)

/* Wired to the USB interface chip. */
#define TRANSMIT_PIN 24u
#define RECEIVE_PIN 25u

void port_start(void) {
    start_clocks();
    drive_pin_high(TRANSMIT_PIN, PIN_OUTPUT);
    GPIO_CONFIGURE(RECEIVE_PIN) = PIN_INPUT_PULLED_UP;
    UART_TRANSMIT_PIN = TRANSMIT_PIN;
    UART_RECEIVE_PIN = RECEIVE_PIN;
    UART_BAUD_RATE = UART_BAUD_SETTING;
    UART_ENABLE = UART_ENABLED;
    UART_INTERRUPT_SET = UART_INTERRUPT_RECEIVED;
    UART_START_TRANSMITTER = 1;
    UART_START_RECEIVER = 1;
    wake_on_line(UART_LINE);
}

bool port_uart_read(uint8_t *byte) {
    if (!UART_RECEIVED) {
        return false;
    }
    UART_RECEIVED = 0; /* Clear first: reading the data sets it again if the FIFO holds more. */
    *byte = (uint8_t)UART_RECEIVE_DATA;
    return true;
}

void port_uart_wait(void) {
    sleep_until_line(UART_LINE);
}

void port_uart_write(uint8_t byte) {
    UART_SENT = 0;
    UART_TRANSMIT_DATA = byte;
    while (!UART_SENT) {
    }
}
