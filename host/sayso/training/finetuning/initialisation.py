"""Initial templates: from each keyword's transcription, or else the mean of its utterances."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from sayso.training.encoder.network import Layers, normalise_l2
from sayso.training.encoder.phoneme_encoder import SHARPNESS
from sayso.training.finetuning.objective import Parameters, encode_excerpts
from sayso.training.finetuning.pool import Excerpts

TEXT_FRAME_NORM = 6.0
"""The norm of each frame's vector, in log odds."""
_BIAS_FRACTION = 0.9
_TEXT_LOG_ODDS = 2.5
"""The log odds against background speech at which a text-defined frame scores zero."""


@jax.jit
def align_uniformly(layers: Layers, excerpts: Excerpts, positions: Array) -> Array:
    """Return [excerpt, frame, output]: the embeddings at positions[keyword, frame], in [0, 1]."""
    embeddings, spans = encode_excerpts(layers, excerpts)
    centres = spans[:, :1] + positions[excerpts.labels] * (spans[:, 1:] - spans[:, :1] - 1)
    weights = jnp.maximum(1.5 - abs(jnp.arange(len(embeddings))[:, None, None] - centres), 0)
    return normalise_l2(jnp.einsum("tef,teo->efo", weights, embeddings))


@jax.jit
def init_from_utterances(layers: Layers, aligned: Array, used: Array) -> Parameters:
    """Average aligned[keyword, utterance, frame, output] over the mask used[keyword, frame]."""
    means = aligned.mean(axis=1)
    templates = TEXT_FRAME_NORM * normalise_l2(means) * used[..., None]
    mean_scores = (templates * means).sum(axis=(1, 2)) / used.sum(axis=1)
    return Parameters(layers, templates, -_BIAS_FRACTION * mean_scores)


def scale_text_template(
    directions: NDArray[np.float32], speech: NDArray[np.float32], log_odds: float
) -> tuple[NDArray[np.float32], float]:
    """Return the vectors and bias of a template with unit `directions`[frame, output].

    `speech` is embeddings[step, excerpt, output] of any speech. A frame scores zero at `log_odds`
    against that speech.
    """
    impostor = np.log(np.exp(SHARPNESS * speech @ directions.T).mean(axis=(0, 1))).mean()
    return TEXT_FRAME_NORM * directions, -TEXT_FRAME_NORM / SHARPNESS * float(impostor + log_odds)


def set_text_template(
    base: Parameters, label: int, directions: NDArray[np.float32], speech: Array
) -> Parameters:
    vectors, bias = scale_text_template(directions, np.asarray(speech), _TEXT_LOG_ODDS)
    return base._replace(
        templates=base.templates.at[label, : len(vectors)].set(vectors),
        biases=base.biases.at[label].set(bias),
    )
