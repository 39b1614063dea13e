/* The board's writable flash. */
#ifndef SAYSO_PORT_FLASH_H
#define SAYSO_PORT_FLASH_H

#include "sayso_teach.h"

/* Only boards with "word_store_bytes" define this. */

/* Return the keyword store: the last "word_store_bytes" of the board's flash. */
const sayso_flash *port_flash(void);

/* Only boards with "flash_page_bytes" define these. Both block, and take memory-mapped addresses.
 * Callers detect failures by reading the flash back. */

/* Erase the page of BOARD_FLASH_PAGE_BYTES that starts at `address`. */
void port_flash_erase(uintptr_t address);

/* Program `data` (in, [count], in RAM, any alignment) into erased flash at `address`. `address`
 * and `count` are multiples of 32, and the range is within one page. */
void port_flash_program(uintptr_t address, const void *data, size_t count);

#endif
