/* Process the board's microphone indefinitely, and write each command to the UART. */
#include "apps/service/service.h"
#include "console.h"
#include "port.h"
#include "sayso_audio.h"

#define WIDE_RATE_HZ 16000u
#define CHUNK_SAMPLES 256u

static sayso_engine engine;
static service_context service = {.app = SERVICE_APP_LISTEN, .engine = &engine};

/* The console stays at 8 kHz, the limit of the UART's bandwidth. */
static sayso_converter console_converter;

/* With a compiled-in model this is a constant, so the unused path is not linked. */
static bool is_wideband(void) {
    const uint32_t model_rate = MODEL_STORE ? service.active->sample_rate : SAYSO_MODEL_SAMPLE_RATE;
    return BOARD_WIDE_MICROPHONE && model_rate == WIDE_RATE_HZ;
}

static void start_microphone(void) {
    const uint32_t rate_hz = is_wideband() ? WIDE_RATE_HZ : SAYSO_SAMPLE_RATE;
    if (rate_hz == service.microphone_rate_hz) {
        return;
    }
    service.microphone_rate_hz = rate_hz;
#if BOARD_WIDE_MICROPHONE
    if (is_wideband()) {
        sayso_converter_init(&console_converter, WIDE_RATE_HZ, SAYSO_MONO, 0);
        port_microphone_start_wide();
        return;
    }
#endif
    port_microphone_start();
}

/* Return the length of `out`. Unless audio is streamed, the console only meters the peak, which
 * needs no anti-alias filter. */
static size_t downsample_chunk(const int16_t *samples, size_t count, int16_t *out) {
    if (console_is_streaming()) {
        return sayso_convert_s16(&console_converter, samples, count, out);
    }
    for (size_t i = 0; i < count / 2; i++) {
        out[i] = samples[2 * i];
    }
    return count / 2;
}

static void process_wideband_audio(const int16_t *samples, size_t count) {
    static int16_t downsampled[SAYSO_CONVERTED_MAX(CHUNK_SAMPLES, WIDE_RATE_HZ)];
    for (size_t i = 0; i < count; i += CHUNK_SAMPLES) {
        const size_t chunk = count - i < CHUNK_SAMPLES ? count - i : CHUNK_SAMPLES;
        console_process_audio(downsampled, downsample_chunk(samples + i, chunk, downsampled),
                              port_microphone_overruns());
    }
    sayso_push_at_model_rate(&engine, samples, count);
}

static void process_audio(const int16_t *samples, size_t count) {
    console_shed_load(&engine);
    if (is_wideband()) {
        process_wideband_audio(samples, count);
    } else {
        console_process_audio(samples, count, port_microphone_overruns());
        sayso_push(&engine, samples, count);
    }
}

static void report_command(void *context, const sayso_result *command) {
    (void)context;
    console_report_command(engine.model, command, service.active->model->words[command->word]);
}

static bool start_listening(void) {
    const active_model *active = service.active = load_active_model();
    if (active == NULL || sayso_init(&engine, active->model, active->work, active->work_words,
                                     report_command, NULL) != SAYSO_OK) {
        return false;
    }
    console_report_sentences(&engine);
    console_start(active->model->id);
    start_microphone();
    return true;
}

int main(void) {
    static char request[16];
    static uint8_t frame[SERVICE_FRAME_BYTES];
    frame_reader frames;

    port_start();
    frame_reader_init(&frames, frame, sizeof frame);
    for (bool is_running = start_listening(); is_running;) {
        const int16_t *samples;
        const size_t count = port_microphone_read(&samples);
        if (count) {
            process_audio(samples, count);
        }
        const console_input input = console_receive(request, sizeof request, &frames);
        if (input == INPUT_LINE) {
            console_handle_request(request);
        } else if (input == INPUT_SERVICE_REQUEST) {
            if (handle_service_request(&service, frame, frames.body_length)) {
                is_running = start_listening();
            }
        } else if (!count) {
            console_wait_for_input();
        }
    }
    return 1;
}
