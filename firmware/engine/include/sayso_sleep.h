/* Sleeping in silence: a level check on the microphone's raw blocks, in place of converting and
 * pushing them. The application keeps its last SAYSO_WAKE_BLOCKS blocks:
 *
 *     static sayso_sleep_state sleep;
 *     size_t count = sayso_count_blocks_to_push(&sleep, &engine, blocks[newest], BLOCK_SAMPLES, 2);
 *     while (count-- > 0) convert_and_push(blocks[(newest - count) % RING_BLOCKS]);
 *
 * The engine's clock stops while it sleeps, so a result's times exclude the skipped blocks. */
#ifndef SAYSO_SLEEP_H
#define SAYSO_SLEEP_H

#include "sayso.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SAYSO_WAKE_BLOCKS 4

/* The fields are private. The initial state is all zeros. */
typedef struct {
    uint32_t mean_level_q4;
    uint32_t sleep_time; /* on the engine's clock */
    uint8_t skipped_blocks;
} sayso_sleep_state;

/* Returns how many of the latest blocks to push, oldest first: 0 while asleep, up to
 * SAYSO_WAKE_BLOCKS on waking, which keeps a word's start, and otherwise 1.
 *
 * `block[count]` is the newest, 16 to 64 ms of 16-bit samples, of the same length in every call.
 * `stride`, at least 1, is its values per 8 kHz sample: 2 for mono at 16 kHz. */
size_t sayso_count_blocks_to_push(sayso_sleep_state *state, const sayso_engine *engine,
                                  const int16_t *block, size_t count, size_t stride);

#ifdef __cplusplus
}
#endif

#endif
