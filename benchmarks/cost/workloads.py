"""Models and audio for cost measurements. The seeded ones are deterministic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from sayso.audio import RATE, Samples, downsample_audio
from sayso.base.errors import SaysoError
from sayso.corpus import read_clips, read_corpus
from sayso.engine import extract_itakura_utterance, find_loudest_segment, itakura
from sayso.engine.teacher import compute_embeddings
from sayso.evaluation import match_model_spelling
from sayso.model import FrontEnd, Layer, Model, TunedFrames
from sayso.targets.cost_model import SPARSE_DENSITY
from sayso.training.encoder.pretrained import SHAPES, Size

WARM_UP_SECONDS = 0.8
"""The time after which speech has reached every frame of an Itakura template."""
SETTLING_SECONDS = 3
"""The time after which the noise floor estimate has converged."""
_UTTERANCE_COUNT = 40
# Pruning depends on these, so they are those of trained models.
_FRAME_NORM, _TEMPLATE_BIAS_Q4, _THRESHOLD = 194, -660, 46


@dataclass(frozen=True, eq=False)
class Workload:
    model: Model
    speech: Sequence[Samples]
    """Segments of continuous speech, just under the Itakura method's limit of 3 s."""
    utterances: Sequence[tuple[str | None, Samples]]
    """Pairs of a keyword and its utterance. All audio is at the model's rate."""

    @property
    def name(self) -> str:
        return f"{get_model_kind(self.model)}, {len(self.model.words)} words"


def get_model_kind(model: Model) -> str:
    """Return the size name of the model's encoder, or else its method."""
    layers = model.layers
    shape = layers and (len(layers[0].biases), len(layers) - 2)
    sizes = (
        size for size, candidate in SHAPES.items() if (candidate.width, candidate.blocks) == shape
    )
    return next(sizes, model.method)


def generate_syllable(seed: int, seconds: float) -> Samples:
    """Return a pulse train through two resonances, with an envelope of 20 dB."""
    random = np.random.RandomState(seed)
    count = round(seconds * RATE)
    sound = (np.arange(count) % random.randint(40, 80) == 0).astype(float)
    for hertz in random.uniform(300, 900), random.uniform(1000, 2600):
        sound = lfilter([1], [1, -1.9 * np.cos(2 * np.pi * hertz / RATE), 0.9], sound)
    sound *= 0.1 + 0.9 * np.hanning(count)
    samples: Samples = np.rint(8000 * sound / np.abs(sound).max()).astype(np.int16)
    return samples


def generate_noise_floor(seconds: float) -> Samples:
    """Return white noise at -66 dBFS."""
    return np.random.RandomState(0).randint(-28, 29, round(seconds * RATE)).astype(np.int16)


def generate_speech(seconds: float = 2.8) -> Samples:
    """Return syllables with no pause, so that every frame is active."""
    return np.concatenate([generate_syllable(seed, 0.4) for seed in range(round(seconds / 0.4))])


def to_model_rate(model: Model, sound: Samples) -> Samples:
    """Upsample `sound` by repeating samples, which also leaves energy in the high band."""
    return sound.repeat(model.sample_rate // RATE)


def _pad_with_noise(sound: Samples) -> Samples:
    return np.concatenate([generate_noise_floor(0.6), sound, generate_noise_floor(0.6)])


def _create_names(count: int) -> tuple[str, ...]:
    return tuple(f"word {index}" for index in range(count))


def create_seeded_itakura_model(words: int, templates: int, seconds: float = 0.5) -> Model:
    sounds = (_pad_with_noise(generate_syllable(seed, seconds)) for seed in range(templates))
    utterances = [utterance for sound in sounds if (utterance := extract_itakura_utterance(sound))]
    labels = [index % words for index in range(templates)]
    return itakura.build_itakura_model(
        _create_names(words), utterances, labels, threshold=-1500, score_span=800
    )


def _convert_to_sparse(layer: Layer) -> Layer:
    """Return a sparse block whose biases alone give it the density of a trained one."""
    is_active = np.diff(np.floor(SPARSE_DENSITY * np.arange(len(layer.biases) + 1))) > 0
    filter_biases = np.where(is_active, 8192, -8192).astype(np.int16)
    weights = np.maximum(layer.weights >> 4, -7)
    return Layer(layer.filter >> 3, weights, layer.biases >> 4, 10, 4, 0, filter_biases)


def _scale_to_frame_norm(vectors: NDArray[np.int8]) -> NDArray[np.int8]:
    scaled = _FRAME_NORM * (vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    return np.asarray(scaled.round().clip(-127, 127), np.int8)


def create_seeded_tuned_model(
    words: int,
    front_end: FrontEnd,
    widths: Sequence[int],
    taps: Sequence[int],
    length: int,
    sparse: bool = False,
) -> Model:
    """Return a random model whose layer `i` maps `widths[i]` to `widths[i + 1]`, with `taps[i]`.

    With `sparse`, each layer that has taps is a sparse block.
    """
    random = np.random.RandomState(0)

    def draw_weights(*shape: int) -> NDArray[np.int8]:
        return random.randint(-128, 128, shape).astype(np.int8)

    def create_layer(inputs: int, outputs: int, taps: int) -> Layer:
        biases = random.randint(-2000, 2000, outputs).astype(np.int16)
        layer = Layer(draw_weights(taps, inputs), draw_weights(outputs, inputs), biases, 7, 9)
        return _convert_to_sparse(layer) if sparse and taps else layer

    layers = tuple(map(create_layer, widths, widths[1:], taps))
    vectors = _scale_to_frame_norm(draw_weights(words * length, widths[-1]))
    zeros, biases = np.zeros(words, np.uint8), np.full(words, _TEMPLATE_BIAS_Q4, np.int16)
    frames = TunedFrames(vectors, layers, biases, zeros, zeros, zeros + 2)
    labels, lengths = np.arange(words, dtype=np.uint8), np.full(words, length, np.uint8)
    model = Model(_create_names(words), front_end, labels, lengths, frames, _THRESHOLD, 64)
    # The first keyword is a syllable of the workloads, so that there are detections to compare.
    embeddings = compute_embeddings(model, to_model_rate(model, generate_speech(1.2)))
    vectors[:length] = _scale_to_frame_norm(embeddings[:length])
    return replace(model)


def create_sized_model(size: Size, words: int, length: int = 7) -> Model:
    """Return a random model of the shape that `sayso train` gives. 0.5 s is 7 frames."""
    shape = SHAPES[size]
    widths = [shape.inputs, *[shape.width] * (shape.blocks + 1), shape.outputs]
    front_end = replace(shape.front_end, staggered=size == "large")
    return create_seeded_tuned_model(
        words,
        front_end,
        widths,
        [0, *[shape.taps] * shape.blocks, 0],
        length,
        getattr(shape, "density", None) is not None,
    )


def create_sized_workload(size: Size, words: int) -> Workload:
    """Return a workload without labels, since the model's weights are random."""
    model, utterance = create_sized_model(size, words), _pad_with_noise(generate_syllable(0, 0.5))
    return Workload(
        model, [to_model_rate(model, generate_speech())], [(None, to_model_rate(model, utterance))]
    )


def create_seeded_workloads() -> list[Workload]:
    utterances = [_pad_with_noise(generate_syllable(seed, 0.5)) for seed in range(3)]
    return [
        create_sized_workload("small", 8),
        create_sized_workload("compact", 40),
        create_sized_workload("medium", 40),
        # The templates are made from the same utterances.
        Workload(
            create_seeded_itakura_model(10, 30),
            [generate_speech()],
            list(zip(_create_names(3), utterances, strict=True)),
        ),
        create_sized_workload("large", 40),
    ]


def load_recorded_workload(model: Model, corpus: Path) -> Workload:
    """Sample utterances from `corpus`; the speech is those utterances with silence trimmed."""
    clips = match_model_spelling(model, read_corpus(corpus, "test").clips)
    clips = [clip for clip in clips if clip.word in model.words]
    clips = [
        clips[index]
        for index in np.random.RandomState(0).permutation(len(clips))[:_UTTERANCE_COUNT]
    ]
    rate = model.sample_rate
    utterances, factor = read_clips(clips, rate), rate // RATE
    spans = (find_loudest_segment(downsample_audio(utterance, rate)) for utterance in utterances)
    spoken = [
        utterance[factor * span.start : factor * span.end]
        for utterance, span in zip(utterances, spans, strict=True)
        if span
    ]
    length = factor * len(generate_speech())
    if sum(map(len, spoken)) < length:
        raise SaysoError(f"{corpus}: it has under {length / rate} s of the model's words")
    speech = np.concatenate(spoken)
    segments = [speech[end - length : end] for end in range(length, len(speech) + 1, length)]
    labels = [clip.word for clip in clips]
    return Workload(model, segments, list(zip(labels, utterances, strict=True)))
