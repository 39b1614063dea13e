"""Sample distances, precomputed or lazy, and the nearest neighbour rule over them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Labels = NDArray[np.integer[Any]]
Matrix = NDArray[np.floating[Any]]
Sample = TypeVar("Sample")


class LazyDistances:
    """A distance matrix that computes each pair when it is first needed, and only once.

    `compute(rows, columns)` returns the distances of those tests from those templates. Memory
    grows with the pairs computed, not with the square of `count`.
    """

    def __init__(self, count: int, compute: Callable[[Indices, Indices], Matrix]) -> None:
        self._compute = compute
        # These hold each template's sorted indices of computed tests, and their distances.
        self._rows = [np.empty(0, np.int32)] * count
        self._values = [np.empty(0, np.float32)] * count

    @classmethod
    def from_samples(
        cls, samples: Sequence[Sample], metric: Callable[[list[Sample], list[Sample]], Matrix]
    ) -> "LazyDistances":
        """Create the matrix from a `metric` that takes lists of test and template `samples`."""
        return cls(
            len(samples),
            lambda rows, columns: metric([samples[i] for i in rows], [samples[j] for j in columns]),
        )

    def get_block(self, rows: Indices, columns: Indices) -> Matrix:
        """Return the distances of the tests `rows` from the templates `columns`."""
        self._compute_missing(np.unique(rows), np.unique(columns))
        block = np.empty((len(columns), len(rows)), np.float32)
        requested = rows.astype(np.int32)
        for output_row, column in zip(block, columns, strict=True):
            output_row[:] = self._values[column][np.searchsorted(self._rows[column], requested)]
        return block.T

    def _compute_missing(self, rows: Indices, columns: Indices) -> None:
        # Templates that lack the same tests share one call, which keeps the calls large.
        by_pattern: defaultdict[bytes, list[int]] = defaultdict(list)
        for column in columns:
            missing = np.isin(rows, self._rows[column], assume_unique=True, invert=True)
            if missing.any():
                by_pattern[missing.tobytes()].append(column)
        for pattern, group in by_pattern.items():
            tests = rows[np.frombuffer(pattern, bool)]
            computed = np.asarray(self._compute(tests, np.array(group, np.intp)), np.float32)
            for column, values in zip(group, computed.T, strict=True):
                indices = np.searchsorted(self._rows[column], tests)
                self._rows[column] = np.insert(self._rows[column], indices, tests)
                self._values[column] = np.insert(self._values[column], indices, values)


Distances = Matrix | LazyDistances


def get_distances(distances: Distances, tests: Indices, templates: Indices) -> Matrix:
    """Return a new matrix with a row for each of `tests` and a column for each of `templates`."""
    if isinstance(distances, LazyDistances):
        return distances.get_block(tests, templates)
    return distances[np.ix_(tests, templates)]


def get_finite_distances(distances: Distances, samples: Indices) -> Matrix:
    """Return all distances among `samples`, made finite so that they can be averaged.

    The diagonal is 0. A pair that DTW cannot align gets twice the maximum, plus 1.
    """
    block = get_distances(distances, samples, samples).astype(np.float64)
    np.fill_diagonal(block, 0)
    finite = np.isfinite(block)
    block[~finite] = 2 * np.abs(block[finite]).max(initial=0) + 1
    return block


def get_symmetric_distances(distances: Distances, samples: Indices) -> Matrix:
    """Return the mean of both directions, for steps in which neither sample is the template."""
    block = get_finite_distances(distances, samples)
    return (block + block.T) / 2


def get_sample_indices(labels: Labels, subset: Indices | None) -> Indices:
    return np.arange(len(labels)) if subset is None else np.unique(subset).astype(np.intp)


def group_by_label(labels: Labels, samples: Indices) -> list[Indices]:
    """Split `samples` into one array per label, in label order."""
    return [samples[labels[samples] == label] for label in np.unique(labels[samples])]


class Classification:
    """The nearest neighbour results for fixed tests, updated as templates are added."""

    def __init__(self, distances: Distances, labels: Labels, tests: Indices) -> None:
        self._distances = distances
        self._labels = labels
        self._tests = tests
        self._nearest_same = np.full(len(tests), np.inf)
        self._nearest_other = np.full(len(tests), np.inf)

    def add_templates(self, templates: Indices) -> None:
        for group in group_by_label(self._labels, templates):
            nearest = get_distances(self._distances, self._tests, group).min(axis=1)
            same_class = self._labels[self._tests] == self._labels[group[0]]
            np.minimum(self._nearest_same, nearest, out=self._nearest_same, where=same_class)
            np.minimum(self._nearest_other, nearest, out=self._nearest_other, where=~same_class)

    @property
    def correct(self) -> NDArray[np.bool_]:
        """A mask of the correct tests. A tie is an error, so it holds for any tie-breaking rule."""
        return self._nearest_same < self._nearest_other


def filter_correctly_classified(
    distances: Distances, labels: Labels, tests: Indices, templates: Indices
) -> Indices:
    """Return those of `tests` whose nearest template has the same label."""
    classification = Classification(distances, labels, tests)
    classification.add_templates(templates)
    return tests[classification.correct]
