"""Adaptation of a grammar's state vectors to recordings of its words or sentences."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from sayso.training.encoder.phoneme_encoder import SHARPNESS
from sayso.training.sentences.acoustic_model import AcousticModel, Floats, normalize_rows
from sayso.training.sentences.lexicon import Phones
from sayso.training.sentences.phone_graph import Unit

_SKIP_COST = 0.4
_MIN_MEAN_SCORE = 1.0
"""The log likelihood ratio per step under which a recording is taken to be mislabelled."""
_PRIOR_STEPS = 4
"""A state's original vector counts as much as this many recorded steps."""
_RATE, _ITERATIONS = 0.25, 10

_Key = tuple[str, Phones]


def adapt_vectors(
    acoustic: AcousticModel,
    units: Sequence[Unit],
    vectors: Sequence[Floats],
    recordings: Sequence[tuple[Sequence[str], Floats]],
) -> tuple[list[Floats], list[bool]]:
    """Return each unit's adapted `vectors`, and whether each recording matched its text.

    A recording is its words and its unit-length embeddings[step, output].
    """
    by_key: dict[_Key, list[Floats]] = defaultdict(list)
    for unit, states in zip(units, vectors, strict=True):
        by_key[unit.word, unit.phones].append(states)
    keys = list(by_key)
    means = [normalize_rows(np.mean(by_key[key], axis=0)) for key in keys]
    edges = np.cumsum([1, *map(len, means)])
    rows = {key: np.arange(*bounds) for key, bounds in zip(keys, pairwise(edges), strict=True)}
    states = np.vstack([acoustic.encode_silence(), *means])
    biases = -acoustic.compute_log_partitions(states)
    sums, counts, matched = np.zeros_like(states), np.zeros(len(states), np.float32), []
    for words, embeddings in recordings:
        scores = SHARPNESS * embeddings @ states.T + biases
        path = _align_words(scores, [[rows[k] for k in keys if k[0] == word] for word in words])
        speech = np.flatnonzero(path)
        matched.append(len(speech) > 0 and scores[speech, path[speech]].mean() >= _MIN_MEAN_SCORE)
        if matched[-1]:
            np.add.at(sums, path[speech], embeddings[speech])
            np.add.at(counts, path[speech], 1)
    offsets, seen = np.zeros_like(states), counts > 0
    offsets[seen] = _estimate_offsets(acoustic, states[seen], sums[seen], counts[seen, None])
    adapted = [
        normalize_rows(original + offsets[rows[unit.word, unit.phones]])
        for unit, original in zip(units, vectors, strict=True)
    ]
    return adapted, matched


def _estimate_offsets(
    acoustic: AcousticModel, states: Floats, sums: Floats, counts: Floats
) -> Floats:
    """Return the offsets to `states` that move each one's expected embedding to its MAP mean.

    A state defines the background distribution tilted by `exp(SHARPNESS * state @ embedding)`, so
    matching the mean maximises the likelihood of the recorded steps.
    """

    def compute_means(vectors: Floats) -> Floats:
        weights = softmax(SHARPNESS * vectors @ acoustic.embeddings.T, axis=1)
        return np.asarray(weights @ acoustic.embeddings)

    targets = (sums + _PRIOR_STEPS * compute_means(states)) / (counts + _PRIOR_STEPS)
    offsets = np.zeros_like(states)
    for _ in range(_ITERATIONS):
        offsets += _RATE * (targets - compute_means(normalize_rows(states + offsets)))
    return offsets


def _align_words(scores: Floats, words: Sequence[Sequence[NDArray[np.intp]]]) -> NDArray[np.intp]:
    """Return the column of scores[step, state] at each step of the best path; 0 is silence.

    Each of `words` is its alternative runs of columns. A path that cannot finish is all silence.
    """
    columns, transitions, exits = [0], [(0, 0, 0.0)], {0: 0.0}
    for alternatives in words:
        word_exits = {}
        for run in alternatives:
            first, last = len(columns), len(columns) + len(run) - 1
            columns += run.tolist()
            for skips in 0, 1:
                cost = skips * _SKIP_COST
                transitions += [(s, first + skips, c + cost) for s, c in exits.items()]
                transitions += [(s, s + 1 + skips, cost) for s in range(first, last - skips)]
                word_exits[last - skips] = cost
            transitions += [(state, state, 0.0) for state in range(first, last + 1)]
        exits = word_exits | {len(columns): 0.0}
        transitions += [(state, len(columns), cost) for state, cost in exits.items()]
        columns.append(0)
    costs = np.full((len(columns), len(columns)), np.inf, np.float32)
    sources, targets, values = zip(*transitions, strict=True)
    costs[targets, sources] = values
    totals, predecessors = np.where(np.arange(len(columns)), -np.inf, 0), []
    for row in scores[:, columns]:
        candidates = totals - costs
        predecessors.append(candidates.argmax(axis=1))
        totals = candidates.max(axis=1) + row
    state = max(exits, key=lambda state: totals[state] - exits[state])
    path = np.zeros(len(scores), np.intp)
    for step in reversed(range(len(scores) if np.isfinite(totals[state]) else 0)):
        path[step], state = columns[state], predecessors[step][state]
    return path
