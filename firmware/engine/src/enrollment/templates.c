#include "templates.h"

#include "../fixed.h"
#include "../kernels/kernels.h"

#define ONE_Q12 4096
#define EMBEDDING_NORM 127 /* the L2 norm of an embedding */
#define MIN_FRAMES 6
#define EDGE_STEPS 1  /* of silence on each side, included in a template */
#define SLACK_STEPS 3 /* of silence that a later utterance's path may use */
#define NO_PATH (-(1 << 29))

/* A perfect match scores this much above background speech, at any template length. Vectors with a
 * norm above MAX_NORM would often saturate. */
#define FULL_SCORE 480
#define MAX_NORM 254

/* threshold = base + 3/5 impostor similarity + 100% / frames, since background speech matches a
 * short keyword more often. The constants are fitted to the false alarms of five encoders. */
#define BASE_THRESHOLD_Q12 SAYSO_PERCENT_Q12(33)
#define MAX_THRESHOLD_Q12 SAYSO_PERCENT_Q12(88)
#define CONTEXT_PENALTY_Q12 SAYSO_PERCENT_Q12(11)

/* Above this weight, an utterance would change the 8-bit vectors by less than their rounding. */
#define MAX_WEIGHT 11

#define DEFAULT_HOLD_OFF_STEPS 2
#define PREFIX_MARGIN_Q12 SAYSO_PERCENT_Q12(-10)

/* Over 99% of real utterances have this many steps with at most this similarity to a pause. */
#define MIN_SPEECH_STEPS 2
#define MAX_SPEECH_SIMILARITY_Q12 SAYSO_PERCENT_Q12(25)

/* Model validation keeps the result at 64 or more. */
static int32_t get_cosine_range_q12(const sayso_teacher *teacher) {
    return ONE_Q12 - teacher->teachable->usual_q12;
}

static int32_t normalise_cosine_q12(const sayso_teacher *teacher, int32_t cosine_q12) {
    return (cosine_q12 - teacher->teachable->usual_q12) * ONE_Q12 / get_cosine_range_q12(teacher);
}

bool sayso_is_speech(const sayso_teacher *teacher, const sayso_utterance *utterance) {
    unsigned speech_steps = 0;
    for (unsigned steps_ago = utterance->last; steps_ago <= utterance->first; steps_ago++) {
        int32_t dot;
        sayso_multiply_rows_i8(sayso_get_past_embedding(utterance->finder, 0),
                               sayso_get_past_embedding(utterance->finder, steps_ago),
                               sayso_get_embedding_width(&teacher->model), 1, &dot);
        const int32_t cosine_q12 = dot * ONE_Q12 / (EMBEDDING_NORM * EMBEDDING_NORM);
        speech_steps += normalise_cosine_q12(teacher, cosine_q12) <= MAX_SPEECH_SIMILARITY_Q12;
    }
    return speech_steps >= MIN_SPEECH_STEPS;
}

static int32_t compute_threshold_q12(const sayso_teacher *teacher, const sayso_record *record) {
    const int32_t impostor_q12 = normalise_cosine_q12(teacher, teacher->teachable->chance_q12);
    return sayso_min(BASE_THRESHOLD_Q12 + impostor_q12 * 3 / 5 + ONE_Q12 / record->length,
                     MAX_THRESHOLD_Q12);
}

int32_t sayso_similarity_to_score(const sayso_teacher *teacher, const sayso_record *record,
                                  int32_t similarity_q12) {
    const int32_t full_scale = record->length * record->norm * EMBEDDING_NORM >> SAYSO_SCORE_SHIFT;
    return full_scale * get_cosine_range_q12(teacher) / ONE_Q12 *
           sayso_clamp(similarity_q12, -ONE_Q12, ONE_Q12) / ONE_Q12;
}

uint8_t sayso_compute_context_penalty(const sayso_teacher *teacher, const sayso_record *record) {
    return (uint8_t)sayso_min(sayso_similarity_to_score(teacher, record, CONTEXT_PENALTY_Q12),
                              UINT8_MAX);
}

/* Sets the bias at which a match of the threshold similarity scores the model's threshold. */
static void set_bias(const sayso_teacher *teacher, sayso_record *record) {
    const int32_t cosine_q12 =
        teacher->teachable->usual_q12 +
        compute_threshold_q12(teacher, record) * get_cosine_range_q12(teacher) / ONE_Q12;
    const int32_t frame_q4 =
        cosine_q12 * record->norm * EMBEDDING_NORM / (ONE_Q12 << (SAYSO_SCORE_SHIFT - 4));
    const uint32_t bias_q4 =
        (uint32_t)sayso_saturate_i16(teacher->model.threshold * 16 / record->length - frame_q4);
    record->bias_q4[0] = (uint8_t)bias_q4;
    record->bias_q4[1] = (uint8_t)(bias_q4 >> 8);
}

/* I/O frame[width], of weight `weight`; I embedding[width]. The result has L2 norm `norm`. Each sum
 * is under 2^18 before its shift, so the energy of 32 is under 2^29. */
static void average_frame(int8_t *frame, int32_t weight, const int8_t *embedding, size_t width,
                          int32_t norm) {
    int16_t sums[32];
    uint32_t energy = 0;
    for (size_t i = 0; i < width; i++) {
        sums[i] = (int16_t)((frame[i] * weight * EMBEDDING_NORM + embedding[i] * norm + 32) >> 6);
        energy += (uint32_t)(sums[i] * sums[i]);
    }
    const int32_t gain_q16 = (norm << 16) / sayso_max(sayso_sqrt((int32_t)energy), 1);
    for (size_t i = 0; i < width; i++) {
        frame[i] = (int8_t)sayso_saturate_i8((sums[i] * gain_q16 + (1 << 15)) >> 16);
    }
}

void sayso_update_template(const sayso_teacher *teacher, sayso_record *record,
                           const sayso_alignment *alignment) {
    const size_t width = sayso_get_embedding_width(&teacher->model);
    for (size_t i = 0; i < record->length; i++) {
        average_frame(
            sayso_get_record_vectors(record) + i * width, sayso_min(record->takes, MAX_WEIGHT),
            sayso_get_past_embedding(&teacher->finder, alignment->steps[i]), width, record->norm);
    }
    record->takes = (uint8_t)sayso_min(record->takes + 1, UINT8_MAX);
}

/* Five frames per eight steps allow an utterance that is 1.6 times as fast. */
sayso_record *sayso_create_template(sayso_teacher *teacher, int keyword, const char *name,
                                    const sayso_utterance *utterance) {
    const sayso_utterance padded = sayso_pad_utterance(*utterance, EDGE_STEPS);
    const int32_t steps = (int32_t)sayso_count_utterance_steps(&padded);
    const int32_t length =
        sayso_clamp((5 * steps + 4) / 8, sayso_min(MIN_FRAMES, steps), SAYSO_TAUGHT_FRAMES);
    sayso_record *record = sayso_add_record(teacher, keyword, name, (size_t)length);
    if (record == NULL) {
        return NULL;
    }
    const int32_t norm = (FULL_SCORE << SAYSO_SCORE_SHIFT) * ONE_Q12 /
                         (EMBEDDING_NORM * length * get_cosine_range_q12(teacher));
    record->norm = (uint8_t)sayso_min(norm, MAX_NORM);
    record->hold_off_steps = DEFAULT_HOLD_OFF_STEPS;
    set_bias(teacher, record);
    sayso_alignment uniform = {0};
    for (int32_t i = 0; i < length; i++) {
        uniform.steps[i] = (uint8_t)((int32_t)padded.first - (2 * i + 1) * steps / (2 * length));
    }
    sayso_update_template(teacher, record, &uniform);
    return record;
}

/* Extends I/O table->sums, the best path to each step, by template `frame`. I vector[width]. */
static void extend_alignment(sayso_alignment_table *table, size_t frame, const int8_t *vector,
                             size_t width, const sayso_utterance *utterance) {
    for (unsigned steps_ago = utterance->last; steps_ago <= utterance->first; steps_ago++) {
        int32_t before = frame == 0 ? 0 : NO_PATH, dot;
        for (unsigned gap = 1;
             frame > 0 && gap <= SAYSO_LONGEST_GAP && steps_ago + gap <= utterance->first; gap++) {
            if (table->sums[steps_ago + gap] > before) {
                before = table->sums[steps_ago + gap];
                table->gaps[frame - 1][steps_ago] = (uint8_t)gap;
            }
        }
        sayso_multiply_rows_i8(vector, sayso_get_past_embedding(utterance->finder, steps_ago),
                               width, 1, &dot);
        table->sums[steps_ago] = before == NO_PATH ? NO_PATH : before + dot;
    }
}

bool sayso_align_template(sayso_teacher *teacher, sayso_record *record,
                          const sayso_utterance *utterance, sayso_alignment *alignment) {
    const size_t width = sayso_get_embedding_width(&teacher->model);
    const sayso_utterance padded = sayso_pad_utterance(*utterance, SLACK_STEPS);
    sayso_alignment_table *table = &teacher->table;
    for (size_t i = 0; i < record->length; i++) {
        extend_alignment(table, i, sayso_get_record_vectors(record) + i * width, width, &padded);
    }
    unsigned steps_ago = padded.last;
    for (unsigned step = padded.last; step <= padded.first; step++) {
        steps_ago = table->sums[step] > table->sums[steps_ago] ? step : steps_ago;
    }
    if (table->sums[steps_ago] == NO_PATH) {
        return false;
    }
    const int32_t cosine_q12 =
        table->sums[steps_ago] / record->length * ONE_Q12 / (record->norm * EMBEDDING_NORM);
    alignment->margin_q12 =
        normalise_cosine_q12(teacher, sayso_clamp(cosine_q12, -ONE_Q12, ONE_Q12)) -
        compute_threshold_q12(teacher, record);
    for (size_t i = record->length; i-- > 0;
         steps_ago += i > 0 ? table->gaps[i - 1][steps_ago] : 0u) {
        alignment->steps[i] = (uint8_t)steps_ago;
    }
    return true;
}

/* A keyword is spoken up to twice as fast at the start of a phrase as in isolation. */
static void raise_prefix_hold_off(const sayso_teacher *teacher, sayso_record *keyword,
                                  sayso_record *phrase) {
    if (keyword->slot == phrase->slot || keyword->length + 2 > phrase->length) {
        return;
    }
    const size_t width = sayso_get_embedding_width(&teacher->model);
    int32_t sum_q12 = 0;
    for (size_t i = 0; i < keyword->length; i++) {
        int32_t dots[SAYSO_TAUGHT_FRAMES], best = 0;
        const size_t count = i + 2 - i / 2;
        sayso_multiply_rows_i8(sayso_get_record_vectors(phrase) + i / 2 * width,
                               sayso_get_record_vectors(keyword) + i * width, width, count, dots);
        for (size_t j = 0; j < count; j++) {
            best = sayso_max(best, dots[j]);
        }
        const int32_t full_scale = keyword->norm * phrase->norm;
        sum_q12 += sayso_min(best, full_scale) * ONE_Q12 / full_scale;
    }
    const int32_t margin_q12 = normalise_cosine_q12(teacher, sum_q12 / keyword->length) -
                               compute_threshold_q12(teacher, keyword);
    if (margin_q12 >= PREFIX_MARGIN_Q12) {
        const int32_t steps = sayso_compute_hold_off(phrase->length - keyword->length);
        keyword->hold_off_steps = (uint8_t)sayso_max(steps, keyword->hold_off_steps);
    }
}

void sayso_update_hold_offs(const sayso_teacher *teacher, sayso_record *record) {
    for (sayso_record *other = NULL; (other = sayso_get_next_record(teacher, other)) != NULL;) {
        raise_prefix_hold_off(teacher, record, other);
        raise_prefix_hold_off(teacher, other, record);
    }
}
