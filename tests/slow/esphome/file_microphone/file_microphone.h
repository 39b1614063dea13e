#pragma once

#include <cstdio>
#include <cstdlib>

#include "esphome/components/microphone/microphone.h"
#include "esphome/core/component.h"

namespace esphome {

// Delivers 0.1 s of standard input per loop, and ends the program at its end.
class FileMicrophone : public microphone::Microphone, public Component {
  public:
    void start() override {
        this->state_ = microphone::STATE_RUNNING;
    }
    void stop() override {
        this->state_ = microphone::STATE_STOPPED;
    }

    void loop() override {
        std::vector<uint8_t> data(3200);
        if (this->is_running()) {
            if (std::fread(data.data(), data.size(), 1, stdin) != 1) {
                std::fflush(stdout);
                std::_Exit(0);
            }
            this->data_callbacks_.call(data);
        }
    }
};

} // namespace esphome
