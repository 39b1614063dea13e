"""The phoneme encoder: a small network that predicts acoustic embeddings from phones.

It is pre-trained jointly with the acoustic encoder. Only the latter runs on a board.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sayso.training.encoder.network import normalise_l2
from sayso.training.encoder.phones import PHONES, STATES
from sayso.training.encoder.pretrained import Weights

SHARPNESS = 18
"""A step's log odds against other speech are this times its cosine, minus a constant."""

_WIDTH = 128
_ROW_OFFSETS = np.cumsum([0, STATES, PHONES, PHONES])


class PhonemeEncoder(NamedTuple):
    embeddings: Array
    """One row per value of each context field. It is flat so that Muon leaves it to Adam."""
    hidden: Array
    output: Array


def init_phoneme_encoder(random: np.random.Generator, outputs: int) -> PhonemeEncoder:
    def sample_normal(deviation: float, *size: int) -> Array:
        return jnp.asarray(random.normal(0, deviation, size), jnp.float32)

    return PhonemeEncoder(
        sample_normal(0.5, (_ROW_OFFSETS[-1] + PHONES) * _WIDTH),
        sample_normal(_WIDTH**-0.5, _WIDTH, _WIDTH),
        sample_normal(0.3 * _WIDTH**-0.5, _WIDTH, outputs),
    )


def encode_contexts(encoder: PhonemeEncoder, contexts: Array) -> Array:
    """Return unit-length embeddings for contexts[..., 4] from `phones.compute_contexts`."""
    values = encoder.embeddings.reshape(-1, _WIDTH)[contexts + _ROW_OFFSETS].sum(axis=-2)
    values += jax.nn.relu(jax.nn.relu(values) @ encoder.hidden)
    return normalise_l2(values @ encoder.output)


def unpack_phoneme_encoder(weights: Weights) -> PhonemeEncoder:
    return PhonemeEncoder(
        *(jnp.asarray(weights[f"speller_{field}"]) for field in PhonemeEncoder._fields)
    )
