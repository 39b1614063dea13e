// Prints each command detected on an I2S microphone such as the INMP441, using the I2S library of
// the ESP32 core, version 3 or later. Tie the microphone's L/R pin to ground.
#include <ESP_I2S.h>
#include <sayso_audio.h>
#include <{{ name }}_model.h>

// The microphone's SCK, WS and SD. Only a push-to-talk model needs the button, to ground.
#if CONFIG_IDF_TARGET_ESP32 // Its pins 6 to 11 are wired to the flash.
const int CLOCK_PIN = 26, SELECT_PIN = 25, DATA_PIN = 33, BUTTON_PIN = 27;
#else
const int CLOCK_PIN = 4, SELECT_PIN = 5, DATA_PIN = 6, BUTTON_PIN = 7;
#endif
const int RATE = 16000;
const unsigned GAIN_BITS = 4; // Each bit doubles the level; these microphones are quiet.

I2SClass microphone;
sayso_engine engine;
int32_t work[{{ NAME }}_MODEL_WORK_WORDS];
sayso_converter converter;

{% include "library/examples/common.ino" %}
    requireSuccess(sayso_converter_init_to(&converter, RATE, {{ NAME }}_MODEL_SAMPLE_RATE, SAYSO_STEREO_LEFT, GAIN_BITS),
            "RATE or GAIN_BITS is out of range: see sayso_audio.h.");
    microphone.setPins(CLOCK_PIN, SELECT_PIN, -1, DATA_PIN);
    // 24-bit samples, left-justified in each slot
    requireSuccess(microphone.begin(I2S_MODE_STD, RATE, I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_STEREO),
            "The microphone did not start.");
}

// The library buffers 90 ms at 16 kHz, and silently drops the rest. Run longer work in a task.
void loop() {
    int32_t slots[64];
    const size_t count = microphone.readBytes((char *)slots, sizeof slots) / sizeof *slots;
    int16_t audio[SAYSO_CONVERTED_TO_MAX(64, RATE, {{ NAME }}_MODEL_SAMPLE_RATE)];
    pushAudio(audio, sayso_convert_s32(&converter, slots, count, audio));
}
