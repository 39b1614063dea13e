"""The four classifiers, their parameter grids, and the distances that they share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from sayso.base.progress import map_on_all_cores
from sayso.studies.classifiers.examples import Floats
from sayso.template_selection import Indices

CLASSIFIERS = ("knn", "svm", "pnn", "grnn")
METRICS = ("cityblock", "euclidean", "minkowski")
MINKOWSKI_P = 3
NEIGHBOURS = tuple(range(1, 26, 2))
PAPER_SPREADS = tuple(tenths / 10 for tenths in range(1, 11))
# The paper's spreads suit only data on ISOLET's scale, so these fractions of the median
# nearest-neighbour distance are swept too.
_SPREAD_FRACTIONS = (0.1, 0.2, 0.3, 0.4, 0.6, 1.0)


@dataclass(frozen=True)
class Setting:
    classifier: str
    parameters: dict[str, Any]


class Problem:
    """Training rows with their classes (0, 1, ...), and rows to classify.

    Every setting of a sweep reuses the same Gram matrices and neighbour lists.
    """

    def __init__(self, train: Floats, classes: Indices, test: Floats) -> None:
        # Centring changes no distance, and reduces the rounding error in computing them.
        mean = train.mean(axis=0)
        self.train: Floats = train - mean
        self.test: Floats = test - mean
        self.classes = classes
        self._neighbours: dict[str, Indices] = {}

    @cached_property
    def train_gram(self) -> Floats:
        return self.train @ self.train.T

    @cached_property
    def test_gram(self) -> Floats:
        return self.test @ self.train.T

    @cached_property
    def squared_distances(self) -> Floats:
        return _compute_squared_distances(self.test_gram, self.test, self.train)

    def find_neighbours(self, metric: str) -> Indices:
        """Return the indices of each test row's nearest training rows, nearest first."""
        if metric not in self._neighbours:
            if metric == "euclidean":
                distances = self.squared_distances
            elif metric == "cityblock":
                distances = pairwise_distances(self.test, self.train, metric="cityblock")
            else:
                distances = _compute_cubed_minkowski(self.test, self.train)
            self._neighbours[metric] = np.array(
                [np.argsort(row, kind="stable")[: NEIGHBOURS[-1]].copy() for row in distances]
            )
        return self._neighbours[metric]


def list_settings(classifier: str, train: Floats) -> list[Setting]:
    """Return the settings to sweep, simplest first. They depend only on `train`."""
    grid: list[dict[str, Any]]
    if classifier == "knn":
        grid = [build_knn_parameters(metric, k) for metric in METRICS for k in NEIGHBOURS]
    elif classifier == "svm":
        grid = _build_svm_grid(train)
    else:
        grid = [{"spread": spread} for spread in _list_spreads(train)]
    return [Setting(classifier, parameters) for parameters in grid]


def build_knn_parameters(metric: str, k: int) -> dict[str, Any]:
    return {"metric": metric, **({"p": MINKOWSKI_P} if metric == "minkowski" else {}), "k": k}


def predict_classes(problem: Problem, setting: Setting) -> Indices:
    """Return the predicted class of each test row of `problem`."""
    parameters = setting.parameters
    if setting.classifier == "knn":
        return _predict_knn(problem, parameters["metric"], parameters["k"])
    if setting.classifier == "svm":
        return _predict_svm(problem, **parameters)
    squared = problem.squared_distances
    # Divide each row's weights by the largest. That changes no prediction, and leaves at least one
    # weight of 1 where all would otherwise underflow to 0.
    shifted = squared - squared.min(axis=1, keepdims=True)
    weights = compute_radial_weights(shifted, parameters["spread"])
    network = predict_pnn if setting.classifier == "pnn" else predict_grnn
    return network(weights, problem.classes)


def compute_radial_weights(squared_distances: Floats, spread: float) -> Floats:
    """Return weights that halve at distance `spread`, as in the paper's MATLAB networks."""
    return np.exp2(squared_distances / -(spread**2))


def predict_pnn(weights: Floats, classes: Indices) -> Indices:
    """Return, for each row of `weights`, the class with the largest sum of weights."""
    predictions: Indices = (weights @ np.eye(classes.max() + 1)[classes]).argmax(axis=1)
    return predictions


def predict_grnn(weights: Floats, classes: Indices, min_sum: float = 0) -> Indices:
    """Return the rounded weighted mean of the class IDs, which count from 1 as in the paper.

    With one output per class instead, a GRNN would equal the PNN.
    """
    mean = weights @ (classes + 1.0) / np.maximum(weights.sum(axis=1), min_sum)
    predictions: Indices = np.rint(mean).astype(np.intp) - 1
    return predictions


def _predict_knn(problem: Problem, metric: str, k: int) -> Indices:
    """Vote as scikit-learn does (the first class wins a tie), without a search for each `k`."""
    votes = problem.classes[problem.find_neighbours(metric)[:, :k]]
    return np.array([np.bincount(row).argmax() for row in votes])


def _compute_cubed_minkowski(test: Floats, train: Floats) -> Floats:
    """Return sums of cubed differences. SciPy calls pow() per term, which is ten times slower."""
    scale = max(np.abs(train).max(), np.abs(test).max()) or 1
    tests, references = (test / scale).astype(np.float32), (train / scale).astype(np.float32)

    def compute_block(block: NDArray[np.float32]) -> Floats:
        sums = np.empty((len(tests), len(block)))
        for row, row_sums in zip(tests, sums, strict=True):
            differences = np.abs(block - row)
            row_sums[:] = np.vecdot(differences * differences, differences)
        return sums

    # Each block fits in the CPU cache.
    step = max(1, 50_000 // train.shape[1])
    blocks = [references[start : start + step] for start in range(0, len(references), step)]
    return np.hstack(map_on_all_cores(compute_block, blocks))


def _build_svm_grid(train: Floats) -> list[dict[str, Any]]:
    """Return the grid of the paper's kernels, with gamma relative to scikit-learn's "scale"."""
    scale = 1 / (train.shape[1] * (train.var() or 1))
    kernels: list[dict[str, Any]] = [
        {"kernel": "linear", "gamma": scale},
        *({"kernel": "polynomial", "degree": d, "gamma": scale, "r": 1} for d in (2, 3)),
        *({"kernel": "rbf", "gamma": scale * factor} for factor in (0.5, 1, 2)),
        *({"kernel": "sigmoid", "gamma": scale * factor, "r": 0} for factor in (0.25, 1)),
    ]
    return [
        {**kernel, "gamma": float(f"{kernel['gamma']:.3g}"), "C": penalty}
        for kernel in kernels
        for penalty in (1, 10, 100)
    ]


def _predict_svm(
    problem: Problem, kernel: str, gamma: float, C: float, degree: int = 1, r: float = 0
) -> Indices:
    def compute_kernel(gram: Floats, rows: Floats) -> Floats:
        if kernel == "rbf":
            exponents = _compute_squared_distances(gram, rows, problem.train)
            exponents *= -gamma
            return np.exp(exponents, out=exponents)
        products = gamma * gram + r
        if kernel == "sigmoid":
            return np.tanh(products, out=products)
        result = products
        for _ in range(degree - 1):
            result = result * products
        return result

    if len(set(problem.classes)) == 1:
        return np.full(len(problem.test), problem.classes[0])
    svm = SVC(C=C, kernel="precomputed")
    svm.fit(compute_kernel(problem.train_gram, problem.train), problem.classes)
    predictions: Indices = svm.predict(compute_kernel(problem.test_gram, problem.test))
    return predictions


def _compute_squared_distances(gram: Floats, rows: Floats, columns: Floats) -> Floats:
    squared = -2 * gram
    squared += np.vecdot(rows, rows)[:, None]
    squared += np.vecdot(columns, columns)
    return np.maximum(squared, 0, out=squared)


def _list_spreads(train: Floats) -> list[float]:
    sample = train[:: max(1, len(train) // 300)]
    distances = NearestNeighbors(n_neighbors=2).fit(train).kneighbors(sample)[0][:, 1]
    median = float(np.median(distances[distances > 0])) if distances.any() else 1.0
    return sorted({*PAPER_SPREADS, *(float(f"{median * f:.2g}") for f in _SPREAD_FRACTIONS)})
