"""Selection of the encoder and sample rate for a board and a corpus."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.audio import WIDE_RATE, downsample_audio, read_audio, resample_blocks, write_wav
from sayso.audio.bandwidth import has_high_band
from sayso.corpus import read_corpus
from sayso.engine import recognize
from sayso.evaluation import evaluate
from sayso.evaluation.report import report
from sayso.recording.background_speech import synthesize_background_speech
from sayso.targets.boards import get_board
from sayso.targets.cost_model import MAX_LOAD, estimate_cost
from sayso.training import train
from sayso.training.dataset import read_dataset
from sayso.training.encoder_selection import _build_zero_model, select_encoder
from sayso.training.finetuning.plan import create_plan
from support.random_models import add_high_band_noise, make_vowel


def select_model(directory, board, background=None, requested=None):
    random = np.random.default_rng(0)
    dataset = read_dataset(random, read_corpus(directory), background)
    plan = create_plan(dataset.keywords, dataset.utterances, 5, 1, {})
    return select_encoder(plan, dataset, board and get_board(board), requested)


@given(st.integers(0, 10_000), st.sampled_from([100, 6000, 25_000]), st.integers(-4000, 4000))
def test_empty_high_band_is_detected_at_any_level(seed, level, offset):
    signal = make_vowel(seed, level=level) + np.int16(offset)
    assert not has_high_band(
        np.concatenate([*resample_blocks([signal / np.float32(32768)], 8000, 16_000)])[400:-400]
    )
    assert has_high_band(add_high_band_noise(signal - np.int16(offset)) + np.int16(offset))


@pytest.mark.parametrize(
    ("board", "requested", "size", "rate"),
    [
        ("pico", None, "large", WIDE_RATE),
        (None, "large", "large", WIDE_RATE),
        ("microbit", None, "medium", 8000),
        (None, None, "medium", 8000),
        ("pico", "small", "small", 8000),
    ],
)
def test_only_the_large_encoder_uses_16_khz(speech_corpus, board, requested, size, rate):
    selected = select_model(speech_corpus.train, board, requested=requested)
    assert (selected.size, selected.plan.front_end.sample_rate, selected.notes) == (size, rate, [])
    utterance = selected.dataset.utterances[0]
    assert utterance.rate == selected.dataset.rate == rate
    samples, start = utterance.samples, utterance.start
    assert samples[start : utterance.end].std() > 10 * samples[: start // 2].std()


def test_faster_clock_enables_large_encoder_then_16_khz_then_dual_phase(speech_corpus):
    base_board = replace(get_board("microbit"), ram_bytes=32_768)
    boards = (replace(base_board, clock_hz=mhz * 10**6) for mhz in (*range(24, 33), 125))
    selected = [select_model(speech_corpus.train, board) for board in boards]
    steps = ((s.size, s.dataset.rate, s.plan.front_end.staggered) for s in selected)
    assert [*dict.fromkeys(steps)] == [
        ("medium", 8000, False),
        ("large", 8000, False),
        ("large", WIDE_RATE, False),
        ("large", WIDE_RATE, True),
    ]


@pytest.mark.parametrize("board", [None, replace(get_board("microbit"), clock_hz=125 * 10**6)])
def test_dual_phase_requires_a_known_board_with_free_ram(speech_corpus, board):
    assert not select_model(speech_corpus.train, board, requested="large").plan.front_end.staggered


def test_slightly_exceeded_cycle_budget_only_shortens_the_templates(speech_corpus):
    full = select_model(speech_corpus.train, "microbit")
    board = get_board("microbit")
    required_hz = estimate_cost(_build_zero_model(full.plan, "medium"), board).cycles / MAX_LOAD
    reduced = select_model(speech_corpus.train, replace(board, clock_hz=int(required_hz) - 100))
    assert reduced.size == "medium"
    assert 0.8 < reduced.plan.lengths.sum() / full.plan.lengths.sum() < 1


def test_one_narrowband_keyword_keeps_the_model_at_8_khz(speech_corpus, tmp_path):
    directory = shutil.copytree(speech_corpus.train, tmp_path / "corpus")
    for path in directory.glob("stop/*"):
        write_wav(path, read_audio(path))
    selected = select_model(directory, "pico")
    assert (selected.size, selected.plan.front_end.sample_rate) == ("large", 8000)
    assert "nothing above 4 kHz" in selected.notes[0]


@pytest.mark.parametrize("rate", [8000, WIDE_RATE])
def test_wideband_model_requires_wideband_background_speech(speech_corpus, tmp_path, rate):
    for index, chunk in enumerate(synthesize_background_speech(30, (), 0, rate)):
        write_wav(tmp_path / f"{index}.wav", chunk, rate)
    assert select_model(speech_corpus.train, "pico", tmp_path).dataset.rate == rate


@pytest.mark.slow
def test_wideband_model_is_accurate_at_both_rates(speech_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("sayso.training.negatives._SYNTHETIC_SECONDS", 120)
    model = train(speech_corpus.train, board="pico", effort=0.3).model
    assert (model.sample_rate, model.front_end.staggered) == (WIDE_RATE, True)
    evaluation = report(model, speech_corpus.test, tmp_path / "report.html")
    assert evaluation.accuracy >= 0.9
    assert evaluation.rooms.conditions[0].recall >= 0.6
    assert "were in the training set" in evaluate(model, speech_corpus.train).notes[0]
    clips = read_corpus(speech_corpus.test).clips
    narrowband = [downsample_audio(read_audio(clip.path, WIDE_RATE), WIDE_RATE) for clip in clips]
    correct = [recognize(model, u).word == c.word for u, c in zip(narrowband, clips, strict=True)]
    assert np.mean(correct) >= 0.9
