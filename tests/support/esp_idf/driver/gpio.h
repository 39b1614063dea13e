/* A minimal ESP-IDF mock that runs the exported example on the host. The button is always held. */
#pragma once
#include <stdint.h>

typedef enum { GPIO_NUM_NC = -1 } gpio_num_t;
typedef struct {
    uint64_t pin_bit_mask;
    enum { GPIO_MODE_INPUT = 1 } mode;
    enum { GPIO_PULLUP_ENABLE = 1 } pull_up_en;
} gpio_config_t;

#define gpio_config(config) ((config)->mode != GPIO_MODE_INPUT)
#define gpio_get_level(pin) 0
