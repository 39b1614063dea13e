/* Teaching words on the device, and keeping them in flash. See docs/teaching.md.
 *
 *     static sayso_engine engine;
 *     static sayso_teacher teacher;
 *     static int32_t work[SAYSO_MODEL_WORK_WORDS + SAYSO_TEACHING_WORK_WORDS(10)];
 *     sayso_init_teaching(&teacher, &engine, &sayso_teachable_model, work,
 *                         sizeof work / sizeof *work, on_command, on_take, NULL);
 *     sayso_load_words(&teacher, &flash);
 *     sayso_teach(&teacher, SAYSO_NO_WORD, "lamp", 3);
 *
 * Audio goes to sayso_push as ever, and all of sayso.h works on taught words too. Their numbers
 * follow the model's, up to SAYSO_MOST_WORDS - 1, and stay when others are forgotten.
 * A firmware that calls none of this links none of it. */
#ifndef SAYSO_TEACH_H
#define SAYSO_TEACH_H

#include "sayso.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SAYSO_MOST_WORDS 100
#define SAYSO_MOST_NAME_BYTES 120

/* Additional `work` words for `templates` templates of maximum length, with names of up to 15
 * bytes. A keyword of half a second needs 60% of one. */
#define SAYSO_TEACHING_WORK_WORDS(templates) (32 + 172 * (templates))

typedef enum {
    SAYSO_TAKE_ACCEPTED,
    /* After these, the teacher waits for another utterance. */
    SAYSO_TAKE_TOO_QUIET,       /* under 12 dB above the noise floor */
    SAYSO_TAKE_CUT_OFF,         /* begun before sayso_teach, or next to ignored audio */
    SAYSO_TAKE_TOO_LONG,        /* over 2 s */
    SAYSO_TAKE_UNLIKE_OTHERS,   /* of this word */
    SAYSO_TAKE_LIKE_KNOWN_WORD, /* an active one: `rival` */
    /* After these, it has stopped as by sayso_stop_teaching. */
    SAYSO_TAKE_NO_ROOM,
    SAYSO_TAKE_TIMED_OUT /* 15 s passed with no take accepted */
} sayso_verdict;

typedef struct {
    sayso_verdict verdict;
    int16_t word;
    int16_t rival;      /* or SAYSO_NO_WORD */
    uint8_t takes_left; /* 0 after an accepted utterance: enrollment is complete */
} sayso_take;

typedef void (*sayso_take_handler)(void *context, const sayso_take *take);

/* Whole pages of flash, which nothing else uses. Offsets count from the first. Each call returns
 * false if it failed. `program` gets offsets and counts that are multiples of 32, stays within a
 * page, and gets each byte once between erasures. `data` may have any alignment. */
typedef struct {
    bool (*read)(void *context, uint32_t offset, void *data, size_t count);
    bool (*program)(void *context, uint32_t offset, const void *data, size_t count);
    bool (*erase)(void *context, uint32_t offset); /* one page */
    void *context;
    uint32_t page_bytes; /* a multiple of 32 */
    uint32_t page_count; /* at least 2: the words and 32 bytes must fit half of the pages */
} sayso_flash;

typedef struct sayso_teacher sayso_teacher;

/* Replaces sayso_init. `on_take`, if not NULL, is called as `on_command` is, once per utterance.
 * After an error the teacher is safe to call, and enrolls nothing. */
sayso_status sayso_init_teaching(sayso_teacher *teacher, sayso_engine *engine,
                                 const sayso_teachable *teachable, int32_t *work, size_t work_words,
                                 sayso_handler on_command, sayso_take_handler on_take,
                                 void *context);

/* Enrolls 1 to 255 utterances (`takes`), and reports no command meanwhile. `word` is SAYSO_NO_WORD
 * for a new keyword, for which three suffice, or an enrolled keyword's ID to add utterances to it.
 * A new keyword gets `name`, which may be NULL and must otherwise stay valid until enrollment ends.
 * Returns the ID, or SAYSO_NO_WORD if none is free or an argument is out of range. */
int sayso_teach(sayso_teacher *teacher, int word, const char *name, unsigned takes);

/* Ends enrollment. An incomplete new keyword is removed; an existing one keeps its utterances. */
void sayso_stop_teaching(sayso_teacher *teacher);

bool sayso_is_teaching(const sayso_teacher *teacher);

/* Sets the maximum number of templates per keyword, for varied pronunciations. The default is 3. */
void sayso_set_most_templates(sayso_teacher *teacher, unsigned templates);

/* Returns the name of a trained or enrolled keyword, or NULL if there is none with that ID. An
 * enrolled name is valid until the vocabulary changes. Use this, not the model's `words`. */
const char *sayso_word_text(const sayso_teacher *teacher, int word);

/* Removes an enrolled keyword, or SAYSO_ALL_WORDS. Like all the functions below except
 * sayso_export_words and sayso_read_words, it ends enrollment. Removing the wake word, here or by
 * an import, sets SAYSO_WAKE_BY_CALL. */
void sayso_forget(sayso_teacher *teacher, int word);

/* Replaces the enrolled keywords with those saved last, if any. Stored keywords that failed to load
 * are write-protected: saving fails with the same status until sayso_forget(teacher,
 * SAYSO_ALL_WORDS) or an import discards them. SAYSO_RECOVERED is no failure. A keyword whose
 * templates are already in the model, as after `sayso teach --port --base`, is not loaded. */
sayso_status sayso_load_words(sayso_teacher *teacher, const sayso_flash *flash);

/* If the power fails meanwhile, the next load gives all of the old words or all of the new.
 * Pages that fail are skipped. Erasing is slow, so call it from the main loop rather than from a
 * handler. */
sayso_status sayso_save_words(sayso_teacher *teacher, const sayso_flash *flash);

/* Returns all enrolled keywords as `*count` bytes, valid until they change, for any device with
 * this encoder. */
const uint8_t *sayso_export_words(const sayso_teacher *teacher, size_t *count);

/* Copies up to `count` bytes of the export, from `offset`, to `data`, and returns how many. If
 * valid stored keywords failed to load, as with another encoder, it reads those from `flash`. */
size_t sayso_read_words(const sayso_teacher *teacher, const sayso_flash *flash, size_t offset,
                        uint8_t *data, size_t count);

/* Replaces the enrolled keywords with `bytes[count]`. Any input is safe; an error changes
 * nothing. */
sayso_status sayso_import_words(sayso_teacher *teacher, const uint8_t *bytes, size_t count);

/* Removes the enrolled keywords and returns their buffer of `*count` bytes, so that a device with
 * no spare memory can receive into it. Import from it before any other call on the teacher. */
uint8_t *sayso_import_buffer(sayso_teacher *teacher, size_t *count);

/* Everything below is private, and is declared only so that the caller can own the memory. */

#define SAYSO_TAKE_STEPS 64 /* a power of two, so that the counter may wrap */
#define SAYSO_TAUGHT_FRAMES 16

typedef struct {
    int32_t vectors[SAYSO_TAKE_STEPS][8];
    int16_t levels_q8[SAYSO_TAKE_STEPS];
    int16_t hop_levels_q8[8]; /* delayed until their embeddings arrive */
    int16_t peak_q8;          /* 0 between sounds */
    uint8_t hop;
    uint8_t step;
    uint8_t remembered; /* steps */
    uint8_t faint_steps;
} sayso_take_finder;

typedef struct {
    int32_t sums[SAYSO_TAKE_STEPS];
    uint8_t gaps[SAYSO_TAUGHT_FRAMES - 1][SAYSO_TAKE_STEPS];
} sayso_alignment_table;

struct sayso_teacher {
    sayso_model model; /* the trained model, with capacity for more keywords */
    const sayso_teachable *teachable;
    sayso_engine *engine;
    sayso_take_handler on_take;
    uint8_t *memory; /* the exported keyword records, then their path histories */
    size_t capacity;
    size_t used;
    sayso_status stored;         /* the error of loading the keywords from flash */
    uint32_t max_sequence;       /* saves with a higher sequence number are corrupt; 0 if none is */
    bool wake_word_was_enrolled; /* before the pending removal or import */
    const char *name;
    sayso_take lesson;
    uint16_t hops_left;
    uint8_t misses; /* consecutive outliers against the keyword's only utterance */
    uint8_t most_templates;
    bool word_is_new;
    uint8_t word_thresholds[SAYSO_MOST_WORDS];
    uint8_t word_talk_penalties[SAYSO_MOST_WORDS];
    uint8_t word_patience[SAYSO_MOST_WORDS];
    sayso_take_finder finder;
    sayso_alignment_table table;
};

#ifdef __cplusplus
}
#endif

#endif
