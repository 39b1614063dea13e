"""Corpora, subsets and cached models for the accuracy benchmark."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sayso.corpus import Corpus, read_corpus
from sayso.model import Model
from sayso.model.file import load_model, save_model
from sayso.training import train

Row = tuple[str, str]


@dataclass(frozen=True)
class Workspace:
    corpora: Path
    models: Path

    @property
    def speech(self) -> Path:
        return self.corpora / "background" / "test" / "speech"

    @property
    def noise(self) -> Path:
        return self.corpora / "background" / "test" / "noise"

    def read_split(self, name: str, split: str = "train") -> Corpus:
        return read_corpus(self.corpora / name / split)

    def load_or_train_model(self, name: str, corpus: Corpus, background: bool = True) -> Model:
        path = self.models / f"{name}.sayso"
        if not path.exists():
            directory = self.corpora / "background" / "train" if background else None
            training = train(corpus, board="microbit", background=directory)
            print(f"{name}: {training.summary()}", file=sys.stderr)
            save_model(training.model, path)
        return load_model(path)


def select_first_utterances(corpus: Corpus, speakers: Sequence[str], utterances: int) -> Corpus:
    counts: Counter[tuple[str, str | None]] = Counter()
    clips = []
    for clip in corpus.clips:
        counts[clip.word, clip.speaker] += 1
        if clip.speaker in speakers and counts[clip.word, clip.speaker] <= utterances:
            clips.append(clip)
    return Corpus(tuple(clips))


def corrupt_labels(corpus: Corpus, fraction: float) -> Corpus:
    random = np.random.default_rng(0)
    clips = list(corpus.clips)
    for index in random.choice(len(clips), round(fraction * len(clips)), replace=False):
        other_keywords = [keyword for keyword in corpus.words if keyword != clips[index].word]
        clips[index] = replace(
            clips[index], word=other_keywords[random.integers(len(other_keywords))]
        )
    return Corpus(tuple(clips))
