/* Common to all Cortex-M ports: register access and waiting for an interrupt line. */
#ifndef SAYSO_CORTEX_M_H
#define SAYSO_CORTEX_M_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

#define NVIC_SET_ENABLE(line) REGISTER(0xE000E100u + 4u * ((line) / 32u))
#define NVIC_CLEAR_PENDING(line) REGISTER(0xE000E280u + 4u * ((line) / 32u))

/* Enable interrupt `line`. Interrupts are masked from start-up, so it wakes the core but runs no
 * handler. A port with handlers puts their table in ".vectors.device" and unmasks interrupts. */
static inline void wake_on_line(uint32_t line) {
    NVIC_SET_ENABLE(line) = 1u << (line % 32u);
}

/* Sleep, unless interrupt `line` was asserted since the last call, so no event is missed. */
static inline void sleep_until_line(uint32_t line) {
    __asm__ volatile("dsb\n\twfi" ::: "memory");
    NVIC_CLEAR_PENDING(line) = 1u << (line % 32u);
}

#endif
