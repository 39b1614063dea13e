"""Classifier sweeps, with parameters selected on the training data only."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

from sayso.base.errors import UsageError
from sayso.base.progress import track_progress
from sayso.studies.classifiers import methods
from sayso.studies.classifiers.examples import Floats
from sayso.studies.classifiers.inputs import Dataset, read_dataset
from sayso.studies.classifiers.methods import CLASSIFIERS, Problem, Setting
from sayso.studies.classifiers.published import Reproduction, is_isolet, reproduce_tables
from sayso.template_selection import Indices, condense, edit

SELECTIONS = ("all", "edited", "condensed", "edited-condensed")
FOLDS = 4


@dataclass(frozen=True)
class Score:
    """One setting, trained on the `rows` that `selection` kept. Accuracies are from 0 to 1.

    Of each classifier's sweep, the setting that did best in cross-validation is `chosen`.
    """

    setting: Setting
    selection: str
    rows: int
    validation_accuracy: float
    accuracy: float
    chosen: bool


@dataclass(frozen=True)
class Classification:
    """All sweeps. If the data is ISOLET, `paper` has the published tables beside ours."""

    scores: tuple[Score, ...]
    test_rows: int
    paper: Reproduction | None
    notes: tuple[str, ...]


def classify(
    train: Path | str,
    test: Path | str,
    classifiers: Sequence[str] = CLASSIFIERS,
    selections: Sequence[str] = ("all",),
    standardize: bool = False,
) -> Classification:
    """Sweep `classifiers` over two feature tables or two corpora, once for each of `selections`."""
    for names, valid in ((classifiers, CLASSIFIERS), (selections, SELECTIONS)):
        if not names or not set(names) <= set(valid):
            raise UsageError(f"choose from {', '.join(valid)}, not {', '.join(names) or 'none'}")
    data = read_dataset(Path(train), Path(test))
    scaler = StandardScaler(with_mean=standardize, with_std=standardize).fit(data.train)
    train_rows, test_rows = scaler.transform(data.train), scaler.transform(data.test)
    settings = [
        setting
        for classifier in CLASSIFIERS
        if classifier in classifiers
        for setting in methods.list_settings(classifier, train_rows)
    ]
    scores: list[Score] = []
    paper, classes = None, data.classes
    for selection in dict.fromkeys(selections):
        validation_correct = np.zeros(len(settings), int)
        for index, (fit, held_out) in enumerate(_split_folds(data), 1):
            fold = _build_problem(train_rows[fit], classes[fit], train_rows[held_out], selection)
            validation_correct += _count_correct(fold, classes[held_out], settings, f"Fold {index}")
            del fold
        problem = _build_problem(train_rows, classes, test_rows, selection)
        test_correct = _count_correct(problem, data.test_classes, settings, "Testing")
        chosen = _select_best_settings(settings, validation_correct)
        scores += [
            Score(
                setting,
                selection,
                len(problem.classes),
                int(validation_correct[index]) / len(train_rows),
                int(test_correct[index]) / len(test_rows),
                setting in chosen,
            )
            for index, setting in enumerate(settings)
        ]
        is_paper_setup = selection == "all" and len(chosen) == len(CLASSIFIERS) and not standardize
        if is_paper_setup and is_isolet(data.train, classes, data.test):
            paper = reproduce_tables(problem, data.test_classes, chosen)
        del problem
    return Classification(tuple(scores), len(test_rows), paper, data.notes)


def _split_folds(data: Dataset) -> Iterator[tuple[Indices, Indices]]:
    """Hold out whole speakers, or else contiguous rows per class (tables are often by speaker)."""
    speaker_count = len(set(data.speakers or ()))
    if speaker_count > 1:
        yield from GroupKFold(min(FOLDS, speaker_count)).split(data.train, groups=data.speakers)
        return
    fold_indices = np.empty(len(data.classes), int)
    for label in np.unique(data.classes):
        rows = np.flatnonzero(data.classes == label)
        fold_indices[rows] = np.arange(len(rows)) * FOLDS // len(rows)
    for fold in np.unique(fold_indices):
        yield np.flatnonzero(fold_indices != fold), np.flatnonzero(fold_indices == fold)


def _build_problem(train: Floats, classes: Indices, test: Floats, selection: str) -> Problem:
    """Apply `selection` within a fold, so that validation rows do not affect the rows kept."""
    kept = np.arange(len(classes))
    if selection != "all":
        distances = pairwise_distances(train - train.mean(axis=0))
        if selection.startswith("edited"):
            kept = edit(distances, classes)
        if selection.endswith("condensed"):
            kept = condense(distances, classes, kept)
    return Problem(train[kept], classes[kept], test)


def _count_correct(
    problem: Problem, expected: Indices, settings: list[Setting], title: str
) -> Indices:
    predictions = (
        methods.predict_classes(problem, setting) for setting in track_progress(settings, title)
    )
    return np.array([(predicted == expected).sum() for predicted in predictions])


def _select_best_settings(settings: list[Setting], correct: Indices) -> list[Setting]:
    best: dict[str, Setting] = {}
    for index in np.argsort(-correct, kind="stable"):
        best.setdefault(settings[index].classifier, settings[index])
    return [best[classifier] for classifier in CLASSIFIERS if classifier in best]
