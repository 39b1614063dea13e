// The log of commands, and of speech that was not detected as one.
import { configuration } from "sayso/configuration.js";
import { cloneTemplate, downloadFile, getElement } from "sayso/dom.js";

// The rows hold audio, so the oldest are removed. The saved log has every command.
const MAX_ROWS = { command: 200, missed: 5 };

function formatTime(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

export class Log {
  /** These get a row's clip, and `onKeep` also its keyword or "". */
  onPlay = null;
  onKeep = null;
  #commands = [];

  constructor() {
    getElement("save-log").onclick = () =>
      downloadFile("commands.json", [JSON.stringify(this.#commands, null, 2)]);
  }

  /** A `word` of null is speech in a wake window that was not understood. */
  addCommand({ id, ...command }, getClip) {
    const { word, slots, confidence } = command;
    const label = configuration.labels.includes(word) ? word : "";
    const row = this.#addRow("command", word ?? "Not understood", command, getClip, label);
    for (const [name, value] of Object.entries(slots)) {
      const slot = cloneTemplate("slot");
      slot.name.textContent = name;
      slot.value.textContent = value;
      row.text.append(slot.root);
    }
    if (word === null) row.text.classList.add("rejected");
    else row.details.append(` · confidence ${confidence}`);
    row.root.classList.toggle("from-file", "file" in command);
    this.#commands.push(command);
    getElement("last-command").replaceChildren(row.text.cloneNode(true));
    getElement("save-log").disabled = false;
  }

  /** Starts a new clock, so that the rows of earlier streams stay below the new ones. */
  beginStream() {
    for (const row of getElement("log").children) delete row.dataset.start;
  }

  addMissed(span, getClip) {
    this.#addRow("missed", "No command", span, getClip, "").text.classList.add("rejected");
  }

  removeFileEntries() {
    this.#commands = this.#commands.filter((command) => !("file" in command));
    for (const row of getElement("log").querySelectorAll(".from-file")) row.remove();
    getElement("last-command").replaceChildren();
  }

  #addRow(kind, text, { start }, getClip, label) {
    const row = cloneTemplate("log-row");
    const time = formatTime(start);
    row.root.classList.add(kind);
    row.name.textContent = text;
    row.details.textContent = time;
    row.play.ariaLabel = `Play ${text} at ${time}`;
    row.keep.ariaLabel = `Add ${text} at ${time} to the corpus`;
    row.play.onclick = () => this.onPlay(getClip());
    row.keep.onclick = () => this.onKeep(getClip(), label);
    // Missed speech is reported late, so a later command may already be in the log.
    row.root.dataset.start = start;
    const rows = [...getElement("log").children];
    const isEarlier = (other) => kind === "command" || !(other.dataset.start > start);
    getElement("log").insertBefore(row.root, rows.find(isEarlier) ?? null);
    getElement("log").querySelectorAll(`.${kind}`)[MAX_ROWS[kind]]?.remove();
    return row;
  }
}
