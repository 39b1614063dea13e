"""Random keywords: runs of the phones that a batch's excerpts hold, and near misses of them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from sayso.training.encoder.phones import FIRST_CONSONANT, SILENCE

MIN_PHONES, MAX_PHONES = 3, 11
CONTEXT_PHONES = 2
"""Before a keyword. One more follows it."""
EXCERPT_PHONES = 64

_WORD_ONSET_WEIGHT = 4
_MAX_EDITS = 3


class Keywords(NamedTuple):
    """Excerpt i holds keyword i."""

    phones: Array
    """[keyword, phone], which starts `CONTEXT_PHONES` before the keyword."""
    near_miss_phones: Array
    phone_counts: Array
    """Under `MIN_PHONES` where the excerpt holds no keyword."""
    occurs: Array
    """[keyword, excerpt]: whether the excerpt holds the keyword's phones."""


def sample_keywords(key: Array, spoken: Array, first: Array, end: Array) -> Keywords:
    """Choose a run without silence from spoken[excerpt, first[excerpt] : end[excerpt]].

    `first` is at least `CONTEXT_PHONES`. A run need not be whole words, so that the encoder does
    not learn the corpus's vocabulary.
    """
    keys, positions = jax.random.split(key, 3), jnp.arange(EXCERPT_PHONES)
    offsets = jnp.arange(-CONTEXT_PHONES, MAX_PHONES + 1)
    inner = slice(CONTEXT_PHONES, -1)
    windows = spoken.take(positions[:, None] + offsets, axis=1, mode="clip")
    indices = positions[:, None] + offsets[inner]
    is_inside = (indices >= first[:, None, None]) & (indices < end[:, None, None])
    run_lengths = ((windows[..., inner] != SILENCE) & is_inside).cumprod(axis=-1).sum(axis=-1)
    weights = jnp.where(windows[..., CONTEXT_PHONES - 1] == SILENCE, _WORD_ONSET_WEIGHT, 1)
    starts = jax.random.categorical(keys[0], jnp.log(weights * (run_lengths >= MIN_PHONES) + 1e-9))
    chosen = jnp.arange(len(spoken)), starts
    max_counts = jax.random.randint(keys[1], starts.shape, MIN_PHONES + 1, MAX_PHONES + 1)
    phones, counts = windows[chosen], jnp.minimum(run_lengths[chosen], max_counts)

    is_unused = offsets[inner] >= counts[:, None]
    matches = (windows[..., inner] == phones[:, None, None, inner]) | is_unused[:, None, None]
    occurs = matches.all(axis=-1).any(axis=-1)
    return Keywords(phones, _substitute_phones(keys[2], phones, counts), counts, occurs)


def _substitute_phones(key: Array, phones: Array, counts: Array) -> Array:
    """Replace up to `_MAX_EDITS` adjacent phones by vowels or consonants, as they were."""
    keys, offsets = jax.random.split(key, 4), jnp.arange(phones.shape[1]) - CONTEXT_PHONES
    is_consonant = phones >= FIRST_CONSONANT
    vowels, consonants = (
        jax.random.choice(subkey, phones.ravel(), phones.shape, p=mask.ravel() / (mask.sum() + 1))
        for subkey, mask in zip(
            keys, ((phones != SILENCE) & ~is_consonant, is_consonant), strict=False
        )
    )
    edit_counts = jax.random.randint(keys[2], counts.shape, 1, _MAX_EDITS + 1)
    starts = jax.random.randint(keys[3], counts.shape, 0, counts - edit_counts + 1)
    is_edited = (offsets >= starts[:, None]) & (offsets < (starts + edit_counts)[:, None])
    return jnp.where(is_edited, jnp.where(is_consonant, consonants, vowels), phones)
