#include "wake_window.h"

#include "../compiler.h"
#include "sayso.h"

bool sayso_window_is_open(const sayso_engine *engine) {
    return engine->model != NULL && engine->awake_hops > SAYSO_MAX_COMMAND_HOPS;
}

SAYSO_NOINLINE static void set_awake_hops(sayso_engine *engine, unsigned hops) {
    const bool was_open = sayso_window_is_open(engine);
    engine->awake_hops = (uint16_t)hops;
    if (sayso_window_is_open(engine) != was_open && engine->on_window != NULL) {
        engine->on_window(engine->context, !was_open);
    }
}

void sayso_open_window(sayso_engine *engine) {
    set_awake_hops(engine, engine->wake_window_hops + (unsigned)SAYSO_MAX_COMMAND_HOPS);
}

void sayso_close_window(sayso_engine *engine) {
    set_awake_hops(engine, 0);
}

void sayso_advance_wake_window(sayso_engine *engine) {
    if (engine->awake_hops > 0) {
        set_awake_hops(engine, engine->awake_hops - 1u);
    }
}

SAYSO_COLD bool sayso_apply_wake_gate(sayso_engine *engine, const sayso_result *command) {
    const bool is_wake_word = command->word == engine->wake_word;
    const bool in_window = sayso_is_in_wake_window(engine, command->start);
    if (is_wake_word || (in_window && engine->wake_renews)) {
        sayso_open_window(engine);
    }
    return is_wake_word || in_window || engine->wake_word == SAYSO_NO_WORD;
}

void sayso_set_wake_word(sayso_engine *engine, int word) {
    if (engine->model != NULL && (word == SAYSO_NO_WORD || word == SAYSO_WAKE_BY_CALL ||
                                  (word >= 0 && word < engine->model->word_count))) {
        engine->wake_word = (int16_t)word;
    }
}

void sayso_set_wake_window(sayso_engine *engine, uint32_t milliseconds, bool renew) {
    engine->wake_window_hops = sayso_milliseconds_to_hops(milliseconds);
    engine->wake_renews = renew;
}

void sayso_on_window(sayso_engine *engine, sayso_window_handler on_window) {
    engine->on_window = on_window;
}
