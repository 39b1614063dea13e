// The PDM library of ArduinoCore-mbed. As on an nRF52840, an unread buffer stops the stream.
#pragma once
#include <algorithm>
#include <cstring>

#include "Arduino.h"

class PDMClass {
  public:
    int begin(int channels, int sampleRate) {
        interrupt = receiveBuffer;
        return channels == 1 && sampleRate > 0;
    }
    void onReceive(void (*function)(void)) {
        handler = function;
    }
    int available() {
        return int(unread);
    }
    int read(void *buffer, size_t size) {
        size = std::min(size, unread);
        std::memcpy(buffer, data + sizeof data - unread, size);
        unread -= size;
        return int(size);
    }

  private:
    static void receiveBuffer() {
        if (unread || std::fread(data, sizeof data, 1, stdin) != 1) {
            std::exit(unread ? 1 : 0);
        }
        unread = sizeof data;
        handler();
    }
    static inline char data[512];
    static inline size_t unread;
    static inline void (*handler)(void);
};

inline PDMClass PDM;
