/* The board interface for applications. A port is one directory: a board.json and C files that
 * define these functions. The build derives BOARD_NAME, BOARD_CLOCK_HZ, BOARD_TICK_HZ, BOARD_BAUD,
 * BOARD_MICROPHONE, BOARD_WIDE_MICROPHONE, BOARD_RUN_FROM_RAM, BOARD_FLASH_END,
 * BOARD_FLASH_PAGE_BYTES and BOARD_WORD_STORE_BYTES from board.json. */
#ifndef SAYSO_PORT_H
#define SAYSO_PORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start the clocks, the tick counter and the UART: BOARD_BAUD, 8 bits, no parity, 1 stop bit. */
void port_start(void);

/* Pop a received `byte` (out), or return false. Non-blocking. UART errors only lose bytes. */
bool port_uart_read(uint8_t *byte);

/* Sleep until the UART has a byte. Spurious wake-ups are allowed. */
void port_uart_wait(void);

/* Send `byte`, blocking while the transmitter is full. */
void port_uart_write(uint8_t byte);

/* Return a counter at BOARD_TICK_HZ, modulo 2^32. In QEMU only instructions advance it. */
uint32_t port_ticks(void);

/* Only boards with "microphone": true define the rest. */

/* Start sampling at 8000 Hz. */
void port_microphone_start(void);

/* Start sampling at 16000 Hz. Only boards with "wide_microphone": true define this. If the board
 * also has "flash_page_bytes", a later call of either function changes the rate. */
void port_microphone_start_wide(void);

/* Point `samples` (out) at the next block (Q15) and return its length, or 0 if none is ready.
 * Non-blocking. The block is valid until the next call. */
size_t port_microphone_read(const int16_t **samples);

/* Return the number of blocks lost because they were not read in time. */
uint32_t port_microphone_overruns(void);

/* Return the mean of the latest input before the converter removes it, in Q15 of the input range,
 * where 0 is the centre. A port may omit this; `sayso doctor` then reports no offset. */
int32_t port_microphone_offset(void);

#endif
