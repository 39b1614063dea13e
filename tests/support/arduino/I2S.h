// The I2S library of the Arduino-Pico core.
#pragma once
#include "Arduino.h"

class I2S {
  public:
    explicit I2S(PinMode direction) : input(direction == INPUT) {
    }
    bool setBCLK(pin_size_t) {
        return true;
    }
    bool setDATA(pin_size_t) {
        return true;
    }
    bool setBitsPerSample(int bps) {
        bits = bps;
        return true;
    }
    bool setBuffers(size_t, size_t, int32_t = 0) {
        return true;
    }
    bool begin(long sampleRate) {
        return input && bits == 32 && sampleRate > 0;
    }
    bool getOverflow() {
        return false;
    }
    bool read32(int32_t *l, int32_t *r) {
        if (std::fread(l, sizeof *l, 1, stdin) != 1 || std::fread(r, sizeof *r, 1, stdin) != 1) {
            std::exit(0);
        }
        return true;
    }

  private:
    bool input;
    int bits = 16;
};
