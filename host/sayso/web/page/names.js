// Validation of the keywords and speaker names that a visitor types.
import { configuration } from "sayso/configuration.js";

export const normalizeName = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ");

/** Returns why `name` cannot be a keyword, or "". */
export function findKeywordProblem(name) {
  if (!name) return "Fill in this field.";
  if (/\p{Cc}/u.test(name)) return "Remove the control characters.";
  const isTooLong = new TextEncoder().encode(name).length > configuration.maxNameBytes;
  return isTooLong ? `The limit is ${configuration.maxNameBytes} bytes.` : "";
}

/** Returns why `name` cannot be a corpus directory, or "". */
export function findDirectoryProblem(name) {
  return new RegExp(configuration.invalidNamePattern, "i").test(name)
    ? 'This becomes a directory name: omit / \\ : * ? " < > |, a leading dot or underscore, ' +
        "a final dot, and Windows device names."
    : findKeywordProblem(name);
}
