"""The floating-point computations of fine-tuning, against exhaustive search and the engine."""

from dataclasses import replace
from itertools import product

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.engine import compute_features, recognize
from sayso.engine.teacher import compute_embeddings
from sayso.model import FrontEnd
from sayso.training.augmentation.speech import Utterance
from sayso.training.augmentation.streams import Kind, Segment, Stream, StreamGenerator
from sayso.training.encoder.network import encode_frames, normalise_l2, unpack_layers
from sayso.training.encoder.pretrained import SHAPES, load_pretrained
from sayso.training.encoder.quantisation import SCORE_UNIT, quantise_layers
from sayso.training.finetuning.dtw import IMPOSSIBLE, score_paths
from sayso.training.finetuning.plan import create_plan
from sayso.training.finetuning.pool import ExcerptPool
from sayso.training.finetuning.trainer import Trainer
from support.random_models import add_high_band_noise, make_vowel

seeds = st.integers(0, 10_000)


def make_utterances(*seconds):
    return [Utterance(make_vowel(0), 0, int(8000 * s), label) for label, s in enumerate(seconds)]


@settings(max_examples=10)
@given(seeds, st.integers(2, 4))
def test_score_paths_matches_exhaustive_search(seed, length):
    scores = np.random.default_rng(seed).normal(size=(4, 12))
    compressed = np.minimum(scores, 1 + (scores - 1) / 4)
    best = np.full(12, float(IMPOSSIBLE))
    for start, *gaps in product(range(12), *[range(1, 6)] * (length - 1)):
        if (steps := np.cumsum([start, *gaps]))[-1] < 12:
            best[steps[-1]] = max(best[steps[-1]], compressed[range(length), steps].sum())
    actual = np.asarray(score_paths(jnp.array(scores), jnp.array(length)))
    assert actual[length - 1 :] == pytest.approx(best[length - 1 :], abs=1e-4)
    assert (actual[: length - 1] < IMPOSSIBLE / 2).all()


@pytest.mark.parametrize("size", SHAPES)
def test_engine_scores_match_the_float_encoder(size):
    layers = unpack_layers(load_pretrained(size))
    plan = create_plan(("a",), make_utterances(0.5), 1, 1, {})
    plan, rate = replace(plan, front_end=SHAPES[size].front_end), SHAPES[size].front_end.sample_rate
    signals = [make_vowel(seed, 0.5)[2400:-2400] for seed in range(16)]
    signals = signals if rate == 8000 else [*map(add_high_band_noise, signals)]
    frames = np.stack([compute_features(signal, plan.front_end)[0][:32] for signal in signals])
    embeddings = np.asarray(encode_frames(layers, jnp.array(frames, float).transpose(1, 0, 2)))
    template = 5 * embeddings[np.linspace(3, 13, plan.lengths[0]).astype(int), 0]
    model = plan.build_model(
        quantise_layers(layers, frames.repeat(8, axis=0)), template[None], [-3.0]
    )
    gains = np.einsum("teo,fo->fte", embeddings, template) - 3
    expected = np.asarray(score_paths(jnp.array(gains), plan.lengths[0])).max(axis=0)
    actual = np.array([recognize(model, s, True, rate).score / SCORE_UNIT for s in signals])
    assert np.ptp(expected) > 3
    near = expected > 3  # Low-scoring paths may extend into the trailing silence.
    assert actual[near] == pytest.approx(expected[near], abs=1.2)
    assert (actual[~near] < 5).all()


@pytest.mark.parametrize("size", SHAPES)
def test_quantisation_rotates_embeddings_by_under_five_degrees(size):
    layers = unpack_layers(load_pretrained(size))
    plan = create_plan(("a",), make_utterances(0.5), 1, 1, {})
    plan = replace(plan, front_end=replace(SHAPES[size].front_end, sample_rate=8000))
    signals = [make_vowel(seed, 0.8)[2500:-2500] for seed in range(80)]
    frames = np.stack([compute_features(signal, plan.front_end)[0][:32] for signal in signals])
    model = plan.build_model(
        quantise_layers(layers, frames[16:]),
        np.zeros((1, plan.lengths[0], SHAPES[size].outputs)),
        [0.0],
    )
    expected = encode_frames(layers, jnp.array(frames[:16], float).transpose(1, 0, 2))
    embeddings = np.stack(
        [compute_embeddings(model, signal)[:16] for signal in signals[:16]], axis=1
    )
    cosine = (normalise_l2(embeddings.astype(float)) * expected).sum(axis=-1).mean()
    assert np.degrees(np.arccos(cosine)) < 5


@pytest.mark.slow
def test_anchor_loss_reduces_embedding_drift():
    front_end, weights = SHAPES["small"].front_end, load_pretrained("small")
    utterances = [Utterance(make_vowel(seed), 2400, 5600, seed % 2) for seed in range(8)]
    speech = np.concatenate([make_vowel(seed)[2400:-2400] for seed in range(100, 120)])
    plan = replace(create_plan(("a", "b"), utterances, 12, 1, {}), front_end=front_end, rounds=4)
    frames = jnp.array(compute_features(speech, front_end)[0][:200, None], float)
    before = encode_frames(unpack_layers(weights), frames)[:, 0]

    def measure_drift(anchored):
        random = np.random.default_rng(0)
        streams = StreamGenerator(random, [speech], [])
        fine_tuner = Trainer(random, replace(plan, anchored=anchored), weights, streams, utterances)
        fine_tuner.run(utterances, 1, "")
        after = normalise_l2(
            compute_embeddings(fine_tuner.export_model(), speech)[:100].astype(float)
        )
        return 1 - (before * after).sum(axis=-1).mean()

    assert measure_drift(anchored=True) < 0.7 * measure_drift(anchored=False)


def test_excerpt_length_covers_the_longest_phrase():
    plan = create_plan(tuple("abcdefghij"), make_utterances(2.5, *[0.4] * 9), 5, 1, {})
    assert plan.excerpt_hops > 1.1 * 2.5 * 50
    assert plan.lengths[0] > 2 * plan.lengths[1]


def test_phrase_contains_a_keyword_only_as_a_whole_word():
    plan = create_plan(
        ("light", "Light off", "lighter", "off"), make_utterances(*[0.5] * 4), 5, 1, {}
    )
    assert plan.phrases == {1: [0]}
    assert np.argwhere(plan.contains).tolist() == [[1, 0], [1, 3]]
    assert plan.begins_with[:, 0].tolist() == [True, True, True, False]


@settings(max_examples=8)
@given(seeds, st.sampled_from([0, 2400]))
def test_excerpt_span_tracks_the_segment_at_any_tempo(seed, cut):
    random = np.random.default_rng(seed)
    pool = ExcerptPool(random, FrontEnd(13), 60, 0)
    pool.add(
        random, [Stream(make_vowel(seed)[cut:], [Segment(Kind.COMMAND, 7, 2400 - cut, 5600 - cut)])]
    )
    excerpts = pool.extract_excerpts(random, pool.sample_indices(random, 1, Kind.COMMAND))
    (start, end), levels = excerpts.spans[0], excerpts.frames[0, :, -1]
    assert excerpts.labels.tolist() == [7]
    assert end - start == pytest.approx(20, abs=5)
    assert levels[start + 3 : end - 5].min() > levels[end + 3 : end + 6].max()
