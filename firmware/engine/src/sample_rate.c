/* Audio input at the model's sample rate, which may be 16 kHz. */
#include "decoder/method_tuned.h"
#include "sayso.h"

/* Pushes at most one hop per iteration, so that its high band completes together with the frame. */
static void push_16khz(sayso_engine *engine, const int16_t *samples, size_t count) {
    sayso_high_band *band = &sayso_get_auxiliary_state(engine)->high;
    while (count > 0) {
        const bool ignored = engine->ignored_hops > 0;
        const size_t filled = ignored ? engine->ignored_samples : engine->frontend.filled;
        const size_t capacity = SAYSO_HOP_SAMPLES - (filled == SAYSO_HOP_SAMPLES ? 0 : filled);
        int16_t low[SAYSO_SPLIT_SAMPLES];
        const size_t output_count = sayso_split_bands(band, &samples, &count, capacity, low);
        if (output_count == capacity) {
            sayso_update_high_levels(band);
        }
        if (ignored) {
            sayso_clear_high_levels(band);
        }
        sayso_push(engine, low, output_count);
        sayso_clear_high_levels(band);
    }
}

const sayso_cues sayso_cues_8khz = {sayso_compute_auxiliary_features, sayso_push};
const sayso_cues sayso_cues_16khz = {sayso_compute_auxiliary_features, push_16khz};

void sayso_push_at_model_rate(sayso_engine *engine, const int16_t *samples, size_t count) {
    const sayso_cues *cues = engine->model != NULL ? engine->model->cues : NULL;
    (cues != NULL ? cues->push : sayso_push)(engine, samples, count);
}
