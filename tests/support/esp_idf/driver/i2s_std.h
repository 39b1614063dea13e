/* The microphone is standard input, and the program exits at EOF. */
#pragma once
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpio.h"

typedef FILE *i2s_chan_handle_t;
typedef void i2s_event_data_t;
typedef struct {
    uint32_t dma_desc_num;
} i2s_chan_config_t;
typedef struct {
    int clk_cfg, slot_cfg;
    struct {
        gpio_num_t mclk, bclk, ws, dout, din;
    } gpio_cfg;
} i2s_std_config_t;
typedef struct {
    bool (*on_recv_q_ovf)(i2s_chan_handle_t, i2s_event_data_t *, void *);
} i2s_event_callbacks_t;

#define ESP_ERROR_CHECK(failed) ((failed) ? exit(0) : (void)0)
#define I2S_GPIO_UNUSED GPIO_NUM_NC
#define I2S_CHANNEL_DEFAULT_CONFIG(port, role) {6}
#define I2S_STD_CLK_DEFAULT_CONFIG(rate) rate
#define I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(bits, mode) 0
#define i2s_new_channel(config, out, in) (*(in) = stdin, (config)->dma_desc_num == 0)
#define i2s_channel_init_std_mode(channel, config) ((config)->gpio_cfg.din < 0)
#define i2s_channel_register_event_callback(channel, callbacks, data) !(callbacks)->on_recv_q_ovf
#define i2s_channel_enable(channel) !(channel)
#define i2s_channel_read(channel, out, size, n, ms) !(*(n) = fread(out, 1, size, channel))

void app_main(void);

int main(void) {
    app_main();
}
