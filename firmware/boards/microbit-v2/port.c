/* BBC micro:bit V2, with its analogue microphone. Registers: nRF52833 Product Specification,
 * chapters SAADC and PPI. The pins and the input range follow the board's runtime, CODAL. */
#define TRANSMIT_PIN PIN(0, 6) /* Both are wired to the USB interface chip. */
#define RECEIVE_PIN PIN(1, 8)
#define MICROPHONE_POWER_PIN PIN(0, 20) /* It also lights the microphone LED. */
#define MICROPHONE_INPUT 4u             /* AIN3, which is P0.05 */

#define CAPTURE_BASE 0x40007000u
#define CAPTURE_LINE 7u
#define CAPTURE_POINTER REGISTER(CAPTURE_BASE + 0x62Cu)
#define CAPTURE_STARTED_EVENT 0x100u
#define CAPTURE_BITS 14
#define CAPTURE_ZERO 8192
/* Two bits extend the samples to 16 bits, and the others add 12 dB. */
#define CAPTURE_GAIN_BITS 4u

#include "nrf/nrf52_port.h"

#define ADC_START_ADDRESS (CAPTURE_BASE + 0x000u)
#define ADC_SAMPLE REGISTER(CAPTURE_BASE + 0x004u)
#define ADC_ENDED_ADDRESS (CAPTURE_BASE + 0x104u)
#define ADC_ENABLE REGISTER(CAPTURE_BASE + 0x500u)
#define ADC_INPUT REGISTER(CAPTURE_BASE + 0x510u)
#define ADC_CHANNEL REGISTER(CAPTURE_BASE + 0x518u)
#define ADC_RESOLUTION REGISTER(CAPTURE_BASE + 0x5F0u)
#define ADC_OVERSAMPLING REGISTER(CAPTURE_BASE + 0x5F4u)
#define ADC_SAMPLE_RATE REGISTER(CAPTURE_BASE + 0x5F8u)
#define ADC_SAMPLE_COUNT REGISTER(CAPTURE_BASE + 0x630u)
/* A gain of 4 against VDD / 4 gives a range of VDD / 16. The acquisition time is 3 us. */
#define ADC_SIXTEENTH_OF_VDD (7u << 8 | 1u << 12)
#define ADC_14_BITS 3u
/* The ADC's timer converts at 128 kHz, and the mean of eight conversions is one sample. */
#define ADC_OVERSAMPLING_BITS 3u
#define ADC_TIMER_PERIOD (16000000u / (CAPTURE_RATE_HZ << ADC_OVERSAMPLING_BITS))
#define ADC_USE_TIMER (1u << 12)

#define PPI_ENABLE_SET REGISTER(0x4001F504u)
#define PPI_CHANNEL_0_EVENT REGISTER(0x4001F510u)
#define PPI_CHANNEL_0_TASK REGISTER(0x4001F514u)

static void start_capture(void) {
    drive_pin_high(MICROPHONE_POWER_PIN, PIN_OUTPUT_HIGH_CURRENT);
    ADC_INPUT = MICROPHONE_INPUT;
    ADC_CHANNEL = ADC_SIXTEENTH_OF_VDD;
    ADC_RESOLUTION = ADC_14_BITS;
    ADC_OVERSAMPLING = ADC_OVERSAMPLING_BITS;
    ADC_SAMPLE_RATE = ADC_USE_TIMER | ADC_TIMER_PERIOD;
    ADC_SAMPLE_COUNT = BLOCK_SAMPLES;

    /* The end of a block starts the next one without the core, so no sample is lost between. */
    PPI_CHANNEL_0_EVENT = ADC_ENDED_ADDRESS;
    PPI_CHANNEL_0_TASK = ADC_START_ADDRESS;
    PPI_ENABLE_SET = 1u << 0;

    ADC_ENABLE = 1;
    REGISTER(ADC_START_ADDRESS) = 1;
    while (!CAPTURE_STARTED) {
    }
    ADC_SAMPLE = 1; /* This starts the timer. */
}
