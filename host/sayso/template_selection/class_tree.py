"""Class centres, and the graph of adjacent classes (the paper's Figure 1)."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from sayso.template_selection.distances import (
    Distances,
    Indices,
    Labels,
    get_sample_indices,
    get_symmetric_distances,
    group_by_label,
)


def find_class_centres(
    distances: Distances, labels: Labels, subset: Indices | None = None
) -> Indices:
    """Return each class's medoid (smallest mean distance to its class), in label order."""
    groups = group_by_label(labels, get_sample_indices(labels, subset))
    centres = [g[get_symmetric_distances(distances, g).mean(axis=1).argmin()] for g in groups]
    return np.array(centres, np.intp)


def build_spanning_tree(
    distances: Distances, labels: Labels, subset: Indices | None = None, close_pairs: int = 0
) -> list[tuple[int, int]]:
    """Return the minimum spanning tree of the class centres as label pairs, shortest first.

    The tree's edges are followed by the `close_pairs` shortest edges that are not in the tree.
    """
    centres = find_class_centres(distances, labels, subset)
    classes = labels[centres].tolist()
    rows, columns = np.triu_indices(len(classes), 1)
    lengths = get_symmetric_distances(distances, centres)[rows, columns]
    components = DisjointSet(classes)
    tree: list[tuple[int, int]] = []
    non_tree: list[tuple[int, int]] = []
    for edge in np.argsort(lengths, kind="stable"):
        pair = classes[rows[edge]], classes[columns[edge]]
        (tree if components.merge(*pair) else non_tree).append(pair)
    return tree + non_tree[:close_pairs]
