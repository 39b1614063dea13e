"""Random batches of excerpts, assembled on the accelerator if there is one."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from sayso.engine.frames import AUXILIARY_FEATURES, FEATURES, HIGH_BAND_FEATURES
from sayso.model import FrontEnd
from sayso.training.augmentation.distortion import Distortion
from sayso.training.encoder.network import DELAY_HOPS, HOPS_PER_STEP
from sayso.training.encoder.phones import SILENCE
from sayso.training.encoder.pretrained import WIDEBAND
from sayso.training.pretraining.examples import UNLABELLED, Examples
from sayso.training.pretraining.keywords import (
    CONTEXT_PHONES,
    EXCERPT_PHONES,
    Keywords,
    sample_keywords,
)

EXCERPT_STEPS = 96
WARM_UP_STEPS = 4
"""An excerpt starts with no history, so no loss counts its first steps."""

_EXCERPT_HOPS = EXCERPT_STEPS * HOPS_PER_STEP
_DISTORTION = 0.6
_LOG_TEMPOS, _SLOW_LOG_TEMPOS, _SLOW_FRACTION = (-0.3, 0.1), (-0.7, -0.3), 0.08
"""Commands are spoken more slowly than sentences are read."""
_RHYTHM_DEVIATION, _RHYTHM_HOPS = 0.13, 6


class Corpus(NamedTuple):
    """`Examples`, their phones, and the arrays of a `Distortion`."""

    frames: Array
    labels: Array
    phones: Array
    """In the order spoken, with `SILENCE` for each pause."""
    phone_indices: Array
    """[frame]: the index into `phones`."""
    transforms: Array
    offsets: Array


class Batch(NamedTuple):
    frames: Array
    """[hop, excerpt, feature]"""
    labels: Array
    """[step, excerpt, 4], for the sound that each step's vector describes."""
    keywords: Keywords


def load_corpus(examples: Examples, random: Generator) -> Corpus:
    frames, labels = examples
    phones = np.where(labels[:, 0] == UNLABELLED, SILENCE, labels[:, 0] // 2).astype(np.uint8)
    is_onset = phones != np.roll(phones, 1)
    is_onset[0] = True
    distortion = Distortion(random, _EXCERPT_HOPS, WIDEBAND, _DISTORTION)
    spoken = phones[is_onset], np.cumsum(is_onset, dtype=np.int32) - 1
    arrays = frames, labels, *spoken, distortion.transforms, distortion.offsets
    return Corpus(*map(jnp.asarray, arrays))


def select_features(frames: Array, front_end: FrontEnd) -> Array:
    """Reduce the large encoder's frames to those that `front_end` gives."""
    end = FEATURES + AUXILIARY_FEATURES
    if not front_end.cues:
        return jnp.concatenate([frames[..., :FEATURES], frames[..., end:]], axis=-1)
    is_wide = front_end == WIDEBAND
    return frames if is_wide else frames.at[..., end - HIGH_BAND_FEATURES : end].set(0)


def sample_batch(corpus: Corpus, key: Array, size: int) -> Batch:
    """Return `size` excerpts, each with a random tempo and `Distortion`."""
    keys, hop_count = iter(jax.random.split(key, 8)), DELAY_HOPS + _EXCERPT_HOPS

    def sample_uniform(low: float, high: float) -> Array:
        return jax.random.uniform(next(keys), (size,), float, low, high)

    starts = jax.random.randint(next(keys), (size,), hop_count, len(corpus.frames) - 2 * hop_count)
    is_slow = sample_uniform(0, 1) < _SLOW_FRACTION
    log_tempos = jnp.where(is_slow, sample_uniform(*_SLOW_LOG_TEMPOS), sample_uniform(*_LOG_TEMPOS))
    rhythm = jax.random.normal(next(keys), (hop_count // _RHYTHM_HOPS + 1, size))
    rhythm = _RHYTHM_DEVIATION * rhythm.repeat(_RHYTHM_HOPS, axis=0)[:hop_count]
    hops = starts + jnp.rint(jnp.exp(log_tempos + rhythm).cumsum(axis=0)).astype(int)

    transforms = jax.random.choice(next(keys), corpus.transforms, (size,))
    offsets = jax.random.choice(next(keys), corpus.offsets, (size,)).swapaxes(0, 1)
    frames = jnp.einsum("hef,efg->heg", corpus.frames[hops[DELAY_HOPS:]] * 1.0, transforms)

    described = hops[HOPS_PER_STEP - 1 : _EXCERPT_HOPS : HOPS_PER_STEP]
    indices = corpus.phone_indices[described]
    origins = indices[0] - CONTEXT_PHONES
    spoken = corpus.phones[origins[:, None] + jnp.arange(EXCERPT_PHONES)].astype(int)
    first, end = indices[WARM_UP_STEPS] + 1 - origins, indices[-1] - origins
    keywords = sample_keywords(next(keys), spoken, first, end.clip(max=EXCERPT_PHONES - 1))
    return Batch((frames + offsets).clip(-127, 127), corpus.labels[described], keywords)
