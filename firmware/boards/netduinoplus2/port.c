/* Netduino Plus 2, or any STM32F405/407: it needs no crystal. USART1 sends on PB6 and receives on
 * PB7. Registers: ST's reference manual RM0090, chapters FLASH, RCC, GPIO, TIM2 to TIM5, USART. */
#include "port.h"
#include "cortex_m.h"

#define FLASH_ACCESS REGISTER(0x40023C00u)
#define FLASH_WAIT_STATES 5u /* For 168 MHz at 2.7 V or more. */
#define FLASH_CACHES (3u << 9)

#define RCC_CONTROL REGISTER(0x40023800u)
#define RCC_PLL REGISTER(0x40023804u)
#define RCC_CONFIGURE REGISTER(0x40023808u)
#define RCC_AHB1_ENABLE REGISTER(0x40023830u)
#define RCC_APB1_ENABLE REGISTER(0x40023840u)
#define RCC_APB2_ENABLE REGISTER(0x40023844u)
#define PLL_ON (1u << 24)
#define PLL_LOCKED (1u << 25)
#define PLL_FIELDS 0x0F437FFFu
/* The internal 16 MHz, / 8 (M) * 168 (N) / 2 (P); Q = 7 keeps the USB clock within its limit. */
#define PLL_168_MHZ (8u | 168u << 6 | 0u << 16 | 7u << 24)
#define APB1_QUARTER_APB2_HALF (5u << 10 | 4u << 13)
#define SWITCH_TO_PLL 2u
#define SWITCH_STATUS (3u << 2)
#define PLL_MAX_POLLS 10000u
#define INTERNAL_HZ 16000000u
#define GPIOB_CLOCK (1u << 1)
#define TIM2_CLOCK (1u << 0)
#define USART1_CLOCK (1u << 4)

#define GPIOB_MODE REGISTER(0x40020400u)
#define GPIOB_PULL REGISTER(0x4002040Cu)
#define GPIOB_FUNCTION_LOW REGISTER(0x40020420u)

#define USART_STATUS REGISTER(0x40011000u)
#define USART_DATA REGISTER(0x40011004u)
#define USART_BAUD_RATE REGISTER(0x40011008u)
#define USART_CONTROL REGISTER(0x4001100Cu)
#define USART_OVERRUN (1u << 3)
#define USART_RECEIVED (1u << 5)
#define USART_TRANSMIT_EMPTY (1u << 7)
#define USART_ON (1u << 13 | 1u << 3 | 1u << 2)
#define USART_INTERRUPT_RECEIVED (1u << 5)
#define USART_LINE 37u

/* TIM2 has 32 bits and runs at twice the APB1 clock, 84 MHz. */
#define TIMER_CONTROL REGISTER(0x40000000u)
#define TIMER_UPDATE REGISTER(0x40000014u)
#define TIMER_COUNT REGISTER(0x40000024u)
#define TIMER_PRESCALER REGISTER(0x40000028u)

/* Start the PLL and return the USART's bus clock in Hz. If the PLL never locks, as in QEMU, the
 * chip stays on its internal oscillator. */
static uint32_t start_clocks(void) {
    RCC_PLL = (RCC_PLL & ~PLL_FIELDS) | PLL_168_MHZ;
    RCC_CONTROL |= PLL_ON;
    for (uint32_t poll_count = 0; !(RCC_CONTROL & PLL_LOCKED); poll_count++) {
        if (poll_count == PLL_MAX_POLLS) {
            return INTERNAL_HZ;
        }
    }
    FLASH_ACCESS = FLASH_WAIT_STATES | FLASH_CACHES;
    (void)FLASH_ACCESS;
    RCC_CONFIGURE = APB1_QUARTER_APB2_HALF;
    RCC_CONFIGURE = APB1_QUARTER_APB2_HALF | SWITCH_TO_PLL;
    while ((RCC_CONFIGURE & SWITCH_STATUS) != SWITCH_TO_PLL << 2) {
    }
    return BOARD_CLOCK_HZ / 2u;
}

void port_start(void) {
    const uint32_t bus_hz = start_clocks();
    RCC_AHB1_ENABLE |= GPIOB_CLOCK;
    RCC_APB1_ENABLE |= TIM2_CLOCK;
    RCC_APB2_ENABLE |= USART1_CLOCK;
    (void)RCC_APB2_ENABLE; /* A peripheral needs two bus cycles after its clock is enabled. */

    GPIOB_FUNCTION_LOW = (GPIOB_FUNCTION_LOW & ~(0xFFu << 24)) | 0x77u << 24; /* AF7 */
    GPIOB_PULL = (GPIOB_PULL & ~(3u << 14)) | 1u << 14;                       /* PB7 up */
    GPIOB_MODE = (GPIOB_MODE & ~(0xFu << 12)) | 0xAu << 12;                   /* Alternate */
    USART_BAUD_RATE = (bus_hz + BOARD_BAUD / 2u) / BOARD_BAUD;
    USART_CONTROL = USART_ON | USART_INTERRUPT_RECEIVED;
    wake_on_line(USART_LINE);

    TIMER_PRESCALER = BOARD_CLOCK_HZ / 2u / BOARD_TICK_HZ - 1u;
    TIMER_UPDATE = 1; /* The prescaler is loaded only by an update event. */
    TIMER_CONTROL = 1;
}

bool port_uart_read(uint8_t *byte) {
    /* Reading the status and then the data also clears an overrun. */
    if (!(USART_STATUS & (USART_RECEIVED | USART_OVERRUN))) {
        return false;
    }
    *byte = (uint8_t)USART_DATA;
    return true;
}

void port_uart_wait(void) {
    sleep_until_line(USART_LINE);
}

void port_uart_write(uint8_t byte) {
    while (!(USART_STATUS & USART_TRANSMIT_EMPTY)) {
    }
    USART_DATA = byte;
}

uint32_t port_ticks(void) {
    return TIMER_COUNT;
}
