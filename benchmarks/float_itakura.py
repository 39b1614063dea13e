"""A floating-point reference of the paper's recogniser, to verify the fixed-point engine.

python -m benchmarks.float_itakura CORPORA/arabic
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer
from numpy.typing import NDArray
from scipy.linalg import solve_toeplitz

from sayso.audio import Samples
from sayso.base.progress import map_on_all_cores
from sayso.corpus import read_clips, read_corpus
from sayso.engine import HOP_SAMPLES, find_loudest_segment
from sayso.evaluation import evaluate
from sayso.model import ITAKURA_ORDER
from sayso.training import train

Floats = NDArray[np.float64]


def compute_autocorrelations(samples: Samples, order: int = ITAKURA_ORDER) -> Floats:
    """Return one row of lags per hop, over the last 40 ms, with the engine's white-noise floor."""
    signal = np.diff(samples.astype(float), prepend=samples[0])
    padded = np.pad(signal, (HOP_SAMPLES, 3 * HOP_SAMPLES))
    frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * HOP_SAMPLES)[::HOP_SAMPLES]
    frames = frames * np.hamming(2 * HOP_SAMPLES)
    size = frames.shape[1]
    lags = np.stack([(frames[:, k:] * frames[:, : size - k]).sum(1) for k in range(order + 1)], 1)
    lags[:, 0] = lags[:, 0] * (1 + 2**-10) + 1e-9
    return lags


def compute_predictors(lags: Floats) -> Floats:
    return np.array([[1, *solve_toeplitz(row[:-1], -row[1:])] for row in lags])


def compute_keyword_lags(samples: Samples) -> Floats | None:
    segment = find_loudest_segment(samples)
    if segment is None:
        return None
    return compute_autocorrelations(samples)[
        segment.start // HOP_SAMPLES : segment.end // HOP_SAMPLES
    ]


class Templates:
    """All templates concatenated, each after two separator frames of infinite cost."""

    def __init__(self, templates: Sequence[Floats]) -> None:
        rows = np.vstack(
            [np.pad(compute_predictors(template), ((2, 0), (0, 0))) for template in templates]
        )
        terms = rows.shape[1]
        lags = [(rows[:, k:] * rows[:, : terms - k]).sum(1) * (2 if k else 1) for k in range(terms)]
        self._weights = np.stack(lags)
        self._separators = self._weights[0] == 0
        self._weights[0, self._separators] = np.inf
        self._last_indices = np.cumsum([len(template) + 2 for template in templates]) - 1
        self._first_indices = self._last_indices - [len(template) - 1 for template in templates]

    def compute_distances(self, lags: Floats) -> Floats:
        """Return the mean log2 Itakura distance along the best path through each template."""
        residuals = (compute_predictors(lags) * lags).sum(axis=1, keepdims=True)
        totals = np.full(len(self._separators), np.inf)
        totals[self._first_indices] = 0
        for index, frame in enumerate(lags / residuals):
            if index > 0:
                totals[2:] = np.minimum(totals[2:], np.minimum(totals[1:-1], totals[:-2]))
            totals += np.log2(frame @ self._weights)
        return np.asarray(totals[self._last_indices] / len(lags))


def main(corpus: Path) -> None:
    """Train on CORPUS/train, and match CORPUS/test with the same templates both ways."""
    training_set, test_set = read_corpus(corpus / "train"), read_corpus(corpus / "test")
    model = train(training_set, method="itakura").model
    template_files = {
        utterance.file for utterance in model.training.takes if utterance.usage == "template"
    }
    clips = [
        clip for clip in training_set.clips if "/".join(clip.path.parts[-2:]) in template_files
    ]
    templates = Templates(
        [lags for lags in map(compute_keyword_lags, read_clips(clips)) if lags is not None]
    )

    def recognize_keyword(samples: Samples) -> str | None:
        lags = compute_keyword_lags(samples)
        return None if lags is None else clips[templates.compute_distances(lags).argmin()].word

    floating = map_on_all_cores(recognize_keyword, read_clips(test_set.clips), "Floating point")
    fixed = evaluate(model, test_set, forced=True)
    pairs = list(zip(floating, fixed.answers, strict=True))
    accuracy = np.mean([keyword == answer.clip.word for keyword, answer in pairs])
    agreement = np.mean([keyword == answer.result.word for keyword, answer in pairs])
    print(f"{len(clips):,} templates, {model.data_bytes:,} bytes")
    print(f"Fixed point     {fixed.accuracy:.1%}")
    print(f"Floating point  {accuracy:.1%}")
    print(f"Same answer     {agreement:.1%}")


if __name__ == "__main__":
    typer.run(main)
