/* The tuned method extended with enrolled keywords, and the enrollment sessions that create
 * them. */
#include "../bytes.h"
#include "../frontend/frontend.h"
#include "../grammar/search.h"
#include "../method.h"
#include "templates.h"
#include "vocabulary.h"

#define TIMEOUT_HOPS 750 /* 15 s */
#define DEFAULT_MAX_TEMPLATES 3
/* A keyword's first utterances form one template: a single one predicts the next poorly. */
#define INITIAL_UTTERANCES 3
#define OUTLIER_MARGIN_Q12 SAYSO_PERCENT_Q12(-22)
/* An utterance within this margin is detected once it has been averaged in. */
#define NOVEL_MARGIN_Q12 SAYSO_PERCENT_Q12(-5)
#define TRAINED_COMPETITOR_MARGIN 16

typedef struct {
    sayso_record *record; /* NULL if none of the keyword's templates aligns */
    sayso_alignment alignment;
    unsigned templates;
    unsigned takes;
} nearest_template;

static sayso_teacher *get_teacher(const sayso_engine *engine) {
    return (sayso_teacher *)(uintptr_t)engine->model;
}

static nearest_template find_nearest_template(sayso_teacher *teacher,
                                              const sayso_utterance *utterance) {
    nearest_template nearest = {.alignment.margin_q12 = INT32_MIN};
    sayso_record *entry = NULL;
    while ((entry = sayso_find_keyword_record(teacher, teacher->lesson.word, entry)) != NULL) {
        sayso_alignment alignment;
        if (sayso_align_template(teacher, entry, utterance, &alignment) &&
            alignment.margin_q12 > nearest.alignment.margin_q12) {
            nearest.record = entry;
            nearest.alignment = alignment;
        }
        nearest.templates++;
        nearest.takes += entry->takes;
    }
    return nearest;
}

/* The engine has kept matching the other keywords. One that covers only part of the utterance, as
 * "zoom" does of "zoom in", does not compete. */
static bool is_confusable(const sayso_teacher *teacher, const sayso_utterance *utterance,
                          const nearest_template *nearest) {
    const sayso_result *competitor = &teacher->engine->best;
    if (competitor->word == SAYSO_NO_WORD ||
        4 * (competitor->end - competitor->start) <
            3 * SAYSO_HOPS_PER_STEP * sayso_count_utterance_steps(utterance)) {
        return false;
    }
    const int32_t margin =
        competitor->score - teacher->word_thresholds[competitor->word] - teacher->model.threshold;
    const int32_t required_margin = competitor->word < teacher->teachable->model->word_count
                                        ? TRAINED_COMPETITOR_MARGIN
                                        : teacher->word_talk_penalties[competitor->word];
    const int32_t target_margin =
        nearest->record == NULL
            ? 0
            : sayso_similarity_to_score(teacher, nearest->record, nearest->alignment.margin_q12);
    return margin >= 0 && margin >= target_margin + required_margin;
}

/* After two consecutive outliers against a keyword's only utterance, that one is replaced. */
static bool replace_template(sayso_teacher *teacher, const sayso_utterance *utterance) {
    const int word = teacher->lesson.word;
    sayso_record *old = sayso_find_keyword_record(teacher, word, NULL);
    sayso_record *replacement =
        sayso_create_template(teacher, word, sayso_word_text(teacher, word), utterance);
    if (replacement != NULL) {
        sayso_update_hold_offs(teacher, replacement);
        sayso_remove_record(teacher, old);
    }
    return replacement != NULL;
}

/* Editing (Wilson) rejects an utterance that is nearer to another keyword, or far from its own.
 * Condensing (Hart) stores one only if the current templates miss it; others are averaged in. */
static sayso_verdict enroll_utterance(sayso_teacher *teacher, const sayso_utterance *utterance) {
    const int word = teacher->lesson.word;
    nearest_template nearest = find_nearest_template(teacher, utterance);
    if (is_confusable(teacher, utterance, &nearest)) {
        teacher->lesson.rival = teacher->engine->best.word;
        return SAYSO_TAKE_LIKE_KNOWN_WORD;
    }
    if (nearest.templates > 0 && nearest.alignment.margin_q12 < OUTLIER_MARGIN_Q12) {
        if (nearest.takes > 1 || ++teacher->misses < 2 || !replace_template(teacher, utterance)) {
            return SAYSO_TAKE_UNLIKE_OTHERS;
        }
        teacher->misses = 0;
        if (teacher->word_is_new && teacher->lesson.takes_left < UINT8_MAX) {
            teacher->lesson.takes_left++;
        }
        return SAYSO_TAKE_ACCEPTED;
    }
    teacher->misses = 0;
    const char *name = nearest.templates == 0 ? teacher->name : NULL;
    const bool novel = nearest.takes >= INITIAL_UTTERANCES &&
                       nearest.alignment.margin_q12 < NOVEL_MARGIN_Q12 &&
                       nearest.templates < teacher->most_templates;
    sayso_record *record = nearest.record == NULL || novel
                               ? sayso_create_template(teacher, word, name, utterance)
                               : NULL;
    if (record == NULL) {
        if ((record = nearest.record) == NULL) {
            return SAYSO_TAKE_NO_ROOM;
        }
        sayso_update_template(teacher, record, &nearest.alignment);
    }
    sayso_update_hold_offs(teacher, record);
    return SAYSO_TAKE_ACCEPTED;
}

static void report_status(sayso_teacher *teacher, sayso_verdict verdict) {
    if (verdict == SAYSO_TAKE_ACCEPTED) {
        teacher->lesson.takes_left--;
        teacher->hops_left = TIMEOUT_HOPS;
    }
    teacher->lesson.verdict = verdict;
    const sayso_take utterance = teacher->lesson;
    teacher->lesson.rival = SAYSO_NO_WORD;
    if (verdict == SAYSO_TAKE_NO_ROOM || verdict == SAYSO_TAKE_TIMED_OUT) {
        sayso_stop_teaching(teacher);
    }
    sayso_arm_segmenter(&teacher->finder);
    sayso_commit_vocabulary(teacher);
    if (teacher->on_take != NULL) {
        teacher->on_take(teacher->engine->context, &utterance);
    }
}

static void update_enrollment(sayso_teacher *teacher, const sayso_embedding *embedding) {
    sayso_engine *engine = teacher->engine;
    sayso_utterance utterance;
    if (sayso_segment_utterance(&teacher->finder, &engine->frontend, embedding,
                                sayso_get_embedding_width(engine->model), &utterance) &&
        (utterance.verdict != SAYSO_TAKE_ACCEPTED || sayso_is_speech(teacher, &utterance))) {
        report_status(teacher, utterance.verdict == SAYSO_TAKE_ACCEPTED
                                   ? enroll_utterance(teacher, &utterance)
                                   : utterance.verdict);
    } else if (teacher->finder.peak_q8 == 0) {
        engine->best = (sayso_result){.word = SAYSO_NO_WORD, .score = INT32_MIN};
    }
    if (sayso_is_teaching(teacher) && --teacher->hops_left == 0) {
        report_status(teacher, SAYSO_TAKE_TIMED_OUT);
    }
}

static void match_enrolled_templates(sayso_teacher *teacher, const sayso_embedding *embedding,
                                     bool deactivated) {
    sayso_engine *engine = teacher->engine;
    sayso_tuned_state *state = sayso_get_tuned_state(engine);
    sayso_path_history *histories = sayso_get_enrolled_paths(teacher);
    const int target_keyword = sayso_is_teaching(teacher) ? teacher->lesson.word : SAYSO_NO_WORD;
    sayso_match candidate = {.score = INT16_MIN};
    for (sayso_record *entry = NULL; (entry = sayso_get_next_record(teacher, entry)) != NULL;) {
        const int word = sayso_get_record_keyword(teacher, entry);
        if (word != target_keyword && sayso_is_keyword_active(engine, (size_t)word)) {
            const sayso_template template_ = {.vectors = sayso_get_record_vectors(entry),
                                              .length = entry->length,
                                              .bias_q4 = sayso_get_record_bias_q4(entry)};
            const int32_t path = sayso_match_template(
                &template_, histories, &state->clock, embedding->values,
                sayso_get_embedding_width(engine->model), sayso_get_scratch(&engine->frontend));
            sayso_update_candidates(engine, path, entry->length, (uint8_t)word, &candidate);
            if (sayso_needs_competitors(&state->detector)) {
                sayso_find_competing_path(engine, histories, entry->length - 1u, (size_t)word);
            }
        } else if (deactivated) {
            sayso_clear_paths(histories, entry->length - 1u);
        }
        histories += entry->length - 1u;
    }
    if (candidate.score != INT16_MIN) {
        sayso_submit_match(&state->detector, &candidate);
    }
}

static bool process_frame(sayso_engine *engine, sayso_result *match) {
    sayso_teacher *teacher = get_teacher(engine);
    sayso_tuned_state *state = sayso_get_tuned_state(engine);
    const bool was_active = state->active, deactivated = engine->words_deactivated;
    sayso_embedding embedding;
    const bool stepped = sayso_decode_frame(engine, &embedding, NULL);
    if (state->active && !was_active) {
        sayso_clear_enrolled_paths(teacher);
    }
    if (stepped) {
        match_enrolled_templates(teacher, &embedding, deactivated);
    }
    sayso_record_hop_level(&teacher->finder, &engine->frontend);
    if (!sayso_is_teaching(teacher)) {
        const bool has_keyword = sayso_poll_detection(&state->detector, engine, match);
        const sayso_grammar *grammar = engine->model->grammar;
        return grammar == NULL
                   ? has_keyword
                   : grammar->search->poll(engine, stepped ? &embedding : NULL, has_keyword, match);
    }
    update_enrollment(teacher, stepped ? &embedding : NULL);
    return false;
}

static size_t count_work_words(const sayso_model *model) {
    return ((const sayso_teacher *)model)->teachable->model->method->work_words(model);
}

static void reset_state(sayso_engine *engine) {
    sayso_take_finder *finder = &get_teacher(engine)->finder;
    get_teacher(engine)->teachable->model->method->reset(engine);
    sayso_memset(finder->hop_levels_q8, 0, sizeof finder->hop_levels_q8);
    sayso_arm_segmenter(finder);
}

static const sayso_method method = {count_work_words, reset_state, process_frame};

sayso_status sayso_init_teaching(sayso_teacher *teacher, sayso_engine *engine,
                                 const sayso_teachable *teachable, int32_t *work, size_t work_words,
                                 sayso_handler on_command, sayso_take_handler on_take,
                                 void *context) {
    const sayso_model *trained = teachable->model;
    sayso_memset(teacher, 0, sizeof *teacher); /* With no engine, every other call does nothing. */
    if (trained->format_version != SAYSO_FORMAT_VERSION) {
        return sayso_init(engine, trained, work, work_words, on_command, context);
    }
    teacher->teachable = teachable;
    sayso_model *model = &teacher->model;
    *model = *trained;
    model->method = &method;
    model->word_count = SAYSO_MOST_WORDS;
    model->word_sensitivities = NULL;
    model->word_thresholds = teacher->word_thresholds;
    model->word_talk_penalties = teacher->word_talk_penalties;
    model->word_patience = teacher->word_patience;
    const size_t header_words = SAYSO_BYTES_TO_WORDS(SAYSO_VOCABULARY_HEADER_BYTES);
    const sayso_status status =
        sayso_init(engine, model, work, work_words > header_words ? work_words - header_words : 0,
                   on_command, context);
    if (status != SAYSO_OK) {
        return status;
    }
    for (int word = 0; word < trained->word_count; word++) {
        teacher->word_thresholds[word] = trained->word_thresholds[word];
        teacher->word_talk_penalties[word] = trained->word_talk_penalties[word];
        teacher->word_patience[word] = trained->word_patience[word];
        if (trained->word_sensitivities != NULL) {
            sayso_set_word_sensitivity(engine, word, trained->word_sensitivities[word]);
        }
    }
    teacher->engine = engine;
    teacher->on_take = on_take;
    teacher->memory = (uint8_t *)(work + sayso_count_work_words(model));
    teacher->capacity = (work_words - sayso_count_work_words(model)) * sizeof *work;
    teacher->most_templates = DEFAULT_MAX_TEMPLATES;
    sayso_forget(teacher, SAYSO_ALL_WORDS);
    return SAYSO_OK;
}

int sayso_teach(sayso_teacher *teacher, int word, const char *name, unsigned takes) {
    if (teacher->engine == NULL || takes < 1 || takes > UINT8_MAX ||
        sayso_strnlen(name, SAYSO_MOST_NAME_BYTES) > SAYSO_MOST_NAME_BYTES) {
        return SAYSO_NO_WORD;
    }
    sayso_stop_teaching(teacher);
    const int first = teacher->teachable->model->word_count;
    if (word == SAYSO_NO_WORD) {
        for (word = first; sayso_find_keyword_record(teacher, word, NULL) != NULL; word++) {
        }
    }
    if (word < first || word >= SAYSO_MOST_WORDS) {
        return SAYSO_NO_WORD;
    }
    teacher->word_is_new = sayso_find_keyword_record(teacher, word, NULL) == NULL;
    if (teacher->word_is_new) { /* Resets a removed keyword's settings. */
        teacher->engine->word_settings[word] = SAYSO_DEFAULT_SENSITIVITY;
    }
    if (teacher->word_is_new || word != teacher->lesson.word) {
        teacher->misses = 0;
    }
    teacher->name = name;
    teacher->hops_left = TIMEOUT_HOPS;
    teacher->lesson =
        (sayso_take){.word = (int16_t)word, .rival = SAYSO_NO_WORD, .takes_left = (uint8_t)takes};
    sayso_arm_segmenter(&teacher->finder);
    sayso_commit_vocabulary(teacher);
    return word;
}

void sayso_set_most_templates(sayso_teacher *teacher, unsigned templates) {
    teacher->most_templates = (uint8_t)(templates < UINT8_MAX ? templates : UINT8_MAX);
}
