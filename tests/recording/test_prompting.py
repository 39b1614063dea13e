import sys
from collections import Counter
from contextlib import contextmanager
from itertools import islice, pairwise, repeat
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.audio import read_audio
from sayso.audio.microphone import stream_host_microphone
from sayso.base.errors import SaysoError, UsageError
from sayso.corpus import read_corpus
from sayso.recording import record
from sayso.recording.faults import Fault
from sayso.recording.prompting import Level, Prompt, _shuffle_prompts
from support.random_models import add_high_band_noise
from support.utterances import (
    apply_clipping,
    contains_utterance,
    invoke_cli,
    make_noise,
    snapshot_files,
    synthesize_samples,
    trim_to_peak,
)


def prepend_silence(audio):
    return np.r_[make_noise(0.5), audio]


def raise_interrupt(audio):
    raise KeyboardInterrupt


class FakeSpeaker:
    """A microphone that answers each prompt with the next of `responses`, then with valid audio."""

    def __init__(self, *responses):
        self.responses = iter(responses)
        self.prompts, self.levels, self.pending = [], [], make_noise(0)

    def on_event(self, event):
        if isinstance(event, Prompt):
            self.prompts.append(event)
            self.pending = next(self.responses, prepend_silence)(synthesize_samples(event.word)[0])
        elif isinstance(event, Level):
            self.levels.append(event.decibels)

    def __iter__(self):
        while True:
            block, self.pending = self.pending[:128], self.pending[128:]
            yield block if len(block) else make_noise(0.016)

    def record(self, directory, keywords=("go", "stop"), **options):
        return record(directory, keywords, microphone=self, on_event=self.on_event, **options)


def test_record_saves_each_complete_utterance_under_its_keyword(tmp_path):
    speaker = FakeSpeaker()
    speaker.record(tmp_path, speaker="Ayşe", takes=2)
    clips = read_corpus(tmp_path).clips
    assert Counter((c.word, c.speaker) for c in clips) == {("go", "ayşe"): 2, ("stop", "ayşe"): 2}
    for clip in clips:
        assert contains_utterance(read_audio(clip.path), synthesize_samples(clip.word)[0])
        assert len(read_audio(clip.path)) < 1.3 * 8000
    assert min(speaker.levels) < -55 < -15 < max(speaker.levels)


def test_record_preserves_a_16_khz_sample_rate(tmp_path):
    audio = add_high_band_noise(synthesize_samples("go")[0] // 2)
    blocks = np.array_split(np.concatenate([make_noise(5), audio, make_noise(3)]), 300)
    (path,) = record(tmp_path, ["go"], takes=1, microphone=blocks, rate=16_000)
    assert contains_utterance(read_audio(path, 16_000), audio)
    assert len(read_audio(path)) < 1.3 * 8000


@pytest.mark.parametrize(
    ("response", "fault"),
    [
        (lambda audio: make_noise(1), Fault.SILENT),
        (lambda audio: np.r_[make_noise(1), make_noise(0.01, 5000)], Fault.SILENT),
        (lambda audio: prepend_silence(apply_clipping(audio)), Fault.CLIPPED),
        (trim_to_peak, Fault.CUT_OFF),
        (lambda audio: prepend_silence(np.tile(audio[2000:-2000], 12)), Fault.TOO_LONG),
    ],
)
def test_record_discards_a_faulty_utterance_and_prompts_again(tmp_path, response, fault):
    speaker = FakeSpeaker(response)
    [path] = speaker.record(tmp_path, ["go"], takes=1)
    assert [prompt.fault for prompt in speaker.prompts] == [None, fault]
    assert contains_utterance(read_audio(path), synthesize_samples("go")[0])


def test_noise_dropout_after_a_keyword_does_not_extend_the_utterance(tmp_path):
    def append_noise_dropout(audio):
        return prepend_silence(np.r_[audio[:-2000] // 8, make_noise(0.1) * 0])

    speaker = FakeSpeaker(append_noise_dropout)
    [path] = speaker.record(tmp_path, ["go"], takes=1)
    assert len(speaker.prompts) == 1
    assert len(read_audio(path)) < 1.3 * 8000


def test_record_keeps_saved_files_and_resumes_after_an_interrupt(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        FakeSpeaker(*[prepend_silence] * 3, raise_interrupt).record(tmp_path, takes=2)
    before = snapshot_files(tmp_path)
    speaker = FakeSpeaker()
    speaker.record(tmp_path, takes=2)
    assert len(before) == 3
    assert [(prompt.done, prompt.total) for prompt in speaker.prompts] == [(3, 4)]
    assert before.items() < snapshot_files(tmp_path).items()
    assert FakeSpeaker().record(tmp_path, takes=2) == []
    assert len(FakeSpeaker().record(tmp_path, speaker="bo", takes=1)) == 2


def test_record_fails_on_a_silent_microphone(tmp_path):
    with pytest.raises(SaysoError, match="silent; check the microphone"):
        record(tmp_path, ["go"], microphone=repeat(np.zeros(8000, np.int16)))
    assert snapshot_files(tmp_path) == {}


@pytest.mark.parametrize("name", ["../x", "recording", ""])
def test_record_rejects_an_invalid_speaker_name(tmp_path, name):
    with pytest.raises(UsageError):
        FakeSpeaker().record(tmp_path, speaker=name)


@given(st.dictionaries(st.sampled_from("abcde"), st.integers(-2, 6), min_size=1))
def test_shuffle_prompts_returns_exactly_the_missing_counts(missing):
    assert Counter(_shuffle_prompts(missing)) == +Counter(missing)


def test_shuffle_prompts_varies_the_order_without_consecutive_repeats():
    order = _shuffle_prompts(dict.fromkeys("abcde", 30))
    assert all(previous != current for previous, current in pairwise(order))
    assert len({tuple(order[first : first + 5]) for first in range(0, 150, 5)}) > 5


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("sayso.audio.microphone.stream_host_microphone", []),
        ("sayso.link.listening.stream_board_audio", ["--port", "loop://"]),
    ],
)
def test_record_command_prompts_and_exits_130_on_ctrl_c(tmp_path, monkeypatch, source, options):
    def stream_blocks(*arguments):
        sound = np.r_[make_noise(3), synthesize_samples("go")[0], make_noise(2)]
        yield from np.array_split(sound if options else add_high_band_noise(sound), 200)
        raise KeyboardInterrupt

    monkeypatch.setattr(source, stream_blocks)
    result = invoke_cli("record", tmp_path, "--words", "[go]", *options)
    assert result.exit_code == 130
    assert "2/10  Say: [go]" in result.stdout
    assert list(snapshot_files(tmp_path)) == [tmp_path / "[go]" / "me_01.wav"]


@pytest.fixture
def audio_device(monkeypatch):
    """A mock of sounddevice: a 48 kHz stereo input with a tone on its right channel."""
    device = SimpleNamespace(PortAudioError=OSError, overflow_at=None, open=False)

    @contextmanager
    def open_input_stream(samplerate, channels, blocksize, callback, **kwargs):
        tone = 0.5 * np.sin(2 * np.pi * 500 * np.arange(samplerate) / samplerate)
        frames = np.outer(tone, range(channels)).astype(np.float32)
        for index, block in enumerate(frames.reshape(-1, blocksize, channels)):
            status = SimpleNamespace(input_overflow=index == device.overflow_at)
            callback(block, blocksize, None, status)
        device.open = True
        try:
            yield
        finally:
            device.open = False

    device.InputStream = open_input_stream
    device.query_devices = lambda *_: {"default_samplerate": 48000.0, "max_input_channels": 8}
    monkeypatch.setitem(sys.modules, "sounddevice", device)
    return device


def test_microphone_stream_is_resampled_and_closed(audio_device):
    microphone = stream_host_microphone()
    samples = np.concatenate(list(islice(microphone, 20)))[1000:5000]
    assert np.abs(np.fft.rfft(samples)).argmax() == 500 * len(samples) // 8000
    assert samples.max() == pytest.approx(16384, rel=0.01)
    assert audio_device.open
    microphone.close()
    assert not audio_device.open


def test_microphone_overflow_raises_an_error(audio_device):
    audio_device.overflow_at = 3
    with pytest.raises(SaysoError, match="lost audio"):
        list(stream_host_microphone())


def test_microphone_error_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(SaysoError, match='extra "microphone"'):
        next(stream_host_microphone())
