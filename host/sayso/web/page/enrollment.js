// The panel that teaches a keyword from three utterances.
import { cloneTemplate, downloadFile, getElement, showMessage, validateInput } from "sayso/dom.js";
import { encodeKeywordFile } from "sayso/formats.js";
import { findKeywordProblem, normalizeName } from "sayso/names.js";

const UTTERANCE_COUNT = 3;
// These are the values of sayso_verdict.
const ACCEPTED = 0;
const FIRST_FATAL_STATUS = 6;
const describeProblem = (status, competitor) =>
  [
    "",
    "That was too quiet. Move closer, and say it again.",
    "That was cut off. Say it again.",
    "That was too long. Say it again, in under two seconds.",
    "That was unlike the others. Say it again.",
    `That sounded like “${competitor}”. Say it again, or choose another word.`,
    "There is no memory for another word. Remove one first.",
    "No word was accepted for 15 seconds. Try again.",
  ][status];

export class EnrollmentPanel {
  hasUnsavedChanges = false;
  #engine;
  #input;
  #meters;
  #name = null;

  constructor(engine, input, meters) {
    this.#engine = engine;
    this.#input = input;
    this.#meters = meters;
    engine.addListener("enrollment", (result) => this.#handleResult(result));
    getElement("teach-form").onsubmit = (event) => {
      event.preventDefault();
      if (this.#name === null) this.#start();
      else this.#stop();
    };
    getElement("save-words").onclick = () => {
      this.#stop();
      downloadFile("taught.words", [encodeKeywordFile(engine.exportKeywords())]);
      this.hasUnsavedChanges = false;
    };
  }

  #stop(message = "", isError = false) {
    if (this.#name !== null) this.#input.releaseUtterances();
    showMessage("teach-status", message, isError);
  }

  #handleRelease() {
    this.#engine.stopEnrollment();
    this.#name = null;
    getElement("teach").textContent = "Teach";
    getElement("teach-progress").hidden = true;
    showMessage("teach-status", "");
  }

  async #start() {
    const field = getElement("teach-name");
    const name = normalizeName(field.value);
    const exists = this.#meters.names.some((known) => known.toLowerCase() === name.toLowerCase());
    const problem = exists ? "The model already has this word." : findKeywordProblem(name);
    if (!validateInput(field, problem)) return;
    // The engine finds the utterances itself.
    if (!(await this.#input.claimUtterances(null, () => this.#handleRelease()))) return;
    this.#name = name;
    if (!this.#engine.startEnrollment(name, UTTERANCE_COUNT)) {
      this.#stop(describeProblem(FIRST_FATAL_STATUS), true);
      return;
    }
    getElement("teach").textContent = "Cancel";
    this.#showProgress(UTTERANCE_COUNT, `Say “${name}” three times, with a pause after each.`);
  }

  #showProgress(remaining, message, isError = false) {
    Object.assign(getElement("teach-progress"), {
      hidden: false,
      max: UTTERANCE_COUNT,
      value: UTTERANCE_COUNT - remaining,
    });
    showMessage("teach-status", message, isError);
  }

  #handleResult({ status, id, competitor, remaining }) {
    const name = this.#name;
    if (status >= FIRST_FATAL_STATUS) {
      this.#stop(describeProblem(status), true);
    } else if (status !== ACCEPTED) {
      this.#showProgress(remaining, describeProblem(status, competitor), true);
    } else if (remaining > 0) {
      this.#showProgress(remaining, `Good. Say “${name}” again: ${remaining} to go.`);
    } else {
      this.#stop(`Learned “${name}”. Say it to try it.`);
      this.#addKeyword(id, name);
    }
  }

  #addKeyword(id, name) {
    const row = cloneTemplate("taught-row");
    row.name.textContent = name;
    row.remove.ariaLabel = `Remove ${name}`;
    row.remove.onclick = () => {
      this.#stop();
      this.#engine.removeKeyword(id);
      this.#meters.removeKeyword(id);
      row.root.remove();
      this.#markChanged();
      getElement("teach-name").focus();
    };
    this.#meters.addKeyword({ id, name });
    getElement("taught").append(row.root);
    getElement("teach-name").value = "";
    this.#markChanged();
  }

  #markChanged() {
    this.hasUnsavedChanges = getElement("taught").childElementCount > 0;
    getElement("save-words").disabled = !this.hasUnsavedChanges;
  }
}
