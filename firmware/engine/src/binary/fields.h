/* The fields of a binary model, in file order. The loader and the host's writer both expand these
 * tables; docs/binary-model.md describes the encoding.
 *
 *     SCALAR(tag, owner, name, type, min, max)
 *     BOUNDED(tag, owner, name, count, min, max)  unsigned 8- or 16-bit values from min to max
 *     ARRAY(tag, owner, name, byte_count)         any values are valid
 *
 * An expression may use the fields of earlier rows. A field that is zero or empty is omitted from
 * the file, so a new row, with an unused tag from 1 to 255, leaves existing files valid. */
#ifndef SAYSO_BINARY_FIELDS_H
#define SAYSO_BINARY_FIELDS_H

#define SAYSO_MAX_SCORE (1 << 22)

enum { SAYSO_METHOD_TUNED, SAYSO_METHOD_TUNED_V1, SAYSO_METHOD_ITAKURA };

/* clang-format off */
#define SAYSO_HEADER_FIELDS(SCALAR, BOUNDED, ARRAY) \
    SCALAR(1, model, id, uint32_t, INT32_MIN, INT32_MAX) \
    SCALAR(2, file, method_index, uint8_t, 0, SAYSO_METHOD_ITAKURA) \
    SCALAR(3, file, is_teachable, bool, 0, IF_TUNED(1)) \
    SCALAR(4, teachable, encoder_id, uint32_t, INT32_MIN, INT32_MAX) \
    SCALAR(5, teachable, usual_q12, int16_t, 0, 4096 - 64) \
    SCALAR(6, teachable, chance_q12, int16_t, teachable->usual_q12, 4096) \
    SCALAR(7, model, order, uint8_t, IS_ITAKURA ? 9 : 1, IS_ITAKURA ? 9 : SAYSO_MAX_ORDER) \
    SCALAR(8, model, noise_floor_shift, uint8_t, 0, 10) \
    SCALAR(9, file, has_auxiliary_features, bool, 0, IF_TUNED(1)) \
    SCALAR(10, file, is_wideband, bool, 0, file->has_auxiliary_features) \
    SCALAR(11, model, trends, bool, 0, IF_TUNED(1)) \
    SCALAR(12, file, is_dual_phase, bool, 0, file->has_auxiliary_features && model->trends) \
    SCALAR(13, model, layer_count, uint8_t, !IS_ITAKURA, IS_ITAKURA ? 0 : SAYSO_BINARY_MAX_LAYERS) \
    SCALAR(14, file, omits_encoder, bool, 0, !IS_ITAKURA) \
    SCALAR(15, file, encoder_checksum, uint32_t, INT32_MIN, INT32_MAX) \
    SCALAR(16, file, has_grammar, bool, 0, IF_TUNED(1))

/* Once for each layer, unless `omits_encoder`. `inputs` is never zero, so it delimits them. */
#define SAYSO_LAYER_FIELDS(SCALAR, BOUNDED, ARRAY) \
    SCALAR(32, layer, inputs, uint8_t, 16, SAYSO_MAX_WIDTH) \
    SCALAR(33, layer, outputs, uint8_t, 16, SAYSO_MAX_WIDTH) \
    SCALAR(34, layer, taps, uint8_t, 0, layer->inputs == layer->outputs ? 8 : 0) \
    SCALAR(35, layer, filter_shift, uint8_t, 0, 15) \
    SCALAR(36, layer, shift, uint8_t, 0, 15) \
    SCALAR(37, layer, residual_shift, uint8_t, 0, 3) \
    SCALAR(41, layer, is_sparse, bool, 0, layer->taps == SAYSO_SPARSE_TAPS && layer->inputs % 32 == 0 && layer->residual_shift == 0) \
    ARRAY(38, layer, filter, (layer->is_sparse ? sizeof(sayso_sparse_filter) : layer->taps) * layer->inputs) \
    ARRAY(39, layer, weights, layer->outputs * layer->inputs >> layer->is_sparse) \
    ARRAY(40, layer, biases, layer->outputs * 2)

#define SAYSO_VOCABULARY_FIELDS(SCALAR, BOUNDED, ARRAY) \
    SCALAR(64, model, word_count, uint16_t, !file->is_teachable, SAYSO_BINARY_MAX_KEYWORDS) \
    SCALAR(65, file, name_bytes, uint32_t, 0, INT32_MAX) \
    ARRAY(66, file, names, file->name_bytes) \
    SCALAR(67, model, sensitivity, uint8_t, 0, 100) \
    BOUNDED(68, model, word_sensitivities, IF_PRESENT(68, model->word_count), 0, 100) \
    SCALAR(69, model, wake_word, int16_t, SAYSO_NO_WORD, model->word_count - 1) \
    SCALAR(70, model, wake_window_hops, uint16_t, 1, SAYSO_MOST_MILLISECONDS / 20) \
    SCALAR(71, model, wake_renews, bool, 0, 1) \
    SCALAR(72, model, threshold, int32_t, -SAYSO_MAX_SCORE, SAYSO_MAX_SCORE) \
    SCALAR(73, model, score_span, int32_t, 1, SAYSO_MAX_SCORE / 4) \
    SCALAR(74, model, take_leeway, int32_t, 0, SAYSO_MAX_SCORE) \
    SCALAR(75, model, template_count, uint16_t, !file->is_teachable && !file->has_grammar, UINT16_MAX) \
    BOUNDED(76, model, template_words, model->template_count, 0, model->word_count - 1) \
    BOUNDED(77, model, template_lengths, model->template_count, 1, IS_ITAKURA ? SAYSO_MAX_UTTERANCE_FRAMES : SAYSO_MAX_TUNED_FRAMES) \
    ARRAY(78, model, predictors, IS_ITAKURA ? FRAME_COUNT * SAYSO_ITAKURA_TERMS * 2 : 0) \
    ARRAY(79, model, predictor_gains_q8, IS_ITAKURA ? FRAME_COUNT * 2 : 0) \
    ARRAY(80, model, vectors, FRAME_COUNT * file->embedding_width) \
    ARRAY(81, model, template_biases_q4, IF_TUNED(model->template_count * 2)) \
    BOUNDED(82, model, word_thresholds, IF_TUNED(model->word_count), 0, UINT8_MAX) \
    BOUNDED(83, model, word_talk_penalties, IF_TUNED(model->word_count), 0, UINT8_MAX) \
    BOUNDED(84, model, word_patience, IF_TUNED(model->word_count), 0, 30) \
    ARRAY(85, model, speech_probe, IF_PRESENT(85, IF_TUNED(file->embedding_width + 1)))

/* Only if `has_grammar`. */
#define SAYSO_GRAMMAR_FIELDS(SCALAR, BOUNDED, ARRAY) \
    SCALAR(128, grammar, vector_count, uint16_t, 1, UINT16_MAX) \
    SCALAR(129, grammar, unprompted_evidence_q3, uint16_t, 0, UINT16_MAX) \
    ARRAY(130, grammar, vectors, grammar->vector_count * file->embedding_width) \
    ARRAY(131, grammar, biases_q3, grammar->vector_count * 2) \
    SCALAR(132, grammar, state_count, uint16_t, 1, UINT16_MAX) \
    BOUNDED(133, grammar, state_vectors, grammar->state_count, 0, grammar->vector_count - 1) \
    SCALAR(134, grammar, pronunciation_count, uint16_t, 1, UINT16_MAX) \
    BOUNDED(135, grammar, pronunciation_starts, grammar->pronunciation_count + 1, 0, grammar->state_count) \
    SCALAR(136, grammar, node_count, uint16_t, 2, UINT16_MAX) \
    SCALAR(137, grammar, arc_count, uint16_t, 1, UINT16_MAX) \
    BOUNDED(138, grammar, arc_sources, grammar->arc_count, 0, grammar->node_count - 2) \
    BOUNDED(139, grammar, arc_targets, grammar->arc_count, 1, grammar->node_count - 1) \
    BOUNDED(140, grammar, arc_pronunciations, grammar->arc_count, 0, grammar->pronunciation_count - 1) \
    ARRAY(141, grammar, arc_codes, grammar->arc_count * 4) \
    SCALAR(142, grammar, final_count, uint16_t, 1, UINT16_MAX) \
    BOUNDED(143, grammar, final_nodes, grammar->final_count, 1, grammar->node_count - 1) \
    ARRAY(144, grammar, final_codes, grammar->final_count * 4) \
    SCALAR(145, grammar, intent_count, uint8_t, 1, model->word_count) \
    SCALAR(146, grammar, intent_bits, uint8_t, 0, 7) \
    BOUNDED(147, grammar, intent_words, grammar->intent_count, 0, model->word_count - 1) \
    ARRAY(148, grammar, intent_slots, grammar->intent_count * 4) \
    SCALAR(149, grammar, slot_count, uint8_t, 0, SAYSO_MAX_SLOTS) \
    BOUNDED(150, grammar, slot_shifts, grammar->slot_count, 0, 31) \
    ARRAY(151, grammar, slot_masks, grammar->slot_count * 4) \
    ARRAY(152, grammar, slot_minimums, grammar->slot_count * 4) \
    ARRAY(153, grammar, slot_steps, grammar->slot_count * 4) \
    ARRAY(154, grammar, slot_text_counts, grammar->slot_count * 2) \
    SCALAR(155, grammar, text_bytes, uint16_t, 0, UINT16_MAX) \
    ARRAY(156, grammar, texts, grammar->text_bytes) \
    SCALAR(157, grammar, token_capacity, uint16_t, SAYSO_MIN_TOKENS, UINT16_MAX) \
    SCALAR(158, grammar, min_evidence_q3, uint8_t, 0, UINT8_MAX) \
    SCALAR(159, grammar, min_margin_q3, uint8_t, 0, UINT8_MAX) \
    SCALAR(160, grammar, max_mismatch_q3, uint8_t, 0, UINT8_MAX)
/* clang-format on */

#endif
