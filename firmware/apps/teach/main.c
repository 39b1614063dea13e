/* The listen application plus keyword enrollment at the host's request, with a flash store. The
 * build defines WORD_MEMORY_BYTES. See docs/teaching.md. */
#include <string.h>

#include "apps/service/service.h"
#include "console.h"
#include "frame.h"
#include "lines.h"
#include "port.h"
#include "port_flash.h"

#define PREFIX "teach "
#define HEADER_BYTES 4u /* kind, tag, argument */
#define MAX_DATA_BYTES 256u
#define REPLY_HEADER_BYTES 7u
#define MALFORMED (-1)
/* Playback is leased, so that the microphone resumes after the host disconnects. */
#define PLAYBACK_LEASE_SAMPLES (5u * SAYSO_SAMPLE_RATE)

enum { INFO = 1, ENROLL, POLL, STOP, BEGIN, AUDIO, END, DELETE, READ, WRITE, IMPORT, SAVE, LOAD };

/* The buffer of a request and then its reply. Samples are read in place, so it is aligned.
 * Between requests, it receives service frames. */
static union {
    uint8_t bytes[REPLY_HEADER_BYTES + MAX_DATA_BYTES + FRAME_CRC_BYTES];
    int16_t samples[(HEADER_BYTES + MAX_DATA_BYTES) / 2u];
} message;

static sayso_engine engine;
static sayso_teacher teacher;
static service_context service = {.app = SERVICE_APP_TEACH,
                                  .engine = &engine,
                                  .microphone_rate_hz = BOARD_MICROPHONE * SAYSO_SAMPLE_RATE};
static char name[SAYSO_MOST_NAME_BYTES + 2];
static sayso_take last_utterance;
static uint8_t utterance_count;
static sayso_status store_status;
static bool save_pending;
static uint32_t playback_lease; /* remaining samples */
static uint8_t *import_buffer;  /* keyword memory, during an import */
static size_t import_capacity;

static void report_command(void *context, const sayso_result *command) {
    (void)context;
    console_report_command(&teacher.model, command, sayso_word_text(&teacher, command->word));
}

static void record_utterance(void *context, const sayso_take *utterance) {
    (void)context;
    last_utterance = *utterance;
    utterance_count++;
    save_pending = utterance->takes_left == 0 && !playback_lease;
}

static void end_playback(void) {
    playback_lease = 0;
    sayso_stop_teaching(&teacher);
    sayso_reset(&engine);
    sayso_set_word_active(&engine, SAYSO_ALL_WORDS, true);
}

static sayso_status load_keywords(void) {
    import_buffer = NULL;
    return store_status = sayso_load_words(&teacher, port_flash());
}

/* `data` (in, [count]) holds the number of utterances, then the name. Return the keyword ID. */
static int begin_enrollment(int keyword_id, const uint8_t *data, size_t count) {
    if (count < 1 || count > sizeof name) {
        return MALFORMED;
    }
    memcpy(name, data + 1, count - 1);
    name[count - 1] = '\0';
    utterance_count = 0;
    return sayso_teach(&teacher, keyword_id, name, data[0]);
}

static int write_import_buffer(size_t offset, const uint8_t *data, size_t count) {
    if (import_buffer == NULL) {
        import_buffer = sayso_import_buffer(&teacher, &import_capacity);
    }
    if (offset + count > import_capacity) {
        return SAYSO_NO_ROOM;
    }
    memcpy(import_buffer + offset, data, count);
    return SAYSO_OK;
}

static int import_keywords(size_t count) {
    if (import_buffer == NULL) {
        return MALFORMED;
    }
    const sayso_status status = sayso_import_words(&teacher, import_buffer, count);
    import_buffer = status == SAYSO_OK ? NULL : import_buffer;
    return (int)status;
}

/* Execute the request in `message`, which has `count` data bytes. Return the reply's result. */
static int dispatch_request(uint8_t kind, uint16_t argument, size_t count) {
    const uint8_t *data = message.bytes + HEADER_BYTES;
    if (import_buffer != NULL && kind != WRITE && kind != IMPORT) {
        load_keywords(); /* The import was abandoned; the next save must keep the old keywords. */
    }
    switch (kind) {
    case INFO:
    case POLL:
        return (int)store_status;
    case ENROLL:
        return begin_enrollment((int16_t)argument, data, count);
    case STOP:
        sayso_stop_teaching(&teacher);
        return SAYSO_OK;
    case BEGIN:
        sayso_reset(&engine);
        sayso_set_word_active(&engine, SAYSO_ALL_WORDS, argument == 0);
        playback_lease = PLAYBACK_LEASE_SAMPLES;
        return SAYSO_OK;
    case AUDIO:
        if (!playback_lease) {
            return MALFORMED;
        }
        playback_lease = PLAYBACK_LEASE_SAMPLES;
        sayso_push(&engine, message.samples + HEADER_BYTES / 2u, count / 2u);
        return SAYSO_OK;
    case END:
        sayso_finish(&engine);
        end_playback();
        return SAYSO_OK;
    case DELETE:
        sayso_forget(&teacher, (int16_t)argument);
        return SAYSO_OK;
    case READ:
        return SAYSO_OK;
    case WRITE:
        return write_import_buffer(argument, data, count);
    case IMPORT:
        return import_keywords(argument);
    case SAVE:
        return (int)(store_status = sayso_save_words(&teacher, port_flash()));
    case LOAD:
        return (int)load_keywords();
    default:
        return MALFORMED;
    }
}

static uint8_t *put_data(uint8_t *cursor, uint8_t kind, size_t offset) {
    if (kind == INFO) {
        return frame_put(frame_put(cursor, service.active->model->word_count, 1), BOARD_MICROPHONE,
                         1);
    }
    return kind == READ
               ? cursor + sayso_read_words(&teacher, port_flash(), offset, cursor, MAX_DATA_BYTES)
               : cursor;
}

/* Decode a request and reply. A repeated tag marks a retry, which is not dispatched again. */
static void handle_request(const char *base64) {
    static uint8_t last_tag;
    static int result;
    uint8_t *cursor = message.bytes;
    const size_t length =
        decode_base64(base64, cursor, HEADER_BYTES + MAX_DATA_BYTES + FRAME_CRC_BYTES);
    const size_t crc_index = length - FRAME_CRC_BYTES;
    if (length < HEADER_BYTES + FRAME_CRC_BYTES ||
        sayso_compute_crc32(cursor, crc_index) != frame_get(cursor + crc_index, 4)) {
        return;
    }
    const uint8_t kind = cursor[0], tag = cursor[1];
    const uint16_t argument = (uint16_t)frame_get(cursor + 2, 2);
    if (tag != last_tag || kind == INFO) {
        result = dispatch_request(kind, argument, crc_index - HEADER_BYTES);
        last_tag = tag;
    }
    cursor = frame_put(cursor + 2, (uint32_t)result, 1);
    cursor = frame_put(cursor, utterance_count, 1);
    cursor = frame_put(cursor, last_utterance.verdict, 1);
    cursor = frame_put(cursor, last_utterance.takes_left, 1);
    cursor = frame_put(cursor, (uint32_t)last_utterance.rival, 1);
    line_append_text("reply ");
    line_append_base64(message.bytes, (size_t)(put_data(cursor, kind, argument) - message.bytes));
    line_send();
}

static bool poll_microphone(void) {
#if BOARD_MICROPHONE
    const int16_t *samples;
    const size_t count = port_microphone_read(&samples);
    if (count > 0) {
        console_process_audio(samples, count, port_microphone_overruns());
        if (!playback_lease) {
            console_shed_load(&engine);
            sayso_push(&engine, samples, count);
        } else if (playback_lease > count) {
            playback_lease -= (uint32_t)count;
        } else {
            end_playback();
        }
    }
    return count > 0;
#else
    return false;
#endif
}

static bool start_engine(void) {
    const active_model *active = service.active = load_active_model();
    if (active == NULL ||
        sayso_init_teaching(&teacher, &engine, active->teachable, active->work, active->work_words,
                            report_command, record_utterance, NULL) != SAYSO_OK) {
        return false;
    }
    playback_lease = 0;
    console_set_store_status(load_keywords());
    console_report_sentences(&engine);
    console_start(active->model->id);
    return true;
}

int main(void) {
    static char request[sizeof PREFIX + (sizeof message + 2) / 3 * 4];
    frame_reader frames;

    port_start();
    frame_reader_init(&frames, message.bytes, sizeof message.bytes);
    bool is_running = start_engine();
#if BOARD_MICROPHONE
    port_microphone_start();
#endif
    while (is_running) {
        const console_input input = console_receive(request, sizeof request, &frames);
        if (input == INPUT_SERVICE_REQUEST) {
            if (handle_service_request(&service, message.bytes, frames.body_length)) {
                is_running = start_engine();
            }
        } else if (input == INPUT_LINE && memcmp(request, PREFIX, strlen(PREFIX)) == 0) {
            handle_request(request + strlen(PREFIX));
        } else if (input == INPUT_LINE) {
            console_handle_request(request);
        }
        if (!poll_microphone() && input == INPUT_PENDING) {
            console_wait_for_input();
        }
        if (save_pending) {
            save_pending = false;
            store_status = sayso_save_words(&teacher, port_flash());
        }
        console_set_store_status(store_status);
    }
    return 1;
}
