/* Enrolls one more keyword, and writes three tick counts: from the last utterance's end until the
 * keyword is usable, the longest hop of those, and saving. benchmarks/teaching.py writes
 * lesson.h. */
#include "lesson.h"
#include "port.h"
#include "port_flash.h"
#include "sayso_model.h"

#define WORK_WORDS (SAYSO_MODEL_WORK_WORDS + SAYSO_TEACHING_WORK_WORDS(10))

static void write_word(uint32_t value) {
    for (unsigned shift = 0; shift < 32; shift += 8) {
        port_uart_write((uint8_t)(value >> shift));
    }
}

int main(void) {
    static sayso_engine engine;
    static sayso_teacher teacher;
    static int32_t work[WORK_WORDS];
    port_start();
    if (sayso_init_teaching(&teacher, &engine, &sayso_teachable_model, work, WORK_WORDS, NULL, NULL,
                            NULL) != SAYSO_OK ||
        sayso_import_words(&teacher, known, sizeof known) != SAYSO_OK) {
        return 1;
    }
    const int word = sayso_teach(&teacher, SAYSO_NO_WORD, NULL, 3);
    uint32_t latency_ticks = 0, max_hop_ticks = 0;
    for (size_t offset = 0; sayso_is_teaching(&teacher); offset += SAYSO_HOP_SAMPLES) {
        if (offset + SAYSO_HOP_SAMPLES > sizeof audio / sizeof *audio) {
            return 2;
        }
        const uint32_t before = port_ticks();
        sayso_push(&engine, audio + offset, SAYSO_HOP_SAMPLES);
        const uint32_t ticks = offset < LAST_TAKE_END ? 0 : port_ticks() - before;
        latency_ticks += ticks;
        max_hop_ticks = ticks > max_hop_ticks ? ticks : max_hop_ticks;
    }
    const uint32_t before = port_ticks();
    const sayso_status saved = sayso_save_words(&teacher, port_flash());
    const uint32_t save_ticks = port_ticks() - before;
    write_word(latency_ticks);
    write_word(max_hop_ticks);
    write_word(save_ticks);
    return saved != SAYSO_OK || sayso_word_text(&teacher, word) == NULL;
}
