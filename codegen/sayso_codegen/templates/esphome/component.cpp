#include "component.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "esphome/core/log.h"

namespace esphome::sayso {

static const char *const TAG = "sayso";
// The queue covers a main loop that another component blocks for this long.
static const uint32_t QUEUE_MILLISECONDS = 500;
static const size_t BLOCK_SAMPLES = 256;
// One loop processes at most this many blocks, so that a backlog cannot starve other components.
static const int MAX_BLOCKS_PER_LOOP = 8;

bool Slots::find_value_(const std::string &name, int32_t &value, const char *&text) const {
    const sayso_model *model = &sayso_trained_model;
    for (int slot = 0; sayso_get_slot_name(model, slot) != nullptr; slot++) {
        if (name == sayso_get_slot_name(model, slot) &&
            sayso_get_slot(model, &this->command_, slot, &value)) {
            text = sayso_get_slot_text(model, slot, value);
            return true;
        }
    }
    return false;
}

bool Slots::has(const std::string &name) const {
    return !this->get_text(name).empty();
}

int Slots::get_number(const std::string &name, int fallback) const {
    int32_t value;
    const char *text;
    return this->find_value_(name, value, text) && text == nullptr ? value : fallback;
}

std::string Slots::get_text(const std::string &name) const {
    int32_t value;
    const char *text;
    if (!this->find_value_(name, value, text)) {
        return "";
    }
    return text != nullptr ? text : std::to_string(value);
}

Sayso::Sayso() {
    sayso_init(&this->engine_, &sayso_trained_model, this->work_, SAYSO_MODEL_WORK_WORDS,
               handle_command_, this);
    sayso_on_not_understood(&this->engine_, [](void *context, const sayso_result *) {
        static_cast<Sayso *>(context)->not_understood_trigger_.trigger();
    });
    sayso_on_window(&this->engine_, [](void *context, bool open) {
        static_cast<Sayso *>(context)->window_trigger_.trigger(open);
    });
}

void Sayso::handle_command_(void *context, const sayso_result *command) {
    ESP_LOGD(TAG, "Detected '%s' with confidence %d", sayso_trained_model.words[command->word],
             command->confidence);
    static_cast<Sayso *>(context)->command_callbacks_.call(*command);
}

void Sayso::setup() {
    const uint32_t rate_hz = this->source_->get_audio_stream_info().get_sample_rate();
    if (!sayso_converter_init_to(&this->converter_, rate_hz, SAYSO_MODEL_SAMPLE_RATE, SAYSO_MONO,
                                 0)) {
        ESP_LOGE(TAG, "The microphone's sample_rate must be from %d to %d Hz, not %u",
                 SAYSO_MODEL_SAMPLE_RATE, SAYSO_MAX_RATE_HZ, static_cast<unsigned>(rate_hz));
        this->mark_failed();
        return;
    }
    this->needs_resampling_ = rate_hz != SAYSO_MODEL_SAMPLE_RATE;
    this->queue_.resize(rate_hz * QUEUE_MILLISECONDS / 1000);
    this->source_->add_data_callback(
        [this](const std::vector<uint8_t> &data) { this->queue_audio_(data); });
}

void Sayso::dump_config() {
    ESP_LOGCONFIG(TAG, "Sayso: model %08X, %d commands, %d Hz",
                  static_cast<unsigned>(SAYSO_MODEL_ID), SAYSO_MODEL_WORDS,
                  SAYSO_MODEL_SAMPLE_RATE);
}

void Sayso::queue_audio_(const std::vector<uint8_t> &data) {
    LockGuard guard(this->mutex_);
    const size_t count = data.size() / sizeof(int16_t), capacity = this->queue_.size();
    const size_t accepted = std::min(count, capacity - this->queue_length_);
    for (size_t i = 0; i < accepted; i++) {
        int16_t *slot = &this->queue_[(this->queue_start_ + this->queue_length_++) % capacity];
        std::memcpy(slot, &data[i * sizeof *slot], sizeof *slot);
    }
    this->dropped_samples_ += count - accepted;
}

void Sayso::start_stream_() {
    {
        LockGuard guard(this->mutex_);
        this->queue_length_ = 0;
    }
    this->source_->start();
}

void Sayso::process_block_() {
    int16_t block[BLOCK_SAMPLES];
    size_t count, dropped;
    {
        LockGuard guard(this->mutex_);
        const size_t contiguous = this->queue_.size() - this->queue_start_;
        count = std::min({BLOCK_SAMPLES, this->queue_length_, contiguous});
        std::copy_n(&this->queue_[this->queue_start_], count, block);
        this->queue_start_ = (this->queue_start_ + count) % this->queue_.size();
        this->queue_length_ -= count;
        dropped = this->dropped_samples_;
        this->dropped_samples_ = 0;
    }
    if (dropped > 0) {
        ESP_LOGW(TAG, "Dropped %u samples: the main loop is too slow for this model",
                 static_cast<unsigned>(dropped));
    }
    if (this->needs_resampling_) {
        count = sayso_convert_s16(&this->converter_, block, count, block);
    }
    sayso_push_at_model_rate(&this->engine_, block, count);
}

void Sayso::loop() {
    if (this->is_running_ != this->is_requested_) {
        this->is_running_ = this->is_requested_;
        if (this->is_running_) {
            this->start_stream_();
        } else {
            this->source_->stop();
            sayso_reset(&this->engine_);
        }
    }
    if (std::exchange(this->is_window_requested_, false) && this->is_running_) {
        sayso_open_window(&this->engine_);
    }
    for (int i = 0; i < MAX_BLOCKS_PER_LOOP && this->is_running_ && this->is_requested_; i++) {
        this->process_block_();
    }
}

} // namespace esphome::sayso
