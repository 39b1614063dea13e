#include "keyword_settings.h"

#include "../fixed.h"

#include "sayso.h"

int32_t sayso_compute_threshold_offset(const sayso_model *model, unsigned sensitivity) {
    return sayso_divide((SAYSO_DEFAULT_SENSITIVITY - (int32_t)sensitivity) * model->score_span, 50);
}

static unsigned clamp_sensitivity(unsigned sensitivity) {
    return sensitivity < 100 ? sensitivity : 100;
}

SAYSO_COLD void sayso_set_sensitivity(sayso_engine *engine, unsigned sensitivity) {
    const sayso_model *model = engine->model;
    if (model != NULL) {
        engine->threshold = model->threshold +
                            sayso_compute_threshold_offset(model, clamp_sensitivity(sensitivity));
    }
}

static void update_settings(sayso_engine *engine, int word, unsigned keep_mask, unsigned new_bits) {
    for (int index = 0; engine->model != NULL && index < engine->model->word_count; index++) {
        if (word == index || word == SAYSO_ALL_WORDS) {
            uint8_t *setting = &engine->word_settings[index];
            *setting = (uint8_t)((*setting & keep_mask) | new_bits);
        }
    }
}

void sayso_set_word_sensitivity(sayso_engine *engine, int word, unsigned sensitivity) {
    update_settings(engine, word, SAYSO_INACTIVE, clamp_sensitivity(sensitivity));
}

void sayso_set_word_active(sayso_engine *engine, int word, bool active) {
    update_settings(engine, word, ~SAYSO_INACTIVE, active ? 0 : SAYSO_INACTIVE);
    engine->words_deactivated = engine->words_deactivated || !active;
}
