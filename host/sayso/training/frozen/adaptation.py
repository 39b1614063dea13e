"""Discriminative training of templates against their nearest matches in other speech."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from sayso.training.encoder.quantisation import MAX_TEMPLATE_VALUE
from sayso.training.finetuning.dtw import IMPOSSIBLE
from sayso.training.finetuning.objective import compute_hinge
from sayso.training.frozen.templates import Templates, find_peaks, score_template

_ROUNDS, _STEPS_PER_ROUND = 3, 10
_BACKGROUND_NEGATIVES, _COMPETITORS, _EXAMPLES_PER_COMPETITOR = 24, 4, 8
_SHRINKAGE, _SPEAKER_NOISE = 0.85, 0.55
"""Another speaker is simulated by moving an example towards the background's mean, and adding an
offset with the background's covariance."""
_MARGIN, _LOSS_KNEE, _ABSOLUTE_WEIGHT = 2.0, 4.0, 0.3
_OPTIMISER = optax.sgd(0.3, momentum=0.7)
_BIAS_RATE_SCALE = 0.03


def adapt_templates(
    key: Array, templates: Templates, examples: Array, competes: Array, background: Array
) -> Templates:
    """`examples` is [keyword, step, example, output], and `background` [step, stream, output].

    `competes` is [keyword, other]: whether the other's examples are negatives for the keyword.
    """
    others = jnp.hstack(list(examples[:, :, :_EXAMPLES_PER_COMPETITOR]))
    is_negative = competes.repeat(_EXAMPLES_PER_COMPETITOR, axis=1)
    for round_key in jax.random.split(key, _ROUNDS):
        peaks = *find_peaks(templates, background), find_peaks(templates, others)[0]
        templates = _run_round(
            round_key, (templates, examples, is_negative, *peaks), background, others
        )
    return templates


@jax.jit
def _run_round(key: Array, by_keyword: Any, background: Array, others: Array) -> Templates:
    mean = background.mean(axis=(0, 1))
    deviations = (background[0] - background[-1]) / 2**0.5

    def adapt_template(inputs: Any) -> Templates:
        template, positives, is_negative, scores, ends, other_scores = inputs
        streams = lax.top_k(scores, _BACKGROUND_NEGATIVES)[1]
        steps = ends[streams] + jnp.arange(1 - len(positives), 1)[:, None]
        nearest = lax.top_k(jnp.where(is_negative, other_scores, IMPOSSIBLE), _COMPETITORS)[1]
        competitors = others[:, nearest] * is_negative[nearest, None]
        negatives = jnp.hstack([background[steps.clip(0), streams], competitors])

        def compute_loss(parameters: tuple[Array, Array], step_key: Array) -> Array:
            offsets = jax.random.choice(step_key, deviations, positives.shape[1:2])
            shifted = mean + _SHRINKAGE * (positives - mean) + _SPEAKER_NOISE * offsets
            sequences = jnp.hstack([negatives, shifted * positives.any(axis=-1, keepdims=True)])
            best = score_template(Templates(*parameters, template.lengths), sequences).max(axis=0)
            negative, positive = jnp.split(best, [negatives.shape[1]])
            negative = jax.nn.logsumexp(negative)
            relative, miss, false_accept = (
                compute_hinge(excess, _LOSS_KNEE).mean()
                for excess in (negative + _MARGIN - positive, _MARGIN - positive, negative)
            )
            return relative + _ABSOLUTE_WEIGHT * (miss + false_accept)

        def run_step(state: Any, step_key: Array) -> tuple[Any, None]:
            (vectors, bias), optimiser = state
            gradient = jax.grad(compute_loss)((vectors, bias), step_key)
            updates, optimiser = _OPTIMISER.update(gradient, optimiser)
            vectors = (vectors + updates[0]).clip(-MAX_TEMPLATE_VALUE, MAX_TEMPLATE_VALUE)
            return ((vectors, bias + _BIAS_RATE_SCALE * updates[1]), optimiser), None

        state = template[:2], _OPTIMISER.init(template[:2])
        vectors, bias = lax.scan(run_step, state, jax.random.split(key, _STEPS_PER_ROUND))[0][0]
        return Templates(vectors, bias, template.lengths)

    adapted: Templates = lax.map(adapt_template, by_keyword)
    return adapted
