"""A model over the unchanged pre-trained encoder, from text, a few recordings, or both.

The negatives are vectors that the encoder's background model generates, so no background audio is
needed. Each keyword is trained and calibrated by itself. docs/training.md has the equations.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator
from numpy.typing import NDArray

from sayso.audio import Samples
from sayso.base.progress import map_on_all_cores
from sayso.engine.teacher import compute_embeddings
from sayso.enrollment.encoder_models import load_encoder_only_model
from sayso.model import Model, TunedFrames
from sayso.training import calibration
from sayso.training.augmentation.speech import Utterance
from sayso.training.encoder.background_model import generate_vectors, unpack_background_model
from sayso.training.encoder.network import normalise_l2, unpack_layers
from sayso.training.encoder.pretrained import Size, load_pretrained
from sayso.training.encoder.quantisation import SCORE_UNIT
from sayso.training.finetuning.plan import Plan
from sayso.training.frozen.adaptation import adapt_templates
from sayso.training.frozen.edges import add_edge_frames
from sayso.training.frozen.recordings import average_examples, embed_utterances
from sayso.training.frozen.templates import Templates, find_peaks
from sayso.training.frozen.text import build_text_templates

_STREAM_STEPS, _STREAM_COUNT = 250, 360
"""Ten seconds each: one hour in all."""
_STATISTICS_STREAMS = 40
_TOP_PEAKS = 20
_TEXT_WEIGHT = 0.7
_CONTEXT_PENALTY = 6.0


class _Margins(NamedTuple):
    """Log odds, chosen on development speakers and calls."""

    text: float
    recorded: float
    min_per_frame: float
    """The background seldom matches a long keyword, but real speech does."""


_MARGINS: dict[Size, _Margins] = {
    "large": _Margins(2.8, 7.1, 0.46),
    "medium": _Margins(3.2, 6.3, 0.42),
    "compact": _Margins(2.7, 6.3, 0.36),
    "small": _Margins(0.7, 2.2, 0.22),
}


@dataclass(frozen=True, eq=False)
class FrozenTrainer:
    plan: Plan
    size: Size
    edge_counts: NDArray[np.int32]
    """For each keyword; see `add_edge_frames`."""
    seed: int

    def train_model(
        self, utterances: Sequence[Utterance] = (), background: Sequence[Samples] = ()
    ) -> Model:
        """Each keyword needs a transcription or `utterances`. `background` adds negatives."""
        weights, random = load_pretrained(self.size), np.random.default_rng(self.seed)
        encoder = replace(load_encoder_only_model(self.size), front_end=self.plan.front_end)
        generator = unpack_background_model(weights)
        recorded = _embed_background(random, encoder, background)

        def sample_negatives(half: int) -> Array:
            """Adaptation, if there is any, must not hear the recordings that set thresholds."""
            generated = generate_vectors(generator, random, _STREAM_STEPS, _STREAM_COUNT)
            return jnp.asarray(np.hstack([generated, recorded[:, half :: 1 + bool(utterances)]]))

        negatives, count = sample_negatives(0), len(self.plan.keywords)
        sample = np.asarray(negatives)[:, :_STATISTICS_STREAMS]
        lengths = self.plan.lengths - self.edge_counts
        templates = build_text_templates(weights, self.plan.transcriptions, lengths, sample)
        is_recorded = np.zeros(count, bool)
        if utterances:
            labels = np.unique([utterance.label for utterance in utterances])
            examples = embed_utterances(random, self.plan, unpack_layers(weights), utterances)
            prior = _TEXT_WEIGHT * normalise_l2(templates.vectors[labels])
            adapted = adapt_templates(
                jax.random.key(self.seed),
                average_examples(examples, lengths[labels], prior, negatives.mean(axis=(0, 1))),
                examples.vectors,
                jnp.asarray(
                    ~(self.plan.contains | self.plan.begins_with).T[np.ix_(labels, labels)]
                ),
                sample_negatives(1),
            )
            templates = jax.tree.map(lambda a, b: a.at[labels].set(b), templates, adapted)
            is_recorded[labels] = True
        templates = add_edge_frames(templates, self.edge_counts, sample, weights["speech_probe"])
        return self._calibrate_model(encoder, templates, is_recorded, negatives)

    def _calibrate_model(
        self, encoder: Model, templates: Templates, is_recorded: NDArray[np.bool_], negatives: Array
    ) -> Model:
        """Set each keyword's threshold a margin above its own highest peaks in `negatives`."""
        peaks = np.sort(find_peaks(templates, negatives)[0], axis=1)[:, -_TOP_PEAKS:]
        text, recorded, min_per_frame = _MARGINS[self.size]
        margins, minimums = np.where(is_recorded, recorded, text), min_per_frame * self.plan.lengths
        thresholds = SCORE_UNIT * np.maximum(peaks.mean(axis=1) + margins, minimums)
        assert isinstance(encoder.frames, TunedFrames)
        threshold = round(thresholds.min())
        vectors = np.asarray(templates.vectors)[:, : self.plan.lengths.max()]
        model = calibration.replace_keyword_rules(
            self.plan.build_model(
                encoder.layers, vectors, templates.biases, encoder.frames.speech_probe
            ),
            word_thresholds=thresholds - threshold,
            word_talk_penalties=np.full(len(thresholds), SCORE_UNIT * _CONTEXT_PENALTY),
        )
        model = replace(model, threshold=threshold, teachable=encoder.teachable)
        return calibration.calibrate_utterance_margin(model, [])


def _embed_background(
    random: Generator, encoder: Model, background: Sequence[Samples]
) -> NDArray[np.float32]:
    """Return vectors[step, stream, output]: at most twice as many streams as are generated."""
    width = len(encoder.layers[-1].biases)
    parts = map_on_all_cores(lambda samples: compute_embeddings(encoder, samples), background)
    vectors = np.concatenate([np.zeros((0, width), np.int8), *parts]) / np.float32(127)
    streams = np.resize(vectors, (-(-len(vectors) // _STREAM_STEPS), _STREAM_STEPS, width))
    return random.permutation(streams)[: 2 * _STREAM_COUNT].swapaxes(0, 1)
