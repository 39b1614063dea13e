"""The vectors of a grammar's states.

The encoders were pre-trained so that `SHARPNESS * vector @ embedding`, less its log partition
function over all speech, is the log likelihood ratio of a phone state against any speech.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from sklearn.cluster import KMeans

from sayso.training.encoder.background_model import generate_vectors, unpack_background_model
from sayso.training.encoder.phoneme_encoder import (
    SHARPNESS,
    encode_contexts,
    unpack_phoneme_encoder,
)
from sayso.training.encoder.phones import SILENCE, compute_contexts, to_states
from sayso.training.encoder.pretrained import Weights
from sayso.training.sentences.lexicon import Phones
from sayso.training.sentences.phone_graph import Unit

Floats = NDArray[np.float32]

SCORE_UNIT = 8
"""The search's score for one unit of log likelihood ratio."""
_VECTOR_UNIT = SHARPNESS * SCORE_UNIT * 128 / 127
_STREAM_STEPS, _STREAM_COUNT = 100, 300
_BATCH_ROWS = 1024
# These values were chosen on development speech.
_PAUSE_WEIGHT = 0.15
_IMPOSTOR_SCORE = 2.0
"""The best path of a grammar through other speech gains about this much per step."""
_SILENCE_SCORE, _SILENCE_QUANTILE = 0.0, 0.9


@dataclass(frozen=True, eq=False)
class AcousticModel:
    weights: Weights
    embeddings: Floats
    """A sample of the encoder's output on background audio."""
    seed: int

    @staticmethod
    def from_weights(weights: Weights, seed: int) -> "AcousticModel":
        generator, random = unpack_background_model(weights), np.random.default_rng(seed)
        streams = generate_vectors(generator, random, _STREAM_STEPS, _STREAM_COUNT)
        return AcousticModel(weights, streams.reshape(-1, streams.shape[-1]), seed)

    def encode_contexts(self, contexts: NDArray[np.integer]) -> Floats:
        """Return a unit vector for each of contexts[row, 4]. Equal batches share a compilation."""
        encoder = unpack_phoneme_encoder(self.weights)
        padded = np.pad(contexts.astype(np.uint8), ((0, -len(contexts) % _BATCH_ROWS), (0, 0)))
        batches = np.split(padded, len(padded) // _BATCH_ROWS)
        vectors = [jax.jit(encode_contexts)(encoder, batch) for batch in batches]
        return np.concatenate(vectors)[: len(contexts)]

    def encode_silence(self) -> Floats:
        return np.asarray(self.encode_contexts(np.zeros((1, 4), np.uint8))[0])

    def compute_log_partitions(self, vectors: Floats) -> Floats:
        """Return the log of the mean of `exp(SHARPNESS * vector @ embedding)`, for each vector."""
        batches = np.array_split(vectors, -(-len(vectors) // _BATCH_ROWS))
        sums = [logsumexp(SHARPNESS * batch @ self.embeddings.T, axis=1) for batch in batches]
        return np.asarray(np.concatenate(sums) - np.log(len(self.embeddings)), np.float32)

    def encode_units(self, units: Sequence[Unit]) -> list[Floats]:
        """Return vectors[state, output] for each unit, averaged over its contexts and pauses.

        The effects of the left and of the right context are taken to be additive.
        """
        terms = [_weigh_contexts(unit) for unit in units]
        keys = list(dict.fromkeys(key for weights in terms for key in weights))
        contexts = [_list_contexts(*key) for key in keys]
        edges = np.cumsum([len(rows) for rows in contexts[:-1]], dtype=int)
        encoded = np.split(self.encode_contexts(np.concatenate(contexts)), edges)
        vectors = dict(zip(keys, encoded, strict=True))
        sums = (
            np.sum([w * vectors[key] for key, w in weights.items()], axis=0) for weights in terms
        )
        return [normalize_rows(total) for total in sums]

    def cluster_vectors(self, vectors: Floats, max_count: int) -> tuple[Floats, NDArray[np.intp]]:
        """Return at most `max_count` centres, and the index of each vector's centre."""
        distinct, labels, counts = np.unique(
            vectors.round(4), axis=0, return_inverse=True, return_counts=True
        )
        if len(distinct) <= max_count:
            return distinct, labels.ravel()
        clusters = KMeans(max_count, n_init=1, random_state=self.seed % 2**32)
        assigned = clusters.fit_predict(distinct, sample_weight=counts)
        return normalize_rows(clusters.cluster_centers_), assigned[labels.ravel()]

    def quantize_vectors(self, states: Floats) -> tuple[NDArray[np.int8], NDArray[np.int16]]:
        """Return the engine's `vectors` and `biases_q3`: those of silence, then of `states`."""
        rounded = np.rint(np.vstack([self.encode_silence(), states]) * _VECTOR_UNIT).clip(-127, 127)
        vectors = (rounded / _VECTOR_UNIT).astype(np.float32)
        biases = -self.compute_log_partitions(vectors) - _IMPOSTOR_SCORE
        # The partition function of silence would depend on how much of it the sample has.
        biases[0] = _SILENCE_SCORE - SHARPNESS * np.quantile(
            self.embeddings @ vectors[0], _SILENCE_QUANTILE
        )
        return rounded.astype(np.int8), np.rint(biases * SCORE_UNIT).astype(np.int16)


def normalize_rows(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)


def _weigh_contexts(unit: Unit) -> dict[tuple[Phones, Phones, Phones], float]:
    """Return the weight of each (left context, phones, right context). They sum to 1."""
    weights: dict[tuple[Phones, Phones, Phones], float] = {
        **{
            (left, unit.phones, ()): (1 - _PAUSE_WEIGHT) / len(unit.left_contexts)
            for left in unit.left_contexts
        },
        **{
            ((), unit.phones, right): (1 - _PAUSE_WEIGHT) / len(unit.right_contexts)
            for right in unit.right_contexts
        },
    }
    return weights | {((), unit.phones, ()): 1 - sum(weights.values())}


def _list_contexts(left: Phones, phones: Phones, right: Phones) -> NDArray[np.uint8]:
    """Return the context of each state of `phones`, between the phones `left` and `right`."""
    before = to_states([SILENCE, *left])
    states = np.concatenate([before, to_states([*phones, *right, SILENCE])])
    return compute_contexts(states, np.arange(len(states)))[len(before) :][: 2 * len(phones)]
