"""Yalabik and Mansur's training: edit and condense the utterances, and keep those as templates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sayso.audio import RATE, Samples
from sayso.base.errors import SaysoError
from sayso.base.limits import MAX_ITAKURA_UTTERANCES
from sayso.base.progress import map_on_all_cores, track_progress
from sayso.engine import extract_itakura_utterance, spot
from sayso.engine.itakura import (
    SCORE_PER_BIT,
    ItakuraUtterance,
    build_itakura_model,
    compute_itakura_distances,
)
from sayso.model import Model, Usage
from sayso.targets.boards import Board
from sayso.targets.cost_model import compute_itakura_frame_budget
from sayso.template_selection import (
    Indices,
    LazyDistances,
    build_spanning_tree,
    condense,
    edit,
    trim_templates,
)
from sayso.training.dataset import Dataset, require_all_keywords
from sayso.training.trained import TrainedModels, validate_model
from sayso.training.validation import sample_by_keyword

# The bounds on the mean Itakura distance, in bits, up to which a keyword is accepted.
_DISTANCES = (0.9, 1.5)
_MISS_FRACTION = 0.05
_MIN_BACKGROUND_SECONDS = 60


@dataclass(frozen=True, eq=False)
class Selection:
    """The indices of the utterances that remain after each stage."""

    edited: Indices
    condensed: Indices
    kept: Indices


class TemplateSelector:
    """Selects templates from any subset of `utterances`, and caches the distances."""

    def __init__(
        self, keywords: tuple[str, ...], utterances: Sequence[ItakuraUtterance], labels: Indices
    ) -> None:
        self._keywords, self._utterances, self._labels = keywords, utterances, labels
        self._distances = LazyDistances.from_samples(utterances, compute_itakura_distances)

    def select(self, indices: Indices, board: Board | None, title: str) -> Selection:
        stages = iter(track_progress(range(3), title))
        next(stages)
        subset = LazyDistances(
            len(indices), lambda i, j: self._distances.get_block(indices[i], indices[j])
        )
        edited = indices[edit(subset, self._labels[indices])]
        next(stages)
        kept = condensed = condense(self._distances, self._labels, edited)
        next(stages)
        if board is not None:
            kept = self._trim_to_budget(condensed, edited, board)
        next(stages, None)
        return Selection(edited, condensed, kept)

    def build_model(self, templates: Indices) -> Model:
        utterances = [self._utterances[index] for index in templates]
        return build_itakura_model(self._keywords, utterances, self._labels[templates].tolist())

    def build_tree(self, indices: Indices) -> list[tuple[int, int]]:
        return build_spanning_tree(self._distances, self._labels, indices)

    def _trim_to_budget(self, condensed: Indices, edited: Indices, board: Board) -> Indices:
        lengths = np.array([len(utterance) for utterance in self._utterances])
        budget = compute_itakura_frame_budget(board, len(self._keywords))
        kept = trim_templates(self._distances, self._labels, condensed, lengths, budget, edited)
        if lengths[kept].sum() > budget:
            raise SaysoError(
                f"{board.name} has a budget of {budget:,} frames of Itakura templates, and "
                f"one template per word needs {lengths[kept].sum():,}. Use --method tuned, fewer "
                "words or a larger board."
            )
        return kept


def train_itakura(dataset: Dataset, board: Board | None, seed: int) -> TrainedModels:
    if len(dataset.keywords) < 2:
        raise SaysoError(
            f"{dataset.clips[0].path.parent}: Itakura templates need two or more words to choose "
            "among; for one word, use the default method"
        )
    chunks = dataset.background[::4]  # Read first, so that a corrupt file fails early.
    random, labels = np.random.default_rng(seed), dataset.labels
    sampled = sample_by_keyword(random, labels, dataset.all_indices, MAX_ITAKURA_UTTERANCES)
    utterances = map_on_all_cores(
        extract_itakura_utterance, [dataset.audio[index] for index in sampled]
    )
    usable: Indices = sampled[[utterance is not None for utterance in utterances]]
    require_all_keywords(dataset.clips, [dataset.clips[index] for index in usable])
    selector = TemplateSelector(dataset.keywords, [*filter(None, utterances)], labels[usable])

    train = np.flatnonzero(np.isin(usable, dataset.split.train))
    candidate = selector.select(train, board, "Trying Itakura templates")
    final = selector.select(np.arange(len(usable)), board, "Editing and condensing")
    held_out = dataset.split.validation
    forced = validate_model(selector.build_model(candidate.kept), dataset, held_out, forced=True)
    threshold = _compute_threshold([a.result.score for a in forced.answers if a.correct])
    validation_model, model = (
        replace(selector.build_model(s.kept), threshold=threshold) for s in (candidate, final)
    )

    usages = np.full(len(dataset.clips), "unused", object)
    usages[sampled], usages[usable] = "no word", "edited"
    stages: dict[Usage, Indices] = {
        "redundant": final.edited,
        "over budget": final.condensed,
        "template": final.kept,
    }
    for usage, remaining in stages.items():
        usages[usable[remaining]] = usage
    notes = []
    if board and len(final.kept) < len(final.condensed):
        untrimmed = selector.build_model(candidate.condensed)
        accuracy = validate_model(untrimmed, dataset, held_out, forced=True).accuracy
        effect = f" Held-out accuracy went from {accuracy:.1%} to {forced.accuracy:.1%}."
        notes.append(
            f"To fit {board.name}, only {len(final.kept):,} of {len(final.condensed):,} templates "
            f"were kept.{effect if forced.clips else ''}"
        )
    tree, per_hour = selector.build_tree(final.edited), _measure_false_alarms(model, chunks)
    return TrainedModels(dataset, model, validation_model, usages.tolist(), tree, per_hour, notes)


def _compute_threshold(correct_scores: Sequence[int]) -> int:
    """Return a threshold that accepts nearly all commands and rejects noise. Background speech is
    as close to the templates as commands are, so rejecting it would reject everything."""
    strict, lenient = (-distance * SCORE_PER_BIT for distance in _DISTANCES)
    quantile = np.quantile(correct_scores, _MISS_FRACTION) if correct_scores else strict
    return round(float(np.clip(quantile, lenient, strict)))


def _measure_false_alarms(model: Model, chunks: Sequence[Samples]) -> float | None:
    """Return the false alarms per hour in `chunks`, or None if they are too short."""
    if (seconds := sum(map(len, chunks)) / RATE) < _MIN_BACKGROUND_SECONDS:
        return None
    return 3600 / seconds * sum(map_on_all_cores(lambda s: len(list(spot(model, [s]))), chunks))
