"""Untrained models of either method, for tests that need a valid model quickly."""

from dataclasses import replace

import numpy as np
import soxr
from msgspec import structs

from sayso.engine.itakura import build_itakura_model, extract_itakura_utterance
from sayso.model import FrontEnd, Grammar, Intent, Layer, Model, Slot, TunedFrames, TunedFramesV1


def make_vowel(seed, seconds=0.4, level=6000):
    """Return harmonics shaped by two swept formants, padded with low-level noise."""
    random = np.random.default_rng(seed)
    time = np.arange(int(seconds * 8000)) / 8000
    harmonics = np.arange(1, 30)[:, None] * random.uniform(100, 130)
    formants = [np.linspace(*random.uniform(low, 3 * low, 2), len(time)) for low in (300, 1000)]
    gains = sum(1 / (1 + ((harmonics - formant) / 100) ** 2) for formant in formants)
    window = np.hanning(len(time)) ** 0.5
    signal = (gains * np.sin(2 * np.pi * harmonics * time)).sum(axis=0) * window
    padded = np.pad(signal * level / np.abs(signal).max(), 2400)
    return np.rint(padded + random.normal(0, 3, len(padded))).astype(np.int16)


def create_itakura_model(words=("on", "off", "up"), seed=0, per_word=1):
    """Return a model whose template `i` is `make_vowel(seed + i)`."""
    count = len(words) * per_word
    utterances = [extract_itakura_utterance(make_vowel(seed + index)) for index in range(count)]
    return build_itakura_model(words, utterances, np.arange(count) % len(words), -1500, 800)


def create_tuned_model(
    words=("on", "off", "up"), seed=0, width=48, blocks=3, length=8, outputs=16, inputs=48
):
    random = np.random.default_rng(seed)

    def draw_int8(*shape):
        return random.integers(-128, 128, shape, dtype=np.int8)

    def make_layer(inputs, outputs, taps):
        biases = random.integers(-2000, 2000, outputs, dtype=np.int16)
        return Layer(draw_int8(taps, inputs), draw_int8(outputs, inputs), biases, 7, 9, seed % 2)

    hidden = [make_layer(width, width, 4) for _ in range(blocks)]
    layers = (make_layer(inputs, width, 0), *hidden, make_layer(width, outputs, 0))
    zeros, biases = np.zeros(len(words), np.uint8), np.zeros(len(words), np.int16)
    frames = TunedFrames(
        draw_int8(len(words) * length, outputs), layers, biases, zeros, zeros, zeros + 2
    )
    template_words = np.arange(len(words), dtype=np.uint8)
    lengths = np.full(len(words), length, np.uint8)
    return Model(tuple(words), FrontEnd(12), template_words, lengths, frames, 20, 64)


def add_random_grammar(model, seed=0):
    """Add the intents `set {colour} {level}` and `stop`, with random vectors and no rejection."""
    random = np.random.default_rng(seed)
    colour, level = Slot("colour", 1, 2, texts=("red", "grün")), Slot("level", 3, 2, -5, 10)
    arcs = [
        (0, 1, 0, 0),
        *((1, 2, 1 + index, colour.encode(text)) for index, text in enumerate(colour.texts)),
        *((2, 3, 3 + index, level.encode(value)) for index, value in enumerate((-5, 15))),
        (0, 3, 5, 1),
    ]
    sources, targets, pronunciations, codes = zip(*arcs, strict=True)
    grammar = Grammar(
        (Intent("set", ("colour", "level")), Intent("stop", ())),
        (colour, level),
        ("set", "red", "grün", "low", "high", "stop"),
        random.integers(-60, 60, (16, model.frames.vectors.shape[1]), dtype=np.int8),
        np.zeros(16, np.int16),
        np.arange(4, 16, dtype=np.uint16),
        np.arange(0, 13, 2, dtype=np.uint16),
        *(np.array(values, np.uint16) for values in (sources, targets, pronunciations)),
        np.array(codes, np.uint32),
        np.array([3], np.uint16),
        np.array([0], np.uint32),
        unprompted_evidence_q3=0,
        token_capacity=32,
        min_evidence_q3=0,
        min_margin_q3=0,
        max_mismatch_q3=255,
    )
    rules = {name: np.pad(getattr(model.frames, name), (0, 2)) for name in TunedFrames.word_rules}
    frames = structs.replace(model.frames, **rules)
    return replace(model, words=(*model.words, "set", "stop"), frames=frames, grammar=grammar)


def create_wideband_model(**shape):
    """Return a 16 kHz model with two frames, auxiliary features and normalised cepstra as input."""
    front_end = FrontEnd(12, cues=True, sample_rate=16_000, trends=True)
    return replace(create_tuned_model(inputs=64, **shape), front_end=front_end)


def create_gate_model():
    """Return a model with the small encoder's inputs, as a cascade's first stage needs."""
    model = create_tuned_model(["wake"], width=32, blocks=1, inputs=32, length=4)
    return replace(model, front_end=FrontEnd(12, trends=True))


def make_blocks_sparse(model, seed=0):
    """Replace each layer that has a filter with a random sparse block of the same shape."""
    random = np.random.default_rng(seed)

    def make_block(layer):
        weights = random.integers(-8, 8, layer.weights.shape, dtype=np.int8)
        filter_biases = random.integers(-3000, 1000, len(weights), dtype=np.int16)
        return Layer(layer.filter, weights, layer.biases // 16, 8, 4, filter_biases=filter_biases)

    layers = tuple(make_block(layer) if layer.taps else layer for layer in model.layers)
    return replace(model, frames=structs.replace(model.frames, layers=layers))


def enable_dual_phase(model):
    return replace(model, front_end=replace(model.front_end, staggered=True))


def add_high_band_noise(samples, seed=0):
    """Upsample `samples` to 16 kHz and add noise above 4 kHz that follows their amplitude."""
    wideband = soxr.resample(samples.astype(np.float32), 8000, 16_000)
    noise = np.diff(np.random.default_rng(seed).normal(0, 0.05, len(wideband) + 3), 3)
    return np.rint(wideband + noise * abs(wideband)).clip(-32768, 32767).astype(np.int16)


def create_format_1_model(**shape):
    model = create_tuned_model(**shape)
    frames = TunedFramesV1(model.frames.vectors, model.layers)
    return replace(model, frames=frames, threshold=500, score_span=800)
