"""Negative examples: the user's background audio, plus synthetic speech if that is too short."""

from dataclasses import dataclass

import numpy as np

from sayso.audio import Samples
from sayso.evaluation.speech_detection import is_speech
from sayso.recording.background_speech import synthesize_background_speech
from sayso.training.augmentation.speech import generate_babble
from sayso.training.dataset import Dataset
from sayso.training.validation import split_background

MIN_REAL_SPEECH_SECONDS = 600

_SYNTHETIC_SECONDS = 900
_BABBLE_SECONDS = 250
_MIN_CHUNK_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Background:
    speech: list[Samples]
    noise: list[Samples]


@dataclass(frozen=True, eq=False)
class Negatives:
    train: Background
    validation: Background
    """Excluded from the validation model's training, so that it can calibrate the thresholds."""
    has_real_speech: bool


def collect_negatives(dataset: Dataset, seed: int) -> Negatives:
    rate = dataset.rate
    chunks = [p for p in dataset.background if len(p) >= _MIN_CHUNK_SECONDS * rate and p.std() > 1]
    speech_flags = [is_speech(chunk, rate) for chunk in chunks]
    speech, noise = (
        [chunk for chunk, flag in zip(chunks, speech_flags, strict=True) if flag == expected]
        for expected in (True, False)
    )
    sufficient = sum(map(len, speech)) / rate >= MIN_REAL_SPEECH_SECONDS
    (train_speech, held_out_speech), (train_noise, held_out_noise) = map(
        split_background, (speech, noise)
    )
    # Without synthetic negatives, the model would learn that all synthetic speech is a command.
    if not sufficient or any(clip.synthetic for clip in dataset.clips):
        synthetic = synthesize_background_speech(_SYNTHETIC_SECONDS, dataset.keywords, seed, rate)
        train_synthetic, held_out_synthetic = split_background(synthetic)
        train_speech += train_synthetic
        held_out_speech += [] if sufficient else held_out_synthetic
    # With only synthetic negatives, it would learn that all real speech is a command.
    real = [u for index in dataset.split.train if not (u := dataset.utterances[index]).synthetic]
    if real and not sufficient:
        random = np.random.default_rng(seed)
        count = _BABBLE_SECONDS // 10
        train_speech += [generate_babble(random, real, 10 * rate) for _ in range(count)]
    validation = Background(held_out_speech, held_out_noise)
    return Negatives(Background(train_speech, train_noise), validation, sufficient)
