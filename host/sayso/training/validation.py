"""The validation set: held-out utterances and background audio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sayso.audio import Samples
from sayso.template_selection import Indices

_VALIDATION_FRACTION = 0.2
_MAX_UTTERANCES = 2_000
_MIN_SPEAKERS = 3
_BACKGROUND_STRIDE = 4


@dataclass(frozen=True, eq=False)
class Split:
    train: Indices
    validation: Indices
    by_speaker: bool


def split_utterances(random: Generator, labels: Indices, speakers: Sequence[str | None]) -> Split:
    """Hold out whole speakers if there are at least three, else utterances of each keyword.

    Every keyword keeps at least half of its utterances for training.
    """
    indices = np.arange(len(labels))
    fraction = min(_VALIDATION_FRACTION, _MAX_UTTERANCES / len(labels))
    quotas = np.bincount(labels) // 2
    held_out = np.zeros(len(labels), bool)
    if None not in speakers and len(set(speakers)) >= _MIN_SPEAKERS:
        names, speaker_ids = np.unique(np.array(speakers, str), return_inverse=True)
        remaining = max(1, round(fraction * len(names)))
        for speaker_id in random.permutation(len(names)):
            counts = np.bincount(labels[speaker_ids == speaker_id], minlength=len(quotas))
            if remaining > 0 and (counts <= quotas).all():
                quotas -= counts
                held_out |= speaker_ids == speaker_id
                remaining -= 1
        if held_out.any():
            return Split(indices[~held_out], indices[held_out], by_speaker=True)
    for label, max_count in enumerate(quotas):
        group = random.permutation(indices[labels == label])
        held_out[group[: min(max_count, max(1, round(fraction * len(group))))]] = True
    return Split(indices[~held_out], indices[held_out], by_speaker=False)


def split_background(chunks: Sequence[Samples]) -> tuple[list[Samples], list[Samples]]:
    """Return the training chunks, and every fourth chunk for threshold calibration."""
    if len(chunks) < _BACKGROUND_STRIDE:
        cuts = [len(chunk) - len(chunk) // _BACKGROUND_STRIDE for chunk in chunks]
        pairs = [(chunk[:cut], chunk[cut:]) for chunk, cut in zip(chunks, cuts, strict=True)]
        return [train for train, _ in pairs], [tail for _, tail in pairs if len(tail)]
    train = [chunk for index, chunk in enumerate(chunks) if index % _BACKGROUND_STRIDE]
    return train, list(chunks[::_BACKGROUND_STRIDE])


def sample_by_keyword(
    random: Generator, labels: Indices, indices: Indices, max_count: int
) -> Indices:
    """Return at most `max_count` of `indices`, dropping first from the most frequent keywords."""
    shuffled = random.permutation(indices)
    groups = [shuffled[labels[shuffled] == label] for label in np.unique(labels[indices])]
    ranks = np.concatenate([np.arange(len(group)) for group in groups])
    return np.sort(np.concatenate(groups)[np.argsort(ranks, kind="stable")[:max_count]])
