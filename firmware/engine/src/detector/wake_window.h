/* The internal interface of the wake window. */
#ifndef SAYSO_WAKE_WINDOW_H
#define SAYSO_WAKE_WINDOW_H

#include "sayso_types.h"

/* `awake_hops` counts this long past the window's end, for a command that began inside it. */
#define SAYSO_MAX_COMMAND_HOPS 250

static inline bool sayso_is_in_wake_window(const sayso_engine *engine, uint32_t start) {
    return engine->awake_hops > 0 &&
           engine->awake_hops + (engine->now - start) > SAYSO_MAX_COMMAND_HOPS;
}

/* Call at every hop. */
void sayso_advance_wake_window(sayso_engine *engine);

/* Returns whether `command` is to be reported, and opens or renews the window accordingly. */
bool sayso_apply_wake_gate(sayso_engine *engine, const sayso_result *command);

/* Rounds up, after limiting `milliseconds` to SAYSO_MOST_MILLISECONDS. */
static inline uint16_t sayso_milliseconds_to_hops(uint32_t milliseconds) {
    const uint32_t hop = 1000u * SAYSO_HOP_SAMPLES / SAYSO_SAMPLE_RATE;
    milliseconds = milliseconds < SAYSO_MOST_MILLISECONDS ? milliseconds : SAYSO_MOST_MILLISECONDS;
    return (uint16_t)((milliseconds + hop - 1) / hop);
}

#endif
