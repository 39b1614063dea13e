"""Condensing: keeping only the samples needed to classify all the others.

Each rule here is consistent: a sample that it drops is strictly nearer to a kept sample of the same
class than to any kept sample of another class.
"""

import numpy as np
from numpy.typing import NDArray

from sayso.template_selection.class_tree import build_spanning_tree
from sayso.template_selection.distances import (
    Classification,
    Distances,
    Indices,
    Labels,
    Matrix,
    get_distances,
    get_sample_indices,
    group_by_label,
)

_EMPTY = np.empty(0, np.intp)


def condense(
    distances: Distances, labels: Labels, subset: Indices | None = None, close_pairs: int = 0
) -> Indices:
    """Apply Yalabik and Mansur's multicategory modified CNN to `subset` (default: all samples).

    1. Span the class centres with a tree. The paper's closing suggestion adds `close_pairs` edges.
    2. Run the modified CNN on each class together with its neighbours.
    3. Take the union of the samples that those runs kept.
    4. Add each sample that the union misclassifies,
    5. until a whole pass adds none.
    """
    samples = get_sample_indices(labels, subset)
    edges = build_spanning_tree(distances, labels, samples, close_pairs)
    union = _EMPTY
    for label in np.unique(labels[samples]):
        neighbourhood = [label, *(end for edge in edges if label in edge for end in edge)]
        group = samples[np.isin(labels[samples], neighbourhood)]
        union = np.union1d(union, apply_modified_cnn(distances, labels, group))
    return _run_passes(distances, labels, samples, union)


def apply_hart_rule(
    distances: Distances, labels: Labels, subset: Indices | None = None, seed: int = 0
) -> Indices:
    """Apply Hart's condensed nearest neighbour rule (1968) to the samples in random order."""
    order = np.random.default_rng(seed).permutation(get_sample_indices(labels, subset))
    return _run_passes(distances, labels, order, _EMPTY)


def apply_modified_cnn(
    distances: Distances, labels: Labels, subset: Indices | None = None
) -> Indices:
    """Apply Gowda and Krishna's rule (1979): run Hart's passes boundary first, then prune."""
    samples = get_sample_indices(labels, subset)
    order, _ = _sort_by_boundary(distances, labels, samples)
    kept = _run_passes(distances, labels, order, _EMPTY)
    return _drop_redundant(distances, labels, samples, order[np.isin(order, kept)])


def apply_tomek_rule(
    distances: Distances, labels: Labels, subset: Indices | None = None
) -> Indices:
    """Apply CNN starting from Tomek's links (1976), then from the boundary inwards.

    A link is a pair of samples, each of which is the other's nearest sample of another class.
    """
    order, links = _sort_by_boundary(distances, labels, get_sample_indices(labels, subset))
    return _run_passes(distances, labels, order, links)


def _run_passes(distances: Distances, labels: Labels, order: Indices, start: Indices) -> Indices:
    """Iterate over `order` until stable, keeping each sample that the kept set misclassifies."""
    classification = Classification(distances, labels, order)
    classification.add_templates(start)
    kept = np.isin(order, start)
    position = 0
    while len(errors := np.flatnonzero(~classification.correct & ~kept)):
        # Select the next error of this pass, or else the first of a new pass.
        position = int(errors[np.searchsorted(errors, position) % len(errors)])
        kept[position] = True
        classification.add_templates(order[position : position + 1])
    return np.sort(order[kept])


def _sort_by_boundary(
    distances: Distances, labels: Labels, samples: Indices
) -> tuple[Indices, Indices]:
    """Sort by mutual neighbourhood value, then by distance. Also return the mutual neighbours.

    A sample's neighbour is its nearest sample of another class. The value is 1 plus the sample's
    rank among that neighbour's samples of other classes, so a low value means near the boundary.
    """
    interclass = get_distances(distances, samples, samples)
    interclass[labels[samples][:, None] == labels[samples]] = np.inf
    indices = np.arange(len(samples))
    neighbours = interclass.argmin(axis=1)
    nearest = interclass[indices, neighbours]
    ranks = np.array([(interclass[j] < interclass[j, i]).sum() for i, j in enumerate(neighbours)])
    has_neighbour = np.isfinite(nearest)
    order = np.lexsort((nearest, ranks, ~has_neighbour))
    return samples[order], samples[has_neighbour & (neighbours[neighbours] == indices)]


def _drop_redundant(
    distances: Distances, labels: Labels, samples: Indices, kept: Indices
) -> Indices:
    """Drop each of `kept` in turn, if all samples are still classified correctly without it."""
    remaining = np.ones(len(kept), bool)
    # Dropping a template can only affect samples of the same class.
    tests = {labels[group[0]]: group for group in group_by_label(labels, samples)}
    blocks = {label: get_distances(distances, rows, kept) for label, rows in tests.items()}
    for index, template in enumerate(kept):
        label = labels[template]
        same_class = labels[kept] == label
        nearest_other = _get_min_distances(blocks[label], remaining & ~same_class)
        correct = _get_min_distances(blocks[label], remaining & same_class) < nearest_other
        required = correct | (tests[label] == template)
        remaining[index] = False
        still_correct = _get_min_distances(blocks[label], remaining & same_class) < nearest_other
        remaining[index] = not still_correct[required].all()
    return np.sort(kept[remaining])


def _get_min_distances(block: Matrix, columns: NDArray[np.bool_]) -> Matrix:
    nearest: Matrix = block[:, columns].min(axis=1, initial=np.inf)
    return nearest
