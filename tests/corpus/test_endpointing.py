import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from sayso.audio import RATE, WIDE_RATE
from sayso.corpus.endpointing import MAX_PAUSE_SECONDS, Sound, find_keyword, find_sounds
from support.utterances import make_noise


def make_syllable(seconds=0.4, level=3000):
    time = np.arange(round(seconds * RATE)) / RATE
    envelope = 0.1 + 0.9 * np.sin(np.pi * time / seconds)
    return (level * envelope * np.sin(2 * np.pi * 900 * time)).astype(np.int16)


def find_span(*segments, noise=8):
    """Return the keyword's span in seconds in the joined `segments`; a number is a pause."""
    clean = np.concatenate([make_noise(p, 0) if np.isscalar(p) else p for p in segments])
    keyword = find_keyword(clean + make_noise(len(clean) / RATE, noise))
    return keyword and pytest.approx((keyword.start / RATE, keyword.end / RATE), abs=0.05)


@pytest.mark.parametrize("noise", [0, 8, 150])
@pytest.mark.parametrize("before", [0, 0.3, 6])
def test_a_keyword_is_found_at_any_offset_and_noise_level(before, noise):
    assert find_span(before, make_syllable(), 1, noise=noise) == (before, before + 0.4)


@pytest.mark.parametrize("seconds", [0.2, 0.5])
def test_a_tightly_trimmed_utterance_is_selected_entirely(seconds):
    assert find_span(make_syllable(seconds)) == (0, seconds)


@pytest.mark.parametrize(
    "distractor", [make_noise(0.01, 9000), make_noise(0.25, 25)], ids=["click", "breath"]
)
def test_a_preceding_click_or_breath_is_excluded(distractor):
    start = 0.65 + len(distractor) / RATE
    assert find_span(0.5, distractor, 0.15, make_syllable(), 0.5) == (start, start + 0.4)


def test_a_phrase_spans_a_short_pause_but_not_a_long_one():
    short, long = MAX_PAUSE_SECONDS - 0.04, MAX_PAUSE_SECONDS + 0.04
    assert find_span(1, make_syllable(), short, make_syllable(level=1500), 1) == (1, 1.8 + short)
    assert find_span(1, make_syllable(), long, make_syllable(level=1500), 1) == (1, 1.4)


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_a_sibilant_above_4_khz_is_included_at_16_khz(order):
    time = np.arange(WIDE_RATE * 15 // 100) / WIDE_RATE
    sibilant = 500 * np.sin(2 * np.pi * 6000 * time) * np.hanning(len(time)) ** 0.5
    keyword = np.concatenate(
        [sibilant, soxr.resample(make_syllable().astype(float), RATE, WIDE_RATE)]
    )
    utterance = np.pad(keyword[::order], WIDE_RATE // 2).astype(np.int16)
    sound = find_keyword(utterance + make_noise(len(utterance) / RATE, 8), WIDE_RATE)
    assert (sound.start / WIDE_RATE, sound.end / WIDE_RATE) == pytest.approx((0.5, 1.05), abs=0.03)


def test_digital_silence_does_not_set_the_noise_floor():
    noisy = np.pad(make_syllable(), RATE) + make_noise(2.4, 150)
    assert find_span(2, noisy, 2, noise=0) == (3, 3.4)


@pytest.mark.parametrize(
    "utterance",
    [
        make_noise(0),
        make_noise(1, 0),
        make_noise(0.3, 500),
        make_noise(5, 500),
        np.tile(make_syllable(), 9),
    ],
    ids=["empty", "zeros", "short noise", "long noise", "too long"],
)
def test_silence_noise_and_overlong_sounds_yield_no_keyword(utterance):
    assert find_keyword(utterance) is None


def test_a_slice_adds_the_margin_and_starts_at_zero_or_later():
    assert Sound(100, 900, 60, 20).to_slice() == slice(0, 2900)
    assert Sound(500, 900, 60, 20).to_slice(WIDE_RATE, 0.025) == slice(100, 1300)


@given(st.lists(st.integers(0, 3 * RATE), max_size=30))
def test_the_sounds_do_not_depend_on_block_boundaries(cuts):
    samples = np.r_[
        make_noise(0.5), make_syllable(), make_noise(1), make_syllable(0.6), make_noise(0.5)
    ]
    expected = find_sounds([samples])
    assert len(expected) == 2
    assert find_sounds(np.split(samples, sorted(cuts))) == expected
