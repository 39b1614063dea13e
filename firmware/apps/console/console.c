#include "console.h"

#include <string.h>

#include "apps/service/service.h"
#include "lines.h"
#include "port.h"

#define HAS_SENTENCES (SAYSO_MODEL_SENTENCES || MODEL_STORE)

/* Status is sent unsolicited, so that a board with only TX wired can be identified. */
#define STATUS_PERIOD_SAMPLES (5u * SAYSO_SAMPLE_RATE)

/* The audio stream is leased, so that it stops after the host disconnects. */
#define AUDIO_LEASE_SAMPLES (5u * SAYSO_SAMPLE_RATE)
#define AUDIO_LINE_SAMPLES 128u

/* This is far longer than one engine step and far shorter than the microphone queue. */
#define MAX_BUSY_SAMPLES (SAYSO_SAMPLE_RATE / 4u)
#define IGNORED_MILLISECONDS 40u

static uint32_t model_id, samples_since_status, peak, reported_overruns;
static uint32_t total_samples, lease_samples, samples_at_last_idle;
static sayso_status store_status;

/* A model update loses audio by design, so overruns count from the first block after a start. */
static uint32_t initial_overruns;
static bool has_initial_overruns;

void console_set_store_status(sayso_status status) {
    store_status = status;
}

static void append_slots(const sayso_model *model, const sayso_result *result) {
    for (int slot = 0; slot < model->grammar->slot_count; slot++) {
        int32_t value;
        if (sayso_get_slot(model, result, slot, &value)) {
            const char *text = sayso_get_slot_text(model, slot, value);
            line_append_text(" ");
            line_append_text(sayso_get_slot_name(model, slot));
            line_append_text("=");
            if (text != NULL) {
                line_append_text(text);
            } else {
                line_append_signed("", value);
            }
        }
    }
}

static void report_not_understood(void *context, const sayso_result *speech) {
    (void)context;
    line_append_seconds("not-understood start=", speech->start);
    line_append_seconds(" end=", speech->end);
    line_send();
}

void console_report_sentences(sayso_engine *engine) {
    if (HAS_SENTENCES) {
        sayso_on_not_understood(engine, report_not_understood);
    }
}

void console_report_command(const sayso_model *model, const sayso_result *result,
                            const char *text) {
    const bool has_slots = HAS_SENTENCES && model->grammar != NULL;
    line_append_decimal("word ", (uint32_t)result->word);
    line_append_decimal(" confidence=", result->confidence);
    line_append_signed(" score=", result->score);
    line_append_seconds(" start=", result->start);
    line_append_seconds(" end=", result->end);
    if (has_slots) {
        line_append_hex(" slots=", result->slots, 8);
    }
    line_append_text(" text=");
    line_append_text(text);
    if (has_slots) {
        append_slots(model, result);
    }
    line_send();
}

static void report_status(void) {
    line_append_hex("status model=", model_id, 8);
    line_append_decimal(" overruns=", reported_overruns);
    line_append_decimal(" peak=", peak);
    line_send();
    if (store_status != SAYSO_OK) {
        line_append_decimal("store status=", (uint32_t)store_status);
        line_send();
    }
    samples_since_status = peak = 0;
}

static void send_audio(const int16_t *samples, size_t count) {
    for (size_t i = 0; i < count && lease_samples; i += AUDIO_LINE_SAMPLES) {
        const size_t chunk = count - i < AUDIO_LINE_SAMPLES ? count - i : AUDIO_LINE_SAMPLES;
        line_append_decimal("audio ", total_samples + (uint32_t)i);
        line_append_text(" ");
        line_append_base64(samples + i, chunk * sizeof *samples);
        line_send();
        lease_samples -= chunk < lease_samples ? (uint32_t)chunk : lease_samples;
    }
}

console_input console_receive(char *request, size_t capacity, frame_reader *frames) {
    static size_t length;
    uint8_t byte;
    while (port_uart_read(&byte)) {
        /* Text is a corrupt frame to the frame reader, and a frame is an unknown line. */
        if (SERVICE && frame_read(frames, byte) == FRAME_READY &&
            is_service_request(frames->buffer, frames->body_length)) {
            return INPUT_SERVICE_REQUEST;
        }
        if (byte == '\r' || byte == '\n') {
            request[length] = '\0';
            length = 0;
            return INPUT_LINE;
        }
        /* The buffer is longer than any request, so a truncated line matches none. */
        if (length < capacity - 1) {
            request[length++] = (char)byte;
        }
    }
    return INPUT_PENDING;
}

void console_handle_request(const char *request) {
    if (strcmp(request, "audio") == 0) {
        lease_samples = AUDIO_LEASE_SAMPLES;
    } else if (strcmp(request, "quiet") == 0) {
        lease_samples = 0;
    } else if (strcmp(request, "status") == 0) {
        report_status();
    }
}

bool console_is_streaming(void) {
    return lease_samples > 0;
}

void console_process_audio(const int16_t *samples, size_t count, uint32_t overruns) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t magnitude = (uint32_t)(samples[i] < 0 ? -samples[i] : samples[i]);
        peak = magnitude > peak ? magnitude : peak;
    }
    if (!has_initial_overruns) {
        has_initial_overruns = true;
        initial_overruns = overruns;
    }
    overruns -= initial_overruns;
    samples_since_status += (uint32_t)count;
    if (samples_since_status >= STATUS_PERIOD_SAMPLES || overruns != reported_overruns) {
        reported_overruns = overruns;
        report_status();
    }
    send_audio(samples, count);
    total_samples += (uint32_t)count;
}

void console_wait_for_input(void) {
    samples_at_last_idle = total_samples;
    port_uart_wait();
}

void console_shed_load(sayso_engine *engine) {
    if (lease_samples && total_samples - samples_at_last_idle > MAX_BUSY_SAMPLES) {
        sayso_ignore(engine, IGNORED_MILLISECONDS);
    }
}

void console_start(uint32_t id) {
    model_id = id;
    reported_overruns = 0;
    has_initial_overruns = false;
    port_uart_write('\n'); /* Terminate any noise that the host received during reset. */
    report_status();
}
