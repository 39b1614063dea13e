void onCommand(void *, const sayso_result *result) {
    // To act on it, compare result->word with the {{ NAME }}_WORD_ names in {{ name }}_model.h.
    Serial.println({{ name }}_trained_model.words[result->word]);
}

// A tuned model listens continuously; an Itakura model only while the button is held.
void pushAudio(const int16_t *audio, size_t count) {
    static bool wasListening;
    const bool listening = !{{ NAME }}_MODEL_PUSH_TO_TALK || digitalRead(BUTTON_PIN) == LOW;
    if (listening) {
        sayso_push_at_model_rate(&engine, audio, count);
    } else if (wasListening) {
        sayso_finish(&engine);
        sayso_reset(&engine);
    }
    wasListening = listening;
}

// On failure, print `message` indefinitely, since the serial monitor may be opened late.
void requireSuccess(bool succeeded, const char *message) {
    while (!succeeded) {
        Serial.println(message);
        delay(1000);
    }
}

void setup() {
    Serial.begin(115200);
    if ({{ NAME }}_MODEL_PUSH_TO_TALK) {
        pinMode(BUTTON_PIN, INPUT_PULLUP);
    }
    requireSuccess(sayso_init(&engine, &{{ name }}_trained_model, work, {{ NAME }}_MODEL_WORK_WORDS, onCommand,
                       NULL) == SAYSO_OK,
            "The model is incompatible with this engine: export it again.");
