"""Reading the training and test data, and checking that they are compatible."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from sayso.base import limits
from sayso.base.errors import SaysoError
from sayso.base.tables import read_rows
from sayso.corpus import Part, read_corpus, to_match_key
from sayso.studies.classifiers.examples import Examples, Floats
from sayso.studies.classifiers.feature_tables import read_feature_table
from sayso.studies.classifiers.lpc_features import extract_corpus_examples
from sayso.template_selection import Indices

_MANIFEST_HEADERS = frozenset({"file", "filename", "filepath", "path"})


@dataclass(frozen=True)
class Dataset:
    """Both sets, with the same columns, and with classes indexed from 0 in label order."""

    train: Floats
    classes: Indices
    speakers: tuple[str, ...] | None
    test: Floats
    test_classes: Indices
    notes: tuple[str, ...]


def read_dataset(train_path: Path, test_path: Path) -> Dataset:
    """Read two feature tables or two corpora."""
    is_corpus = _is_corpus(train_path)
    if is_corpus != _is_corpus(test_path):
        raise SaysoError(f"{train_path}, {test_path}: expected two feature tables or two corpora")
    if is_corpus:
        train = _read_corpus_examples(train_path, "train")
        test = _read_corpus_examples(test_path, "test")
    else:
        train, test = read_feature_table(train_path), read_feature_table(test_path)
    class_ids = _assign_class_ids(train_path, train)
    for label in test.labels:
        if to_match_key(label) not in class_ids:
            raise SaysoError(f'{test_path}: the label "{label[:40]}" is not in {train_path}')
    test_features = _align_columns(test_path, test, train)
    return Dataset(
        train.features,
        np.array([class_ids[to_match_key(label)] for label in train.labels]),
        train.speakers,
        test_features,
        np.array([class_ids[to_match_key(label)] for label in test.labels]),
        (*train.notes, *test.notes, *_collect_notes(train, test, test_features)),
    )


def _is_corpus(path: Path) -> bool:
    if path.is_dir():
        return True
    return any(
        "".join(filter(str.isalpha, to_match_key(cell))) in _MANIFEST_HEADERS
        for row in islice(read_rows(path), 10)
        for cell in row.cells
        if not any(text[:1].isdigit() for text in row.cells)
    )


def _read_corpus_examples(path: Path, part: Part) -> Examples:
    corpus = read_corpus(path, part)
    if len(corpus.clips) > limits.MAX_FEATURE_ROWS:
        raise SaysoError(f"{path}: more clips than the limit of {limits.MAX_FEATURE_ROWS:,}")
    return extract_corpus_examples(corpus)


def _assign_class_ids(path: Path, train: Examples) -> dict[str, int]:
    labels = sorted({to_match_key(label) for label in train.labels})
    if len(labels) < 2:
        raise SaysoError(f"{path}: only one label; classification requires at least two")
    if len(labels) > limits.MAX_KEYWORDS:
        raise SaysoError(
            f"{path}: {len(labels):,} different labels; the limit is {limits.MAX_KEYWORDS}. "
            "Is the label in the last column?"
        )
    if 2 * len(labels) > len(train.labels):
        raise SaysoError(
            f"{path}: {len(labels)} labels in {len(train.labels)} rows; cross-validation requires "
            "at least two rows per label. Is the label in the last column?"
        )
    # The GRNN regresses on the class IDs, so 10 must not come before 2.
    if all(label.isdecimal() for label in labels):
        labels.sort(key=lambda label: (len(label), label))
    return {label: index for index, label in enumerate(labels)}


def _align_columns(path: Path, test: Examples, train: Examples) -> Floats:
    """Return the features of `test`, in the column order of `train` if both have headers."""
    width, expected = test.features.shape[1], train.features.shape[1]
    if width != expected:
        raise SaysoError(f"{path}: {width} features per row, but the training data has {expected}")
    if test.columns is None or train.columns is None:
        return test.features
    actual, required = list(map(to_match_key, test.columns)), list(map(to_match_key, train.columns))
    if actual == required:
        return test.features
    if sorted(actual) != sorted(required) or len(set(actual)) < len(actual):
        name, train_name = next(p for p in zip(actual, required, strict=True) if p[0] != p[1])
        raise SaysoError(f'{path}: a column "{name}" where the training table has "{train_name}"')
    return test.features[:, [actual.index(name) for name in required]]


def _collect_notes(train: Examples, test: Examples, test_features: Floats) -> list[str]:
    notes = []
    if len(set(train.labels)) > len({to_match_key(label) for label in train.labels}):
        notes.append("Labels that differ only in letter case or spacing count as one.")
    seen = {row.tobytes() for row in train.features}
    if repeated := sum(row.tobytes() in seen for row in test_features):
        notes.append(
            f"{repeated:,} of {len(test_features):,} test rows are also training rows, "
            "which inflates every classifier's accuracy."
        )
    if common_speakers := set(train.speakers or ()) & set(test.speakers or ()):
        notes.append(
            f"{len(common_speakers)} test speakers are also in the training data, "
            "so these figures do not apply to unseen speakers."
        )
    return notes
