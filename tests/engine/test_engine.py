"""The engine through its Python binding: against floating point, and on edge-case audio."""

from dataclasses import replace

import numpy as np
import pytest
from benchmarks import float_itakura
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sayso.base.errors import UsageError
from sayso.engine import (
    Recognizer,
    compute_alignment,
    compute_features,
    compute_itakura_distances,
    compute_lpc_frames,
    extract_itakura_utterance,
    find_loudest_segment,
    find_segments,
    recognize,
    spot,
)
from sayso.model import FrontEnd
from support.random_models import (
    create_format_1_model,
    create_itakura_model,
    create_tuned_model,
    make_vowel,
)

MODELS = {
    "itakura": create_itakura_model(),
    "tuned": create_tuned_model(),
    "format 1": create_format_1_model(),
}
seeds = st.integers(0, 10_000)
parametrize_models = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def generate_noise(seconds, level=3, seed=0):
    return np.rint(np.random.default_rng(seed).normal(0, level, int(seconds * 8000))).astype("i2")


@given(seeds, st.sampled_from([300, 6000, 16000]))
def test_predictors_match_float_maths_at_any_level(seed, level):
    samples = make_vowel(seed, level=level)
    expected = float_itakura.compute_predictors(float_itakura.compute_autocorrelations(samples))[
        17:33
    ]
    assert compute_lpc_frames(samples).predictors[17:33] == pytest.approx(expected, abs=0.08)


@given(seeds)
def test_cepstra_are_those_of_the_predictors_spectrum(seed):
    samples = make_vowel(seed)
    predictors = float_itakura.compute_predictors(
        float_itakura.compute_autocorrelations(samples, 13)
    )[17:33]
    cepstra = np.fft.irfft(-2 * np.log(np.abs(np.fft.rfft(predictors, 4096))))[:, 1:15]
    values, hops = compute_features(samples, FrontEnd(13))
    actual = values[np.isin(hops, range(17, 33)), :14]
    assert actual == pytest.approx((16 * cepstra * np.arange(1, 15)).clip(-127, 127), abs=2)


@given(seeds, st.floats(0.25, 0.6), st.floats(0.25, 0.6))
def test_dtw_distances_match_float_maths(seed, test_seconds, reference_seconds):
    test_audio, reference = make_vowel(seed, test_seconds), make_vowel(seed + 1, reference_seconds)
    templates = float_itakura.Templates([float_itakura.compute_keyword_lags(reference)])
    expected = templates.compute_distances(float_itakura.compute_keyword_lags(test_audio))
    actual = compute_itakura_distances(
        [extract_itakura_utterance(test_audio)], [extract_itakura_utterance(reference)]
    )
    assert actual[0] == pytest.approx(expected, abs=0.03)


@given(seeds)
def test_recognize_returns_the_nearest_template_of_the_distance_matrix(seed):
    model = MODELS["itakura"]
    templates = [extract_itakura_utterance(make_vowel(index)) for index in range(3)]
    distances = compute_itakura_distances([extract_itakura_utterance(make_vowel(seed))], templates)[
        0
    ]
    actual = recognize(model, make_vowel(seed), forced=True)
    assert (actual.word, actual.score) == (model.words[distances.argmin()], -4096 * distances.min())


@parametrize_models
@given(seed=seeds, cuts=st.lists(st.integers(0, 16_000), max_size=12))
def test_detections_are_independent_of_block_size(model, seed, cuts):
    samples = np.concatenate([make_vowel(seed), make_vowel(1)])
    whole = list(spot(model, [samples]))
    assert whole
    assert list(spot(model, np.split(samples, sorted(cuts)))) == whole


@parametrize_models
@given(seed=seeds, offset=st.integers(-8000, 8000))
def test_a_dc_offset_changes_nothing(model, seed, offset):
    samples = make_vowel(seed)
    assert recognize(model, samples + np.int16(offset), True) == recognize(model, samples, True)


@parametrize_models
@given(samples=arrays(np.int16, st.integers(0, 3000)))
def test_arbitrary_samples_give_a_valid_result(model, samples):
    actual = recognize(model, samples, forced=True)
    assert actual.word in (*model.words, None)
    assert 0 <= actual.confidence <= 100
    assert actual.start <= actual.end


@parametrize_models
@given(seed=seeds)
def test_alignment_matches_the_recognized_score(model, seed):
    actual = recognize(model, make_vowel(seed), forced=True)
    path = compute_alignment(model, make_vowel(seed), actual.word)
    assert path.score == actual.score
    assert (path.template_frames[0], path.template_frames[-1]) == (0, path.template_length - 1)
    assert set(np.diff(path.template_frames)) <= {0, 1, 2}


@given(seeds, st.floats(0, 4), st.sampled_from([0, 3, 60]))
def test_endpointer_finds_an_utterance_at_any_offset_in_steady_noise(seed, lead, noise):
    word = make_vowel(seed)[2400:-2400]
    samples = np.pad(word, (int((lead + 0.2) * 8000), 8000))
    (actual,) = find_segments(
        samples + generate_noise(len(samples) / 8000 + 1, noise)[: len(samples)]
    )
    assert actual.start / 8000 == pytest.approx(lead + 0.2, abs=0.1)
    assert actual.end / 8000 == pytest.approx(lead + 0.6, abs=0.1)


def test_endpointer_keeps_all_of_a_quiet_unpadded_utterance():
    actual = find_loudest_segment(make_vowel(4, level=200)[2500:-2500])
    assert actual.end - actual.start >= 2800


@pytest.mark.parametrize(
    "samples",
    [
        generate_noise(2, 0),
        generate_noise(2, 500),
        np.tile(np.repeat(np.array([32767, -32768], "i2"), 10), 1600),
        np.pad(np.array([30000], "i2"), 8000),
    ],
    ids=["silence", "hiss", "square wave", "click"],
)
def test_steady_sounds_and_clicks_are_rejected(samples):
    assert recognize(MODELS["itakura"], samples).word is None


def test_recognize_rejects_float_audio():
    with pytest.raises(UsageError, match="int16"):
        recognize(MODELS["tuned"], make_vowel(0) / 32768)


def test_sensitivity_moves_the_threshold_by_a_span_each_way():
    model = MODELS["itakura"]
    score = recognize(model, make_vowel(7), forced=True).score

    def recognize_keyword(threshold, sensitivity):
        return recognize(
            replace(model, threshold=threshold).adjusted(sensitivity), make_vowel(7)
        ).word

    for sensitivity, shift in (0, -model.score_span), (50, 0), (100, model.score_span):
        assert recognize_keyword(score + shift, sensitivity) is not None
        assert recognize_keyword(score + shift + 1, sensitivity) is None


def test_wake_word_opens_a_window_of_five_seconds():
    model = MODELS["itakura"].adjusted(wake="ON")
    audio = [
        make_vowel(1),
        make_vowel(0),
        make_vowel(2),
        generate_noise(1),
        make_vowel(1),
        generate_noise(3),
        make_vowel(2),
    ]
    assert [actual.word for actual in spot(model, audio)] == ["on", "up", "off"]


def test_commands_are_reported_across_the_wrap_of_the_clock():
    recognizer = Recognizer(MODELS["itakura"].adjusted(wake="on"))
    recognizer.engine.now = 2**32 - 75
    actual = recognizer.push(np.concatenate([make_vowel(0), make_vowel(1), make_vowel(2)]))
    assert [result.word for result in actual] == ["on", "off", "up"]
    assert (actual[2].start, actual[2].end) == pytest.approx((0.8, 1.2), abs=0.05)
