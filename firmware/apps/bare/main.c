/* Application for a chip with no port: the engine and the model, with no I/O. A successful link
 * shows that they fit. It processes one second of silence and returns 0. */
#include "sayso.h"
#include "sayso_model.h"

int main(void) {
    static sayso_engine engine;
    static int32_t work[SAYSO_MODEL_WORK_WORDS];
    static const int16_t silence[16];

    if (sayso_init(&engine, &sayso_trained_model, work, SAYSO_MODEL_WORK_WORDS, NULL, NULL) !=
        SAYSO_OK) {
        return 1;
    }
    for (size_t sample_count = 0; sample_count < SAYSO_SAMPLE_RATE; sample_count += 16) {
        sayso_push(&engine, silence, 16);
    }
    return 0;
}
