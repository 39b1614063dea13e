// Connects the engine, the input and the panels.
import { CorpusPanel } from "sayso/corpus.js";
import { getElement, showMessage } from "sayso/dom.js";
import { Engine } from "sayso/engine.js";
import { EnrollmentPanel } from "sayso/enrollment.js";
import { AudioInput } from "sayso/input.js";
import { Log } from "sayso/log.js";
import { Meters } from "sayso/meters.js";

function acceptFiles(onFile) {
  const picker = getElement("file");
  getElement("open-file").onclick = () => picker.click();
  picker.onchange = () => {
    if (picker.files.length > 0) onFile(picker.files[0]);
    picker.value = "";
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop") onFile(event.dataTransfer.files[0]);
    });
  }
}

function startPage(engine) {
  const log = new Log();
  const meters = new Meters(engine);
  const input = new AudioInput(engine, log, meters);
  const corpus = new CorpusPanel(input);
  const panels = [corpus];
  if (getElement("teach-form")) panels.push(new EnrollmentPanel(engine, input, meters));
  log.onPlay = (clip) => input.play(clip);
  log.onKeep = (clip, label) => corpus.requestLabel(clip, label);
  meters.onChange = () => input.searchFile();
  getElement("listen").onclick = () =>
    input.isListening ? input.stopListening() : input.startListening();
  acceptFiles((file) => input.openFile(file));
  addEventListener("beforeunload", (event) => {
    if (panels.some((panel) => panel.hasUnsavedChanges)) event.preventDefault();
  });
  getElement("listen").disabled = getElement("open-file").disabled = false;
  showMessage("status", "Press the microphone and speak, or drop an audio file here.");
}

new Engine().load().then(startPage, (error) => {
  showMessage("notice", `The recogniser could not start: ${error.message}.`, true);
});
