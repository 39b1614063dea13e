/* The UART console of a listening board: reports and requests. See docs/pico.md. */
#ifndef SAYSO_CONSOLE_H
#define SAYSO_CONSOLE_H

#include "frame.h"
#include "sayso.h"

/* Send the first status line, with `id` as the model's. Call it again if the model changes. */
void console_start(uint32_t id);

/* Append the received bytes to `request` (in/out, [capacity]), which must be the same buffer at
 * every call, and feed them to `frames` (in/out). Stop after a complete line or a service request,
 * which is then in the buffer of `frames`. */
typedef enum { INPUT_PENDING, INPUT_LINE, INPUT_SERVICE_REQUEST } console_input;
console_input console_receive(char *request, size_t capacity, frame_reader *frames);

/* Unless `status` is SAYSO_OK, the line "store status=N" follows each status line. */
void console_set_store_status(sayso_status status);

/* Call after initializing `engine`, to send a line for speech that is not understood. */
void console_report_sentences(sayso_engine *engine);

void console_report_command(const sayso_model *model, const sayso_result *result, const char *text);

/* Dispatch the NUL-terminated `request`. An unknown request is ignored. */
void console_handle_request(const char *request);

/* Return true while the host has requested audio. */
bool console_is_streaming(void);

/* Meter and stream `samples` (in, [count], Q15, 8 kHz). `overruns` is the total of lost blocks. */
void console_process_audio(const int16_t *samples, size_t count, uint32_t overruns);

/* Sleep until a request or an audio block arrives. Call it whenever no block is ready. */
void console_wait_for_input(void);

/* Call before each push. Streaming takes nearly half of the CPU time, so if a large model lags,
 * `engine` (in/out) processes silence until it catches up. The streamed audio has no gap. */
void console_shed_load(sayso_engine *engine);

#endif
