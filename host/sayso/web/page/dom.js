// Helpers for the document.

export const getElement = (id) => document.getElementById(id);

/** Returns a copy of the <template> `id`, and its `data-part` descendants by name. */
export function cloneTemplate(id) {
  const root = getElement(id).content.firstElementChild.cloneNode(true);
  const parts = [...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]);
  return { root, ...Object.fromEntries(parts) };
}

/** Shows `text` in the element `id`, which is hidden while it is empty. */
export function showMessage(id, text, isError = false) {
  const element = getElement(id);
  element.classList.toggle("error", isError);
  if (element.textContent !== text) element.textContent = text;
}

/** Shows `problem` at `input` unless it is empty, and returns whether the input is valid. */
export function validateInput(input, problem) {
  input.setCustomValidity(problem);
  const isValid = input.reportValidity();
  for (const type of ["input", "blur"]) {
    input.addEventListener(type, () => input.setCustomValidity(""), { once: true });
  }
  return isValid;
}

export function downloadFile(name, parts) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
