#include "sayso_sleep.h"

/* The detector looks this far back for speech before a command, so it must hear that much
 * silence. */
#define HOPS_AFTER_SOUND 128u
/* The engine has this long to confirm a sound. */
#define HOPS_AFTER_WAKING 12u
#define DECIMATION 4u

/* Returns the summed magnitude of one in DECIMATION of the engine's pre-emphasised samples. */
static uint32_t measure_level(const int16_t *block, size_t count, size_t stride) {
    uint32_t level = 0;
    for (size_t i = stride; i < count; i += DECIMATION * stride) {
        const int32_t difference = block[i] - block[i - stride];
        level += (uint32_t)(difference < 0 ? -difference : difference);
    }
    return level;
}

size_t sayso_count_blocks_to_push(sayso_sleep_state *state, const sayso_engine *engine,
                                  const int16_t *block, size_t count, size_t stride) {
    if (!sayso_is_quiet(engine)) {
        state->sleep_time = engine->now + HOPS_AFTER_SOUND;
    } else {
        /* The threshold is 3.5 dB above the mean; the engine's own is 4 dB above the minimum. */
        const uint32_t level = measure_level(block, count, stride);
        const bool has_sound = level > state->mean_level_q4 * 3 / 32 + 2;
        const bool is_due = (int32_t)(engine->now - state->sleep_time) >= 0;
        state->mean_level_q4 += level - state->mean_level_q4 / 16;
        if (is_due && !has_sound) {
            state->skipped_blocks =
                (uint8_t)(state->skipped_blocks + (state->skipped_blocks < SAYSO_WAKE_BLOCKS - 1));
            return 0;
        }
        if (is_due) {
            state->sleep_time = engine->now + HOPS_AFTER_WAKING;
        }
    }
    const size_t block_count = 1u + state->skipped_blocks;
    state->skipped_blocks = 0;
    return block_count;
}
