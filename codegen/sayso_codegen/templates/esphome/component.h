// The ESPHome component. The microphone's task queues audio, and the main loop runs the engine.
#pragma once

#include <string>
#include <vector>

#include "esphome/components/microphone/microphone_source.h"
#include "esphome/core/automation.h"
#include "esphome/core/component.h"
#include "esphome/core/helpers.h"
#include "sayso_audio.h"
#include "sayso_model.h"

namespace esphome::sayso {

// The slots of a command, by name. It is a value, so it stays valid after a `delay`.
class Slots {
  public:
    Slots() = default;
    explicit Slots(const sayso_result &command) : command_(command) {}

    bool has(const std::string &name) const;
    // Returns `fallback` if the slot is absent or holds a text.
    int get_number(const std::string &name, int fallback = 0) const;
    // Returns a number as its digits, and "" if the slot is absent.
    std::string get_text(const std::string &name) const;

  protected:
    // Returns whether the slot has a value. `text` is then nullptr for a number.
    bool find_value_(const std::string &name, int32_t &value, const char *&text) const;

    sayso_result command_{};
};

class Sayso : public Component {
  public:
    Sayso();
    void setup() override;
    void loop() override;
    void dump_config() override;
    float get_setup_priority() const override { return setup_priority::LATE; }

    void set_microphone_source(microphone::MicrophoneSource *source) { this->source_ = source; }
    void set_auto_start(bool auto_start) { this->is_requested_ = auto_start; }
    void set_sensitivity(unsigned value) { sayso_set_sensitivity(&this->engine_, value); }

    // These take effect in the next loop, so a trigger may call them from inside the engine.
    void start() { this->is_requested_ = true; }
    void stop() { this->is_requested_ = false; }
    void open_window() { this->is_window_requested_ = true; }

    // For the settings of sayso.h, in a lambda.
    sayso_engine *get_engine() { return &this->engine_; }

    template <typename F> void add_command_callback(F &&callback) {
        this->command_callbacks_.add(std::forward<F>(callback));
    }
    Trigger<> *get_not_understood_trigger() { return &this->not_understood_trigger_; }
    Trigger<bool> *get_window_trigger() { return &this->window_trigger_; }

  protected:
    static void handle_command_(void *context, const sayso_result *command);
    void queue_audio_(const std::vector<uint8_t> &data);
    void start_stream_();
    void process_block_();

    microphone::MicrophoneSource *source_{nullptr};
    bool is_requested_{true};
    bool is_running_{false};
    bool is_window_requested_{false};
    bool needs_resampling_{false};

    Mutex mutex_;  // It guards the queue and `dropped_samples_`.
    std::vector<int16_t> queue_;
    size_t queue_start_{0};
    size_t queue_length_{0};
    size_t dropped_samples_{0};

    sayso_engine engine_;
    sayso_converter converter_;
    int32_t work_[SAYSO_MODEL_WORK_WORDS];

    CallbackManager<void(const sayso_result &)> command_callbacks_;
    Trigger<> not_understood_trigger_;
    Trigger<bool> window_trigger_;
};

class CommandTrigger : public Trigger<std::string, Slots, int> {
  public:
    CommandTrigger(Sayso *parent, int command_id) {
        parent->add_command_callback([this, command_id](const sayso_result &command) {
            if (command_id == SAYSO_ALL_WORDS || command_id == command.word) {
                this->trigger(sayso_trained_model.words[command.word], Slots(command),
                              command.confidence);
            }
        });
    }
};

template <typename... Ts> class StartAction : public Action<Ts...>, public Parented<Sayso> {
  public:
    void play(const Ts &...) override { this->parent_->start(); }
};

template <typename... Ts> class StopAction : public Action<Ts...>, public Parented<Sayso> {
  public:
    void play(const Ts &...) override { this->parent_->stop(); }
};

template <typename... Ts> class OpenWindowAction : public Action<Ts...>, public Parented<Sayso> {
  public:
    void play(const Ts &...) override { this->parent_->open_window(); }
};

} // namespace esphome::sayso
