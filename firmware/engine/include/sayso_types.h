/* Results, the model's layout and the engine's state. Include sayso.h, not this. */
#ifndef SAYSO_TYPES_H
#define SAYSO_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of generated headers. It changes whenever older ones would no longer work. */
#define SAYSO_FORMAT_VERSION 4

#define SAYSO_SAMPLE_RATE 8000
#define SAYSO_HOP_SAMPLES 160   /* 20 ms: the engine's unit of time */
#define SAYSO_FRAME_SAMPLES 320 /* 40 ms */
#define SAYSO_NO_WORD (-1)
#define SAYSO_ALL_WORDS (-2)
#define SAYSO_WAKE_BY_CALL (-3)
#define SAYSO_MOST_MILLISECONDS 1200000u /* 20 minutes */

typedef struct {
    int16_t word; /* the keyword or intent: an index into the model's words, or SAYSO_NO_WORD */
    uint8_t confidence; /* 0 to 100; 50 at the threshold that training set */
    int32_t score;      /* higher is better; comparable only within one model */
    uint32_t start;     /* in hops since the last reset; wraps after 2.7 years */
    uint32_t end;
    uint32_t slots; /* a sentence's packed slot values, for sayso_get_slot; 0 for a keyword */
} sayso_result;

typedef void (*sayso_handler)(void *context, const sayso_result *command);
typedef void (*sayso_window_handler)(void *context, bool open);

/* A model points at the method that it needs, so the linker drops the others. */
typedef struct sayso_method sayso_method;
extern const sayso_method sayso_method_itakura;
extern const sayso_method sayso_method_tuned;
extern const sayso_method sayso_method_tuned_v1;  /* for model files of format 1 */
extern const sayso_method sayso_method_sentences; /* the tuned method, and a grammar */

/* Likewise for an encoder's auxiliary features, which also set the model's sample rate. */
typedef struct sayso_cues sayso_cues;
extern const sayso_cues sayso_cues_8khz;
extern const sayso_cues sayso_cues_16khz;

/* Likewise for dual-phase encoding; see encoder/dual_phase.c. */
typedef struct sayso_encoding sayso_encoding;
extern const sayso_encoding sayso_staggered;
extern const sayso_encoding sayso_sparse; /* for an encoder with sparse blocks */
extern const sayso_encoding sayso_sparse_dual_phase;

/* One encoder layer: an optional depthwise temporal filter, then a matrix. Biases include the
 * rounding offset. ReLU follows every layer but the last. */
typedef struct {
    const int8_t *filter;  /* [taps][inputs], oldest first; NULL if taps is 0 */
    const int8_t *weights; /* [outputs][inputs] */
    const int16_t *biases; /* [outputs] */
    uint8_t inputs;
    uint8_t outputs;
    uint8_t taps; /* a layer with taps also adds its input to its output */
    uint8_t filter_shift;
    uint8_t shift;
    uint8_t residual_shift; /* right shift of that input, since values grow by layer */
    bool is_sparse;         /* `filter` and `weights` are then packed; see kernels/sparse.h */
} sayso_layer;

/* Likewise for the sentence search, which enrollment calls; see grammar/. */
typedef struct sayso_search sayso_search;
extern const sayso_search sayso_sentence_search;

#define SAYSO_MAX_SLOTS 32
#define SAYSO_MAX_PRONUNCIATION_STATES 128
#define SAYSO_MIN_TOKENS 16

/* A sentence grammar: an acyclic graph whose arcs are spoken words. The sum, modulo 2^32, of the
 * codes along a path is the sentence's meaning: its low `intent_bits` are an index into the intent
 * arrays, and each slot is a bit field above them. Scores are log likelihood ratios in Q3.
 *
 * The comments give each array's length, and the bounds on which memory safety depends. */
typedef struct {
    const sayso_search *search;

    /* Each vector models a phone state, but the first, which models silence and noise. */
    const int8_t *vectors;    /* [vector_count][embedding width], aligned to four bytes */
    const int16_t *biases_q3; /* [vector_count] */

    /* A pronunciation is a run of 2 to SAYSO_MAX_PRONUNCIATION_STATES states. */
    const uint16_t *state_vectors;        /* [state_count], each < vector_count */
    const uint16_t *pronunciation_starts; /* [pronunciation_count + 1], each <= state_count */

    /* Node 0 is the start, and no arc leaves the last node. Consecutive arcs with the same target
     * and pronunciation share their states. */
    const uint16_t *arc_sources;        /* [arc_count], each < node_count */
    const uint16_t *arc_targets;        /* [arc_count], each < node_count */
    const uint16_t *arc_pronunciations; /* [arc_count], each < pronunciation_count */
    const uint32_t *arc_codes;          /* [arc_count] */
    const uint16_t *final_nodes;        /* [final_count], each < node_count */
    const uint32_t *final_codes;        /* [final_count] */

    const uint8_t *intent_words;  /* [intent_count], each < the model's word_count */
    const uint32_t *intent_slots; /* [intent_count]: bit n is set if the intent has slot n */

    /* A field of 0 is an absent slot. Otherwise the value is minimum + step * (field - 1). */
    const uint8_t *slot_shifts;       /* [slot_count], each < 32 */
    const uint32_t *slot_masks;       /* [slot_count], applied after the shift */
    const int32_t *slot_minimums;     /* [slot_count] */
    const int32_t *slot_steps;        /* [slot_count] */
    const uint16_t *slot_text_counts; /* [slot_count]; 0 for a number */
    /* [text_bytes], empty or ending in NUL: each slot's name, then its texts, in UTF-8. */
    const uint8_t *texts;

    uint16_t vector_count; /* at least 1 */
    uint16_t state_count;
    uint16_t pronunciation_count;
    uint16_t node_count; /* at least 2 */
    uint16_t arc_count;
    uint16_t final_count;
    uint16_t text_bytes;
    uint16_t token_capacity; /* the maximum number of active states; >= SAYSO_MIN_TOKENS */
    uint8_t intent_count;
    uint8_t intent_bits; /* at most 7 */
    uint8_t slot_count;  /* at most SAYSO_MAX_SLOTS */

    /* A sentence is accepted within these limits; see grammar/decision.c. */
    uint16_t unprompted_evidence_q3; /* replaces the next outside a wake window */
    uint8_t min_evidence_q3;
    uint8_t min_margin_q3;
    uint8_t max_mismatch_q3;
} sayso_grammar;

typedef struct {
    /* For applications. */
    uint16_t format_version;
    uint16_t word_count;
    const char *const *words; /* UTF-8 */
    uint32_t id;              /* differs between models whose results could differ */

    /* For the engine. */
    const sayso_method *method;
    uint8_t order;             /* of the linear predictor */
    uint8_t noise_floor_shift; /* LPC regularisation: adds 2^-this of the frame energy */
    uint8_t sensitivity;
    bool wake_renews;
    int16_t wake_word; /* or SAYSO_NO_WORD */
    uint16_t wake_window_hops;
    const uint8_t *word_sensitivities; /* NULL if all are 50 */
    int32_t threshold;
    int32_t score_span;  /* threshold offset at sensitivity 0 and 100 */
    int32_t take_leeway; /* threshold tolerance of sayso_best */
    uint16_t template_count;
    const uint8_t *template_words;
    const uint8_t *template_lengths; /* in frames */

    /* Itakura templates: for each frame, its predictor's autocorrelation and that one's scale. */
    const int16_t *predictors;
    const int16_t *predictor_gains_q8;

    /* Tuned templates: for each frame, a vector as wide as the last layer's output. */
    const int8_t *vectors;
    const int16_t *template_biases_q4;  /* added to the score of each of a template's frames */
    const uint8_t *word_thresholds;     /* per-keyword offset added to `threshold` */
    const uint8_t *word_talk_penalties; /* per-keyword maximum context penalty */
    const uint8_t *word_patience;       /* hold-off steps for a better or longer match */
    const int8_t *speech_probe;         /* a vector and a bias: the log odds of speech; or NULL */
    const sayso_cues *cues;             /* auxiliary features, or NULL */
    const sayso_encoding *encoding;     /* NULL for single-phase encoding */
    const sayso_layer *layers;
    uint8_t layer_count;
    bool trends; /* the first layer's last inputs are mean-normalised cepstra */

    const sayso_grammar *grammar; /* NULL unless the method is sayso_method_sentences */
} sayso_model;

/* A tuned model, and its encoder's mean cosine similarities on background speech. */
typedef struct {
    const sayso_model *model;
    uint32_t encoder_id;
    int16_t usual_q12;  /* between any two embeddings */
    int16_t chance_q12; /* along a segment's best path through 40 s of other speech */
} sayso_teachable;

/* Everything below is private, and is declared only so that the caller can own the memory.
 * Levels are log2 of a frame's energy: 256 units are 3 dB. */

#define SAYSO_MAX_ORDER 16
#define SAYSO_SCRATCH_WORDS ((SAYSO_MAX_ORDER + SAYSO_HOP_SAMPLES) / 2)

/* Pre-emphasised samples. Once the next hop is complete, the memory is reused as scratch. */
typedef union {
    int16_t samples[SAYSO_MAX_ORDER + SAYSO_HOP_SAMPLES]; /* the hop is at the end */
    int32_t scratch[SAYSO_SCRATCH_WORDS];
} sayso_hop;

typedef struct {
    sayso_hop hops[2];
    uint64_t energies[2];
    int16_t previous_sample;
    int16_t level_q8;
    int16_t floor_q8;
    int16_t quietest_q8[2]; /* minimum level of this block of frames and the last */
    int16_t opening_peak_q8;
    uint8_t opening_frames;
    uint8_t block_frames;
    uint8_t filled;
    uint8_t newer;    /* which hop is being filled */
    uint8_t hangover; /* frames until the front end is idle */
    bool started;
    bool ended;
} sayso_frontend;

typedef struct {
    sayso_frontend frontend;
    const sayso_model *model;
    uint8_t *word_settings; /* at the start of the caller's `work` */
    int32_t *work;          /* the rest, which is the method's */
    sayso_handler on_command;
    sayso_window_handler on_window;
    sayso_handler on_not_understood;
    void *context;
    sayso_result best;
    uint32_t now; /* hops since the last reset */
    int32_t threshold;
    int16_t wake_word;
    uint16_t wake_window_hops;
    uint16_t awake_hops;
    uint16_t ignored_hops;   /* still to come, the current one included */
    uint8_t ignored_samples; /* consumed of the current one */
    bool wake_renews;
    bool is_undecided;      /* a match is waiting for the rest of a phrase */
    bool words_deactivated; /* since the method last dropped the paths of inactive words */
} sayso_engine;

#ifdef __cplusplus
}
#endif

#endif
