/* Prints each command detected on an I2S microphone such as the INMP441, on an ESP32 with ESP-IDF 5
 * or later. Tie the microphone's L/R pin to ground. */
#include <driver/gpio.h>
#include <driver/i2s_std.h>
#include <esp_attr.h>
#include <sayso_audio.h>
#include <stdio.h>
#include <{{ name }}_model.h>

/* The microphone's SCK, WS and SD. Only a push-to-talk model needs the button, to ground. */
#if CONFIG_IDF_TARGET_ESP32 /* Its pins 6 to 11 are wired to the flash. */
enum { CLOCK_PIN = 26, SELECT_PIN = 25, DATA_PIN = 33, BUTTON_PIN = 27 };
#else
enum { CLOCK_PIN = 4, SELECT_PIN = 5, DATA_PIN = 6, BUTTON_PIN = 7 };
#endif
enum { RATE = 16000, SLOTS = 256, TIMEOUT_MS = 1000 };
enum { GAIN_BITS = 4 }; /* Each bit doubles the level; these microphones are quiet. */

static sayso_engine engine;
static int32_t work[{{ NAME }}_MODEL_WORK_WORDS];
static sayso_converter converter;
static volatile bool overrun;

static void on_command(void *context, const sayso_result *result) {
    /* To act on it, compare result->word with the {{ NAME }}_WORD_ names in {{ name }}_model.h. */
    printf("%s\n", {{ name }}_trained_model.words[result->word]);
}

static bool IRAM_ATTR on_overrun(i2s_chan_handle_t channel, i2s_event_data_t *event, void *context) {
    overrun = true;
    return false;
}

/* A tuned model listens continuously; an Itakura model only while the button is held. */
static void push_audio(const int16_t *audio, size_t count) {
    static bool was_listening;
    const bool listening = !{{ NAME }}_MODEL_PUSH_TO_TALK || gpio_get_level((gpio_num_t)BUTTON_PIN) == 0;
    if (listening) {
        sayso_push_at_model_rate(&engine, audio, count);
    } else if (was_listening) {
        sayso_finish(&engine);
        sayso_reset(&engine);
    }
    was_listening = listening;
}

static i2s_chan_handle_t start_microphone(void) {
    i2s_chan_config_t buffers = I2S_CHANNEL_DEFAULT_CONFIG(I2S_NUM_0, I2S_ROLE_MASTER);
    buffers.dma_desc_num = 16; /* A quarter of a second, for the engine's slowest frames */
    /* 24-bit samples, left-justified in each slot */
    const i2s_std_config_t format = {
        .clk_cfg = I2S_STD_CLK_DEFAULT_CONFIG(RATE),
        .slot_cfg = I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_STEREO),
        .gpio_cfg = {.mclk = I2S_GPIO_UNUSED,
                     .bclk = (gpio_num_t)CLOCK_PIN,
                     .ws = (gpio_num_t)SELECT_PIN,
                     .dout = I2S_GPIO_UNUSED,
                     .din = (gpio_num_t)DATA_PIN},
    };
    const i2s_event_callbacks_t callbacks = {.on_recv_q_ovf = on_overrun};
    i2s_chan_handle_t microphone;
    ESP_ERROR_CHECK(i2s_new_channel(&buffers, NULL, &microphone));
    ESP_ERROR_CHECK(i2s_channel_init_std_mode(microphone, &format));
    ESP_ERROR_CHECK(i2s_channel_register_event_callback(microphone, &callbacks, NULL));
    ESP_ERROR_CHECK(i2s_channel_enable(microphone));
    return microphone;
}

void app_main(void) {
    if (sayso_init(&engine, &{{ name }}_trained_model, work, {{ NAME }}_MODEL_WORK_WORDS, on_command, NULL) != SAYSO_OK) {
        printf("The model is incompatible with this engine: export it again.\n");
        return;
    }
    if (!sayso_converter_init_to(&converter, RATE, {{ NAME }}_MODEL_SAMPLE_RATE, SAYSO_STEREO_LEFT, GAIN_BITS)) {
        printf("RATE or GAIN_BITS is out of range: see sayso_audio.h.\n");
        return;
    }
    if ({{ NAME }}_MODEL_PUSH_TO_TALK) {
        const gpio_config_t button = {.pin_bit_mask = 1ULL << BUTTON_PIN,
                                      .mode = GPIO_MODE_INPUT,
                                      .pull_up_en = GPIO_PULLUP_ENABLE};
        ESP_ERROR_CHECK(gpio_config(&button));
    }
    i2s_chan_handle_t microphone = start_microphone();
    for (;;) {
        static int32_t slots[SLOTS];
        static int16_t audio[SAYSO_CONVERTED_TO_MAX(SLOTS, RATE, {{ NAME }}_MODEL_SAMPLE_RATE)];
        size_t bytes;
        ESP_ERROR_CHECK(i2s_channel_read(microphone, slots, sizeof slots, &bytes, TIMEOUT_MS));
        push_audio(audio, sayso_convert_s32(&converter, slots, bytes / sizeof *slots, audio));
        if (overrun) {
            overrun = false;
            printf("Audio was lost: this loop is too slow.\n");
        }
    }
}
