// The C engine, as WebAssembly. host/native/web/bridge.c is the other side.
import { configuration } from "sayso/configuration.js";

export const HOP_RATE_HZ = 50;
const NO_KEYWORD = -1;
const BUFFER_SAMPLES = 16384;

const decodeBase64 = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

/**
 * Dispatches "command", "window", "enrollment" and "speech" events, with times in seconds.
 * They are queued until the C call returns, so that a listener may call any method.
 */
export class Engine extends EventTarget {
  #api;
  #engine;
  #teacher;
  #samples;
  #text;
  #integer;
  #events = [];

  async load() {
    const queue = (type, detail) => this.#events.push(new CustomEvent(type, { detail }));
    const toSeconds = (start, end) => ({ start: start / HOP_RATE_HZ, end: end / HOP_RATE_HZ });
    const page = {
      onCommand: (result, id, score, confidence, start, end) => {
        const word = this.getName(id);
        const slots = this.#readSlots(result);
        queue("command", { id, word, score, confidence, ...toSeconds(start, end), slots });
      },
      onWindow: (isOpen) => queue("window", { isOpen: Boolean(isOpen) }),
      onEnrollment: (status, id, competitor, remaining) =>
        queue("enrollment", { status, id, competitor: this.getName(competitor), remaining }),
      onSpeech: (start, end) => queue("speech", toSeconds(start, end)),
    };
    const { instance } = await WebAssembly.instantiate(decodeBase64(configuration.engine), { page });
    const api = (this.#api = instance.exports);
    const model = decodeBase64(configuration.model);
    const file = api.web_allocate(model.length);
    this.#viewBytes(file).set(model);
    const status = api.web_init_engine(file, model.length);
    if (status !== 0) throw new Error(`the engine rejected the model with status ${status}`);
    this.#engine = api.web_get_engine();
    this.#teacher = api.web_get_teacher();
    this.#samples = api.web_allocate(2 * BUFFER_SAMPLES);
    this.#text = api.web_allocate(configuration.maxNameBytes + 1);
    this.#integer = api.web_allocate(4);
    return this;
  }

  addListener(type, listener) {
    this.addEventListener(type, (event) => listener(event.detail));
  }

  /** Starts a stream at `rate` Hz. */
  reset(rate) {
    if (!this.#api.web_reset_stream(rate)) {
      throw new Error(`its sample rate is ${rate} Hz, and the model needs ${configuration.sampleRate}`);
    }
    this.#dispatchEvents();
  }

  /** Processes an Int16Array at `rate` Hz. Audio at the model's rate is not filtered. */
  push(samples, rate) {
    for (let offset = 0; offset < samples.length; offset += BUFFER_SAMPLES) {
      const block = samples.subarray(offset, offset + BUFFER_SAMPLES);
      new Int16Array(this.#api.memory.buffer, this.#samples).set(block);
      const count =
        rate === configuration.sampleRate
          ? block.length
          : this.#api.web_convert_samples(this.#samples, block.length);
      this.#api.web_push_samples(this.#samples, count);
    }
    this.#dispatchEvents();
  }

  finish() {
    this.#api.sayso_finish(this.#engine);
    this.#dispatchEvents();
  }

  ignoreAudio(seconds) {
    this.#api.sayso_ignore(this.#engine, Math.ceil(1000 * seconds));
  }

  isInsideSpeech() {
    return Boolean(this.#api.web_is_inside_speech());
  }

  setSensitivity(sensitivity) {
    this.#api.sayso_set_sensitivity(this.#engine, sensitivity);
  }

  setKeywordSensitivity(id, sensitivity) {
    this.#api.sayso_set_word_sensitivity(this.#engine, id, sensitivity);
  }

  getThreshold(id) {
    return this.#api.web_get_threshold(id);
  }

  popPeakScore(id) {
    return this.#api.web_pop_peak_score(id);
  }

  /** Returns the name of a trained or enrolled keyword, or null. */
  getName(id) {
    const trained = configuration.keywords.find((keyword) => keyword.id === id);
    return trained?.name ?? this.#readText(this.#api.sayso_word_text(this.#teacher, id));
  }

  /** Returns false if no keyword ID is free. */
  startEnrollment(name, utteranceCount) {
    this.#viewBytes(this.#text).set(new TextEncoder().encode(`${name}\0`));
    const id = this.#api.sayso_teach(this.#teacher, NO_KEYWORD, this.#text, utteranceCount);
    return id !== NO_KEYWORD;
  }

  stopEnrollment() {
    this.#api.sayso_stop_teaching(this.#teacher);
  }

  removeKeyword(id) {
    this.#api.sayso_forget(this.#teacher, id);
  }

  exportKeywords() {
    const start = this.#api.sayso_export_words(this.#teacher, this.#integer);
    return this.#viewBytes(start).slice(0, this.#readInteger());
  }

  #viewBytes(address) {
    return new Uint8Array(this.#api.memory.buffer, address);
  }

  #readText(address) {
    const bytes = this.#viewBytes(address);
    return address ? new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0))) : null;
  }

  #readSlots(result) {
    const api = this.#api;
    const model = api.web_get_model();
    const slots = [];
    for (let slot = 0, name; (name = api.sayso_get_slot_name(model, slot)); slot++) {
      if (!api.sayso_get_slot(model, result, slot, this.#integer)) continue;
      const value = this.#readInteger();
      const text = this.#readText(api.sayso_get_slot_text(model, slot, value));
      slots.push([this.#readText(name), text ?? value]);
    }
    return Object.fromEntries(slots);
  }

  #readInteger() {
    return new Int32Array(this.#api.memory.buffer, this.#integer)[0];
  }

  #dispatchEvents() {
    for (const event of this.#events.splice(0)) this.dispatchEvent(event);
  }
}
