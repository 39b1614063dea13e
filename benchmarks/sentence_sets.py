"""The test utterances of `benchmarks.sentences`, all at 16 kHz."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from sayso.audio import WIDE_RATE, Samples, read_audio, stream_audio, to_samples, write_wav
from sayso.corpus import read_corpus
from sayso.model import SlotValue
from sayso.recording.neural import load_piper_voices

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_PIPER_VOICES = ("en_US-john-medium", "en_US-ljspeech-medium", "en_GB-cori-high")
_TIMER_TEXTS = ("set timer {}", "set a timer for {}", "set timer for {}", "set a timer {}")
_LOUDEST_SAMPLES = 2048  # 128 ms
_DIGIT_STRINGS = 200


@dataclass(frozen=True, eq=False)
class Sentence:
    samples: Samples
    slots: dict[str, SlotValue]


def load_orders(directory: Path) -> list[Sentence]:
    slots = sorted(json.loads((directory / "slots.json").read_bytes()).items())
    return [Sentence(read_audio(directory / f"{name}.ogg", WIDE_RATE), s) for name, s in slots]


def add_noise(sentences: Sequence[Sentence], noise_path: Path, snr: float) -> list[Sentence]:
    """Mix in noise so that the loudest 128 ms of it are `snr` decibels under those of speech."""

    def measure_peak_energy(samples: Samples) -> float:
        frames = samples[: len(samples) // _LOUDEST_SAMPLES * _LOUDEST_SAMPLES].astype(float)
        return float(np.square(frames).reshape(-1, _LOUDEST_SAMPLES).sum(axis=1).max())

    noise, random = np.concatenate([*stream_audio(noise_path, WIDE_RATE)]), np.random.default_rng(0)
    noisy = []
    for sentence in sentences:
        start = random.integers(len(noise) - len(sentence.samples))
        segment = noise[start : start + len(sentence.samples)]
        ratio = measure_peak_energy(sentence.samples) / measure_peak_energy(segment)
        mixed = sentence.samples + segment * np.sqrt(ratio / 10 ** (snr / 10))
        noisy.append(Sentence(to_samples(mixed / max(abs(mixed).max(), 32768)), sentence.slots))
    return noisy


def synthesize_timers(cache_directory: Path) -> list[Sentence]:
    """Return a request for each of 1 to 99 minutes in each Piper voice, at its natural tempo."""
    sentences = []
    for name in _PIPER_VOICES:
        paths = {minutes: cache_directory / name / f"{minutes}.wav" for minutes in range(1, 100)}
        if missing := [minutes for minutes, path in paths.items() if not path.exists()]:
            (voice,) = load_piper_voices([name], 1, print)
            for minutes in missing:
                duration = f"{minutes} minute{'s' * (minutes > 1)}"
                text = _TIMER_TEXTS[minutes % len(_TIMER_TEXTS)].format(duration)
                speech = voice.synthesize(text, np.random.default_rng(minutes))
                signal = np.pad(
                    soxr.resample(speech.signal, speech.rate, WIDE_RATE), WIDE_RATE // 2
                )
                noise = np.random.default_rng(minutes).normal(0, 2e-4, len(signal))
                write_wav(paths[minutes], to_samples(0.4 * signal + noise), WIDE_RATE)
        sentences += [Sentence(read_audio(p, WIDE_RATE), {"minutes": n}) for n, p in paths.items()]
    return sentences


def join_digits(directory: Path) -> list[Sentence]:
    """Return strings of four digits of one speaker each, joined with no gap."""
    clips, random = read_corpus(directory).clips, np.random.default_rng(0)
    speakers = sorted({clip.speaker or "" for clip in clips})
    sentences = []
    for index in range(_DIGIT_STRINGS):
        candidates = [clip for clip in clips if clip.speaker == speakers[index % len(speakers)]]
        chosen = [candidates[i] for i in random.choice(len(candidates), 4)]
        joined = np.concatenate([read_audio(clip.path, WIDE_RATE) for clip in chosen])
        padded = np.pad(joined, WIDE_RATE // 2) + random.normal(0, 3, len(joined) + WIDE_RATE)
        slots = {name: DIGITS.index(clip.word) for name, clip in zip("abcd", chosen, strict=True)}
        sentences.append(Sentence(to_samples(padded / 32768), dict(slots)))
    return sentences
