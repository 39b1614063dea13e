/* An analogue microphone on GP26. RP2040 data sheet, chapters ADC and DMA.
 *
 * The ADC's timer triggers it at 32 kHz, two or four times the model's rate, so that the anti-alias
 * filter can be digital. Two DMA channels fill two buffers alternately. The interrupt handler
 * filters each full buffer into a queue, which absorbs the engine's slowest frames. */
#include "port.h"
#include "rp2040.h"
#include "sayso_audio.h"

#define MICROPHONE_PIN 26u /* ADC input 0, which is selected from reset. */
#define PAD_ANALOGUE 0x80u /* No driver, no digital input, no pull. */

/* High holds the Pico's regulator in PWM mode, which has far less ripple at light load. On
 * a Pico W this pin powers the radio instead, so it stays low. */
#define REGULATOR_PIN 23u
#define FUNCTION_SOFTWARE 5u
#define PINS_HIGH REGISTER(0xD0000014u)
#define PINS_DRIVEN REGISTER(0xD0000024u)

/* ADC input 3 reads VSYS / 3, at least 0.6 V, on a Pico. On a Pico W it reads nearly 0 V while GP25
 * is low, as its pull-down holds it from reset. */
#define VSYS_PIN 29u
#define PICO_MIN_VSYS_CODE 256u

/* Erratum RP2040-E11: codes 512, 1536, 2560 and 3584 are each about 10 LSB wide. */
#define WIDE_CODE_PERIOD 1024u
#define WIDE_CODE_EXCESS_LSB 9u
#define ADC_MAX_CODE 4095u

#define ADC_RATE_HZ 32000u
#define ADC_CONTROL REGISTER(0x4004C000u)
#define ADC_RESULT REGISTER(0x4004C004u)
#define ADC_FIFO_CONTROL REGISTER(0x4004C008u)
#define ADC_FIFO_ADDRESS 0x4004C00Cu
#define ADC_PERIOD REGISTER(0x4004C010u)
#define ADC_ON (1u << 0)
#define ADC_START_ONCE (1u << 2)
#define ADC_FREE_RUNNING (1u << 3)
#define ADC_READY (1u << 8)
#define ADC_INPUT_VSYS (3u << 12)
#define ADC_EACH_SAMPLE_TO_DMA (1u << 0 | 1u << 3 | 1u << 24)
#define ADC_FIFO_OVERFLOWED (1u << 11)

#define DMA_SOURCE(channel) REGISTER(0x50000000u + 0x40u * (channel))
#define DMA_DESTINATION(channel) REGISTER(0x50000004u + 0x40u * (channel))
#define DMA_COUNT(channel) REGISTER(0x50000008u + 0x40u * (channel))
#define DMA_CONTROL(channel) REGISTER(0x50000010u + 0x40u * (channel))
#define DMA_INTERRUPTS REGISTER(0x50000404u)
#define DMA_FINISHED REGISTER(0x5000040Cu)
#define DMA_START REGISTER(0x50000430u)
#define DMA_ENABLE (1u << 0)
#define DMA_16_BITS_TO_BUFFER (1u << 2 | 1u << 5)
#define DMA_WRITE_RING(bits) ((bits) << 6 | 1u << 10)
#define DMA_CHAIN_TO(channel) ((channel) << 11)
#define DMA_PACED_BY_ADC (36u << 15)
#define BOTH_CHANNELS 3u

/* The priority is below that of the UART, whose FIFO would overflow while a buffer is filtered. */
#define NVIC_PRIORITIES(line) REGISTER(0xE000E400u + 4u * ((line) / 4u))
#define LOWEST_PRIORITY(line) (0xC0u << 8u * ((line) % 4u))

#define BUFFER_ADDRESS_BITS 10u
#define BUFFER_BYTES (1u << BUFFER_ADDRESS_BITS)
#define BUFFER_SAMPLES (BUFFER_BYTES / 2u) /* 16 ms */
/* Every buffer converts to exactly this many samples. */
#define BLOCK_SAMPLES(rate_hz) (BUFFER_SAMPLES * (rate_hz) / ADC_RATE_HZ)
#define QUEUE_BLOCKS 64u /* About a second. A power of two, so that the counters may wrap. */

/* Each channel's address wraps within its buffer and its count reloads, so the pair runs without
 * the CPU, and a late interrupt can lose audio but never overwrite other memory. */
static uint16_t buffers[2][BUFFER_SAMPLES] __attribute__((aligned(BUFFER_BYTES)));
static sayso_converter converter;

static int16_t queue[QUEUE_BLOCKS][BLOCK_SAMPLES(16000u)];
static size_t block_samples;
static volatile uint32_t write_count, read_count, overruns;

/* Replace each of `codes` ([BUFFER_SAMPLES]) with the centre of its input range, saturated. */
static void correct_wide_codes(uint16_t *codes) {
    for (size_t i = 0; i < BUFFER_SAMPLES; i++) {
        const uint32_t shifted = codes[i] + WIDE_CODE_PERIOD / 2u;
        uint32_t level = codes[i] + shifted / WIDE_CODE_PERIOD * WIDE_CODE_EXCESS_LSB;
        if (shifted % WIDE_CODE_PERIOD == 0) {
            level -= WIDE_CODE_EXCESS_LSB / 2u;
        }
        codes[i] = (uint16_t)(level < ADC_MAX_CODE ? level : ADC_MAX_CODE);
    }
}

void handle_microphone_interrupt(void) {
    const uint32_t finished = DMA_FINISHED & BOTH_CHANNELS;
    DMA_FINISHED = finished;
    if (!finished) {
        return;
    }
    if (ADC_FIFO_CONTROL & ADC_FIFO_OVERFLOWED) {
        ADC_FIFO_CONTROL = ADC_EACH_SAMPLE_TO_DMA | ADC_FIFO_OVERFLOWED;
        overruns++;
    }
    if (finished == BOTH_CHANNELS) {
        overruns += 2; /* One buffer is being overwritten, and which one is unknown. */
    } else if (write_count - read_count >= QUEUE_BLOCKS - 1u) {
        overruns++; /* The last slot is the block that the reader still holds. */
    } else {
        insert_compiler_barrier();
        correct_wide_codes(buffers[finished >> 1]);
        sayso_convert_u12(&converter, buffers[finished >> 1], BUFFER_SAMPLES,
                          queue[write_count % QUEUE_BLOCKS]);
        insert_compiler_barrier();
        write_count++;
    }
}

bool microphone_has_block(void) {
    return write_count != read_count;
}

static void wait_until_adc_ready(void) {
    while (!(ADC_CONTROL & ADC_READY)) {
    }
}

/* The ADC must be ready and its FIFO disabled. Leaves input 0 selected. */
static bool is_pico_w(void) {
    ADC_CONTROL = ADC_ON | ADC_INPUT_VSYS;
    ADC_CONTROL = ADC_ON | ADC_INPUT_VSYS | ADC_START_ONCE;
    wait_until_adc_ready();
    const uint32_t code = ADC_RESULT;
    ADC_CONTROL = ADC_ON;
    return code < PICO_MIN_VSYS_CODE;
}

static void start_sampling(uint32_t rate_hz) {
    const bool is_running = block_samples != 0;
    __asm__ volatile("cpsid i" ::: "memory");
    sayso_converter_init_to(&converter, ADC_RATE_HZ, rate_hz, SAYSO_MONO, 0);
    block_samples = BLOCK_SAMPLES(rate_hz);
    read_count = write_count; /* Queued blocks have the previous rate. */
    __asm__ volatile("cpsie i" ::: "memory");
    if (is_running) {
        return;
    }

    PAD(VSYS_PIN) = PAD_ANALOGUE;
    PAD(MICROPHONE_PIN) = PAD_ANALOGUE;

    ADC_CONTROL = ADC_ON;
    wait_until_adc_ready();
    if (!is_pico_w()) {
        PINS_HIGH = 1u << REGULATOR_PIN;
        PINS_DRIVEN = 1u << REGULATOR_PIN;
        PIN_FUNCTION(REGULATOR_PIN) = FUNCTION_SOFTWARE;
    }
    ADC_PERIOD = (ADC_CLOCK_HZ / ADC_RATE_HZ - 1u) << 8;
    ADC_FIFO_CONTROL = ADC_EACH_SAMPLE_TO_DMA;

    for (uint32_t channel = 0; channel < 2; channel++) {
        DMA_SOURCE(channel) = ADC_FIFO_ADDRESS;
        DMA_DESTINATION(channel) = (uint32_t)(uintptr_t)buffers[channel];
        DMA_COUNT(channel) = BUFFER_SAMPLES;
        DMA_CONTROL(channel) = DMA_ENABLE | DMA_16_BITS_TO_BUFFER | DMA_PACED_BY_ADC |
                               DMA_WRITE_RING(BUFFER_ADDRESS_BITS) | DMA_CHAIN_TO(1u - channel);
    }
    DMA_INTERRUPTS = BOTH_CHANNELS;
    NVIC_PRIORITIES(DMA_LINE) = LOWEST_PRIORITY(DMA_LINE);
    wake_on_line(DMA_LINE);
    DMA_START = 1u << 0;
    ADC_CONTROL = ADC_ON | ADC_FREE_RUNNING;
}

void port_microphone_start(void) {
    start_sampling(8000u);
}

void port_microphone_start_wide(void) {
    start_sampling(16000u);
}

size_t port_microphone_read(const int16_t **samples) {
    if (!microphone_has_block()) {
        return 0;
    }
    *samples = queue[read_count % QUEUE_BLOCKS];
    read_count++;
    insert_compiler_barrier();
    return block_samples;
}

uint32_t port_microphone_overruns(void) {
    return overruns;
}

int32_t port_microphone_offset(void) {
    uint32_t sum = 0;
    for (size_t i = 0; i < BUFFER_SAMPLES; i++) {
        sum += buffers[0][i];
    }
    return (int32_t)(16u * sum / BUFFER_SAMPLES) - 32768;
}
