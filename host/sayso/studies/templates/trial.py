"""One evaluation of every template selection method, on one training set and one test set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from sayso import template_selection
from sayso.audio import Samples
from sayso.base.errors import SaysoError
from sayso.base.progress import map_on_all_cores, track_progress
from sayso.corpus import Clip, Corpus
from sayso.engine import ItakuraUtterance, compute_itakura_distances, recognize
from sayso.template_selection import Indices
from sayso.training import pipeline

EDITING_AND_CNN = "Editing + CNN"
CNN_ALONE = "CNN alone"
CLUSTERING = "Minimax clustering"
TUNED = "Tuned templates"
TRIMMED = "Editing + CNN, trimmed"
CURVE_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_BATCH_ROWS = 500


@dataclass(frozen=True)
class Outcome:
    """One method's result. `size` is the requested templates per keyword; None in the table."""

    method: str
    size: int | None
    templates_per_word: float
    bytes: int
    accuracy: float


def evaluate_selections(
    train: Sequence[Clip],
    test: Sequence[Clip],
    features: Mapping[Clip, ItakuraUtterance | None],
    seed: int,
    title: str | None,
) -> list[Outcome]:
    """Classify with rejection disabled. A test clip with no keyword counts as an error."""
    keywords = sorted({clip.word for clip in train})
    samples, labels = _collect_features(train, features, keywords)
    tests, expected = _collect_features(test, features, keywords)
    if missing := set(range(len(keywords))) - set(labels):
        raise SaysoError(f'no keyword found in any training clip of "{keywords[min(missing)]}"')
    all_samples = [*samples, *tests]
    matrix = np.empty((len(all_samples), len(samples)), np.float32)
    for first in track_progress(range(0, len(all_samples), _BATCH_ROWS), title):
        rows = slice(first, first + _BATCH_ROWS)
        matrix[rows] = compute_itakura_distances(all_samples[rows], samples)
    distances, test_distances = matrix[: len(samples)], matrix[len(samples) :]

    def evaluate_method(method: str, size: int | None, select: Callable[[], Indices]) -> Outcome:
        kept = select()
        block = test_distances[:, kept]
        correct = (labels[kept][block.argmin(axis=1)] == expected) & np.isfinite(block.min(axis=1))
        template_bytes = sum(samples[index].template_bytes for index in kept)
        accuracy = int(correct.sum()) / len(test)
        return Outcome(method, size, len(kept) / len(keywords), template_bytes, accuracy)

    edited = template_selection.edit(distances, labels)
    condense = partial(template_selection.condense, distances, labels)
    cluster = partial(template_selection.select_minimax_centres, distances, labels)
    condensed = cache(partial(condense, edited))
    per_keyword = len(condensed()) / len(keywords)
    table: dict[str, Callable[[], Indices]] = {
        "All samples": partial(np.arange, len(samples)),
        "Editing alone": lambda: edited,
        EDITING_AND_CNN: condensed,
        "Editing + CNN, close pairs": partial(condense, edited, close_pairs=len(keywords)),
        CNN_ALONE: condense,
        CLUSTERING: partial(cluster, per_keyword),
        "Multiedit": partial(template_selection.apply_multiedit, distances, labels, seed),
        "Hart's rule": partial(template_selection.apply_hart_rule, distances, labels, seed=seed),
        "Tomek's rule": partial(template_selection.apply_tomek_rule, distances, labels),
    }
    jobs: list[tuple[str, int | None, Callable[[], Indices]]]
    jobs = [(method, None, select) for method, select in table.items()]
    costs = np.ones(len(samples))
    trim_to = partial(template_selection.trim_templates, distances, labels, condensed(), costs)
    for size in CURVE_SIZES:
        if size <= len(samples) / len(keywords):
            jobs.append((CLUSTERING, size, partial(cluster, size)))
        if size <= per_keyword:
            jobs.append((TRIMMED, size, partial(trim_to, size * len(keywords), edited)))
    return [evaluate_method(*job) for job in track_progress(jobs, title and "Selecting templates")]


def evaluate_fine_tuning(
    train: Sequence[Clip], test: Sequence[Clip], audio: Mapping[Clip, Samples], seed: int
) -> Outcome:
    """Train and evaluate the tuned method on the same clips. Its size includes the encoder."""
    model = pipeline.train(Corpus(tuple(train)), method="tuned", seed=seed).model
    correct = map_on_all_cores(
        lambda clip: recognize(model, audio[clip], forced=True).word == clip.word, test
    )
    per_keyword = len(model.template_words) / len(model.words)
    return Outcome(TUNED, None, per_keyword, model.data_bytes, sum(correct) / len(test))


def _collect_features(
    clips: Sequence[Clip], features: Mapping[Clip, ItakuraUtterance | None], keywords: list[str]
) -> tuple[list[ItakuraUtterance], Indices]:
    pairs = [(item, keywords.index(c.word)) for c in clips if (item := features[c]) is not None]
    return [item for item, _ in pairs], np.array([label for _, label in pairs], np.intp)
