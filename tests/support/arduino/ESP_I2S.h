// The I2S library of the ESP32 core.
#pragma once
#include "Arduino.h"

enum i2s_mode_t { I2S_MODE_STD };
enum i2s_data_bit_width_t { I2S_DATA_BIT_WIDTH_32BIT = 32 };
enum i2s_slot_mode_t { I2S_SLOT_MODE_STEREO = 2 };

class I2SClass {
  public:
    void setPins(int8_t, int8_t, int8_t, int8_t din = -1, int8_t = -1) {
        input = din >= 0;
    }
    bool begin(i2s_mode_t, uint32_t, i2s_data_bit_width_t, i2s_slot_mode_t, int8_t = -1) {
        return input;
    }
    size_t readBytes(char *buffer, size_t size) {
        if (std::fread(buffer, size, 1, stdin) != 1) {
            std::exit(0);
        }
        return size;
    }

  private:
    bool input = false;
};
