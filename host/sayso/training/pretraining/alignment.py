"""Forced alignment from a flat start: the phone state of each hop of a transcribed utterance.

A frame classifier and Viterbi realignment alternate. The initial labels divide each utterance's
loud frames evenly among its states.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from numpy.random import Generator
from numpy.typing import NDArray

from sayso.base.progress import track_progress
from sayso.training.encoder.phones import STATES

_CONTEXT_HOPS = np.array([-9, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6, 9])
_HIDDEN_WIDTHS = (256, 256)
_STEPS_PER_ROUND, _MAX_BATCH_SIZE = 500, 1024
_PADDED_LENGTHS = (128, 384, 1024)
"""Few array shapes keep the number of compilations small."""
MAX_FRAMES = _PADDED_LENGTHS[-1] - 1
_FRAMES_PER_BATCH = 1 << 15
_EARLY_BATCHES = 40
"""Realignment dominates the time, so all rounds but the last use only some batches."""
_PRIOR_WEIGHT = 0.8
_IMPOSSIBLE = -1e9
_OPTIMISER = optax.adam(optax.cosine_decay_schedule(2e-3, _STEPS_PER_ROUND, 0.03))

Classifier = list[tuple[Array, Array]]


class AlignmentInput(NamedTuple):
    frames: NDArray[np.int8]
    """[frame, feature], at most `MAX_FRAMES` and no fewer than the states."""
    is_loud: NDArray[np.bool_]
    states: NDArray[np.intp]


def align_utterances(
    utterances: Sequence[AlignmentInput], random: Generator, round_count: int
) -> tuple[list[NDArray[np.intp]], NDArray[np.float64]]:
    """Return each frame's index into its utterance's `states`, and each utterance's fit.

    The fit is the mean log ratio of the aligned state's posterior to the best state's.
    """
    frames = jnp.asarray(np.concatenate([item.frames for item in utterances]))
    lengths = np.array([len(item.frames) for item in utterances])
    starts = np.cumsum(lengths) - lengths
    paths = [_make_uniform_path(item) for item in utterances]
    widths = (len(_CONTEXT_HOPS) * frames.shape[1], *_HIDDEN_WIDTHS, STATES)
    classifier = [
        (jnp.asarray(random.normal(0, inputs**-0.5, (inputs, outputs))), jnp.zeros(outputs))
        for inputs, outputs in pairwise(widths)
    ]
    batches = _make_batches(utterances, lengths)
    batch_size = min(_MAX_BATCH_SIZE, len(frames) // 200)
    fits = np.zeros(len(utterances))
    early = [batches[index] for index in random.permutation(len(batches))[:_EARLY_BATCHES]]
    members = np.unique(np.concatenate([indices for indices, _ in early]))
    pool = np.concatenate([starts[index] + np.arange(lengths[index]) for index in members])
    for remaining in track_progress(range(round_count, 0, -1), "Aligning"):
        labels = np.concatenate([u.states[path] for u, path in zip(utterances, paths, strict=True)])
        samples = random.choice(pool, (_STEPS_PER_ROUND, batch_size))
        classifier = _train_classifier(classifier, frames, labels, samples)
        log_priors = np.log((np.bincount(labels[pool], minlength=STATES) + 100) / len(pool))
        for indices, states in early if remaining > 1 else batches:
            arguments = starts[indices], lengths[indices], states, log_priors
            batch_paths, fits[indices] = jax.device_get(_realign(classifier, frames, *arguments))
            for index, path in zip(indices, batch_paths, strict=True):
                paths[index] = path[: lengths[index]]
    return paths, fits


def find_best_path(scores: Array, states: Array, frame_count: Array) -> Array:
    """Viterbi decoding of scores[frame, index into `states`]; return each frame's index.

    `states` is padded with -1. Silence, state 0, may be skipped, and comes first and last.
    `scores` has more rows than `frame_count`, so that the last silence can be skipped too.
    """

    def step_forward(best: Array, frame_scores: Array) -> tuple[Array, Array]:
        padded = jnp.pad(best, (2, 0), constant_values=_IMPOSSIBLE)
        skip = jnp.where(jnp.roll(states == 0, 1), padded[:-2], _IMPOSSIBLE)
        candidates = jnp.stack([best, padded[1:-1], skip])
        return candidates.max(axis=0) + frame_scores, candidates.argmax(axis=0).astype(jnp.int8)

    def step_back(index: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        frame, moves = inputs
        return jnp.where(frame <= frame_count, index - moves[index], index), index

    _, moves = lax.scan(step_forward, jnp.where(jnp.arange(len(states)), _IMPOSSIBLE, 0), scores)
    last = (states >= 0).sum() - 1
    return lax.scan(step_back, last, (jnp.arange(len(moves)), moves), reverse=True)[1]


def _make_batches(
    utterances: Sequence[AlignmentInput], lengths: NDArray[np.intp]
) -> list[tuple[NDArray[np.intp], NDArray[np.int32]]]:
    """Group the utterances by length; return each group's indices and padded states."""
    batches = []
    for shorter, padded_length in pairwise((0, *_PADDED_LENGTHS)):
        members = np.flatnonzero((lengths >= shorter) & (lengths < padded_length))
        size = max(min(_FRAMES_PER_BATCH // padded_length, len(members)), 1)
        for indices in np.resize(members, (-(-len(members) // size), size)):
            states = np.full((size, padded_length), -1, np.int32)
            for row, index in zip(states, indices, strict=True):
                row[: len(utterances[index].states)] = utterances[index].states
            batches.append((indices, states))
    return batches


def _make_uniform_path(utterance: AlignmentInput) -> NDArray[np.intp]:
    spoken, is_loud = np.flatnonzero(utterance.states), utterance.is_loud
    indices = (np.cumsum(is_loud) - 1).clip(0) * len(spoken) // is_loud.sum()
    return np.where(is_loud, spoken[indices], 0)


def _classify_frames(classifier: Classifier, frames: Array, indices: Array) -> Array:
    """Return the log posterior of each state for `frames[indices]`."""
    context = frames.take(indices[:, None] + _CONTEXT_HOPS, axis=0, mode="clip")
    values = context.reshape(len(indices), -1) / 32
    for weights, biases in classifier[:-1]:
        values = jax.nn.relu(values @ weights + biases)
    return jax.nn.log_softmax(values @ classifier[-1][0] + classifier[-1][1])


@jax.jit
def _train_classifier(
    classifier: Classifier, frames: Array, labels: Array, batches: Array
) -> Classifier:
    def compute_loss(parameters: Classifier, indices: Array) -> Array:
        log_posteriors = _classify_frames(parameters, frames, indices)
        return -(log_posteriors * jax.nn.one_hot(labels[indices], STATES)).sum(axis=1).mean()

    def run_step(state: Any, indices: Array) -> tuple[Any, None]:
        updates, optimiser = _OPTIMISER.update(jax.grad(compute_loss)(state[0], indices), state[1])
        return (optax.apply_updates(state[0], updates), optimiser), None

    trained: Classifier = lax.scan(run_step, (classifier, _OPTIMISER.init(classifier)), batches)[0][
        0
    ]
    return trained


@jax.jit
def _realign(
    classifier: Classifier,
    frames: Array,
    starts: Array,
    lengths: Array,
    states: Array,
    log_priors: Array,
) -> tuple[Array, Array]:
    def realign_utterance(start: Array, length: Array, states: Array) -> tuple[Array, Array]:
        frame_indices = jnp.arange(len(states))
        posteriors = _classify_frames(classifier, frames, start + frame_indices)
        path = find_best_path((posteriors - _PRIOR_WEIGHT * log_priors)[:, states], states, length)
        is_spoken = (states[path] > 0) & (frame_indices < length)
        ratios = posteriors[frame_indices, states[path]] - posteriors.max(axis=1)
        return path, ratios.mean(where=is_spoken)

    return jax.vmap(realign_utterance)(starts, lengths, states)
