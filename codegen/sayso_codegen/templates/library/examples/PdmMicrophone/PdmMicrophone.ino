// Prints each command detected on a PDM microphone, using the PDM library of Arduino's Mbed OS
// boards: Nano 33 BLE Sense, Nano RP2040 Connect and similar.
#include <PDM.h>
#include <sayso_audio.h>
#include <{{ name }}_model.h>

const int BUTTON_PIN = 2; // To ground. Only a push-to-talk model needs it.
const int RATE = 16000;
const unsigned GAIN_BITS = 0; // Each bit doubles the level.

sayso_engine engine;
int32_t work[{{ NAME }}_MODEL_WORK_WORDS];
sayso_converter converter;

// On the nRF52840 the library stops permanently if one buffer is not read before the next is full.
// Its interrupt drains it into this queue, which tolerates a slow loop().
const uint32_t QUEUE_SAMPLES = 8192; // A power of two, so that the counters may wrap.
volatile int16_t sampleQueue[QUEUE_SAMPLES];
volatile uint32_t writeCount, readCount;
volatile bool overrun;

void onAudio() {
    int16_t block[64];
    while (PDM.available() > 0) {
        const int count = PDM.read(block, sizeof block) / 2;
        for (int i = 0; i < count; i++) {
            if (writeCount - readCount < QUEUE_SAMPLES) {
                sampleQueue[writeCount % QUEUE_SAMPLES] = block[i];
                writeCount = writeCount + 1;
            } else {
                overrun = true;
            }
        }
    }
}

{% include "library/examples/common.ino" %}
    requireSuccess(sayso_converter_init_to(&converter, RATE, {{ NAME }}_MODEL_SAMPLE_RATE, SAYSO_MONO, GAIN_BITS),
            "RATE or GAIN_BITS is out of range: see sayso_audio.h.");
    PDM.onReceive(onAudio);
    while (!PDM.begin(1, RATE)) {
        Serial.println("The microphone did not start.");
        delay(1000);
    }
}

void loop() {
    int16_t block[64];
    size_t count = 0;
    while (count < 64 && readCount != writeCount) {
        block[count++] = sampleQueue[readCount % QUEUE_SAMPLES];
        readCount = readCount + 1;
    }
    pushAudio(block, sayso_convert_s16(&converter, block, count, block));
    if (overrun) {
        overrun = false;
        Serial.println("Audio was lost: loop() is too slow.");
    }
}
