"""Augmented streams of aligned speech as features, with frame labels.

Speech is cut at its own pauses. Words cut out of a sentence begin and end unlike commands, and an
encoder that hears them as isolated detects fewer real ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from numpy.typing import NDArray

from sayso.audio import WIDE_RATE, Samples, noises
from sayso.audio.acoustics import choose_item, compute_rms, db_to_gain, sample_excerpt
from sayso.audio.samples import Signal
from sayso.base.progress import CORE_COUNT
from sayso.training.augmentation.channel import ChannelSimulator, extract_features, sample_speed
from sayso.training.encoder.phones import compute_contexts
from sayso.training.encoder.pretrained import WIDEBAND
from sayso.training.pretraining.speech import HOP_SAMPLES, AlignedSpeech

UNLABELLED = 255

_STREAM_HOPS = 400
_STREAM_SAMPLES = _STREAM_HOPS * HOP_SAMPLES
_HOURS_PER_JOB, _ROOMS_PER_JOB = 8, 60
_MAX_LANGUAGE_WEIGHT, _LANGUAGE_WEIGHT_EXPONENT = 3.5, 0.4
_MIN_SAMPLING_HOPS = 150
"""Short utterances are the only truly isolated words, so they are sampled as if this long."""
_MIN_PAUSE_HOPS, _MAX_REACH_HOPS = 5, 130
_GAP_HOPS, _MARGIN_HOPS = (2, 40), 10
_PADDING_HOPS = 12
_INTERFERER_DOWN_DB, _RECORDED_NOISE_DOWN_DB = (7, 24), (3, 24)
# Probabilities: the first for each segment, the others for each stream.
_NO_GAP = 0.1
_SPEECHLESS, _NOISY, _RECORDED_NOISE, _INTERFERER, _BANGS, _TRIMMED = 0.05, 0.5, 0.65, 0.2, 0.1, 0.1


class Sounds(NamedTuple):
    """Recordings at `WIDE_RATE`."""

    noise: Sequence[Samples]
    music: Sequence[Samples]
    impulse_responses: Sequence[Samples]


class Examples(NamedTuple):
    """The large encoder's input, in which quiet hops have no frame."""

    frames: NDArray[np.int8]
    labels: NDArray[np.uint8]
    """[frame, 4]: the phone context, or `UNLABELLED`."""


class _Segment(NamedTuple):
    signal: Signal
    labels: NDArray[np.uint8]
    spans: NDArray[np.intp]
    """[phrase, 2]: the first and last hop of each run of words."""


def make_examples(
    speech: AlignedSpeech, sounds: Sounds, hours: float, random: Generator
) -> Examples:
    job_count = int(np.ceil(hours / _HOURS_PER_JOB))
    stream_count = int(hours * 3600 * WIDE_RATE / _STREAM_SAMPLES / job_count) + 1
    packed = [(np.concatenate([np.zeros(0, np.int16), *s]), [*map(len, s)]) for s in sounds]
    run_job = delayed(_make_streams)
    jobs = (run_job(speech, packed, stream_count, seed) for seed in random.spawn(job_count))
    return _concatenate_examples(Parallel(min(CORE_COUNT, job_count))(jobs))


def _concatenate_examples(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _make_streams(
    speech: AlignedSpeech,
    packed_sounds: Sequence[tuple[Samples, list[int]]],
    stream_count: int,
    random: Generator,
) -> Examples:
    speech = AlignedSpeech(*map(np.asarray, speech))  # Slicing an `np.memmap` is slow.
    sounds = Sounds(
        *(np.split(np.asarray(x), np.cumsum(n, dtype=int))[:-1] for x, n in packed_sounds)
    )
    rooms = ChannelSimulator(
        random, _STREAM_SAMPLES, _ROOMS_PER_JOB, [], WIDE_RATE, sounds.impulse_responses
    )
    probabilities = _compute_sampling_probabilities(speech)
    parts = []
    for sources in random.choice(len(probabilities), (stream_count, 12), p=probabilities):
        signal, labels, spans = _make_stream(random, rooms, sounds, speech, sources)
        recordings = [(rooms.digitise_signal(random, signal), labels)]
        if random.random() < _TRIMMED and len(spans):
            recordings = [_trim_recording(*recordings[0], start, end) for start, end in spans]
        for samples, labels in recordings:
            frames, hops = extract_features(random, samples, WIDEBAND)
            parts.append(Examples(frames[hops < len(labels)], labels[hops[hops < len(labels)]]))
    return _concatenate_examples(parts)


def _compute_sampling_probabilities(speech: AlignedSpeech) -> NDArray[np.float64]:
    """Sample utterances by duration, with more weight on languages that have little speech."""
    hops = np.diff(speech.hop_offsets)
    languages = np.unique(speech.languages, return_inverse=True)[1]
    totals = np.bincount(languages, hops)
    boosts = np.minimum((totals.max() / totals) ** _LANGUAGE_WEIGHT_EXPONENT, _MAX_LANGUAGE_WEIGHT)
    weights = np.maximum(hops, _MIN_SAMPLING_HOPS) * boosts[languages]
    return np.asarray(weights / weights.sum())


def _trim_recording(
    samples: Samples, labels: NDArray[np.uint8], start: int, end: int
) -> tuple[Samples, NDArray[np.uint8]]:
    """Return hops `start` to `end`, with no earlier audio from which to measure the noise.

    The labels extend into the silence with which the engine ends a recording.
    """
    padded = np.pad(labels[start:end], ((0, _PADDING_HOPS), (0, 0)))
    return samples[start * HOP_SAMPLES : end * HOP_SAMPLES], padded


def _make_stream(
    random: Generator,
    rooms: ChannelSimulator,
    sounds: Sounds,
    speech: AlignedSpeech,
    sources: NDArray[np.intp],
) -> _Segment:
    def sample_noise(size: int) -> Signal:
        recordings = choose_item(random, [sounds.noise, sounds.music])
        if not recordings or random.random() > _RECORDED_NOISE:
            return rooms.sample_noise(random, size)
        gain = np.float32(db_to_gain(-random.uniform(*_RECORDED_NOISE_DOWN_DB)))
        return sample_excerpt(random, choose_item(random, recordings), size) * gain

    if random.random() < _SPEECHLESS:
        is_tonal, size = random.random() < 0.3, _STREAM_SAMPLES
        signal = noises.generate_tones(random, size, WIDE_RATE) if is_tonal else sample_noise(size)
        silence = np.zeros((_STREAM_HOPS, 4), np.uint8)
        return _Segment(
            signal / np.float32(compute_rms(signal)), silence, np.zeros((0, 2), np.intp)
        )
    dry, labels, spans = _join_segments(random, speech, sources)
    signal, speed = rooms.apply_channel(random, dry, sample_speed(random))
    labels = labels[(np.arange(len(signal) // HOP_SAMPLES) * speed).astype(np.intp)]
    is_spoken = labels[:, 0] != 0
    signal /= compute_rms(signal) / np.sqrt(max(is_spoken.mean(), 0.05))
    if random.random() < _NOISY:
        signal += sample_noise(len(signal))
    if random.random() < _INTERFERER:
        interferer = sample_excerpt(random, speech.samples.reshape(-1), len(signal))
        signal += interferer * db_to_gain(-random.uniform(*_INTERFERER_DOWN_DB))
        # Away from the foreground speech, the interferer is speech with unknown phones.
        labels[np.convolve(is_spoken, np.ones(12))[: len(is_spoken)] == 0] = UNLABELLED
    if random.random() < _BANGS:
        for start in random.integers(len(signal) - WIDE_RATE // 4, size=3):
            bang = noises.generate_burst(random, WIDE_RATE // 8, WIDE_RATE)
            signal[start : start + len(bang)] += bang * (random.uniform(0.5, 4) / compute_rms(bang))
    return _Segment(signal, labels, np.rint(spans / speed).astype(np.intp))


def _join_segments(random: Generator, speech: AlignedSpeech, sources: NDArray[np.intp]) -> _Segment:
    signal, labels = np.zeros(_STREAM_SAMPLES, np.float32), np.zeros((_STREAM_HOPS, 4), np.uint8)
    hop, tables = int(random.integers(30)), [np.zeros((0, 2), np.intp)]
    for source in sources:
        segment = _cut_segment(random, speech, int(source))
        end = hop + len(segment.labels)
        if end > _STREAM_HOPS - _PADDING_HOPS:
            continue
        signal[hop * HOP_SAMPLES : end * HOP_SAMPLES] = segment.signal
        labels[hop:end] = segment.labels
        tables.append(segment.spans + hop)
        hop = end + (0 if random.random() < _NO_GAP else int(random.integers(*_GAP_HOPS)))
        if hop > _STREAM_HOPS - 40:
            break
    return _Segment(signal, labels, np.concatenate(tables))


def _cut_segment(random: Generator, speech: AlignedSpeech, source: int) -> _Segment:
    """Cut the words around a random one, as far as the nearest pauses or `_MAX_REACH_HOPS`."""
    first_hop, end_hop = speech.hop_offsets[source : source + 2]
    states = speech.states[slice(*speech.state_offsets[source : source + 2])]
    path, boundaries = speech.state_indices[first_hop:end_hop], np.flatnonzero(states == 0)
    word_starts = np.searchsorted(path, boundaries[:-1], "right")
    word_ends = np.searchsorted(path, boundaries[1:])

    is_joined = word_starts[1:] - word_ends[:-1] < _MIN_PAUSE_HOPS
    first = last = centre = int(random.integers(len(word_starts)))
    earliest, latest = word_starts[centre] + np.array([-1, 1]) * _MAX_REACH_HOPS
    while first > 0 and is_joined[first - 1] and word_starts[first - 1] > earliest:
        first -= 1
    while last < len(is_joined) and is_joined[last] and word_ends[last + 1] < latest:
        last += 1
    # The cut takes in a margin of silence where there is one, but none of the adjacent word.
    start = max(word_starts[first] - _MARGIN_HOPS, [0, *word_ends][first])
    end = min(word_ends[last] + _MARGIN_HOPS, [*word_starts, len(path)][last + 1])

    signal = speech.samples[first_hop + start : first_hop + end].astype(np.float32).ravel()
    signal -= signal.mean()
    labels = compute_contexts(states, path[start:end])
    spoken_fraction = max((labels[:, 0] != 0).mean(), 0.3)
    signal *= db_to_gain(random.uniform(-4, 4)) * spoken_fraction**0.5 / (compute_rms(signal) + 10)
    fade = np.linspace(0, 1, HOP_SAMPLES // 2, dtype=np.float32)
    signal[: len(fade)] *= fade
    signal[-len(fade) :] *= fade[::-1]
    return _Segment(signal, labels, np.array([[word_starts[first], word_ends[last]]]) - start)
