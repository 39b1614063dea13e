// Each keyword's score against its threshold, and the sensitivity controls.
import { configuration } from "sayso/configuration.js";
import { cloneTemplate, getElement } from "sayso/dom.js";

const DECAY_PER_UPDATE = 0.08;
const HIGHLIGHT_MILLISECONDS = 1200;

/** Maps `score` to 0 to 1 as the engine's confidence does, with the trained threshold at 0.5. */
function toFraction(score) {
  const margin = score - configuration.threshold;
  return 0.5 + (0.5 * margin) / (Math.abs(margin) + configuration.scoreSpan);
}

export class Meters {
  /** Called once a visitor has changed a sensitivity. */
  onChange = () => {};
  #engine;
  #rows = new Map();

  constructor(engine) {
    this.#engine = engine;
    for (const keyword of configuration.keywords) this.addKeyword(keyword);
    this.#bindSlider(getElement("sensitivity"), (value) => engine.setSensitivity(value));
    const toggle = getElement("per-keyword");
    toggle.onchange = () => getElement("meters").classList.toggle("adjustable", toggle.checked);
  }

  get names() {
    return [...this.#rows.values()].map((row) => row.name.textContent);
  }

  addKeyword({ id, name, sensitivity = 50, examples = [] }) {
    const row = { ...cloneTemplate("meter-row"), fraction: 0, percent: 0 };
    row.name.textContent = name;
    row.examples.textContent = examples.map((text) => `“${text}”`).join("\n");
    row.examples.hidden = examples.length === 0;
    row.tag.hidden = name !== configuration.wake;
    row.meter.ariaLabel = `Score of ${name}`;
    row.slider.ariaLabel = `Sensitivity of ${name}`;
    row.slider.value = sensitivity;
    this.#rows.set(id, row);
    this.#bindSlider(row.slider, (value) => this.#engine.setKeywordSensitivity(id, value));
    this.#engine.popPeakScore(id);
    getElement("meters").append(row.root);
  }

  removeKeyword(id) {
    this.#rows.get(id).root.remove();
    this.#rows.delete(id);
  }

  /** Shows the peak scores since the previous call. Lower ones make a bar decay. */
  update() {
    for (const [id, row] of this.#rows) {
      const fraction = toFraction(this.#engine.popPeakScore(id));
      const decay = row.root.classList.contains("detected") ? 0 : DECAY_PER_UPDATE;
      this.#showFraction(row, Math.max(fraction, row.fraction - decay));
    }
  }

  clear() {
    for (const [id, row] of this.#rows) {
      this.#engine.popPeakScore(id);
      this.#showFraction(row, 0);
    }
  }

  showDetection({ id, score }) {
    const row = this.#rows.get(id);
    if (!row) return;
    this.#showFraction(row, Math.max(row.fraction, toFraction(score)));
    row.root.classList.add("detected");
    clearTimeout(row.timeout);
    row.timeout = setTimeout(() => row.root.classList.remove("detected"), HIGHLIGHT_MILLISECONDS);
  }

  #showFraction(row, fraction) {
    const percent = Math.round(100 * fraction);
    // Painting costs more than recognition, so a bar far below its threshold skips small changes.
    const minChange = 0 < percent && percent < 25 ? 4 : 1;
    if (Math.abs(percent - row.percent) >= minChange) {
      row.bar.style.transform = `scaleX(${percent / 100})`;
      row.meter.ariaValueNow = row.percent = percent;
    }
    row.fraction = fraction;
  }

  #bindSlider(slider, apply) {
    slider.oninput = () => {
      apply(slider.valueAsNumber);
      slider.nextElementSibling.textContent = slider.value;
      for (const [id, row] of this.#rows) {
        row.threshold.style.left = `${100 * toFraction(this.#engine.getThreshold(id))}%`;
      }
    };
    slider.onchange = () => this.onChange();
    slider.oninput();
  }
}
