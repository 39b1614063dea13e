// A minimal Arduino mock that runs the exported sketches on the host: the microphone is standard
// input, and the program exits at EOF. Signatures are those of the libraries' own headers.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>

enum PinMode { INPUT, OUTPUT, INPUT_PULLUP };
enum PinStatus { LOW, HIGH };
typedef uint8_t pin_size_t;

inline void delay(unsigned long) {
    std::exit(1); // The sketches wait only when they have failed.
}

inline void pinMode(pin_size_t, PinMode) {
}

// The button is held while the microphone's bytes from $PRESS to $RELEASE are read.
inline PinStatus digitalRead(pin_size_t) {
    const char *press = std::getenv("PRESS"), *release = std::getenv("RELEASE");
    const long read = std::ftell(stdin);
    return press && read >= std::atol(press) && read < std::atol(release) ? LOW : HIGH;
}

inline struct {
    void begin(unsigned long) {
    }
    void println(const char *text) {
        std::puts(text);
    }
} Serial;

inline void (*interrupt)() = [] {};

void setup();
void loop();

int main() {
    setup();
    for (int iteration = 0;; iteration++) {
        if (iteration % 8 == 0) {
            interrupt();
        }
        loop();
    }
}
