/* A lamp with on-device keyword enrollment, controlled by one button and one LED.
 *
 *   Press once     enroll a new keyword: say it three times
 *   Press twice    add two utterances, such as another speaker's, to the last detected keyword
 *   Hold for 2 s   delete the last detected keyword
 *   Hold for 6 s   delete all keywords
 *
 * The LED is on while an utterance is expected, and blinks once for each accepted one. More blinks
 * give the cause of a rejection: 2 too quiet, 3 truncated, 4 too long, 5 inconsistent, 6 too close
 * to another keyword, 7 memory full, 8 no speech. 9 is a flash error. A detected keyword blinks
 * once. Keywords persist across power loss. */
#include <{{ name }}_model.h>
#include <sayso_teach.h>

#if !{{ NAME }}_MODEL_TEACHABLE
#error "This model cannot be taught. Export one from `sayso teach` or a tuned one from `sayso train`."
#endif

/* Your board supplies these. */
void board_start(void);
size_t board_microphone(int16_t *samples, size_t capacity); /* Blocking; 8 kHz; 0 ends main. */
bool board_button_is_down(void);
void board_set_led(bool on);
void board_obey(int keyword_id);
extern const sayso_flash board_flash;

#define WORK_WORDS ({{ NAME }}_MODEL_WORK_WORDS + SAYSO_TEACHING_WORK_WORDS(8))
#define MILLISECONDS(count) ((uint32_t)(count) * (SAYSO_SAMPLE_RATE / 1000))
#define BLINK_SAMPLES MILLISECONDS(150)
#define FLASH_ERROR_BLINKS 9

static sayso_engine engine;
static sayso_teacher teacher;
static int32_t work[WORK_WORDS];
static int last_keyword = SAYSO_NO_WORD;
static bool save_pending;
static uint32_t blink_timer; /* All durations here are in samples. */

static void blink_led(unsigned count) {
    blink_timer = 2 * count * BLINK_SAMPLES;
}

static void on_command(void *context, const sayso_result *command) {
    (void)context;
    last_keyword = command->word;
    blink_led(1);
    board_obey(command->word);
}

static void on_utterance(void *context, const sayso_take *utterance) {
    (void)context;
    blink_led(1u + utterance->verdict);
    if (utterance->takes_left == 0) {
        last_keyword = utterance->word;
        save_pending = true;
    }
}

static void delete_keyword(int keyword_id) {
    sayso_forget(&teacher, keyword_id);
    last_keyword = SAYSO_NO_WORD;
    save_pending = true;
    blink_led(1);
}

static void handle_presses(unsigned press_count, uint32_t held_samples) {
    if (sayso_is_teaching(&teacher)) {
        sayso_stop_teaching(&teacher);
    } else if (held_samples >= MILLISECONDS(2000)) {
        delete_keyword(held_samples >= MILLISECONDS(6000) ? SAYSO_ALL_WORDS : last_keyword);
    } else if (press_count == 1 || last_keyword != SAYSO_NO_WORD) {
        const int keyword_id = press_count == 1 ? SAYSO_NO_WORD : last_keyword;
        if (sayso_teach(&teacher, keyword_id, NULL, press_count == 1 ? 3 : 2) == SAYSO_NO_WORD) {
            blink_led(1u + SAYSO_TAKE_NO_ROOM);
        }
    }
}

/* Advance by `elapsed` samples. Presses are handled 400 ms after release, once the click decays. */
static void poll_button(uint32_t elapsed) {
    static uint32_t held_samples, gap_samples;
    static unsigned press_count;
    if (board_button_is_down()) {
        press_count += press_count == 0 || gap_samples > MILLISECONDS(40); /* Debounce. */
        held_samples += elapsed;
        gap_samples = 0;
    } else if (press_count > 0 && (gap_samples += elapsed) > MILLISECONDS(400)) {
        handle_presses(press_count, held_samples);
        press_count = 0;
        held_samples = 0;
    }
}

int main(void) {
    int16_t samples[SAYSO_HOP_SAMPLES];
    board_start();
    if (sayso_init_teaching(&teacher, &engine, &{{ name }}_teachable_model, work, WORK_WORDS, on_command,
                            on_utterance, NULL) != SAYSO_OK) {
        return 1;
    }
    if (sayso_load_words(&teacher, &board_flash) != SAYSO_OK) {
        blink_led(FLASH_ERROR_BLINKS);
    }
    for (size_t count; (count = board_microphone(samples, SAYSO_HOP_SAMPLES)) > 0;) {
        sayso_push(&engine, samples, count);
        poll_button((uint32_t)count);
        if (save_pending && sayso_save_words(&teacher, &board_flash) != SAYSO_OK) {
            blink_led(FLASH_ERROR_BLINKS);
        }
        save_pending = false;
        blink_timer -= blink_timer < count ? blink_timer : (uint32_t)count;
        board_set_led(sayso_is_teaching(&teacher) != (blink_timer / BLINK_SAMPLES % 2 == 1));
    }
    return 0;
}
