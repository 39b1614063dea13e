import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.audio import read_audio, write_wav
from sayso.base.errors import SaysoError
from sayso.corpus import read_corpus
from sayso.corpus.endpointing import Sound
from sayso.recording import split
from sayso.recording.faults import MARGIN
from sayso.recording.splitting import _iter_segments
from sayso.recording.store import add_utterances
from support.random_models import add_high_band_noise
from support.utterances import (
    apply_clipping,
    contains_utterance,
    invoke_cli,
    make_noise,
    snapshot_files,
    synthesize_samples,
)


@pytest.fixture
def recording(tmp_path):
    def write_recording(sounds, name="ayse_stop.wav", pause=0.5):
        write_wav(tmp_path / name, np.concatenate([np.r_[s, make_noise(pause)] for s in sounds]))
        return tmp_path / name

    return write_recording


def test_split_writes_one_complete_utterance_per_repetition(recording, tmp_path):
    utterances = synthesize_samples("stop")
    result = split(recording(utterances, pause=3), "stop", tmp_path / "corpus")
    assert result.left_out == ()
    for path, audio in zip(result.written, utterances, strict=True):
        assert contains_utterance(read_audio(path), audio)
        assert len(read_audio(path)) < len(audio) + MARGIN
    assert read_corpus(tmp_path / "corpus").speakers == ("ayse",)


def test_split_preserves_the_high_band_and_skips_duplicates(tmp_path):
    narrow = np.concatenate(
        [np.r_[audio // 2, make_noise(0.5)] for audio in synthesize_samples("stop")[:3]]
    )
    wide = add_high_band_noise(narrow)
    write_wav(tmp_path / "stop.wav", wide, 16_000)
    written = split(tmp_path / "stop.wav", "stop", tmp_path / "corpus").written
    assert [contains_utterance(wide, read_audio(path, 16_000)) for path in written] == [True] * 3
    assert split(tmp_path / "stop.wav", "stop", tmp_path / "corpus").written == ()


def test_split_does_not_treat_leading_noise_as_speech(recording, tmp_path):
    clean = np.concatenate(
        [np.r_[make_noise(0.6), audio] for audio in synthesize_samples("stop")[:4]]
    )
    noisy = np.r_[make_noise(0.1) * 0, clean + make_noise(len(clean) / 8000, 300)]
    result = split(recording([noisy], pause=0), "stop", tmp_path)
    assert len(result.written) == 4
    assert all(len(read_audio(path)) < 1.3 * 8000 for path in result.written)


def test_split_ignores_a_short_pause_within_a_command(recording, tmp_path):
    phrase = np.r_[synthesize_samples("go")[0][:-1000], synthesize_samples("stop")[0][1500:]]
    result = split(recording([phrase, phrase // 2]), "go stop", tmp_path)
    assert len(result.written) == 2
    assert all(
        contains_utterance(read_audio(result.written[0]), synthesize_samples(text)[0])
        for text in ("go", "stop")
    )


def test_split_rejects_invalid_sounds_and_reports_the_reasons(recording, tmp_path):
    utterances = synthesize_samples("stop")[:4]
    normalized = [(u * (12000 / np.abs(u).max())).astype(np.int16) for u in utterances]
    long_sound = np.tile(normalized[0][MARGIN:-MARGIN], 4)
    quiet_sound = normalized[0] // 14 + make_noise(len(normalized[0]) / 8000)
    sounds = [
        *normalized,
        apply_clipping(utterances[0]),
        quiet_sound,
        np.r_[long_sound, make_noise(0.3)],
    ]
    result = split(recording(sounds), "stop", tmp_path)
    assert len(result.written) == 4
    assert {sound.reason for sound in result.left_out} == {
        "clipped",
        "much fainter than the rest",
        "much longer than the rest",
    }


def test_split_is_idempotent_and_overwrites_no_file(recording, tmp_path):
    first, second = (
        recording(synthesize_samples("stop")[:3], "a.wav"),
        recording(synthesize_samples("stop")[3:5], "b.wav"),
    )
    split(first, "stop", tmp_path)
    (tmp_path / "stop" / "me_01.wav").rename(tmp_path / "stop" / "me_04.wav")
    before = snapshot_files(tmp_path)
    assert split(first, "stop", tmp_path).written == ()
    written = split(second, "STOP", tmp_path).written
    assert [path.name for path in written] == ["me_05.wav", "me_06.wav"]
    assert before.items() < snapshot_files(tmp_path).items()


@pytest.mark.parametrize("seconds", [0.001, 3])
def test_split_rejects_a_recording_without_speech(recording, tmp_path, seconds):
    with pytest.raises(SaysoError, match=r"ayse_stop\.wav: no usable utterance"):
        split(recording([make_noise(seconds)], pause=0), "stop", tmp_path)


@given(st.lists(st.integers(1, 6000), min_size=2, max_size=8), st.integers(1, 40))
def test_segments_contain_their_sounds_without_overlap_for_any_block_size(lengths, block_count):
    edges = np.cumsum(lengths)
    sounds = [Sound(start, end, 0, 0) for start, end in zip(edges[::2], edges[1::2], strict=False)]
    blocks = np.array_split(np.arange(edges[-1]), block_count)
    segments = list(_iter_segments(blocks, sounds, 8000))
    for sound, segment in zip(sounds, segments, strict=True):
        assert sound.start - MARGIN <= segment[0] <= sound.start
        assert sound.end - 1 <= segment[-1] < sound.end + MARGIN
        assert (np.diff(segment) == 1).all()
    assert (np.diff(np.concatenate(segments)) > 0).all()


def test_split_command_accepts_a_long_recording_inside_the_corpus(recording, tmp_path):
    path = recording(synthesize_samples("stop")[:2], "stop/ayse_all.wav", pause=31)
    result = invoke_cli("split", path, "--word", "stop", "-o", tmp_path)
    assert len(result.stdout.splitlines()) == 2
    assert f"move {path} out" in result.stderr


def test_split_command_prints_the_written_paths(recording, tmp_path):
    path = recording(synthesize_samples("stop")[:2])
    result = invoke_cli("split", path, "--word", "dur", "-o", tmp_path, "--speaker", "Ali_K")
    assert result.stdout.splitlines() == [str(tmp_path / f"dur/Ali-K_0{n}.wav") for n in (1, 2)]


def test_add_utterances_does_not_overwrite_a_concurrent_write(tmp_path, monkeypatch):
    first_audio, concurrent_audio = np.full(800, 1, np.int16), np.full(800, 2, np.int16)
    original_fsync = os.fsync

    def write_concurrently(descriptor):
        monkeypatch.setattr(os, "fsync", original_fsync)
        add_utterances(tmp_path, "ann", [(concurrent_audio, 8000)])

    monkeypatch.setattr(os, "fsync", write_concurrently)
    assert add_utterances(tmp_path, "ann", [(first_audio, 8000)]) == [tmp_path / "ann_02.wav"]
    saved = [path.read_bytes()[44:] for path in sorted(tmp_path.iterdir())]
    assert saved == [concurrent_audio.tobytes(), first_audio.tobytes()]
