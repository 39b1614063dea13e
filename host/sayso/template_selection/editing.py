"""Editing: dropping the samples that lie among those of other classes."""

import numpy as np

from sayso.template_selection.distances import (
    Distances,
    Indices,
    Labels,
    filter_correctly_classified,
    get_symmetric_distances,
    group_by_label,
)


def edit(distances: Distances, labels: Labels) -> Indices:
    """Apply Yalabik and Mansur's editing, which needs far fewer samples than multiedit.

    1. The core of a class is the half of its samples that lies nearest its centre.
    2. The cores classify all other samples.
    3. The edited set is the cores and what they classified correctly.
    """
    samples = np.arange(len(labels))
    cores = np.concatenate([_select_core(distances, g) for g in group_by_label(labels, samples)])
    others = np.setdiff1d(samples, cores)
    return np.union1d(cores, filter_correctly_classified(distances, labels, others, cores))


def _select_core(distances: Distances, samples: Indices) -> Indices:
    block = get_symmetric_distances(distances, samples)
    from_centre = block[block.mean(axis=1).argmin()]
    return samples[np.flatnonzero(from_centre <= np.median(from_centre))]


def apply_multiedit(
    distances: Distances,
    labels: Labels,
    seed: int = 0,
    group_count: int = 3,
    stable_rounds: int = 5,
) -> Indices:
    """Apply Devijver and Kittler's multiedit (1980).

    Partition the samples at random into `group_count` groups, classify each by the next, and drop
    the errors, until `stable_rounds` consecutive rounds drop nothing. With few samples it can drop
    a whole class. It stops early if a round would drop all remaining samples.
    """
    rng = np.random.default_rng(seed)
    kept = np.arange(len(labels))
    stable_count = 0
    while stable_count < stable_rounds and len(kept) >= group_count:
        groups = np.array_split(rng.permutation(kept), group_count)
        correct = np.concatenate(
            [
                filter_correctly_classified(distances, labels, group, templates)
                for group, templates in zip(groups, groups[1:] + groups[:1], strict=True)
            ]
        )
        if len(correct) == 0:
            break
        stable_count = stable_count + 1 if len(correct) == len(kept) else 0
        kept = np.sort(correct)
    return kept
