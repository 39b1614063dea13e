// Prints each command detected on an I2S microphone such as the INMP441, using the I2S library of
// the Arduino-Pico core (RP2040 and RP2350). Tie the microphone's L/R pin to ground.
#include <I2S.h>
#include <sayso_audio.h>
#include <{{ name }}_model.h>

const int CLOCK_PIN = 2; // SCK. The word select, WS, is on the next pin.
const int DATA_PIN = 4;  // SD
const int BUTTON_PIN = 5; // To ground. Only a push-to-talk model needs it.
const int RATE = 16000;
const unsigned GAIN_BITS = 4; // Each bit doubles the level; these microphones are quiet.

I2S microphone(INPUT);
sayso_engine engine;
int32_t work[{{ NAME }}_MODEL_WORK_WORDS];
sayso_converter converter;

{% include "library/examples/common.ino" %}
    requireSuccess(sayso_converter_init_to(&converter, RATE, {{ NAME }}_MODEL_SAMPLE_RATE, SAYSO_STEREO_LEFT, GAIN_BITS),
            "RATE or GAIN_BITS is out of range: see sayso_audio.h.");
    microphone.setBCLK(CLOCK_PIN);
    microphone.setDATA(DATA_PIN);
    microphone.setBitsPerSample(32); // 24-bit samples, left-justified in each slot
    microphone.setBuffers(16, 512);  // A quarter of a second, for the engine's slowest frames
    while (!microphone.begin(RATE)) {
        Serial.println("The microphone did not start.");
        delay(1000);
    }
}

void loop() {
    int32_t slots[64];
    for (int i = 0; i < 64; i += 2) {
        microphone.read32(&slots[i], &slots[i + 1]); // Waits for the pair.
    }
    int16_t audio[SAYSO_CONVERTED_TO_MAX(64, RATE, {{ NAME }}_MODEL_SAMPLE_RATE)];
    pushAudio(audio, sayso_convert_s32(&converter, slots, 64, audio));
    if (microphone.getOverflow()) {
        Serial.println("Audio was lost: loop() is too slow.");
    }
}
