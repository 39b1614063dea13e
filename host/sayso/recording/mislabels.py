"""Mislabel detection: classify each utterance by all the others, and report the clear errors.

The Itakura distance confuses too many keywords across speakers for this, so each utterance becomes
one vector of cepstra, and kernel ridge regression classifies it. That regression has a closed form
for leave-one-out predictions, so each round costs a single fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy.fft
import scipy.linalg
from numpy.typing import NDArray

from sayso.audio import RATE, Samples
from sayso.base.tools import explain_missing_extra
from sayso.corpus.endpointing import Sound, find_keyword
from sayso.engine import HOP_SAMPLES, compute_lpc_frames
from sayso.template_selection import Indices

Floats = NDArray[np.float64]

MIN_UTTERANCES = 5

_TIME_POINTS = 10
_CEPSTRA = 10
_MELS = np.linspace(np.log1p(150 / 700), np.log1p(3700 / 700), 24)
_RADIANS = 2 * np.pi * 700 * np.expm1(_MELS) / RATE
_LANDMARK_COUNT = 1500
_RIDGE = 0.25
_ROUNDS = 3
# Another label's score must exceed the given label's by these margins, on a scale of about 0 to 1.
_EXCLUDE_MARGIN = 0.15
_REPORT_MARGIN = 0.35
_MIN_ERROR_RATE = 0.25
_MIN_ERRORS = 4


class ConfusablePair(NamedTuple):
    """Two labels: `errors` of their `total` utterances were classified as the other label."""

    first: int
    second: int
    errors: int
    total: int


@dataclass(frozen=True)
class Mislabels:
    suggested_labels: dict[int, int]
    """Maps each probably mislabelled utterance's index to a label, by descending margin."""
    confusable_pairs: list[ConfusablePair]


def find_mislabels(utterances: Sequence[Samples], labels: Indices) -> Mislabels:
    """Check `labels`, except for keywords with few utterances and within confusable pairs."""
    vectors = {
        index: _extract_features(utterances[index], keyword)
        for index in np.flatnonzero(np.bincount(labels)[labels] >= MIN_UTTERANCES).tolist()
        if (keyword := find_keyword(utterances[index]))
    }
    indices = np.array(list(vectors), np.intp)
    given = labels[indices]
    if len(set(given)) < 2:
        return Mislabels({}, [])
    predicted, margins = _classify_vectors(np.array(list(vectors.values())), given)
    confusable = _find_confusable_pairs(given, predicted)
    exempt = [{pair.first, pair.second} for pair in confusable]
    suggested = {
        int(indices[row]): int(predicted[row])
        for row in np.argsort(-margins, kind="stable")
        if margins[row] > _REPORT_MARGIN and {given[row], predicted[row]} not in exempt
    }
    return Mislabels(suggested, confusable)


def _find_confusable_pairs(labels: Indices, predicted: Indices) -> list[ConfusablePair]:
    confusions = np.zeros((labels.max() + 1,) * 2, int)
    np.add.at(confusions, (labels, predicted), 1)
    errors, counts = confusions + confusions.T, confusions.sum(axis=1)
    pairs = (
        ConfusablePair(i, j, int(errors[i, j]), int(counts[i] + counts[j]))
        for i, j in combinations(range(len(confusions)), 2)
    )
    return [p for p in pairs if p.errors >= max(_MIN_ERROR_RATE * p.total, _MIN_ERRORS)]


def _extract_features(samples: Samples, keyword: Sound) -> Floats:
    """Return the level and mel cepstra of `keyword` at fixed times, weighted to loud frames."""
    frames = compute_lpc_frames(samples)
    span = slice(keyword.start // HOP_SAMPLES, keyword.end // HOP_SAMPLES)
    predictors, levels = frames.predictors[span], frames.levels_db[span]
    response = predictors @ np.exp(-1j * np.outer(np.arange(predictors.shape[1]), _RADIANS))
    cepstra = scipy.fft.dct(-np.log(np.abs(response) + 1e-4), norm="ortho")[:, 1 : _CEPSTRA + 1]
    levels = np.maximum(levels - levels.max(), -35)
    # The scales give the level and each cepstrum about the same variance.
    rows = np.column_stack([levels / 8, cepstra * np.sqrt(np.arange(1, _CEPSTRA + 1)) / 1.5])
    # Weighting time by level keeps a breath or an echo from shifting the whole keyword.
    weights = 10 ** (levels / 50)
    times = (np.cumsum(weights) - weights / 2) / weights.sum()
    points = (np.arange(_TIME_POINTS) + 0.5) / _TIME_POINTS
    distances = ((points[:, None] - times) * _TIME_POINTS) ** 2
    windows = np.exp(-2 * (distances - distances.min(axis=1, keepdims=True)))
    track = windows @ rows / windows.sum(axis=1, keepdims=True)
    mean = track.mean(axis=0)  # The mean is mostly speaker and channel, so it is attenuated.
    return np.append(track - 0.6 * mean, 3 * np.log(weights.sum()))


def _classify_vectors(vectors: Floats, labels: Indices) -> tuple[Indices, Floats]:
    """Return each vector's predicted label, and that label's score margin over the given one.

    A vector that is misclassified in one round is excluded from the next round's fit.
    """
    basis = _compute_kernel_basis(vectors)
    targets = np.eye(labels.max() + 1)[labels]
    included = np.ones(len(labels), bool)
    for _ in range(_ROUNDS):
        scores = _predict_leave_one_out(basis, targets, included)
        margins = scores.max(axis=1) - scores[np.arange(len(labels)), labels]
        included = margins < _EXCLUDE_MARGIN
    return scores.argmax(axis=1), margins


def _compute_kernel_basis(points: Floats) -> NDArray[np.float32]:
    """Return Nyström features of a Gaussian kernel, in time and memory linear in `points`."""
    with explain_missing_extra():
        from sklearn.kernel_approximation import Nystroem

    variance = max(float(points.var(axis=0).sum()), 1e-6)
    features = Nystroem(
        gamma=1 / (2 * variance), n_components=min(_LANDMARK_COUNT, len(points)), random_state=0
    )
    basis: NDArray[np.float32] = features.fit_transform(points.astype(np.float32))
    return basis


def _predict_leave_one_out(
    basis: NDArray[np.float32], targets: Floats, included: NDArray[np.bool_]
) -> Floats:
    gram = basis[included].T @ basis[included] + _RIDGE * np.eye(basis.shape[1], dtype=np.float32)
    whitened = scipy.linalg.solve_triangular(np.linalg.cholesky(gram), basis.T, lower=True).T
    fitted = whitened @ (whitened[included].T @ targets[included].astype(np.float32))
    leverage = (np.einsum("ij,ij->i", whitened, whitened) * included)[:, None]
    predictions: Floats = (fitted - leverage * targets) / (1 - leverage)
    return predictions
