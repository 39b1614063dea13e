"""Reduction of a template set to a board's budget."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sayso.template_selection.distances import (
    Distances,
    Indices,
    Labels,
    Matrix,
    get_distances,
    get_sample_indices,
)


def trim_templates(
    distances: Distances,
    labels: Labels,
    kept: Indices,
    costs: NDArray[np.number[Any]],
    budget: float,
    subset: Indices | None = None,
) -> Indices:
    """Drop the least useful of `kept` until their `costs` (per sample) sum to at most `budget`.

    A template's utility is the number of samples in `subset` (default: all) that would be
    misclassified without it, divided by its cost. Every class keeps at least one template, even if
    the result then exceeds `budget`.
    """
    kept = np.unique(kept)
    cost = np.asarray(costs, np.float64)[kept]
    if cost.sum() <= budget:
        return kept
    tests = get_sample_indices(labels, subset)
    # Infinity is reserved for removed templates.
    block = get_distances(distances, tests, kept)
    block = np.minimum(block, np.finfo(block.dtype).max, order="C")
    remaining = np.ones(len(kept), bool)
    first, second = _find_two_nearest(block)
    while cost[remaining].sum() > budget:
        candidates = _find_removable(labels[kept], cost, np.flatnonzero(remaining), budget)
        if len(candidates) == 0:
            break
        correct = labels[kept[first]] == labels[tests]
        correct_without = labels[kept[second]] == labels[tests]
        new_errors = np.bincount(first, correct.astype(int) - correct_without, len(kept))
        hit_counts = np.bincount(first, correct, len(kept))
        ranking = np.lexsort((hit_counts[candidates], new_errors[candidates] / cost[candidates]))
        dropped = candidates[ranking[0]]
        remaining[dropped] = False
        block[:, dropped] = np.inf
        stale = (first == dropped) | (second == dropped)
        first[stale], second[stale] = _find_two_nearest(block[stale])
    return kept[remaining]


def _find_two_nearest(block: Matrix) -> tuple[Indices, Indices]:
    first = block.argmin(axis=1)
    masked = block.copy()
    masked[np.arange(len(masked)), first] = np.inf
    return first, masked.argmin(axis=1)


def _find_removable(labels: Labels, cost: Matrix, remaining: Indices, budget: float) -> Indices:
    """Return the templates after whose removal one template per class still fits `budget`."""
    ordered = remaining[np.lexsort((cost[remaining], labels[remaining]))]
    same_class = labels[ordered[1:]] == labels[ordered[:-1]]
    cheapest = np.append(True, ~same_class)
    slack = max(budget - cost[ordered[cheapest]].sum(), 0)
    replaceable = np.append(same_class & (np.diff(cost[ordered]) <= slack), False)
    return ordered[np.flatnonzero(~cheapest | replaceable)]
