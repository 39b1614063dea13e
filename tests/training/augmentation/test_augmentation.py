import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.audio import noises
from sayso.audio.acoustics import compute_rms, generate_room_response
from sayso.corpus.endpointing import find_keyword
from sayso.training.augmentation.channel import ChannelSimulator
from sayso.training.augmentation.speech import Utterance, crop_keyword, insert_pause
from sayso.training.augmentation.streams import Kind, StreamGenerator
from support.random_models import make_vowel
from support.utterances import make_located_utterance

seeds = st.integers(0, 10_000)
SIMULATOR = ChannelSimulator(np.random.default_rng(0), 16_000, 4, [], 8000)


@given(seeds, st.floats(0.86, 1.36))
def test_apply_channel_reports_the_actual_speed(seed, requested):
    tone = np.sin(2 * np.pi * 500 * np.arange(16_000) / 8000).astype(np.float32)
    signal, speed = SIMULATOR.apply_channel(np.random.default_rng(seed), tone, requested)
    assert speed == pytest.approx(requested, rel=0.04)
    assert abs(np.fft.rfft(signal)).argmax() * 8000 / len(signal) == pytest.approx(500 * speed)


@given(seeds, st.floats(0.2, 0.6), st.floats(-5, 10))
def test_room_response_has_the_requested_decay_and_direct_ratio(seed, rt60, direct_db):
    direct, *echoes = generate_room_response(np.random.default_rng(seed), rt60, direct_db)
    assert 10 * np.log10(direct**2 / np.square(echoes).sum()) == pytest.approx(direct_db, abs=0.01)
    late = np.array(echoes[len(echoes) // 2 :]).reshape(-1)
    assert compute_rms(late[: len(late) // 2]) / compute_rms(
        late[len(late) // 2 :]
    ) == pytest.approx(5.6, rel=0.3)


@pytest.mark.parametrize(
    "generator",
    [
        "generate_steady_noise",
        "generate_burst",
        "generate_clatter",
        "generate_music",
        "generate_tones",
    ],
)
@settings(max_examples=8)
@given(seed=seeds, size=st.integers(4000, 20_000), rate=st.sampled_from([8000, 16_000]))
def test_noise_is_finite_nonzero_and_of_the_requested_size(generator, seed, size, rate):
    signal = getattr(noises, generator)(np.random.default_rng(seed), size, rate)
    assert (signal.shape, signal.dtype) == ((size,), np.float32)
    assert np.isfinite(signal).all()
    assert signal.any()


def test_streams_contain_each_utterance_once_at_its_segment():
    utterances = [make_located_utterance(make_vowel(seed), seed) for seed in range(120)]
    generator = StreamGenerator(np.random.default_rng(0), [make_vowel(999, 3)], [])
    streams = generator.generate_positives(utterances)
    labeled = [(stream.samples, segment) for stream in streams for segment in stream.segments]
    commands = [(samples, segment) for samples, segment in labeled if segment.kind == Kind.COMMAND]
    assert [segment.label for _, segment in commands] == list(range(120))
    assert {segment.kind for _, segment in labeled} == {Kind.COMMAND, Kind.PARTIAL, Kind.OTHER}
    louder = [samples[s.start : s.end].std() > samples.std() for samples, s in commands]
    assert np.mean(louder) > 0.7


def test_only_trimmed_utterances_yield_isolated_streams():
    generator = StreamGenerator(np.random.default_rng(0), [make_vowel(999, 3)], [])
    for margin, expected in (0, 10), (2400, 0):
        signal = make_vowel(0)[2400 - margin : 5600 + margin]
        utterances = [Utterance(signal, margin, margin + 3200, label) for label in range(50)]
        streams = list(generator.generate_positives(utterances))
        segments = [s for stream in streams for s in stream.segments if s.kind == Kind.COMMAND]
        assert [segment.label for segment in segments] == list(range(50))
        assert sum(len(stream.samples) < 3800 for stream in streams) == expected


def test_utterance_with_long_noisy_context_is_cropped_to_its_keyword():
    samples = np.pad(make_vowel(1), 40_000) + np.random.default_rng(0).normal(3000, 60, 88_000)
    utterance = make_located_utterance(samples.astype(np.int16), 0)
    assert utterance.end - utterance.start == pytest.approx(3200, abs=800)
    assert len(utterance.samples) < 12_000
    assert find_keyword(np.zeros(8000, np.int16)) is None


@given(seeds)
def test_crop_keyword_returns_35_to_70_percent_of_the_keyword(seed):
    utterance = make_located_utterance(make_vowel(seed), 0)
    cropped = crop_keyword(np.random.default_rng(seed), utterance)
    assert 0.35 < len(cropped) / (utterance.end - utterance.start) < 0.7


def test_insert_pause_splits_a_phrase_between_its_words():
    phrase = np.concatenate([make_vowel(1)[2400:-2400], make_vowel(2)[2400:-2400]]).astype(
        np.float32
    )
    extended, end = insert_pause(np.random.default_rng(0), phrase.copy(), 0, len(phrase), 8000)
    assert end == len(extended) > len(phrase) + 300
    assert np.median(np.flatnonzero(extended == 0)) == pytest.approx(end / 2, abs=250)
