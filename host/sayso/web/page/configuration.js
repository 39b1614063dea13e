// The engine, the model and its settings, as writing.py embeds them.
export const configuration = JSON.parse(document.getElementById("configuration").textContent);
