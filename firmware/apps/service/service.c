#include "service.h"

#include <string.h>

#include "diagnostics.h"
#include "port.h"
#include "stack.h"
#if MODEL_STORE
#include "stored_model.h"
#endif

#define SERVICE_VERSION 1u
#define HEADER_BYTES 2u /* kind, tag */
#define ARGUMENT_BYTES 4u
#define MAX_REPLY_BYTES 64u

enum { DESCRIBE = 0x10, DIAGNOSE, GET_DIAGNOSTICS, BEGIN_UPDATE, WRITE_MODEL, COMMIT_UPDATE };
enum { REPLY = 0x80, ERROR_REPLY = 0xFF, MALFORMED = 3 };

static diagnostics last_diagnostics;

/* put_* serialize at `cursor` (out, within MAX_REPLY_BYTES) and return the new end. */
static uint8_t *put_description(uint8_t *cursor, const service_context *context) {
    uint32_t slot_bytes = 0;
#if MODEL_STORE
    slot_bytes = get_max_model_bytes();
#endif
    cursor = frame_put(cursor, SERVICE_VERSION, 1);
    cursor = frame_put(cursor, context->app, 1);
    cursor = frame_put(cursor, context->active->model->id, 4);
    cursor = frame_put(cursor, port_ticks(), 4);
    cursor = frame_put(cursor, BOARD_TICK_HZ, 4);
    cursor = frame_put(cursor, stack_peak_bytes(), 4);
    cursor = frame_put(cursor, slot_bytes, 4);
    cursor = frame_put(cursor, context->active->sample_rate, 4);
    cursor = frame_put(cursor, ENGINE_CHECKSUM, 4);
    memcpy(cursor, BOARD_NAME, sizeof BOARD_NAME - 1u); /* It has at most 32 characters. */
    return cursor + sizeof BOARD_NAME - 1u;
}

/* Every board is little-endian, and the structure has no padding. */
static uint8_t *put_diagnostics(uint8_t *cursor) {
    memcpy(cursor, &last_diagnostics, sizeof last_diagnostics);
    return cursor + sizeof last_diagnostics;
}

/* Not inlined, so that the reply's buffer is not on the stack while the engine runs. */
__attribute__((noinline)) static void send_reply(const service_context *context,
                                                 const uint8_t *request, uint32_t value) {
    uint8_t reply[MAX_REPLY_BYTES] = {request[0] | REPLY, request[1]};
    uint8_t *cursor = reply + HEADER_BYTES;
    const uint8_t *end = request[0] == DESCRIBE          ? put_description(cursor, context)
                         : request[0] == GET_DIAGNOSTICS ? put_diagnostics(cursor)
                                                         : frame_put(cursor, value, 4);
    frame_write(reply, (size_t)(end - reply), port_uart_write);
}

static bool is_well_formed(uint8_t kind, size_t length) {
    const size_t data_index = HEADER_BYTES + ARGUMENT_BYTES;
    switch (kind) {
    case DESCRIBE:
    case DIAGNOSE:
    case GET_DIAGNOSTICS:
        return length == HEADER_BYTES;
    case BEGIN_UPDATE:
        return MODEL_STORE && length == HEADER_BYTES;
    case WRITE_MODEL:
        return MODEL_STORE && length > data_index;
    case COMMIT_UPDATE:
        return MODEL_STORE && length == data_index;
    default:
        return false;
    }
}

#if MODEL_STORE
/* Return the value of the reply to an update request. */
static uint32_t update_model(const uint8_t *body, size_t length) {
    model_store *store = get_model_store();
    if (body[0] == BEGIN_UPDATE) {
        begin_model_update(store);
        return 0;
    }
    const uint32_t argument = frame_get(body + HEADER_BYTES, ARGUMENT_BYTES);
    if (body[0] == COMMIT_UPDATE) {
        return commit_model_update(store, argument);
    }
    const size_t data_index = HEADER_BYTES + ARGUMENT_BYTES;
    return write_model_update(store, argument, body + data_index, length - data_index);
}
#endif

bool handle_service_request(const service_context *context, const uint8_t *body, size_t length) {
    const uint8_t kind = body[0];
    if (!is_well_formed(kind, length)) {
        const uint8_t rejection[] = {ERROR_REPLY, body[1], MALFORMED};
        frame_write(rejection, sizeof rejection, port_uart_write);
        return false;
    }
    uint32_t value = 0;
#if MODEL_STORE
    if (kind >= BEGIN_UPDATE) {
        value = update_model(body, length);
    }
#endif
    send_reply(context, body, value);
    if (kind == DIAGNOSE) {
        run_diagnostics(context, &last_diagnostics);
    }
    return kind == DIAGNOSE || kind == COMMIT_UPDATE;
}
