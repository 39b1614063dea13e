"""The fine-tuning loop, which alternates new augmented streams and rounds of gradient descent."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sayso.base.progress import track_progress
from sayso.engine.frames import count_frame_features
from sayso.model import Model
from sayso.training.augmentation.speech import Utterance
from sayso.training.augmentation.streams import Kind, StreamGenerator
from sayso.training.encoder.network import Layers, unpack_layers
from sayso.training.encoder.phoneme_encoder import unpack_phoneme_encoder
from sayso.training.encoder.pretrained import Weights
from sayso.training.encoder.quantisation import quantise_layers, quantise_probe
from sayso.training.finetuning import initialisation, optimisation
from sayso.training.finetuning.objective import Parameters, Vocabulary, encode_excerpts
from sayso.training.finetuning.plan import Plan
from sayso.training.finetuning.pool import ExcerptPool, Excerpts
from sayso.training.finetuning.text_templates import build_text_template

_ROUND_STEPS = 25
_BATCH_COMMANDS = 32
_BATCH_HARD_NEGATIVES = 2
_BATCH_BACKGROUND = 24
_COMMANDS_PER_ROUND = 240
_NEGATIVE_STREAMS_PER_ROUND = 30
_LAST_ROUNDS = 3
"""The learning rate of the last rounds is too low to justify new streams."""
_INIT_UTTERANCES = 32
_CHUNK_SIZE = 128
_MIN_WEIGHT = 0.1
_MAX_HARDNESS = 2.0
_REUSE_PENALTY = 0.6
_PROBE_RCOND = 0.01


def precompile_round(plan: Plan, weights: Weights) -> None:
    """Compile `run_round` into JAX's cache. That takes seconds, and needs only the shapes."""

    def make_zeros(*shape: int, dtype: type = np.float32) -> NDArray[Any]:
        return np.zeros(shape, dtype)

    layers, count = unpack_layers(weights), len(plan.keywords)
    templates = make_zeros(count, plan.lengths.max(), len(layers[-1].biases))
    state = optimisation.init_state(
        Parameters(layers, *jax.device_put((templates, make_zeros(count))))
    )
    batch_shape = _ROUND_STEPS, _BATCH_COMMANDS + _BATCH_HARD_NEGATIVES + _BATCH_BACKGROUND
    frames = make_zeros(
        *batch_shape, plan.excerpt_hops, count_frame_features(plan.front_end), dtype=np.int8
    )
    labels = make_zeros(*batch_shape, dtype=np.int32)
    batches = Excerpts(frames, labels, labels, make_zeros(*batch_shape, 2, dtype=np.int32))
    rates = make_zeros(_ROUND_STEPS), plan.encoder_rate, plan.template_rates
    optimisation.run_round.lower(state, _build_vocabulary(plan, weights), batches, *rates).compile()


def _build_vocabulary(plan: Plan, weights: Weights) -> Vocabulary:
    anchor = unpack_layers(weights) if plan.anchored else ()
    return Vocabulary(
        *jax.device_put((plan.lengths, plan.contains, plan.competitor_weight, anchor))
    )


class Trainer:
    def __init__(
        self,
        random: Generator,
        plan: Plan,
        weights: Weights,
        streams: StreamGenerator,
        utterances: Sequence[Utterance],
    ) -> None:
        self._random, self._plan, self._streams = random, plan, streams
        self._pool = ExcerptPool(random, plan.front_end, plan.excerpt_hops, plan.distortion)
        self._vocabulary = _build_vocabulary(plan, weights)
        self._weights, self._round = weights, 0
        rounds = max(3, _INIT_UTTERANCES * len(plan.keywords) // _COMMANDS_PER_ROUND)
        self._refill_pool(utterances, rounds)
        self._state: optimisation.TrainState = optimisation.init_state(
            self._init_parameters(weights)
        )

    def run(self, utterances: Sequence[Utterance], until: float, title: str) -> None:
        """Continue training on `utterances`, up to the fraction `until` of all rounds."""
        rounds = self._plan.rounds * self._plan.reuse
        for _ in track_progress(range(self._round, round(until * rounds)), title):
            indices, batches = self._sample_batches()
            progress = (self._round + np.arange(1, _ROUND_STEPS + 1) / _ROUND_STEPS) / rounds
            schedule = np.interp(progress, [0, 0.03, 0.35, 1], [0, 1, 1, 0.02]).astype(np.float32)
            self._state, losses = optimisation.run_round(
                self._state,
                self._vocabulary,
                batches,
                schedule,
                self._plan.encoder_rate,
                self._plan.template_rates,
            )
            if self._round % self._plan.reuse == 0 and self._round < rounds - _LAST_ROUNDS:
                self._refill_pool(utterances, 1)  # JAX computes on another core meanwhile.
            # Used commands lose sampling weight to new ones. Hard negatives gain weight.
            self._pool.weights[indices[:, :_BATCH_COMMANDS]] *= _REUSE_PENALTY
            hardness = np.asarray(losses)[:, _BATCH_COMMANDS:].clip(0, _MAX_HARDNESS)
            self._pool.weights[indices[:, _BATCH_COMMANDS:]] = _MIN_WEIGHT + hardness
            self._round += 1

    def export_model(self) -> Model:
        """Return the current model, quantised, with every threshold at zero logit."""
        layers, templates, biases = jax.device_get(self._state.averaged)
        sample = self._sample_excerpts(256)
        probe = quantise_probe(self._fit_speech_probe(layers, sample))
        quantised = quantise_layers(layers, sample.frames)
        return self._plan.build_model(quantised, templates, biases, probe)

    def _fit_speech_probe(self, layers: Layers, sample: Excerpts) -> NDArray[np.floating]:
        """Return the probe that gives, from the vectors of `layers`, the pre-trained log odds."""

        def embed_sample(encoder: Layers) -> NDArray[np.float32]:
            vectors = np.concatenate(jax.device_get(jax.jit(encode_excerpts)(encoder, sample)[0]))
            return np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)

        odds = embed_sample(unpack_layers(self._weights)) @ self._weights["speech_probe"]
        return np.asarray(np.linalg.lstsq(embed_sample(layers), odds, rcond=_PROBE_RCOND)[0])

    def _init_parameters(self, weights: Weights) -> Parameters:
        layers, lengths = unpack_layers(weights), self._plan.lengths
        used = np.arange(lengths.max()) < lengths[:, None]
        aligned = self._align_utterances(layers)
        initial: Parameters = initialisation.init_from_utterances(layers, aligned, used)
        if self._plan.transcriptions:
            indices = self._pool.sample_indices(self._random, 4 * _CHUNK_SIZE, Kind.BACKGROUND)
            excerpts = self._pool.extract_excerpts(self._random, indices)
            speech = jax.jit(encode_excerpts)(layers, excerpts)[0]
            encoder = unpack_phoneme_encoder(weights)
            for label, transcription in self._plan.transcriptions.items():
                template = build_text_template(encoder, transcription, lengths[label])
                initial = initialisation.set_text_template(initial, label, template, speech)
        return initial

    def _sample_excerpts(self, count: int) -> Excerpts:
        random = np.random.default_rng(0)
        indices = random.integers(len(self._pool.entries), size=count)
        return self._pool.extract_excerpts(random, indices)

    def _refill_pool(self, utterances: Sequence[Utterance], rounds: int) -> None:
        """Add streams balanced across keywords, and between real and synthetic utterances."""
        labels = np.array([u.label for u in utterances])
        groups = 2 * labels + [u.synthetic for u in utterances]
        weights = 1 / np.bincount(groups)[groups]
        weights /= np.bincount(labels, weights)[labels]
        # Systematic sampling ensures that no keyword is omitted.
        order = np.argsort(labels + self._random.random(len(utterances)))
        count = rounds * _COMMANDS_PER_ROUND
        points = (self._random.permutation(count) + self._random.random()) / count * weights.sum()
        indices = order[np.searchsorted(np.cumsum(weights[order]), points).clip(0, len(order) - 1)]
        self._pool.add(
            self._random, self._streams.generate_positives([utterances[index] for index in indices])
        )
        count = min(rounds, 4) * _NEGATIVE_STREAMS_PER_ROUND
        self._pool.add(self._random, (self._streams.generate_negative() for _ in range(count)))

    def _sample_batches(self) -> tuple[NDArray[np.intp], Excerpts]:
        parts = [
            self._pool.sample_indices(self._random, _ROUND_STEPS * count, *kinds).reshape(-1, count)
            for count, *kinds in (
                (_BATCH_COMMANDS, Kind.COMMAND),
                (_BATCH_HARD_NEGATIVES, Kind.PARTIAL, Kind.OTHER),
                (_BATCH_BACKGROUND, Kind.BACKGROUND),
            )
        ]
        indices = np.hstack(parts)
        excerpts = self._pool.extract_excerpts(self._random, indices.ravel())
        return indices, jax.tree.map(
            lambda part: part.reshape(*indices.shape, *part.shape[1:]), excerpts
        )

    def _align_utterances(self, layers: Layers) -> NDArray[np.float32]:
        entries, lengths = self._pool.entries, self._plan.lengths
        commands = entries["kind"] == Kind.COMMAND
        by_label = (np.flatnonzero(commands & (entries["label"] == w)) for w in range(len(lengths)))
        indices = np.concatenate([np.resize(group, _INIT_UTTERANCES) for group in by_label])
        positions = np.minimum((np.arange(lengths.max()) + 0.5) / lengths[:, None], 1)
        # Equal chunks share one compilation.
        chunks = np.resize(indices, (-(-len(indices) // _CHUNK_SIZE), _CHUNK_SIZE))
        batches = (self._pool.extract_excerpts(self._random, chunk) for chunk in chunks)
        parts = [initialisation.align_uniformly(layers, batch, positions) for batch in batches]
        return np.concatenate(parts)[: len(indices)].reshape(
            len(lengths), _INIT_UTTERANCES, *parts[0].shape[1:]
        )
