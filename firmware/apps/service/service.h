/* The requests of `sayso doctor` and `sayso flash --model-only`, which every application answers
 * if the build defines SERVICE. See docs/serial-protocol.md. */
#ifndef SAYSO_SERVICE_H
#define SAYSO_SERVICE_H

#include "active_model.h"
#include "frame.h"

#ifndef SERVICE
#define SERVICE 0
#endif

#define SERVICE_MAX_DATA_BYTES 256u
/* The size of a frame buffer that holds every request that this build accepts. */
#define SERVICE_FRAME_BYTES (6u + MODEL_STORE * SERVICE_MAX_DATA_BYTES + FRAME_CRC_BYTES)

typedef struct {
    enum { SERVICE_APP_HIL, SERVICE_APP_LISTEN, SERVICE_APP_TEACH } app;
    sayso_engine *engine;
    const active_model *active;
    uint32_t microphone_rate_hz; /* 0 if the microphone is not running */
} service_context;

static inline bool is_service_request(const uint8_t *body, size_t length) {
    return SERVICE && length >= 2u && body[0] >> 4 == 1u;
}

/* Execute the request `body` (in, [length]) and send its reply. Return true if the application must
 * call load_active_model() and initialize its engine before it uses the engine again. */
#if SERVICE
bool handle_service_request(const service_context *context, const uint8_t *body, size_t length);
#else
#define handle_service_request(context, body, length) ((void)(context), false)
#endif

#endif
