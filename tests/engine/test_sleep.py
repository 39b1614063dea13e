"""Sleeping in silence, against an engine that hears everything."""

from dataclasses import replace

import numpy as np
import pytest

from sayso.engine import spot
from sayso.engine.sleep import spot_with_sleep
from support.random_models import create_itakura_model, create_tuned_model, make_vowel


def add_noise(sound, seed=0):
    noise = np.random.default_rng(seed).normal(0, 30, len(sound))
    return np.rint(sound + noise).astype(np.int16)


@pytest.mark.parametrize("level", [1000, 6000])
@pytest.mark.parametrize("offset", [0, 50, 159])
def test_waking_keeps_the_start_of_a_keyword(level, offset):
    model = replace(create_itakura_model(), threshold=-20_000)
    parts = [np.pad(make_vowel(seed, level=level), (160_000 + offset, 0)) for seed in (2, 0, 1)]
    audio = add_noise(np.pad(np.concatenate(parts), (0, 8000)))
    commands, awake_fraction = spot_with_sleep(model, audio)
    expected = list(spot(model, [audio]))
    assert len(expected) == 3
    assert [(item.word, item.score) for item in commands] == [
        (item.word, item.score) for item in expected
    ]
    assert awake_fraction < 0.3


@pytest.mark.parametrize("deviation", [0, 30])
def test_steady_noise_and_digital_silence_are_slept_through(deviation):
    noise = np.random.default_rng(0).normal(0, deviation, 8000 * 120).astype(np.int16)
    assert spot_with_sleep(create_tuned_model(), noise)[1] < 0.05
