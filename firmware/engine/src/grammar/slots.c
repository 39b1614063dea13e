/* Decoding of a sentence's slots. */
#include "sayso.h"

static bool is_slot(const sayso_model *model, int slot) {
    return model->grammar != NULL && slot >= 0 && slot < model->grammar->slot_count;
}

static bool has_slot(const sayso_grammar *grammar, const sayso_result *command, int slot) {
    const uint32_t intent = command->slots & ((1u << grammar->intent_bits) - 1);
    return intent < grammar->intent_count && grammar->intent_words[intent] == command->word &&
           (grammar->intent_slots[intent] >> slot & 1u) != 0;
}

bool sayso_get_slot(const sayso_model *model, const sayso_result *command, int slot,
                    int32_t *value) {
    const sayso_grammar *grammar = model->grammar;
    if (!is_slot(model, slot) || !has_slot(grammar, command, slot)) {
        return false;
    }
    const uint32_t field = command->slots >> grammar->slot_shifts[slot] & grammar->slot_masks[slot];
    const uint32_t text_count = grammar->slot_text_counts[slot];
    if (field == 0 || (text_count > 0 && field > text_count)) {
        return false;
    }
    *value = (int32_t)((uint32_t)grammar->slot_minimums[slot] +
                       (uint32_t)grammar->slot_steps[slot] * (field - 1));
    return true;
}

/* Returns the name of `slot` if `index` is 0, else its text `index - 1`; NULL past the end. */
static const char *find_text(const sayso_grammar *grammar, int slot, uint32_t index) {
    for (int i = 0; i < slot; i++) {
        index += grammar->slot_text_counts[i] + 1u;
    }
    for (size_t offset = 0; offset < grammar->text_bytes; offset++) {
        if (index == 0) {
            return (const char *)&grammar->texts[offset];
        }
        index -= grammar->texts[offset] == 0;
    }
    return NULL;
}

const char *sayso_get_slot_name(const sayso_model *model, int slot) {
    return is_slot(model, slot) ? find_text(model->grammar, slot, 0) : NULL;
}

const char *sayso_get_slot_text(const sayso_model *model, int slot, int32_t value) {
    return is_slot(model, slot) && value >= 0 && value < model->grammar->slot_text_counts[slot]
               ? find_text(model->grammar, slot, (uint32_t)value + 1)
               : NULL;
}
