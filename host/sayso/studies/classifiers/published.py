"""The paper's three tables on ISOLET beside ours, and what explains the differences.

Khudeyer, Jumaa and Ajam, "Performance Comparison of Machine Learning Techniques for Spoken Letters
Recognition". Its figures are given here as fractions, not percentages.
"""

from dataclasses import dataclass

import numpy as np

from sayso.studies.classifiers import methods
from sayso.studies.classifiers.examples import Floats
from sayso.studies.classifiers.methods import Problem, Setting, build_knn_parameters
from sayso.template_selection import Indices

PAPER_K = 19
_BY_SPREAD = {
    "grnn": (0, 0, 0, 0, 0.0006, 0.0641, 0.3162, 0.6280, 0.7845, 0.8165),
    "pnn": (0.0385, 0.2059, 0.8704, 0.8858, 0.8858, 0.8865, 0.8871, 0.8884, 0.8897, 0.8903),
}
_TESTING_RATES = {"knn": 1, "svm": 0.9301, "pnn": 0.8903, "grnn": 0.8165}
_TRAINING_RATES = {"knn": 1, "svm": 1}
# MATLAB's normprod, the second layer of its GRNN, clamps its divisor to this minimum.
_MATLAB_MIN_SUM = 1e-30


@dataclass(frozen=True)
class SpreadRow:
    """Table 1. `unguarded` is our figure with the paper's arithmetic, which underflows."""

    classifier: str
    spread: float
    published: float
    unguarded: float
    ours: float


@dataclass(frozen=True)
class RateRow:
    """Tables 2 and 3. Only k-NN and SVM have training rates there."""

    setting: Setting
    published_training: float | None
    training: float | None
    published_testing: float
    testing: float


@dataclass(frozen=True)
class Reproduction:
    by_spread: tuple[SpreadRow, ...]
    rates: tuple[RateRow, ...]
    # Two errors give the paper's 100%: the fraction of test rows whose letter is among the 19
    # nearest, and 1-NN on the training rows. `vote_of_19` is the true accuracy for k = 19.
    vote_of_19: float
    any_of_19: float
    nearest_on_training: float


def is_isolet(train: Floats, classes: Indices, test: Floats) -> bool:
    """Return whether the data has the shape of ISOLET's standard split."""
    return (train.shape, test.shape, len(set(classes))) == ((6238, 617), (1559, 617), 26)


def reproduce_tables(problem: Problem, expected: Indices, chosen: list[Setting]) -> Reproduction:
    """Compute the paper's tables, with the `chosen` setting of each classifier."""
    training_problem = Problem(problem.train, problem.classes, problem.train)

    def score_test(setting: Setting) -> float:
        return _compute_accuracy(methods.predict_classes(problem, setting), expected)

    def score_training(setting: Setting) -> float:
        return _compute_accuracy(
            methods.predict_classes(training_problem, setting), problem.classes
        )

    by_spread = []
    for index, spread in enumerate(methods.PAPER_SPREADS):
        weights = methods.compute_radial_weights(problem.squared_distances, spread)
        unguarded = {
            "grnn": methods.predict_grnn(weights, problem.classes, _MATLAB_MIN_SUM),
            "pnn": methods.predict_pnn(weights, problem.classes),
        }
        for name, predicted in unguarded.items():
            stable = score_test(Setting(name, {"spread": spread}))
            published, accuracy = _BY_SPREAD[name][index], _compute_accuracy(predicted, expected)
            by_spread.append(SpreadRow(name, spread, published, accuracy, stable))
    rates = [
        RateRow(
            setting,
            _TRAINING_RATES.get(setting.classifier),
            score_training(setting) if setting.classifier in _TRAINING_RATES else None,
            _TESTING_RATES[setting.classifier],
            score_test(setting),
        )
        for setting in chosen
    ]
    nearest = problem.classes[problem.find_neighbours("euclidean")[:, :PAPER_K]]
    return Reproduction(
        tuple(by_spread),
        tuple(rates),
        vote_of_19=score_test(Setting("knn", build_knn_parameters("euclidean", PAPER_K))),
        any_of_19=float((nearest == expected[:, None]).any(axis=1).mean()),
        nearest_on_training=score_training(Setting("knn", build_knn_parameters("euclidean", 1))),
    )


def _compute_accuracy(predicted: Indices, expected: Indices) -> float:
    return float(np.mean(predicted == expected))
