"""Grammar files, and synthetic speech for them."""

import numpy as np
import yaml

from support.speech import synthesize_keyword
from support.utterances import make_noise

KITCHEN = """\
language: en
intents:
  setTimer:
    data:
      - sentences: ["set [a] timer [for] {minutes} (minute|minutes)"]
  cancelTimer:
    data:
      - sentences: ["(cancel|stop) [the] timer"]
  setVolume:
    data:
      - sentences: ["volume {0..30:level}"]
  setLight:
    data:
      - sentences: ["make the light {colour}"]
lists:
  minutes:
    range: {from: 1, to: 99}
  colour:
    values: [yellow, {in: "(purple|violet)", out: "dark */ purple"}]
"""


def write_grammar(directory, sentences, **sections):
    """Write a grammar. `sentences` maps each intent to a template, or to an item of its `data`."""
    intents = {
        name: {"data": [block if isinstance(block, dict) else {"sentences": [block]}]}
        for name, block in sentences.items()
    }
    path = directory / "grammar.yaml"
    document = {"language": "en", "intents": intents, **sections}
    path.write_text(yaml.safe_dump(document, allow_unicode=True, sort_keys=False), "utf-8")
    return path


def speak(*parts, voice="en-us"):
    """Return speech over a noise floor. Each part is a text, or a pause in seconds."""
    pieces = [
        synthesize_keyword(part, 2, voice) if isinstance(part, str) else np.zeros(int(8000 * part))
        for part in (0.5, *parts)
    ]
    signal = np.concatenate(pieces)
    return (signal + make_noise(len(signal) / 8000)).astype(np.int16)
