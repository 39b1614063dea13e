// The audio input, which is the microphone or a file, and the status panel above the page.
import { cutClip, decodeFile, playClip } from "sayso/clips.js";
import { configuration } from "sayso/configuration.js";
import { formatCount, getElement, showMessage } from "sayso/dom.js";
import { openMicrophone } from "sayso/microphone.js";
import { LiveStream } from "sayso/stream.js";

const LEVEL_RANGE_DB = 60;
const SILENT_PEAK = 2;
const SILENCE_TIMEOUT_MILLISECONDS = 3000;
const SILENCE_ADVICE =
  "The microphone is silent. Unmute it, or choose another input in the browser's site " +
  "settings or the system's sound settings.";
const MAX_PAUSE_SECONDS = configuration.hasGrammar ? 1 : 0.6;
// The engine reports a command at most this long after its end.
const MAX_LATENCY_SECONDS = 2;
const CLIP_DELAY_SECONDS = 0.3;
const ECHO_SECONDS = 0.4;
const FILE_BLOCK_SECONDS = 5;

export class AudioInput {
  /** The panel that receives the utterances: { onUtterance, onRelease, start }, or null. */
  #claim = null;
  #engine;
  #log;
  #meters;
  #microphone = null;
  #stream = null;
  #file = null;
  #commandCount = 0;
  /** The latest commands and claims. Speech that overlaps one is not logged as missed. */
  #handledSpans = [];
  #silenceTimeout;
  /** Each new source increments this, which cancels the asynchronous work of the previous one. */
  #generation = 0;

  constructor(engine, log, meters) {
    this.#engine = engine;
    this.#log = log;
    this.#meters = meters;
    engine.addListener("command", (command) => this.#handleCommand(command));
    engine.addListener("speech", (span) => this.#stream?.addSpeech(span));
    engine.addListener("window", ({ isOpen }) => this.#stream && this.#showListening(isOpen));
  }

  get isListening() {
    return this.#microphone !== null;
  }

  /**
   * Starts the microphone, and returns whether it is running. `onUtterance` then gets the clip of
   * each new utterance, until another claim or the microphone's stop calls `onRelease`.
   */
  async claimUtterances(onUtterance, onRelease) {
    if (!(await this.startListening())) return false;
    this.releaseUtterances();
    this.#claim = { onUtterance, onRelease, start: this.#stream.seconds };
    return true;
  }

  releaseUtterances() {
    const claim = this.#claim;
    this.#claim = null;
    if (claim && this.#stream) this.#handledSpans.push({ ...claim, end: this.#stream.seconds });
    claim?.onRelease();
  }

  /** Starts the microphone unless it is running, and returns whether it is running. */
  async startListening() {
    if (this.isListening) return true;
    const generation = this.#beginSource("Waiting for the microphone…");
    try {
      const microphone = await openMicrophone(
        (samples) => this.#processSamples(samples),
        () => this.stopListening("The microphone was disconnected. Connect it and start again."),
      );
      if (generation !== this.#generation) {
        microphone.close();
        return false;
      }
      this.#microphone = microphone;
      this.#engine.reset(microphone.rate);
    } catch (error) {
      this.stopListening(`${error.message} An audio file works without a microphone.`);
      getElement("notice").scrollIntoView({ block: "nearest" });
      return false;
    }
    this.#stream = new LiveStream(this.#microphone.rate, MAX_PAUSE_SECONDS, (span) =>
      this.#handleUtterance(span),
    );
    this.#log.beginStream();
    this.#silenceTimeout = setTimeout(
      () => showMessage("notice", SILENCE_ADVICE, true),
      SILENCE_TIMEOUT_MILLISECONDS,
    );
    this.#handledSpans = [];
    getElement("listen").ariaPressed = "true";
    this.#showListening(false);
    return true;
  }

  stopListening(problem = "") {
    clearTimeout(this.#silenceTimeout);
    this.#microphone?.close();
    if (this.#stream) {
      this.#engine.finish();
      this.#stream.close();
    }
    this.#microphone = this.#stream = null;
    this.releaseUtterances();
    this.#meters.clear();
    this.#showLevel(0);
    getElement("listen").ariaPressed = "false";
    showMessage("status", "The microphone is off.");
    showMessage("notice", problem, true);
  }

  async openFile(file) {
    this.stopListening();
    const generation = this.#beginSource(`Reading ${file.name}…`);
    try {
      const clip = await decodeFile(file, configuration.sampleRate);
      if (generation !== this.#generation) return;
      this.#file = { name: file.name, clip };
    } catch (error) {
      if (generation !== this.#generation) return;
      this.stopListening(`Cannot open ${file.name}: ${error.message}.`);
    }
    await this.searchFile();
  }

  /** Runs the engine on the open file, if there is one, and replaces its entries in the log. */
  async searchFile() {
    if (!this.#file) return;
    const generation = ++this.#generation;
    const { name, clip } = this.#file;
    const blockLength = FILE_BLOCK_SECONDS * clip.rate;
    this.#engine.reset(clip.rate);
    this.#log.removeFileEntries();
    this.#meters.clear();
    this.#commandCount = 0;
    for (let offset = 0; offset < clip.samples.length; offset += blockLength) {
      showMessage("status", `Searching ${name}… ${Math.floor((100 * offset) / clip.samples.length)}%`);
      await new Promise((resolve) => setTimeout(resolve));
      if (generation !== this.#generation) return;
      this.#engine.push(clip.samples.subarray(offset, offset + blockLength), clip.rate);
    }
    this.#engine.finish();
    this.#meters.update();
    showMessage("status", `${formatCount(this.#commandCount, "command")} in ${name}.`);
  }

  /** Plays `clip`, and keeps the engine from detecting it again through the microphone. */
  play(clip) {
    if (this.isListening) this.#engine.ignoreAudio(clip.samples.length / clip.rate + ECHO_SECONDS);
    playClip(clip);
  }

  #beginSource(status) {
    this.#file = null;
    showMessage("status", status);
    showMessage("notice", "");
    return ++this.#generation;
  }

  #showListening(isWindowOpen) {
    const needsWake = configuration.wake !== null && !isWindowOpen;
    showMessage("status", `Listening. Say ${needsWake ? `“${configuration.wake}”` : "a command"}.`);
  }

  #showLevel(peak) {
    const percent = Math.max(0, 100 + (2000 * Math.log10(peak / 32768)) / LEVEL_RANGE_DB);
    getElement("level").ariaValueNow = Math.round(percent);
    getElement("level").firstElementChild.style.transform = `scaleX(${percent / 100})`;
  }

  #processSamples(samples) {
    if (!this.#stream) return;
    this.#engine.push(samples, this.#microphone.rate);
    this.#stream.append(samples, this.#engine.isInsideSpeech());
    this.#meters.update();
    const peak = samples.reduce((max, sample) => Math.max(max, Math.abs(sample)), 0);
    this.#showLevel(peak);
    if (peak > SILENT_PEAK) {
      clearTimeout(this.#silenceTimeout);
      showMessage("notice", "");
    }
  }

  #handleCommand(command) {
    if (command.word !== null) this.#commandCount++;
    this.#meters.showDetection(command);
    if (this.#file) {
      const { name, clip } = this.#file;
      this.#log.addCommand({ file: name, ...command }, () => cutClip(clip, command));
      return;
    }
    const stream = this.#stream;
    let clip = null;
    this.#handledSpans = [...this.#handledSpans.slice(-9), command];
    this.#log.addCommand(command, () => clip ?? stream.getClip(command));
    stream.schedule(command.end + CLIP_DELAY_SECONDS, () => (clip = stream.getClip(command)));
  }

  #handleUtterance(span) {
    const clip = this.#stream.getClip(span);
    if (this.#claim) {
      if (span.start >= this.#claim.start) this.#claim.onUtterance?.(clip);
      return;
    }
    this.#stream.schedule(span.end + MAX_LATENCY_SECONDS, () => {
      const overlaps = ({ start, end }) => start < span.end && span.start < end;
      if (!this.#handledSpans.some(overlaps)) this.#log.addMissed(span, () => clip);
    });
  }
}
