/* Defines the microphone half of port.h for an nRF52 peripheral that writes 16 kHz samples by
 * EasyDMA. Define these first:
 *     CAPTURE_BASE, CAPTURE_LINE   the peripheral's address and interrupt line
 *     CAPTURE_POINTER              its buffer pointer register
 *     CAPTURE_STARTED_EVENT        the offset of its STARTED event
 *     CAPTURE_BITS, CAPTURE_ZERO   the resolution of its samples, and the centre of their range
 *     CAPTURE_GAIN_BITS            the converter's gain
 * and then define start_capture().
 *
 * The pointer register is double-buffered: STARTED means that the peripheral has latched it, and so
 * that the previous block is complete. The DMA writes directly into a queue, which absorbs the
 * engine's slowest frames, and a block is converted when it is read. */
#include "nrf.h"
#include "sayso_audio.h"

#define CAPTURE_STARTED REGISTER(CAPTURE_BASE + CAPTURE_STARTED_EVENT)
#define CAPTURE_INTERRUPT_SET REGISTER(CAPTURE_BASE + 0x304u)
#define CAPTURE_INTERRUPT_STARTED (1u << (CAPTURE_STARTED_EVENT - 0x100u) / 4u)

/* The priority is below that of the UART, which must restart its receiver after each byte. */
#define NVIC_PRIORITY(line) (*(volatile uint8_t *)(0xE000E400u + (line)))
#define LOWEST_PRIORITY 0xE0u

#define CAPTURE_RATE_HZ 16000u
#define BLOCK_SAMPLES 320u /* 20 ms */
#define BLOCK_TICKS (BOARD_TICK_HZ / CAPTURE_RATE_HZ * BLOCK_SAMPLES)
#define QUEUE_BLOCKS 32u /* A power of two, so that the counters may wrap. */

/* Configure the peripheral for blocks of BLOCK_SAMPLES, and start it. */
static void start_capture(void);

/* EasyDMA writes whole 32-bit words. `discarded` receives the blocks for which the queue is full.
 */
static int16_t queue[QUEUE_BLOCKS][BLOCK_SAMPLES] __attribute__((aligned(4)));
static int16_t discarded[BLOCK_SAMPLES] __attribute__((aligned(4)));
static const int16_t *current_block, *next_block;
static uint32_t allocated_count, block_start_ticks;
static volatile uint32_t write_count, read_count, overruns;

static sayso_converter converter;
static int32_t raw_sum; /* of the block that was read last */

static void allocate_next_block(void) {
    const bool is_full = allocated_count - read_count == QUEUE_BLOCKS;
    next_block = is_full ? discarded : queue[allocated_count++ % QUEUE_BLOCKS];
    CAPTURE_POINTER = (uint32_t)(uintptr_t)next_block;
}

static void handle_capture_interrupt(void) {
    if (!CAPTURE_STARTED) {
        return;
    }
    CAPTURE_STARTED = 0;
    const uint32_t now = port_ticks();
    if (current_block == discarded) {
        overruns++;
    } else if (current_block != NULL) {
        write_count++;
    }
    /* While a flash erase halts the core, the peripheral overwrites one block repeatedly. */
    const uint32_t elapsed_blocks = (now - block_start_ticks + BLOCK_TICKS / 2u) / BLOCK_TICKS;
    if (current_block != NULL && elapsed_blocks > 1u) {
        overruns += elapsed_blocks - 1u;
    }
    block_start_ticks = now;
    current_block = next_block;
    allocate_next_block();
}

static bool has_microphone_block(void) {
    return write_count != read_count;
}

static void start_microphone(uint32_t rate_hz) {
    sayso_converter_init_to(&converter, CAPTURE_RATE_HZ, rate_hz, SAYSO_MONO, CAPTURE_GAIN_BITS);
    if (next_block != NULL) {
        return; /* The peripheral is running, and its rate is fixed. */
    }
    allocate_next_block();
    CAPTURE_STARTED = 0;
    CAPTURE_INTERRUPT_SET = CAPTURE_INTERRUPT_STARTED;
    NVIC_PRIORITY(CAPTURE_LINE) = LOWEST_PRIORITY;
    start_capture();
    __asm__ volatile("" ::: "memory");
    wake_on_line(CAPTURE_LINE);
}

void port_microphone_start(void) {
    start_microphone(8000u);
}

void port_microphone_start_wide(void) {
    start_microphone(16000u);
}

size_t port_microphone_read(const int16_t **samples) {
    static int16_t converted[SAYSO_CONVERTED_TO_MAX(BLOCK_SAMPLES, 1, 1)];
    if (!has_microphone_block()) {
        return 0;
    }
    __asm__ volatile("" ::: "memory");
    const int16_t *block = queue[read_count % QUEUE_BLOCKS];
    raw_sum = 0;
    for (size_t i = 0; i < BLOCK_SAMPLES; i++) {
        raw_sum += block[i];
    }
    const size_t count = sayso_convert_s16(&converter, block, BLOCK_SAMPLES, converted);
    __asm__ volatile("" ::: "memory");
    read_count++;
    *samples = converted;
    return count;
}

uint32_t port_microphone_overruns(void) {
    return overruns;
}

int32_t port_microphone_offset(void) {
    return (raw_sum / (int32_t)BLOCK_SAMPLES - CAPTURE_ZERO) * (1 << (16 - CAPTURE_BITS));
}
