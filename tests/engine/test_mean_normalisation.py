"""Mean-normalised cepstra, and the level features of a step."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from sayso.engine import compute_features
from sayso.engine.frames import CEPSTRA, FEATURES, NORMALISED_FEATURES
from sayso.model import FrontEnd
from support.random_models import make_vowel

FRONT_END = FrontEnd(13, trends=True)
RISE, ABOVE_FLOOR = FEATURES + CEPSTRA, FEATURES + CEPSTRA + 1


@given(st.integers(0, 10_000), st.booleans(), st.integers(0, 1))
def test_running_mean_is_subtracted_from_each_cepstral_coefficient(seed, cues, alignment):
    speech = np.concatenate([make_vowel(seed + index) for index in range(3)])
    steps = compute_features(speech, FrontEnd(13, cues=cues, trends=True))[0][alignment::2].astype(
        float
    )
    means = lfilter([0, 1 / 16], [1, -15 / 16], steps[:, :CEPSTRA], axis=0)
    expected = (steps[:, :CEPSTRA] - means).clip(-128, 127)
    assert steps[:, -NORMALISED_FEATURES:][:, :CEPSTRA] == pytest.approx(expected, abs=1.5)


def test_mean_normalisation_suppresses_a_channel_filter():
    speech = np.concatenate([make_vowel(seed, level=3000)[2400:-2400] for seed in range(12)])
    original, filtered = (
        compute_features(np.rint(lfilter(taps, 1.0, speech)).astype(np.int16), FRONT_END)[0][
            100:230
        ]
        for taps in ([1], [1, 0.7, 0.3])
    )
    change = abs((original.astype(int) - filtered).mean(axis=0))
    assert change[FEATURES:RISE].mean() < 0.2 * change[:CEPSTRA].mean()


@pytest.mark.parametrize("amplitude", [100, 3000])
def test_level_step_of_20_db_appears_in_the_rise_and_snr_features(amplitude):
    noise = np.random.default_rng(0).normal(0, amplitude / 10, 16_000)
    noise[8000:] *= 10
    values, hops = compute_features(np.rint(noise).astype(np.int16), FRONT_END)
    twenty_db = 20 / 3.01 * 8
    assert values[hops == 52, RISE] + values[hops == 50, RISE] == pytest.approx(twenty_db, abs=5)
    assert np.median(values[(hops > 52) & (hops < 62), ABOVE_FLOOR]) + 48 == pytest.approx(
        twenty_db, abs=5
    )
