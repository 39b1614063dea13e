"""Minimax clustering, the template selection baseline of the paper."""

import math

import numpy as np

from sayso.template_selection.distances import (
    Distances,
    Indices,
    Labels,
    Matrix,
    get_finite_distances,
    group_by_label,
)

_MAX_ITERATIONS = 50


def select_minimax_centres(distances: Distances, labels: Labels, per_class: float) -> Indices:
    """Cluster each class, and keep each cluster's sample with the smallest maximum distance.

    `per_class` may be fractional, so that the total can match another method's. The classes with
    the largest radius then get one more template.
    """
    if per_class < 1:
        raise ValueError(f"per_class must be at least 1, not {per_class}")
    groups = group_by_label(labels, np.arange(len(labels)))
    blocks = [get_finite_distances(distances, samples) for samples in groups]
    counts = np.full(len(groups), math.floor(per_class))
    widest_first = np.argsort([-block.max(axis=0).min() for block in blocks], kind="stable")
    counts[widest_first[: round(per_class * len(groups)) - counts.sum()]] += 1
    kept = [
        samples[_find_cluster_centres(block, min(count, len(samples)))]
        for samples, block, count in zip(groups, blocks, counts, strict=True)
    ]
    return np.sort(np.concatenate(kept))


def _find_cluster_centres(block: Matrix, count: int) -> Indices:
    """Return `count` centres, seeding each new cluster at the sample farthest from any centre."""
    centres = _refine_centres(block, np.zeros(1, np.intp))
    while len(centres) < count:
        nearest = block[:, centres].min(axis=1)
        nearest[centres] = -np.inf
        centres = _refine_centres(block, np.append(centres, nearest.argmax()))
    return centres


def _refine_centres(block: Matrix, centres: Indices) -> Indices:
    """Alternately assign samples to `centres` and move each to its cluster's minimax sample."""
    for _ in range(_MAX_ITERATIONS):
        assignments = block[:, centres].argmin(axis=1)
        assignments[centres] = np.arange(len(centres))
        farthest = np.where(assignments[:, None] == assignments, block, -np.inf).max(axis=0)
        in_cluster = assignments == np.arange(len(centres))[:, None]
        updated = np.where(in_cluster, farthest, np.inf).argmin(axis=1)
        if np.array_equal(updated, centres):
            break
        centres = updated
    return centres
