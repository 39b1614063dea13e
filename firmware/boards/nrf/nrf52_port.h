/* Defines port.h for an nRF52833 or nRF52840: chapters UARTE and NVMC of their product
 * specifications. Define TRANSMIT_PIN, RECEIVE_PIN and what nrf52_capture.h needs, then include
 * this. */
#include "nrf52_capture.h"

#define NVMC_INSTRUCTION_CACHE REGISTER(0x4001E540u)

#define UART_START_RECEIVER REGISTER(0x40002000u)
#define UART_START_TRANSMITTER REGISTER(0x40002008u)
#define UART_RECEIVE_ENDED REGISTER(0x40002110u)
#define UART_TRANSMIT_ENDED REGISTER(0x40002120u)
#define UART_INTERRUPT_SET REGISTER(0x40002304u)
#define UART_ENABLE REGISTER(0x40002500u)
#define UART_TRANSMIT_PIN REGISTER(0x4000250Cu)
#define UART_RECEIVE_PIN REGISTER(0x40002514u)
#define UART_BAUD_RATE REGISTER(0x40002524u)
#define UART_RECEIVE_POINTER REGISTER(0x40002534u)
#define UART_RECEIVE_COUNT REGISTER(0x40002538u)
#define UART_TRANSMIT_POINTER REGISTER(0x40002544u)
#define UART_TRANSMIT_COUNT REGISTER(0x40002548u)
#define UART_ENABLED 8u
#define UART_INTERRUPT_RECEIVE_ENDED (1u << 4)
#define UART_LINE 2u

#if BOARD_BAUD == 115200
#define UART_BAUD_SETTING 0x01D60000u
#elif BOARD_BAUD == 230400
#define UART_BAUD_SETTING 0x03B00000u
#elif BOARD_BAUD == 460800
#define UART_BAUD_SETTING 0x07400000u
#elif BOARD_BAUD == 1000000
#define UART_BAUD_SETTING 0x10000000u
#else
#error "baud in board.json must be 115200, 230400, 460800 or 1000000"
#endif

/* The DMA transfers one byte at a time. Between transfers, the UART's FIFO holds four more. */
static volatile uint8_t incoming_byte, outgoing_byte;

/* The indices wrap at the buffer's size, a power of two. */
static volatile uint8_t receive_buffer[1024];
static volatile uint32_t receive_head, receive_tail;

static void handle_uart_interrupt(void) {
    if (!UART_RECEIVE_ENDED) {
        return;
    }
    UART_RECEIVE_ENDED = 0;
    const uint32_t next_head = (receive_head + 1u) % sizeof receive_buffer;
    receive_buffer[receive_head] = incoming_byte;
    UART_START_RECEIVER = 1;
    if (next_head != receive_tail) {
        receive_head = next_head;
    }
}

__attribute__((section(".vectors.device"), used)) static void (*const handlers[])(void) = {
    [UART_LINE] = handle_uart_interrupt, [CAPTURE_LINE] = handle_capture_interrupt};

void port_start(void) {
    start_clocks();
    NVMC_INSTRUCTION_CACHE = 1;

    drive_pin_high(TRANSMIT_PIN, PIN_OUTPUT);
    GPIO_CONFIGURE(RECEIVE_PIN) = PIN_INPUT_PULLED_UP;
    UART_TRANSMIT_PIN = TRANSMIT_PIN;
    UART_RECEIVE_PIN = RECEIVE_PIN;
    UART_BAUD_RATE = UART_BAUD_SETTING;
    UART_ENABLE = UART_ENABLED;
    UART_TRANSMIT_POINTER = (uint32_t)(uintptr_t)&outgoing_byte;
    UART_TRANSMIT_COUNT = 1;
    UART_RECEIVE_POINTER = (uint32_t)(uintptr_t)&incoming_byte;
    UART_RECEIVE_COUNT = 1;
    UART_INTERRUPT_SET = UART_INTERRUPT_RECEIVE_ENDED;
    UART_START_RECEIVER = 1;

    wake_on_line(UART_LINE);
    __asm__ volatile("cpsie i" ::: "memory");
}

bool port_uart_read(uint8_t *byte) {
    const uint32_t tail = receive_tail;
    if (tail == receive_head) {
        return false;
    }
    *byte = receive_buffer[tail];
    receive_tail = (tail + 1u) % sizeof receive_buffer;
    return true;
}

/* Interrupts are masked between the test and the sleep, and a pending one still ends the sleep. */
void port_uart_wait(void) {
    __asm__ volatile("cpsid i" ::: "memory");
    if (receive_tail == receive_head && !has_microphone_block()) {
        __asm__ volatile("dsb\n\twfi");
    }
    __asm__ volatile("cpsie i" ::: "memory");
}

void port_uart_write(uint8_t byte) {
    outgoing_byte = byte;
    UART_TRANSMIT_ENDED = 0;
    UART_START_TRANSMITTER = 1;
    while (!UART_TRANSMIT_ENDED) {
    }
}
