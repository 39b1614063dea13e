"""Utterances with keyword boundaries, and hard negatives derived from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sayso.audio import RATE, Samples, to_samples
from sayso.audio.acoustics import choose_item, compute_rms
from sayso.audio.samples import Signal
from sayso.corpus.endpointing import Sound
from sayso.engine import count_hop_samples

_FADE = np.linspace(0, 1, RATE // 200, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Utterance:
    """Audio in which `samples[start:end]` is the keyword."""

    samples: Samples
    start: int
    end: int
    label: int
    synthetic: bool = False
    rate: int = RATE

    def extract(self, before: int = 0, after: int = 0) -> tuple[Signal, int, int]:
        """Return the keyword at RMS 1 with context (`before`, `after` samples), and its span."""
        first = max(self.start - before, 0)
        signal = self.samples[first : self.end + after].astype(np.float32)
        start, end = self.start - first, self.end - first
        signal -= signal.mean()
        return apply_fades(signal / np.float32(compute_rms(signal[start:end]))), start, end


def crop_utterance(
    samples: Samples, span: Sound, label: int, synthetic: bool, rate: int
) -> Utterance:
    """Return the utterance cropped to `span`, with the endpointer's margin on each side."""
    window = span.to_slice(rate)
    first, cropped = window.start, samples[window]
    return Utterance(
        cropped, span.start - first, min(span.end - first, len(cropped)), label, synthetic, rate
    )


def apply_fades(signal: Signal) -> Signal:
    """Fade `signal` in and out in place, so that no click identifies a cut."""
    fade = _FADE[: len(signal)]
    signal[: len(fade)] *= fade
    signal[len(signal) - len(fade) :] *= fade[::-1]
    return signal


def crop_keyword(random: Generator, utterance: Utterance) -> Signal:
    """Return a prefix or a suffix of the keyword, which the detector must reject."""
    keyword = utterance.extract()[0]
    length = int(len(keyword) * random.uniform(0.4, 0.66))
    return apply_fades(keyword[:length] if random.random() < 0.5 else keyword[-length:])


def splice_keywords(random: Generator, head: Utterance, tail: Utterance) -> Signal:
    """Join the start of `head` to the end of `tail`, to approximate an out-of-vocabulary word."""
    first, second = head.extract()[0], tail.extract()[0]
    first = first[: int(len(first) * random.uniform(0.3, 0.5))]
    second = second[int(len(second) * random.uniform(0.45, 0.65)) :]
    return np.concatenate([apply_fades(first), apply_fades(second)])


def generate_babble(random: Generator, utterances: Sequence[Utterance], length: int) -> Samples:
    """Return `length` or more speech-like samples: syllable-sized chunks, mostly reversed."""
    chunks: list[Signal] = []
    while sum(map(len, chunks)) < length:
        keyword = choose_item(random, utterances).extract()[0]
        size = int(min(utterances[0].rate * random.uniform(0.07, 0.25), 0.35 * len(keyword)))
        chunk = apply_fades(keyword[random.integers(len(keyword) - size) :][:size])
        chunks.append(chunk[::-1] if random.random() < 0.7 else chunk)
    return to_samples(np.concatenate(chunks) / 20)


def insert_pause(
    random: Generator,
    signal: Signal,
    start: int,
    end: int,
    rate: int,
    prefix: Utterance | None = None,
) -> tuple[Signal, int]:
    """Return the phrase with a pause at its energy minimum, and its new end index.

    `prefix` replaces the part before the pause, since a keyword before a pause sounds as it does in
    isolation. The pause is short because the engine counts only its start.
    """
    hop = count_hop_samples(rate)
    first, hops = start + (end - start) // 4, (end - start) // 2 // hop
    middle = signal[first : first + hops * hop].reshape(hops, hop)
    split = first + int(middle.var(axis=1).argmin()) * hop + hop // 2
    pause = np.zeros(int(rate * random.uniform(0.05, 0.16)), np.float32)
    head = [signal[:start], prefix.extract()[0]] if prefix else [apply_fades(signal[:split])]
    phrase = np.concatenate([*head, pause, apply_fades(signal[split:])])
    return phrase, end + len(phrase) - len(signal)
