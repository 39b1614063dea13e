"""Random subsets of two corpora, of the size of the paper's experiment."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from sayso.corpus import Clip

KEYWORD_COUNT = 18
TRAINING_CLIPS, TRAINING_SPEAKERS = 333, 9
TEST_CLIPS, TEST_SPEAKERS = 100, 6

Item = TypeVar("Item")


def draw_subsets(
    train: Sequence[Clip], test: Sequence[Clip], seed: int, draw_index: int
) -> tuple[list[Clip], list[Clip]]:
    """Return training and test clips of the same keywords. A small corpus is used whole."""
    rng = np.random.default_rng([seed, draw_index])
    keywords = _shuffle_items(sorted({clip.word for clip in test}), rng)[:KEYWORD_COUNT]
    return (
        _sample_clips(train, keywords, TRAINING_CLIPS, TRAINING_SPEAKERS, rng),
        _sample_clips(test, keywords, TEST_CLIPS, TEST_SPEAKERS, rng),
    )


def _sample_clips(
    clips: Sequence[Clip], keywords: list[str], count: int, min_speakers: int, rng: Generator
) -> list[Clip]:
    """Sample `count` clips evenly over keywords and speakers, adding speakers as needed."""
    by_speaker: defaultdict[str | None, list[Clip]] = defaultdict(list)
    for clip in _shuffle_items([clip for clip in clips if clip.word in keywords], rng):
        by_speaker[clip.speaker].append(clip)
    by_keyword: dict[str, list[list[Clip]]] = {keyword: [] for keyword in keywords}
    available = 0
    for speaker_count, group in enumerate(_shuffle_items(list(by_speaker.values()), rng), 1):
        for keyword in {clip.word for clip in group}:
            by_keyword[keyword].append([clip for clip in group if clip.word == keyword])
        available += len(group)
        if speaker_count >= min_speakers and available >= count and all(by_keyword.values()):
            break
    groups = [_interleave_groups(_shuffle_items(lists, rng)) for lists in by_keyword.values()]
    return sorted(_interleave_groups(groups)[:count], key=lambda clip: (clip.word, clip.path))


def _shuffle_items(items: list[Item], rng: Generator) -> list[Item]:
    return [items[index] for index in rng.permutation(len(items))]


def _interleave_groups(groups: list[list[Clip]]) -> list[Clip]:
    return [clip for clip in chain.from_iterable(zip_longest(*groups)) if clip is not None]
