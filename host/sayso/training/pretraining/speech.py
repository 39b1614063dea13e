"""Transcribed utterances, aligned with their phones and packed into flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sayso.audio import WIDE_RATE, Samples
from sayso.base.progress import map_on_all_cores
from sayso.engine import compute_features, count_hop_samples
from sayso.training.encoder.phones import parse_ipa, to_states
from sayso.training.encoder.pretrained import WIDEBAND
from sayso.training.pretraining.alignment import MAX_FRAMES, AlignmentInput, align_utterances

HOP_SAMPLES = count_hop_samples(WIDE_RATE)

_ALIGNMENT_ROUNDS = 12
_LOUD_RANGE_DB, _MARGIN_HOPS = 28, 12
_REJECTED_FRACTION = 0.05
"""The utterances that fit their text worst were mostly misread, or mispronounced by espeak-ng."""


class TranscribedAudio(NamedTuple):
    samples: Samples
    """At `WIDE_RATE`."""
    ipa: str
    language: str


class AlignedSpeech(NamedTuple):
    """Flat arrays, which worker processes share by memory mapping."""

    samples: NDArray[np.int16]
    """[hop, sample]"""
    state_indices: NDArray[np.intp]
    """[hop]: non-decreasing index into the utterance's states."""
    hop_offsets: NDArray[np.intp]
    """[utterance + 1]"""
    states: NDArray[np.intp]
    state_offsets: NDArray[np.intp]
    languages: NDArray[np.str_]


def align_speech(utterances: Sequence[TranscribedAudio], random: Generator) -> AlignedSpeech:
    """Align the utterances, and drop those that are too long or do not match their text."""
    prepared = map_on_all_cores(_prepare_utterance, utterances, "Computing features")
    usable = [(item, *result) for item, result in zip(utterances, prepared, strict=True) if result]
    paths, fits = align_utterances([item[1] for item in usable], random, _ALIGNMENT_ROUNDS)
    samples, state_indices, states, languages = [], [], [], []
    for index in np.flatnonzero(fits >= np.quantile(fits, _REJECTED_FRACTION)):
        utterance, alignment_input, hops = usable[index]
        samples.append(_split_into_hops(utterance.samples))
        # The front end gives no frame for a quiet hop, which keeps the state of the frame before.
        latest_frames = np.searchsorted(hops, np.arange(len(samples[-1])), "right") - 1
        state_indices.append(paths[index][latest_frames.clip(0)])
        states.append(alignment_input.states)
        languages.append(utterance.language)
    return AlignedSpeech(
        np.concatenate(samples),
        np.concatenate(state_indices),
        np.cumsum([0, *map(len, samples)]),
        np.concatenate(states),
        np.cumsum([0, *map(len, states)]),
        np.array(languages),
    )


def trim_silence(samples: Samples) -> Samples:
    """Return `samples` from `_MARGIN_HOPS` before the first loud hop to as many after the last."""
    by_hop = _split_into_hops(samples)
    if not len(by_hop) or not len(loud := np.flatnonzero(_find_loud_hops(by_hop))):
        return samples[:0]
    return by_hop[max(loud[0] - _MARGIN_HOPS, 0) : loud[-1] + _MARGIN_HOPS + 1].ravel()


def _find_loud_hops(by_hop: NDArray[np.int16]) -> NDArray[np.bool_]:
    levels_db = 10 * np.log10(by_hop.var(axis=1, dtype=np.float32) + 1)
    floor_db, peak_db = np.quantile(levels_db, [0.05, 0.97])
    return np.asarray(levels_db > max(peak_db - _LOUD_RANGE_DB, floor_db + 8))


def _split_into_hops(samples: Samples) -> NDArray[np.int16]:
    return samples[: len(samples) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)


def _prepare_utterance(
    utterance: TranscribedAudio,
) -> tuple[AlignmentInput, NDArray[np.uint32]] | None:
    """Return the aligner's input and each frame's hop, or None if it cannot be aligned."""
    states, by_hop = to_states(parse_ipa(utterance.ipa)), _split_into_hops(utterance.samples)
    frames, hops = compute_features(utterance.samples, WIDEBAND)
    frames, hops = frames[hops < len(by_hop)], hops[hops < len(by_hop)]
    if not 2 < len(states) <= len(frames) <= MAX_FRAMES:
        return None
    is_loud = _find_loud_hops(by_hop)[hops]
    return (AlignmentInput(frames, is_loud, states), hops) if is_loud.any() else None
