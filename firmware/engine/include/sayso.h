/* Sayso: voice commands in integers, with no heap and no global state.
 *
 * Give the engine a model (from `sayso generate` or `sayso export`) and memory, then push 16-bit
 * mono audio at SAYSO_SAMPLE_RATE for as long as you like:
 *
 *     static sayso_engine engine;
 *     static int32_t work[SAYSO_MODEL_WORK_WORDS];
 *     sayso_init(&engine, &sayso_trained_model, work, SAYSO_MODEL_WORK_WORDS, on_command, NULL);
 *     for (;;) sayso_push(&engine, samples, read_microphone(samples));
 *
 * Engines share nothing, so several may run at once; one engine belongs to one thread. */
#ifndef SAYSO_H
#define SAYSO_H

#include "sayso_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    SAYSO_OK = 0,
    SAYSO_WRONG_FORMAT,   /* the model was generated for another version of the engine */
    SAYSO_WORK_TOO_SMALL, /* `work` is shorter than SAYSO_MODEL_WORK_WORDS */
    /* Errors of enrolled keywords: */
    SAYSO_WRONG_ENCODER, /* they were taught to a model with another encoder */
    SAYSO_DAMAGED,
    SAYSO_NO_ROOM,     /* `work`, the flash or the keyword IDs are exhausted */
    SAYSO_FLASH_ERROR, /* a callback failed, or verification after programming did */
    SAYSO_RECOVERED    /* a warning: the flash has a fault, and the newest valid save was loaded */
} sayso_status;

/* Initializes `engine`. `model` and `work[work_words]` must outlive it. `on_command`, if not NULL,
 * is called with `context` from within sayso_push and sayso_finish, once per command. It may call
 * any function here but init, push, finish and reset. After an error the engine is safe to call,
 * and detects nothing. */
sayso_status sayso_init(sayso_engine *engine, const sayso_model *model, int32_t *work,
                        size_t work_words, sayso_handler on_command, void *context);

/* Processes `samples[count]`. The block size never changes a result. Nearly all the work happens in
 * the call that completes a frame, so call it from a loop, not from an interrupt. */
void sayso_push(sayso_engine *engine, const int16_t *samples, size_t count);

/* As sayso_push, for audio at SAYSO_MODEL_SAMPLE_RATE (8 or 16 kHz). A 16 kHz model also accepts
 * sayso_push's audio, with lower recall. Use only one of the two between resets. */
void sayso_push_at_model_rate(sayso_engine *engine, const int16_t *samples, size_t count);

/* Ends a recording and reports any pending command. Reset before pushing more audio. */
void sayso_finish(sayso_engine *engine);

/* Discards all audio state, restarts the clock and closes the wake window. Settings are kept. */
void sayso_reset(sayso_engine *engine);

/* Writes the best match since the last reset to `result`, as for push-to-talk: call it after
 * sayso_finish. The word is SAYSO_NO_WORD if the score is below the threshold or, when `forced`,
 * only if there was nothing to match. No wake word is needed. */
void sayso_best(const sayso_engine *engine, bool forced, sayso_result *result);

/* `sensitivity` is 0 to 100. Higher values raise recall and false alarms; training targets 50. */
void sayso_set_sensitivity(sayso_engine *engine, unsigned sensitivity);

/* ---- Per keyword. `word` may be SAYSO_ALL_WORDS; an invalid ID is ignored. ---- */

/* Offsets this keyword's threshold by as much as sayso_set_sensitivity would; 50 is no offset. */
void sayso_set_word_sensitivity(sayso_engine *engine, int word, unsigned sensitivity);

/* An inactive keyword is not matched, so it costs no time and never displaces another. All start
 * active. A keyword must be active from its onset until it is reported. */
void sayso_set_word_active(sayso_engine *engine, int word, bool active);

/* ---- The wake window: with a wake word, other words count only if they begin within it. ---- */

/* `word` is a keyword ID; SAYSO_NO_WORD to need no window; or SAYSO_WAKE_BY_CALL, for a window that
 * only sayso_open_window opens. */
void sayso_set_wake_word(sayso_engine *engine, int word);

/* Applies from the next opening. `milliseconds` is at most SAYSO_MOST_MILLISECONDS. If `renew`,
 * each reported command opens the window again. */
void sayso_set_wake_window(sayso_engine *engine, uint32_t milliseconds, bool renew);

/* `on_window` gets sayso_init's `context` when the window opens, before the wake word is reported,
 * and when it lapses or is closed. A command that began in time is still reported after a lapse.
 * It may call what `on_command` may. */
void sayso_on_window(sayso_engine *engine, sayso_window_handler on_window);

/* Opens the window as if the wake word had just been detected, as for a button. */
void sayso_open_window(sayso_engine *engine);

/* Closes the window immediately: no further command is reported. */
void sayso_close_window(sayso_engine *engine);

bool sayso_window_is_open(const sayso_engine *engine);

/* ---- Sentences. A result's `word` is the intent, to which the functions above also apply. ---- */

/* Returns false if `command` has no value for `slot`, one of the model's SAYSO_SLOT_ constants.
 * Otherwise sets `value` to the number, or to a SAYSO_VALUE_ constant if the slot has texts. */
bool sayso_get_slot(const sayso_model *model, const sayso_result *command, int slot,
                    int32_t *value);

/* Returns the name of `slot` in UTF-8, or NULL if the model has no such slot. */
const char *sayso_get_slot_name(const sayso_model *model, int slot);

/* Returns the text of a `value` of `slot` in UTF-8, or NULL if the slot is a number. */
const char *sayso_get_slot_text(const sayso_model *model, int slot, int32_t value);

/* In a model with sentences, `handler` is called like `on_command` when speech that began in the
 * wake window ends without a command. The result's word is SAYSO_NO_WORD. */
void sayso_on_not_understood(sayso_engine *engine, sayso_handler handler);

/* ---- Voice activity. ---- */

/* Returns true if the level has stayed at the noise floor for 0.4 s, no command is pending, and
 * the wake window, which only pushed audio advances, is closed. The application may then stop
 * pushing and sleep until there is a sound. */
bool sayso_is_quiet(const sayso_engine *engine);

/* Replaces the next `milliseconds` pushed, rounded up to whole hops, with silence, as for the
 * device's own beep. Keep pushing meanwhile. It overrides an earlier call; 0 ends with this hop. */
void sayso_ignore(sayso_engine *engine, uint32_t milliseconds);

#ifdef __cplusplus
}
#endif

#endif
