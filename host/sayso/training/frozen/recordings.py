"""Augmented utterances as the encoder's vectors, and the templates that average them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from sayso.model.frames import MAX_TUNED_FRAMES
from sayso.training.augmentation.speech import Utterance, generate_babble
from sayso.training.augmentation.streams import AugmentationConfig, Kind, StreamGenerator
from sayso.training.encoder.network import Layers, normalise_l2
from sayso.training.encoder.quantisation import MAX_TEMPLATE_VALUE
from sayso.training.finetuning.objective import encode_excerpts
from sayso.training.finetuning.plan import Plan
from sayso.training.finetuning.pool import ExcerptPool
from sayso.training.frozen.templates import Templates, score_template

_AUGMENTATION = AugmentationConfig(channel=0.9, noise=0.2, overlapping_speech=0, adjacent_speech=0)
_STREAMS_PER_KEYWORD, _EXCERPTS_PER_STREAM = 20, 2
_DISTORTION = 0.6
_REALIGNMENTS, _SPAN_MARGIN_STEPS = 2, 0.5
_FRAME_GAIN, _BIAS_FRACTION = 3.7, 0.88
"""A frame scores `_FRAME_GAIN` log odds more on its examples than on the mean background."""


class Examples(NamedTuple):
    vectors: Array
    """[keyword, step, example, output], zero outside the keyword."""
    spans: Array
    """[keyword, example, 2]: the keyword's first and last step."""


def embed_utterances(
    random: Generator, plan: Plan, layers: Layers, utterances: Sequence[Utterance]
) -> Examples:
    """Return equally many augmented examples of each label in `utterances`, in label order."""
    rate, labels = utterances[0].rate, np.array([utterance.label for utterance in utterances])
    babble = [generate_babble(random, utterances, 10 * rate)]
    generator = StreamGenerator(random, babble, [], None, rate, _AUGMENTATION)
    groups = [random.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels)]
    chosen = random.permutation(np.ravel([np.resize(g, _STREAMS_PER_KEYWORD) for g in groups]))
    pool = ExcerptPool(random, plan.front_end, plan.excerpt_hops, _DISTORTION)
    pool.add(random, generator.generate_positives([utterances[index] for index in chosen]))
    command_labels = np.where(pool.entries["kind"] == Kind.COMMAND, pool.entries["label"], -1)
    encode, parts = jax.jit(encode_excerpts), []
    for label in np.unique(labels):
        indices = np.flatnonzero(command_labels == label).repeat(_EXCERPTS_PER_STREAM)
        parts.append(encode(layers, pool.extract_excerpts(random, indices)))
    vectors, spans = (np.stack(arrays) for arrays in zip(*parts, strict=True))
    # Silence is more alike than any phone, so free paths would drift into it.
    steps = np.arange(vectors.shape[1])[:, None]
    starts, ends = np.moveaxis(spans[:, None], -1, 0)
    is_inside = (steps >= starts - _SPAN_MARGIN_STEPS) & (steps < ends + _SPAN_MARGIN_STEPS)
    return Examples(jnp.asarray(vectors * is_inside[..., None]), jnp.asarray(spans))


@jax.jit
@partial(jax.vmap, in_axes=(0, 0, 0, None))
def average_examples(examples: Examples, lengths: Array, prior: Array, mean: Array) -> Templates:
    """Average each keyword's examples along their best paths, from a uniform alignment.

    `prior` is [keyword, frame, output], and is added to the unit directions. These are orthogonal
    to the background's `mean` vector, which says nothing about a keyword.
    """
    vectors, (starts, ends) = examples.vectors, examples.spans.T[..., None]
    fractions = jnp.minimum((jnp.arange(MAX_TUNED_FRAMES) + 0.5) / lengths, 1)
    centres = starts + fractions * (ends - starts - 1)
    weights = jnp.maximum(1.2 - abs(jnp.arange(len(vectors))[:, None, None] - centres), 0)
    sums = normalise_l2(jnp.einsum("tef,teo->efo", weights, vectors)).sum(axis=0)

    def compute_mean_cosine(directions: Array) -> Array:
        template = Templates(directions, jnp.zeros(()), lengths)
        return score_template(template, vectors).max(axis=0).mean() / lengths

    def remove_mean(values: Array) -> Array:
        return normalise_l2(values - jnp.outer(values @ mean, mean) / (mean @ mean))

    directions = remove_mean(remove_mean(sums) + prior)
    for _ in range(_REALIGNMENTS):
        # The gradient of the best paths' scores is the sum of the vectors along them.
        sums = lengths * jax.grad(compute_mean_cosine)(directions)
        directions = remove_mean(remove_mean(sums) + prior)
    scaled = directions * _FRAME_GAIN / compute_mean_cosine(directions)
    bias = jnp.asarray(-_BIAS_FRACTION * _FRAME_GAIN)
    return Templates(scaled.clip(-MAX_TEMPLATE_VALUE, MAX_TEMPLATE_VALUE), bias, lengths)
