// The panel that collects labelled utterances, and saves them as a corpus for `sayso train`.
import { configuration } from "sayso/configuration.js";
import {
  cloneTemplate,
  downloadFile,
  formatCount,
  getElement,
  showMessage,
  validateInput,
} from "sayso/dom.js";
import { encodeWav, encodeZip } from "sayso/formats.js";
import { findDirectoryProblem, normalizeName } from "sayso/names.js";

const UTTERANCES_PER_PROMPT = 5;
const MAX_UTTERANCES = 2000;
const BACKGROUND_LABEL = "_unknown_";

/** Returns the text of the input `id`, or null after showing why it is invalid. */
function readName(id) {
  const name = normalizeName(getElement(id).value);
  return validateInput(getElement(id), findDirectoryProblem(name)) ? name : null;
}

export class CorpusPanel {
  hasUnsavedChanges = false;
  #input;
  #utterances = new Set();
  #prompt = null;
  #sequence = 0;

  constructor(input) {
    this.#input = input;
    const { labels } = configuration;
    getElement("labels").append(...labels.map((label) => new Option(label)));
    getElement("label").value = labels[0] ?? "";
    getElement("record-form").onsubmit = (event) => {
      event.preventDefault();
      if (this.#prompt) this.#stopRecording();
      else this.#startRecording();
    };
    getElement("keep-cancel").onclick = () => getElement("keep-dialog").close();
    getElement("save-corpus").onclick = () => this.#save();
  }

  /** Asks for the label of `clip`, with `suggestion` as the default, and adds it. */
  requestLabel(clip, suggestion) {
    getElement("keep-label").value = suggestion;
    getElement("keep-speaker").value = getElement("speaker").value;
    getElement("keep-form").onsubmit = (event) => {
      event.preventDefault();
      const isBackground = event.submitter?.id === "keep-background";
      const label = isBackground ? BACKGROUND_LABEL : readName("keep-label");
      const speaker = label && readName("keep-speaker");
      if (!speaker) return;
      getElement("speaker").value = speaker;
      getElement("keep-dialog").close();
      this.#addUtterance(clip, label, speaker);
    };
    getElement("keep-dialog").showModal();
  }

  async #startRecording() {
    const speaker = readName("speaker");
    const label = speaker && readName("label");
    const callbacks = [(clip) => this.#recordClip(clip), () => this.#handleRelease()];
    if (!label || !(await this.#input.claimUtterances(...callbacks))) return;
    this.#prompt = { speaker, label, remaining: UTTERANCES_PER_PROMPT };
    getElement("record").textContent = "Stop";
    showMessage("record-status", `Say “${label}” five times, with a pause after each.`);
  }

  #recordClip(clip) {
    const { speaker, label } = this.#prompt;
    if (!this.#addUtterance(clip, label, speaker)) return;
    if (--this.#prompt.remaining > 0) {
      showMessage("record-status", `Good. Say “${label}” again: ${this.#prompt.remaining} to go.`);
      return;
    }
    const { labels } = configuration;
    const next = labels.includes(label) && labels[labels.indexOf(label) + 1];
    if (next) getElement("label").value = next;
    this.#stopRecording();
    showMessage("record-status", `Recorded “${label}”.${next ? ` Next is “${next}”.` : ""}`);
  }

  #stopRecording() {
    if (this.#prompt) this.#input.releaseUtterances();
  }

  #handleRelease() {
    this.#prompt = null;
    getElement("record").textContent = "Record";
    showMessage("record-status", "");
  }

  /** Returns false if the corpus is full. */
  #addUtterance(clip, label, speaker) {
    if (this.#utterances.size >= MAX_UTTERANCES) {
      this.#stopRecording();
      const problem = `The limit is ${MAX_UTTERANCES} recordings. Save them, and reload the page.`;
      showMessage("record-status", problem, true);
      return false;
    }
    const date = new Date();
    // The time makes the name unique among archives that are unpacked into one directory.
    const stem = `${date.toISOString().replace(/\D/g, "")}-${++this.#sequence}`;
    const utterance = { path: `corpus/${label}/${speaker}/${stem}.wav`, clip, date };
    const row = cloneTemplate("corpus-row");
    const text = label === BACKGROUND_LABEL ? "Not a command" : label;
    row.name.textContent = text;
    row.details.textContent = `${speaker} · ${(clip.samples.length / clip.rate).toFixed(1)} s`;
    row.play.ariaLabel = `Play ${text} by ${speaker}`;
    row.remove.ariaLabel = `Remove ${text} by ${speaker}`;
    row.play.onclick = () => this.#input.play(clip);
    row.remove.onclick = () => {
      const neighbour = row.root.nextElementSibling ?? row.root.previousElementSibling;
      (neighbour?.querySelector("[data-part=remove]") ?? getElement("record")).focus();
      row.root.remove();
      this.#utterances.delete(utterance);
      this.#markChanged();
    };
    getElement("corpus").prepend(row.root);
    this.#utterances.add(utterance);
    this.#markChanged();
    return true;
  }

  #markChanged() {
    const count = this.#utterances.size;
    this.hasUnsavedChanges = count > 0;
    getElement("save-corpus").disabled = count === 0;
    getElement("save-corpus").textContent = `Save ${count ? formatCount(count, "clip") : "corpus"}`;
  }

  #save() {
    const files = [...this.#utterances].map((item) => ({ ...item, content: encodeWav(item.clip) }));
    downloadFile("corpus.zip", encodeZip(files));
    this.hasUnsavedChanges = false;
    showMessage("record-status", "Saved corpus.zip. Unpack it, and give it to “sayso train”.");
  }
}
