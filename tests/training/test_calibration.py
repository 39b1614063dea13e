from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from sayso.engine import compute_alignment
from sayso.training.augmentation.speech import Utterance
from sayso.training.calibration import (
    Peaks,
    build_validation_streams,
    calibrate_phrases,
    calibrate_thresholds,
    calibrate_utterance_margin,
    find_common_keywords,
    fit_tail,
)
from sayso.training.negatives import Background
from support.random_models import create_tuned_model, make_vowel

seeds = st.integers(0, 10_000)
MODEL = create_tuned_model()
NO_PEAKS = Peaks(np.zeros(0, int), np.zeros(0), np.zeros(0), 1)


def generate_peaks(random, offsets, hours, energy=1.0):
    """Return 2,000 peaks per hour and keyword, exponentially distributed with scale 14.4."""
    labels = np.repeat(range(len(offsets)), round(2000 * hours))
    scores = np.take(offsets, labels) + random.exponential(14.4, len(labels))
    return Peaks(labels, scores, np.full(len(labels), energy), hours)


def test_fit_tail_extrapolates_beyond_the_highest_peak():
    tail = fit_tail(np.random.default_rng(0).exponential(14.4, 2000), hours=0.5)
    assert 0.5 < 4000 * np.exp(-tail.solve_threshold(1) / 14.4) < 2


@given(seeds, st.sampled_from([0.0, 0.2]))
def test_unseen_speech_gives_about_the_requested_false_accept_rate(seed, energy):
    random, offsets = np.random.default_rng(seed), [-40, -30, 20]
    peaks = generate_peaks(random, offsets, 1, energy)
    model, measured = calibrate_thresholds(MODEL, peaks, 2)
    unseen, rules = generate_peaks(random, offsets, 30, energy), model.frames
    total_offsets = rules.word_thresholds + energy * rules.word_talk_penalties
    actual = (unseen.scores - total_offsets[unseen.labels] >= model.threshold).sum() / unseen.hours
    assert 0.5 < actual < 5
    counted = (peaks.scores - total_offsets[peaks.labels] >= model.threshold).sum()
    assert abs(measured - counted) <= 1


def test_only_the_keyword_common_in_speech_is_penalised():
    random = np.random.default_rng(0)
    baseline, _ = calibrate_thresholds(MODEL, generate_peaks(random, [-100, -100, -100], 1), 1)
    model, _ = calibrate_thresholds(MODEL, generate_peaks(random, [-100, -100, 20], 1), 1)
    assert model.threshold < baseline.threshold + 25
    penalties = model.frames.word_talk_penalties
    assert penalties[2] > max(penalties[:2]) + 50
    isolated, _ = calibrate_thresholds(MODEL, generate_peaks(random, [-100, -100, 20], 1, 0), 1)
    assert isolated.frames.word_thresholds[2] > max(isolated.frames.word_thresholds[:2]) + 25


def test_keyword_thresholds_follow_the_utterance_scores():
    peaks = generate_peaks(np.random.default_rng(0), [-40] * 3, 1, 0)
    uniform, varied = (
        calibrate_thresholds(MODEL, peaks, 1, list(enumerate(scores)))[0]
        for scores in ([400, 400, 400], [340, 400, 460])
    )
    low, middle, high = varied.threshold + varied.frames.word_thresholds.astype(int)
    assert low < uniform.threshold + uniform.frames.word_thresholds[0] < high
    assert low + 5 < middle < high - 5


@pytest.mark.parametrize("real_speech", [True, False])
def test_low_utterance_scores_lower_the_threshold(real_speech):
    peaks = replace(
        generate_peaks(np.random.default_rng(0), [-40] * 3, 1, 0), real_speech=real_speech
    )
    strict, lenient = (
        calibrate_thresholds(MODEL, peaks, 1, [(0, score)] * 9) for score in (400, 75)
    )
    assert lenient[0].threshold < strict[0].threshold - 10
    assert strict[1] < lenient[1]
    assert (lenient[1] <= 3.2) == real_speech


def test_uncalibrated_single_keyword_threshold_is_raised_within_a_margin():
    def calibrate_logit(score, real_speech=False):
        peaks, scores = replace(NO_PEAKS, real_speech=real_speech), [(0, 16 * score)] * 9
        model, _ = calibrate_thresholds(create_tuned_model(["hey"]), peaks, 0.25, scores)
        return model.threshold / 16

    measured = calibrate_logit(14, real_speech=True)
    assert measured + 2.5 < calibrate_logit(14) < 14 - 5
    assert measured + 1.5 < calibrate_logit(8) < 8 - 1
    assert calibrate_logit(5) == 5


def test_a_gap_to_unseen_speakers_lowers_the_threshold_further():
    peaks = generate_peaks(np.random.default_rng(0), [-40] * 3, 1, 0)
    baseline = calibrate_thresholds(MODEL, peaks, 1)[0].threshold
    scores = [(0, baseline + 30)] * 9
    strict, lenient = (
        calibrate_thresholds(MODEL, peaks, 1, scores, unseen_gap=gap)[0].threshold
        for gap in (0, 72)
    )
    assert lenient < strict == baseline


def test_threshold_has_a_floor_without_peaks():
    few, forty, many = (
        calibrate_thresholds(create_tuned_model([*map(str, range(count))]), NO_PEAKS, 1)
        for count in (3, 40, 100)
    )
    assert 32 < few[0].threshold == forty[0].threshold < many[0].threshold - 10
    assert many[1] == 0


@pytest.mark.parametrize(("gap", "margin"), [(0, 2), (72, 4.5)])
def test_phrase_threshold_stays_a_margin_below_the_phrase_score(gap, margin):
    model, signal = create_tuned_model(["oh oh"]), make_vowel(0, seconds=1.5)[2400:-2400]
    full_score = compute_alignment(model, np.pad(signal, 2000), "oh oh").score
    model = replace(model, threshold=full_score - 200)
    calibrated = calibrate_phrases(model, [Utterance(signal, 0, len(signal), 0)], gap)
    assert calibrated.frames.word_thresholds[0] == 200 - 16 * margin


@pytest.mark.parametrize(("size", "rate_at_zero"), [("small", 28), ("medium", 40), ("large", 56)])
def test_threshold_floor_follows_the_encoder_size(size, rate_at_zero):
    model, _ = calibrate_thresholds(MODEL, NO_PEAKS, 1, size=size)
    assert model.threshold == round(14.4 * np.log(rate_at_zero))


@pytest.mark.parametrize(("text_defined", "log_odds"), [(False, 1.5), (True, 3)])
def test_a_high_target_rate_stops_at_the_minimum_threshold(text_defined, log_odds):
    model, _ = calibrate_thresholds(MODEL, NO_PEAKS, 1000, text_defined=text_defined)
    assert model.threshold == 16 * log_odds


def test_single_utterance_threshold_follows_the_scores_within_limits():
    model, _ = calibrate_thresholds(MODEL, NO_PEAKS, 1)
    models = [model, *(calibrate_utterance_margin(model, [score]) for score in (99, -50, -999))]
    assert [item.threshold - item.take_leeway for item in models] == [-8, -8, -50, -128]


def test_a_score_offset_that_explains_the_peaks_is_not_added_twice():
    peaks = generate_peaks(np.random.default_rng(0), [-105, -85, -65], 1, 0)
    model, _ = calibrate_thresholds(MODEL, peaks, 1, list(enumerate([350, 400, 450])))
    assert np.diff(model.frames.word_thresholds.astype(int)) == pytest.approx([20, 20], abs=3)


def test_only_a_keyword_with_high_peaks_is_common():
    biases = np.array([-300, 300, -300], np.int16)
    model = replace(MODEL, frames=structs.replace(MODEL.frames, template_biases_q4=biases))
    assert find_common_keywords(model, [make_vowel(seed) for seed in range(8)]) == {1}


def test_rare_keywords_get_the_default_context_penalty():
    model, _ = calibrate_thresholds(MODEL, NO_PEAKS, 1)
    assert model.frames.word_talk_penalties.tolist() == [3.5 * 16] * 3


def test_validation_streams_play_the_speech_at_several_speeds():
    speech = make_vowel(0)
    streams = build_validation_streams(np.random.default_rng(0), Background([speech], []), 8000)
    assert sum(map(len, streams)) == pytest.approx(9.87 * len(speech), rel=0.003)
