// The recent audio of a live stream, and its division into utterances.
import { cutClip } from "sayso/clips.js";

const HISTORY_SECONDS = 20;
const MAX_UTTERANCE_SECONDS = 10;
// The endpointer reports the start of speech this late.
const LOOKAHEAD_SECONDS = 0.26;

export class LiveStream {
  #rate;
  #maxPause;
  #onUtterance;
  #history;
  #filled = 0;
  #firstSample = 0;
  #utterance = null;
  #timers = [];

  /** `onUtterance` gets each { start, end } of speech with pauses of up to `maxPause` seconds. */
  constructor(rate, maxPause, onUtterance) {
    this.#rate = rate;
    this.#maxPause = maxPause;
    this.#onUtterance = onUtterance;
    this.#history = new Int16Array(2 * HISTORY_SECONDS * rate);
  }

  get seconds() {
    return (this.#firstSample + this.#filled) / this.#rate;
  }

  append(samples, isInsideSpeech) {
    if (this.#filled + samples.length > this.#history.length) {
      const dropped = this.#history.length / 2;
      this.#history.copyWithin(0, dropped, this.#filled);
      this.#filled -= dropped;
      this.#firstSample += dropped;
    }
    this.#history.set(samples, this.#filled);
    this.#filled += samples.length;
    const pause = this.seconds - LOOKAHEAD_SECONDS - this.#utterance?.end;
    if (!isInsideSpeech && pause > this.#maxPause) this.#endUtterance();
    this.#runTimers(this.seconds);
  }

  addSpeech({ start, end }) {
    this.#utterance = { start: this.#utterance?.start ?? start, end };
  }

  /** Calls `callback` once the stream has reached `seconds`, or has ended. */
  schedule(seconds, callback) {
    this.#timers.push({ seconds, callback });
  }

  getClip(span) {
    const samples = this.#history.subarray(0, this.#filled);
    return cutClip({ samples, rate: this.#rate }, span, this.#firstSample);
  }

  close() {
    if (this.#utterance) this.#endUtterance();
    this.#runTimers(Infinity);
  }

  #endUtterance() {
    const utterance = this.#utterance;
    this.#utterance = null;
    if (utterance.end - utterance.start <= MAX_UTTERANCE_SECONDS) this.#onUtterance(utterance);
  }

  #runTimers(now) {
    const due = this.#timers.filter((timer) => timer.seconds <= now);
    this.#timers = this.#timers.filter((timer) => timer.seconds > now);
    for (const timer of due) timer.callback();
  }
}
