/* Loops around the engine that would be slow in Python. They contain no decision logic. */
#ifndef SAYSO_HOST_H
#define SAYSO_HOST_H

#include "decoder/dtw.h"
#include "decoder/method_tuned.h"
#include "detector/detector.h"
#include "frontend/frame_features.h"
#include "frontend/frontend.h"
#include "itakura/endpointer.h"
#include "itakura/itakura.h"
#include "legacy/dtw_v1.h"
#include "method.h"
#include "sayso_cascade.h"
#include "sayso_sleep.h"
#include "sayso_teach.h"

/* cffi reads the declarations between these two marks. */
/* BEGIN */
typedef struct {
    sayso_result *commands; /* with capacity for one per hop */
    size_t count;
    sayso_take latest_utterance;
    size_t utterance_count;
} host_collector;

typedef struct {
    uint32_t start;
    uint32_t end;
    int32_t peak_q8;
} host_segment;

typedef struct {
    sayso_frontend frontend;
    sayso_endpointer endpointer;
    uint32_t now;
} host_endpointer;

extern const sayso_method *const host_method_itakura;
extern const sayso_method *const host_method_tuned;
extern const sayso_method *const host_method_tuned_v1;
extern const sayso_method *const host_method_sentences;
extern const sayso_search *const host_sentence_search;
extern const sayso_cues *const host_cues_8khz;
extern const sayso_cues *const host_cues_16khz;
extern const sayso_encoding *const host_staggered;
extern const sayso_encoding *const host_sparse;
extern const sayso_encoding *const host_sparse_dual_phase;
size_t host_count_work_words(const sayso_model *model);
void host_collect_result(void *collector, const sayso_result *command);

void host_collect_enrollment(void *collector, const sayso_take *take);
size_t host_count_enrollment_words(size_t templates);

void host_reset_endpointer(host_endpointer *endpointer);
/* Both return the number of segments written: at most one per hop. */
size_t host_push_endpointer(host_endpointer *endpointer, const int16_t *samples, size_t count,
                            host_segment *segments);
size_t host_flush_endpointer(host_endpointer *endpointer, host_segment *segments);

/* These process samples[count], end it as sayso_finish does, and return the number of frames
 * written: at most one per hop, plus SAYSO_PADDING_HOPS. */
size_t host_compute_itakura_frames(const int16_t *samples, size_t count, unsigned noise_floor_shift,
                                   sayso_itakura_frame *frames, int32_t *predictors_q24,
                                   int16_t *levels_q8);
size_t host_compute_features(const int16_t *samples, size_t count, bool wideband, unsigned order,
                             unsigned noise_floor_shift, bool cues, bool trends,
                             int8_t *features_q4, uint32_t *hops);

/* O table[count][length]: the DTW table of one Itakura template against frames[count]. */
void host_fill_itakura_table(const sayso_itakura_frame *frames, size_t count,
                             const int16_t *predictors, const int16_t *gains_q8, size_t length,
                             int32_t *table);
/* These run a freshly reset `engine` on samples[count], at its model's rate, and return the step
 * count. O hops[steps], pauses[steps], table[steps][template frames]. */
size_t host_fill_tuned_table(sayso_engine *engine, const int16_t *samples, size_t count,
                             uint32_t *hops, bool *pauses, int32_t *table);
size_t host_fill_tuned_v1_table(sayso_engine *engine, const int16_t *samples, size_t count,
                                uint32_t *hops, int32_t *table);
/* O vectors[steps][width]: the embeddings of the steps outside pauses. */
size_t host_compute_embeddings(sayso_engine *engine, const int16_t *samples, size_t count,
                               int8_t *vectors);

typedef struct {
    const sayso_itakura_frame *frames;
    const int16_t *predictors;
    const int16_t *gains_q8;
    size_t length;
} host_utterance;

/* distances[row][column]: tests[row] against templates[column], as the engine scores it. */
void host_compute_itakura_distances(const host_utterance *tests, size_t rows,
                                    const host_utterance *templates, size_t columns,
                                    int32_t *distances_q12);
/* END */

#endif
