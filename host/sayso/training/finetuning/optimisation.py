"""Gradient descent, compiled as one round of batches per call."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from sayso.training.encoder.quantisation import MAX_TEMPLATE_VALUE
from sayso.training.finetuning import objective
from sayso.training.finetuning.objective import Parameters, Vocabulary
from sayso.training.finetuning.pool import Excerpts

_EMA_RATE = 0.02
_TEMPLATE_RATE = 0.03
# Muon orthogonalises the update of each matrix, and uses Adam for all other parameters. Without
# weight decay, a long run at a high rate lets each block's scale exceed the previous one's by more
# than the engine's residual shift can compensate.
_OPTIMISER = optax.chain(optax.clip_by_global_norm(5.0), optax.contrib.muon(1.0, weight_decay=0.05))


class TrainState(NamedTuple):
    parameters: Parameters
    averaged: Parameters
    """A moving average over about 50 steps, for evaluation while the learning rate is high."""
    optimiser: Any


@jax.jit
def init_state(parameters: Parameters) -> TrainState:
    return TrainState(parameters, parameters, _OPTIMISER.init(parameters))


@jax.jit
def run_round(
    initial: TrainState,
    vocabulary: Vocabulary,
    batches: Excerpts,
    schedule: Array,
    encoder_rate: float,
    template_rates: Array,
) -> tuple[TrainState, Array]:
    """Run one step per batch, with the rates scaled by `schedule`; return each excerpt's loss."""

    def compute_mean_loss(parameters: Parameters, batch: Excerpts) -> tuple[Array, Array]:
        losses = objective.compute_losses(parameters, vocabulary, batch)
        return losses.mean(), losses

    def apply_step(state: TrainState, inputs: tuple[Excerpts, Array]) -> tuple[TrainState, Array]:
        batch, scale = inputs
        old = state.parameters
        gradient, losses = jax.grad(compute_mean_loss, has_aux=True)(old, batch)
        updates, optimiser = _OPTIMISER.update(gradient, state.optimiser, old)
        rates = scale * _TEMPLATE_RATE * template_rates
        templates = old.templates + rates[:, None, None] * updates.templates
        new = Parameters(
            jax.tree.map(lambda x, dx: x + scale * encoder_rate * dx, old.layers, updates.layers),
            jnp.clip(templates, -MAX_TEMPLATE_VALUE, MAX_TEMPLATE_VALUE),
            old.biases + rates * updates.biases,
        )
        averaged = optax.incremental_update(new, state.averaged, _EMA_RATE)
        return TrainState(new, averaged, optimiser), losses

    return lax.scan(apply_step, initial, (batches, schedule))
