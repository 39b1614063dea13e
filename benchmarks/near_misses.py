"""How often a typed wake word accepts speech that differs from it in one to three phones.

    python -m benchmarks.near_misses WAKE_CORPUS [--size SIZE]

The corpus has no recordings of near misses, so the roles are swapped: each near miss is typed as a
model's only keyword, and hears the recordings of the real wake word.
"""

from pathlib import Path

import numpy as np
import typer

from benchmarks.new_user import build_quiet_streams, measure_recall, select_clips
from sayso import api
from sayso.corpus import read_corpus
from sayso.training.encoder.pretrained import Size

NEAR_MISSES = {
    "alexa": ("alexis", "electra", "alaska"),
    "computer": ("commuter", "compute it", "comforter"),
    "smart mirror": ("smart meter", "start mirror", "smart dinner"),
    "snowboy": ("slow boy", "snow toy", "snowball"),
}
_UTTERANCE_COUNT = 60


def main(corpus: Path, size: Size = "large") -> None:
    clips, rows = read_corpus(corpus, "all").clips, []
    for word, near_misses in NEAR_MISSES.items():
        models = [api.train(words=[f"{word}={x}"], size=size).model for x in (word, *near_misses)]
        streams = build_quiet_streams(models[0], select_clips(models[0], clips, _UTTERANCE_COUNT))
        rows.append([measure_recall(model, streams)[0] for model in models])
        print(*(f"{x} {r:.0%}" for x, r in zip((word, *near_misses), rows[-1], strict=True)))
    means = np.mean(rows, axis=0)
    print(f"Wake words detected: {means[0]:.1%}. Near misses accepted: {means[1:].mean():.1%}.")


if __name__ == "__main__":
    typer.run(main)
