/* Server for the serial harness: it receives audio in frames and returns the engine's results.
 * Every request is idempotent. See docs/serial-protocol.md. */
#include "apps/service/service.h"
#include "frame.h"
#include "port.h"
#include "sayso.h"
#include "stack.h"

#include <string.h>

#define PROTOCOL_VERSION 1u
#define MAX_SAMPLES 256u
#define MAX_COMMANDS 4u /* per reply; a block completes at most two engine frames */
#define MAX_NAME_BYTES 32u

#define HEADER_BYTES 2u /* kind, tag */
#define AUDIO_HEADER_BYTES (HEADER_BYTES + 4u)
#define HAS_SENTENCES (SAYSO_MODEL_SENTENCES || MODEL_STORE)
#define RESULT_BYTES (15u + 4u * HAS_SENTENCES)
#define REPLY_BYTES (HEADER_BYTES + 9u + (MAX_COMMANDS + 1u) * RESULT_BYTES)

enum { HELLO = 0x01, BEGIN, AUDIO, END, WIDE_AUDIO, REPLY = 0x80, ERROR_REPLY = 0xFF };
enum { CORRUPT = 1, NO_SESSION = 2, MALFORMED = 3 };

typedef struct {
    sayso_engine engine;
    enum { IDLE, STREAMING, ENDED } phase;
    uint32_t position; /* samples since BEGIN */
    /* The outcome of the last step, kept for retransmission. */
    uint32_t ticks;
    uint8_t command_count;
    sayso_result commands[MAX_COMMANDS];
} session_state;

/* Samples are read in place, so they must be aligned. Every board is little-endian. */
typedef union {
    uint8_t bytes[AUDIO_HEADER_BYTES + 2u * MAX_SAMPLES + FRAME_CRC_BYTES];
    int16_t samples[AUDIO_HEADER_BYTES / 2u + MAX_SAMPLES];
} request_buffer;

static service_context service = {.app = SERVICE_APP_HIL};

static void store_command(void *context, const sayso_result *command) {
    session_state *session = context;
    if (session->command_count < MAX_COMMANDS) {
        session->commands[session->command_count++] = *command;
    }
}

/* put_* and handle_* serialize at `cursor` (out, within REPLY_BYTES) and return the new end. */
static uint8_t *put_result(uint8_t *cursor, const sayso_result *result) {
    cursor = frame_put(cursor, (uint16_t)result->word, 2);
    cursor = frame_put(cursor, result->confidence, 1);
    cursor = frame_put(cursor, (uint32_t)result->score, 4);
    cursor = frame_put(cursor, result->start, 4);
    cursor = frame_put(cursor, result->end, 4);
    const bool has_slots = HAS_SENTENCES && service.active->model->grammar != NULL;
    return has_slots ? frame_put(cursor, result->slots, 4) : cursor;
}

static uint8_t *put_progress(uint8_t *cursor, const session_state *session) {
    cursor = frame_put(cursor, session->position, 4);
    cursor = frame_put(cursor, session->ticks, 4);
    cursor = frame_put(cursor, session->command_count, 1);
    for (size_t i = 0; i < session->command_count; i++) {
        cursor = put_result(cursor, &session->commands[i]);
    }
    return cursor;
}

static uint8_t *handle_hello(uint8_t *cursor) {
    static const char name[MAX_NAME_BYTES + 1u] = BOARD_NAME;
    cursor = frame_put(cursor, PROTOCOL_VERSION, 1);
    cursor = frame_put(cursor, service.active->model->id, 4);
    cursor = frame_put(cursor, MAX_SAMPLES, 2);
    cursor = frame_put(cursor, BOARD_TICK_HZ, 4);
    cursor = frame_put(cursor, stack_peak_bytes(), 4);
    memcpy(cursor, name, strlen(name));
    return cursor + strlen(name);
}

static uint8_t *handle_begin(uint8_t *cursor, session_state *session) {
    sayso_reset(&session->engine);
    session->phase = STREAMING;
    session->position = 0;
    session->ticks = 0;
    session->command_count = 0;
    return frame_put(cursor, service.active->model->id, 4);
}

static uint8_t *handle_audio(uint8_t *cursor, session_state *session, const request_buffer *audio,
                             size_t length) {
    if (frame_get(audio->bytes + HEADER_BYTES, 4) == session->position) {
        const size_t count = (length - AUDIO_HEADER_BYTES) / 2u;
        session->command_count = 0;
        const uint32_t start_ticks = port_ticks();
        (audio->bytes[0] == AUDIO ? sayso_push : sayso_push_at_model_rate)(
            &session->engine, audio->samples + AUDIO_HEADER_BYTES / 2u, count);
        session->ticks = port_ticks() - start_ticks;
        session->position += (uint32_t)count;
    }
    return put_progress(cursor, session);
}

static uint8_t *handle_end(uint8_t *cursor, session_state *session, bool forced) {
    if (session->phase == STREAMING) {
        session->phase = ENDED;
        session->command_count = 0;
        const uint32_t start_ticks = port_ticks();
        sayso_finish(&session->engine);
        session->ticks = port_ticks() - start_ticks;
    }
    sayso_result best;
    sayso_best(&session->engine, forced, &best);
    return put_result(put_progress(cursor, session), &best);
}

static void reject_request(uint8_t tag, uint8_t reason) {
    const uint8_t error_reply[] = {ERROR_REPLY, tag, reason};
    frame_write(error_reply, sizeof error_reply, port_uart_write);
}

static bool is_audio(uint8_t kind) {
    return kind == AUDIO || (kind == WIDE_AUDIO && service.active->sample_rate > SAYSO_SAMPLE_RATE);
}

static bool is_well_formed(uint8_t kind, size_t length) {
    switch (kind) {
    case HELLO:
    case BEGIN:
        return length == HEADER_BYTES;
    case END:
        return length == HEADER_BYTES + 1u;
    default:
        return is_audio(kind) && length > AUDIO_HEADER_BYTES && length % 2u == 0;
    }
}

/* Validate `request` (in, `length` bytes), apply it to `session` (in/out) and send the reply. */
static void dispatch_request(session_state *session, const request_buffer *request, size_t length) {
    const uint8_t kind = request->bytes[0];
    const uint8_t tag = length >= HEADER_BYTES ? request->bytes[1] : 0;
    if (kind & REPLY) {
        return; /* This is an echoed reply; a response to it would loop indefinitely. */
    }
    if (!is_well_formed(kind, length)) {
        reject_request(tag, MALFORMED);
        return;
    }
    if ((is_audio(kind) && session->phase != STREAMING) ||
        (kind == END && session->phase == IDLE)) {
        reject_request(tag, NO_SESSION);
        return;
    }
    static uint8_t reply[REPLY_BYTES];
    reply[0] = kind | REPLY;
    reply[1] = tag;
    uint8_t *end = reply + HEADER_BYTES;
    if (kind == HELLO) {
        end = handle_hello(end);
    } else if (kind == BEGIN) {
        end = handle_begin(end, session);
    } else if (is_audio(kind)) {
        end = handle_audio(end, session, request, length);
    } else {
        end = handle_end(end, session, request->bytes[HEADER_BYTES] != 0);
    }
    frame_write(reply, (size_t)(end - reply), port_uart_write);
}

static bool start_engine(session_state *session) {
    const active_model *active = service.active = load_active_model();
    service.engine = &session->engine;
    session->phase = IDLE;
    if (active == NULL || sayso_init(&session->engine, active->model, active->work,
                                     active->work_words, store_command, session) != SAYSO_OK) {
        return false;
    }
    if (HAS_SENTENCES) {
        sayso_on_not_understood(&session->engine, store_command);
    }
    return true;
}

int main(void) {
    static session_state session;
    static request_buffer request;
    frame_reader reader;

    port_start();
    frame_reader_init(&reader, request.bytes, sizeof request.bytes);
    for (bool is_running = start_engine(&session); is_running;) {
        uint8_t byte;
        while (!port_uart_read(&byte)) {
            port_uart_wait();
        }
        const frame_event event = frame_read(&reader, byte);
        if (event == FRAME_READY && is_service_request(request.bytes, reader.body_length)) {
            if (handle_service_request(&service, request.bytes, reader.body_length)) {
                is_running = start_engine(&session);
            }
        } else if (event == FRAME_READY) {
            dispatch_request(&session, &request, reader.body_length);
        } else if (event == FRAME_CORRUPT) {
            reject_request(0, CORRUPT);
        }
    }
    return 1;
}
