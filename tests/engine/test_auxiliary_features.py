"""Pitch, levels by band and audio at 16 kHz, against floating point."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.audio import WIDE_RATE, downsample_audio
from sayso.base.errors import UsageError
from sayso.engine import Recognizer, compute_alignment, compute_features, recognize, spot
from sayso.engine.binding import lib, to_audio_pointer
from sayso.engine.frames import FEATURES, HIGH_BAND_FEATURES
from sayso.model import FrontEnd
from support.random_models import (
    add_high_band_noise,
    create_tuned_model,
    create_wideband_model,
    make_vowel,
)

NARROW, WIDE = (FrontEnd(13, cues=True, sample_rate=rate) for rate in (8000, WIDE_RATE))
LOW_ABOVE_FLOOR, ABOVE_FLOOR, VOICING, PITCH, HIGH_LEVEL, HIGH_MIDDLE = (
    FEATURES + index for index in (3, 4, 6, 7, 11, 12)
)
MODEL = replace(create_wideband_model(), threshold=-400)
SPEECH = add_high_band_noise(np.concatenate([make_vowel(seed) for seed in range(4)]))


def generate_tone(hertz, rate, amplitude=3000):
    return amplitude * np.sin(2 * np.pi * hertz * np.arange(rate // 2) / rate)


def compute_median_frame(sound, front_end):
    """Return the median feature frame of `sound`, preceded by low-level noise."""
    track = np.pad(sound, (front_end.sample_rate // 2, 0))
    track += np.random.default_rng(0).normal(0, 1, len(track))
    values, hops = compute_features(np.rint(track).astype(np.int16), front_end)
    return np.median(values[(hops > 30) & (hops < 45)], axis=0)


@given(st.integers(5, 30), st.sampled_from([30, 700, 9000]))
def test_pitch_estimate_is_independent_of_level(period, amplitude):
    hertz = 2000 / period
    frame = compute_median_frame(
        sum(generate_tone(k * hertz, 8000, amplitude / k) for k in range(1, 6)), NARROW
    )
    voicing = (frame[VOICING] + 40) / 64
    assert voicing > 0.85
    assert frame[PITCH] / voicing**2 == pytest.approx(32 * np.log2(12 / period), abs=2)


@given(st.integers(0, 10_000))
def test_noise_is_not_voiced(seed):
    frame = compute_median_frame(np.random.default_rng(seed).normal(0, 2000, 4000), NARROW)
    assert (frame[VOICING] + 40) / 64 < 0.45


@given(st.floats(5200, 6800), st.floats(-20, 10))
def test_high_band_level_is_relative_to_the_frame_level(hertz, decibels):
    frame = compute_median_frame(
        generate_tone(2000, WIDE_RATE) + generate_tone(hertz, WIDE_RATE) * 10 ** (decibels / 20),
        WIDE,
    )
    mirrored = 2 * np.pi * (8000 - hertz) / 8000
    emphasis_db = 20 * np.log10(np.sin(mirrored / 2) / np.sin(np.pi / 4))
    assert frame[HIGH_LEVEL] == pytest.approx(80 + 2 * (decibels + emphasis_db - 3), abs=2)
    middle_db = 20 * np.log10(2 * np.cos(mirrored / 2))
    assert frame[HIGH_MIDDLE] == pytest.approx(middle_db * 16 / 3.01, abs=2)


@given(st.floats(14, 26))
def test_low_band_snr_detects_a_tone_masked_by_high_frequency_noise(decibels):
    noise = np.diff(np.random.default_rng(0).normal(0, 200, 16_004), 4)
    noise *= 1 + 2 * (np.arange(16_000) % 2400 < 160)  # Its bursts keep the front end active.
    frames = []
    for amplitude in 0, 10 ** (decibels / 20):
        sound = noise + np.pad(generate_tone(300, 8000, 150 * amplitude), (12_000, 0))
        values, hops = compute_features(np.rint(sound).astype(np.int16), NARROW)
        frames.append(np.median(values[(hops > 80) & (hops < 95)], axis=0))
    rise = frames[1] - frames[0]
    assert rise[LOW_ABOVE_FLOOR] > 20 > 3 > rise[ABOVE_FLOOR]


def test_low_band_features_match_those_of_downsampled_audio():
    wide, narrow = (
        compute_features(SPEECH, WIDE)[0],
        compute_features(downsample_audio(SPEECH, WIDE_RATE), NARROW)[0],
    )
    voiced = narrow[: len(wide), VOICING] > 10
    errors = (wide[: len(narrow)].astype(int) - narrow[: len(wide)])[
        voiced, FEATURES - 2 : -HIGH_BAND_FEATURES
    ]
    assert np.median(abs(errors), axis=0).max() <= 4  # It comes 0.7 ms later.
    assert wide[:, -HIGH_BAND_FEATURES:].any(axis=0).all()
    assert not narrow[:, -HIGH_BAND_FEATURES:].any()


@given(st.lists(st.integers(0, len(SPEECH)), max_size=30))
def test_wideband_detections_are_independent_of_block_size(cuts):
    whole = list(spot(MODEL, [SPEECH], WIDE_RATE))
    assert list(spot(MODEL, np.split(SPEECH, sorted(cuts)), WIDE_RATE)) == whole != []


@given(st.integers(-9000, 9000))
def test_features_are_independent_of_dc_offset(offset):
    original, shifted = (
        compute_features(SPEECH + np.int16(shift), WIDE)[0] for shift in (0, offset)
    )
    assert np.array_equal(original, shifted)


def test_wideband_alignment_score_matches_the_recognizer():
    best = recognize(MODEL, SPEECH, forced=True, rate=WIDE_RATE)
    assert compute_alignment(MODEL, SPEECH, best.word).score == best.score


def test_wideband_model_matches_a_narrowband_one_on_8_khz_audio():
    narrow = replace(MODEL, front_end=replace(MODEL.front_end, sample_rate=8000))
    audio = downsample_audio(SPEECH, WIDE_RATE)
    assert list(spot(MODEL, [audio])) == list(spot(narrow, [audio])) != []
    assert len({MODEL.id, narrow.id, replace(narrow, front_end=FrontEnd(12)).id}) == 3


def test_narrowband_model_accepts_8_khz_and_rejects_16_khz():
    model, audio = replace(create_tuned_model(), threshold=9999), make_vowel(0)
    recognizer = Recognizer(model)
    lib.sayso_push_at_model_rate(recognizer.engine, to_audio_pointer(audio), len(audio))
    recognizer.finish()
    assert recognizer.best(forced=True) == recognize(model, audio, forced=True)
    with pytest.raises(UsageError, match="at 8000 Hz, not at 16000"):
        recognize(model, SPEECH, rate=WIDE_RATE)


@given(st.integers(0, 640))
def test_ignored_audio_does_not_affect_the_high_band(start):
    def detect_after(beep):
        recognizer = Recognizer(MODEL, WIDE_RATE)
        recognizer.push(SPEECH[: 6000 + start])
        lib.sayso_ignore(recognizer.engine, 600)
        return recognizer.push(np.concatenate([beep, np.zeros(2000, np.int16), SPEECH]))

    beep = generate_tone(6000, WIDE_RATE).astype(np.int16)
    assert detect_after(beep) == detect_after(0 * beep) != []
