import io
import re
import struct
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.audio import RATE, find_audio, read_audio, stream_audio, write_wav
from sayso.base import limits
from sayso.base.errors import SaysoError


def make_sweep(rate, seconds=1.0):
    """Return a chirp that is the same at any `rate`."""
    time = np.arange(round(rate * seconds)) / rate
    return 0.5 * np.sin(np.pi * time / seconds) * np.sin(2 * np.pi * (200 + 900 * time) * time)


def to_bytes(signal, rate=16000, format="WAV", subtype=None):
    file = io.BytesIO()
    if codec := {"ipod": "aac", "webm": "libopus"}.get(format):  # FFmpeg calls .m4a "ipod".
        frame = av.AudioFrame.from_ndarray(signal[None].astype(np.float32), "flt", "mono")
        frame.rate, frame.pts = rate, 0
        with av.open(file, "w", format) as container:
            stream = container.add_stream(codec, rate, layout="mono")
            container.mux(stream.encode(frame) + stream.encode(None))
    else:
        soundfile.write(file, signal, rate, subtype, format=format)
    return file.getvalue()


@pytest.fixture
def writer(tmp_path):
    def write_file(data, name="clip.wav"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    return write_file


def encode_sweep(format, rate=16000, seconds=1.0):
    return to_bytes(make_sweep(rate, seconds), rate, format)


def assert_matches_sweep(samples, tolerance=0.02):
    expected = make_sweep(RATE) * 32768
    assert samples.dtype == np.int16
    assert samples.shape == expected.shape
    assert np.linalg.norm(samples - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("format", "subtype", "rate"),
    [
        ("WAV", "PCM_U8", 11025),
        ("WAV", "PCM_16", 8000),
        ("WAV", "PCM_24", 44100),
        ("WAV", "PCM_32", 96000),
        ("WAV", "FLOAT", 22050),
        ("WAV", "DOUBLE", 16000),
        ("WAV", "ULAW", 8000),
        ("WAV", "ALAW", 8000),
        ("WAVEX", "PCM_24", 48000),
        ("RF64", "PCM_16", 48000),
        ("AIFF", "PCM_16", 44100),
        ("CAF", "PCM_16", 44100),
        ("FLAC", "PCM_24", 96000),
        ("OGG", "VORBIS", 44100),
        ("OGG", "OPUS", 48000),
        ("MP3", "MPEG_LAYER_III", 44100),
    ],
)
def test_every_format_decodes_to_the_same_samples(writer, format, subtype, rate):
    samples = read_audio(writer(to_bytes(make_sweep(rate), rate, format, subtype), "CLIP.WAV"))
    if subtype == "VORBIS":  # FFmpeg misjudges the end of a file with one page by some ms.
        assert len(samples) == pytest.approx(RATE, abs=80)
        samples = np.pad(samples, (0, 80))[:RATE]
    assert_matches_sweep(samples, 0.15 if format in ("OGG", "MP3") else 0.02)


@pytest.mark.parametrize("gains", [(1, 1), (0, 1), (1, 0), (1, -1), (0, 0, 1, -1), (0.01, 1)])
def test_dead_and_inverted_channels_preserve_the_level(writer, gains):
    assert_matches_sweep(read_audio(writer(to_bytes(np.outer(make_sweep(16000), gains)))))


@pytest.mark.parametrize("other_gain", [0, -1])
@pytest.mark.parametrize("burst_start", [0, 24000])
def test_a_burst_in_another_channel_does_not_mute_the_speech(writer, burst_start, other_gain):
    stereo = np.outer(np.r_[np.zeros(16000), make_sweep(16000) / 100], [1, other_gain])
    stereo[burst_start : burst_start + 800, 1] += np.random.default_rng(0).uniform(-0.9, 0.9, 800)
    before_burst = read_audio(writer(to_bytes(stereo)))[RATE : RATE + 3800]
    expected = make_sweep(RATE)[:3800] * 327.68 * (1 if other_gain else 0.5)
    assert np.abs(before_burst - expected).max() < 5


@pytest.mark.parametrize("format", ["WAV", "OGG"])
def test_the_last_channel_is_read_at_the_max_channel_count(writer, format):
    gains = np.arange(limits.MAX_CHANNELS) == limits.MAX_CHANNELS - 1
    samples = read_audio(writer(to_bytes(np.outer(make_sweep(16000), gains), format=format)))
    assert_matches_sweep(samples[:RATE], 0.15)


def test_a_constant_channel_counts_as_dead(writer):
    stereo = np.column_stack([np.full(16000, 0.9), make_sweep(16000)])
    assert_matches_sweep(read_audio(writer(to_bytes(stereo))))


def test_floats_on_an_integer_scale_are_not_clipped(writer):
    samples = read_audio(writer(to_bytes(make_sweep(16000) * 32768, subtype="FLOAT")))
    assert_matches_sweep(samples // 2)


def test_floats_over_full_scale_get_one_gain_per_file(writer):
    noise = np.random.default_rng(0).normal(0, 10, 6 * 48000)
    samples = read_audio(
        writer(to_bytes(np.r_[noise, make_sweep(48000) * 32768], 48000, subtype="FLOAT"))
    )
    assert samples[: 5 * RATE].std() < 20
    assert_matches_sweep(samples[6 * RATE :] // 2)


@pytest.mark.parametrize(
    ("riff_size", "data_size"),
    [(0, 0), (8, 0), (36, 0), (2084, 2048), (0xFFFFFFFF, 0xFFFFFFFF), (0x7FFFF024, 0x7FFFF000)],
)
def test_an_unfinished_wav_is_read_fully_and_not_modified(writer, riff_size, data_size):
    wav = bytearray(to_bytes(make_sweep(16000)))
    struct.pack_into("<I", wav, 4, riff_size)
    struct.pack_into("<I", wav, 40, data_size)
    path = writer(wav)
    assert_matches_sweep(read_audio(path))
    assert path.read_bytes() == wav


@pytest.mark.parametrize("format", ["FLAC", "OGG", "MP3"])
@pytest.mark.parametrize("tag", [b"TAG" + bytes(125), bytes(100)], ids=["id3", "padding"])
def test_a_trailing_tag_is_ignored(writer, format, tag):
    data = to_bytes(np.random.default_rng(0).normal(0, 0.1, 32000), format=format)
    assert np.array_equal(read_audio(writer(data + tag)), read_audio(writer(data)))


def test_a_tag_after_a_wav_is_not_decoded_as_audio(writer):
    assert_matches_sweep(read_audio(writer(to_bytes(make_sweep(16000)) + b"TAG" + bytes(125))))


def test_a_streamed_flac_of_unknown_length_is_read_to_the_end(writer):
    flac = bytearray(to_bytes(make_sweep(16000), format="FLAC"))
    flac[22:26] = bytes(4)
    assert_matches_sweep(read_audio(writer(flac)))


def test_an_mp3_of_variable_bit_rate_with_no_stated_length_is_read_to_the_end(writer):
    loud_then_silent = np.r_[np.random.default_rng(0).normal(0, 0.2, 44100), np.zeros(4 * 44100)]
    mp3 = to_bytes(loud_then_silent, 44100, "MP3")
    without_xing = mp3[mp3.index(mp3[:2], 400) :]
    assert len(read_audio(writer(without_xing, "clip.mp3"))) == pytest.approx(5 * RATE, rel=0.02)


@pytest.mark.parametrize("format", ["MP3", "OGG", "webm"])
def test_concatenated_streaming_formats_are_read_fully(writer, format):
    data = encode_sweep(format) + encode_sweep(format, seconds=2)
    assert 3 * RATE <= len(read_audio(writer(data))) < 3.2 * RATE


@pytest.mark.parametrize("second_seconds", [0.01, 1, 3])
@pytest.mark.parametrize("format", ["WAV", "RF64", "W64", "AIFF", "FLAC", "ipod"])
def test_other_concatenated_formats_are_rejected(writer, format, second_seconds):
    data = encode_sweep(format) + encode_sweep(format, seconds=second_seconds)
    with pytest.raises(SaysoError, match=r"clip\.wav: several files are concatenated"):
        read_audio(writer(data))


@pytest.mark.parametrize("format", ["MP3", "OGG", "FLAC", "CAF"])
def test_concatenated_files_of_two_rates_are_rejected(writer, format):
    with pytest.raises(SaysoError, match=r"clip\.wav: .*(concatenated|corrupt)"):
        read_audio(
            writer(
                to_bytes(make_sweep(16000), format=format)
                + to_bytes(make_sweep(8000), 8000, format)
            )
        )


@pytest.mark.parametrize("position", [0.4, 0.7, 0.95])
@pytest.mark.parametrize("format", ["MP3", "OGG", "FLAC"])
def test_corruption_inside_a_file_is_rejected(writer, format, position):
    data = bytearray(to_bytes(np.random.default_rng(0).normal(0, 0.1, 5 * 16000), format=format))
    offset = int(position * len(data))
    data[offset : offset + 700] = bytes(700)
    with pytest.raises(SaysoError, match=r"clip\.wav: .*corrupt"):
        read_audio(writer(data))


@pytest.mark.parametrize("name", ["clip.wav", "clip.mp3", "clip.aac", "clip.raw"])
@pytest.mark.parametrize("level", [2, 30, 3000])
def test_samples_with_no_header_are_not_decoded_as_mpeg(writer, name, level):
    samples = np.r_[-1025, np.random.default_rng(level).normal(0, level, 32000)].astype("<i2")
    with pytest.raises(SaysoError, match=re.escape(name)):
        read_audio(writer(samples.tobytes(), name))


@pytest.mark.parametrize(
    ("name", "playlist"),
    [
        ("list.wav", "ffconcat version 1.0\nfile other.wav\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.wav\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_cannot_open_another_file(writer, monkeypatch, name, playlist):
    monkeypatch.chdir(writer(to_bytes(make_sweep(16000)), "other.wav").parent)
    with pytest.raises(SaysoError, match="not an audio file"):
        read_audio(writer(playlist.encode(), name))


def test_a_file_name_is_not_parsed_as_a_protocol(writer, monkeypatch):
    monkeypatch.chdir(writer(to_bytes(make_sweep(16000)), "concat:a|b.wav").parent)
    assert_matches_sweep(read_audio("concat:a|b.wav"))


@pytest.mark.parametrize("format", ["ipod", "webm"])
def test_recordings_of_phones_and_browsers_are_read(writer, format):
    samples = read_audio(writer(to_bytes(make_sweep(48000), 48000, format)))
    assert RATE <= len(samples) < 1.05 * RATE
    assert_matches_sweep(samples[:RATE], 0.15)


def test_a_title_in_a_legacy_code_page_is_ignored(writer):
    wav = to_bytes(make_sweep(16000))
    body = wav[8:36] + b"LIST\x10\0\0\0INFOINAM\x04\0\0\0\xe7ay\0" + wav[36:]
    assert_matches_sweep(read_audio(writer(b"RIFF" + struct.pack("<I", len(body)) + body)))


def test_extra_chunks_of_odd_length_are_skipped(writer):
    wav = to_bytes(make_sweep(16000))
    body = wav[8:36] + b"note\x03\0\0\0abc\0" + wav[36:] + b"LIST\x04\0\0\0INFO"
    assert_matches_sweep(read_audio(writer(b"RIFF" + struct.pack("<I", len(body)) + body)))


@pytest.mark.parametrize("fraction", [0.5, 0.9])
@pytest.mark.parametrize(
    "format", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "FLAC", "OGG", "MP3", "ipod", "webm"]
)
def test_a_truncated_file_is_rejected(writer, format, fraction):
    data = to_bytes(np.random.default_rng(0).normal(0, 0.1, 4 * 16000), format=format)
    with pytest.raises(SaysoError, match=r"clip\.wav: .*truncated"):
        read_audio(writer(data[: int(len(data) * fraction)]))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (to_bytes(make_sweep(16000))[:30], "header is missing, truncated"),
        (to_bytes(np.zeros(0)), "no samples"),
        (to_bytes(np.array([0, np.nan, 0]), subtype="FLOAT"), "not numbers"),
        (to_bytes(np.array([0, np.inf, 0]), subtype="FLOAT"), "not numbers"),
        (to_bytes(make_sweep(16000), format="CAF")[:9000], "truncated"),
        (b"<!doctype html><title>404</title>", "not an audio file"),
        (to_bytes(make_sweep(4000), 4000), "4,000 Hz"),
        (to_bytes(np.zeros((10, 17))), "17 channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_decoding_error_names_the_file_and_the_cause(writer, data, cause):
    with pytest.raises(SaysoError, match=rf"clip\.wav: .*{cause}"):
        read_audio(writer(data))


def test_read_audio_rejects_a_missing_file_and_a_directory(tmp_path):
    for path in (tmp_path / "missing.wav", tmp_path):
        with pytest.raises(SaysoError, match=re.escape(f"{path}: cannot read")):
            read_audio(path)


def test_the_length_limit_applies_to_utterances_but_not_streams(writer):
    length = (limits.MAX_UTTERANCE_SECONDS + 1) * RATE
    path = writer(to_bytes(np.zeros(length), RATE))
    with pytest.raises(SaysoError, match="sayso split"):
        read_audio(path)
    assert sum(map(len, stream_audio(path))) == length


def test_stream_audio_uses_bounded_memory(tmp_path):
    path = tmp_path / "long.flac"
    with soundfile.SoundFile(path, "w", 16000, 1) as file:
        for _ in range(30):
            file.write(np.zeros(60 * 16000, np.int16))
    tracemalloc.start()
    length = sum(map(len, stream_audio(path)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert length == 30 * 60 * RATE
    assert peak < length * 2 / 4


def test_streamed_blocks_are_continuous(writer):
    def make_tone(rate):
        return 0.5 * np.sin(2 * np.pi * 440 * np.arange(20 * rate) / rate)

    blocks = list(stream_audio(writer(to_bytes(make_tone(44100), 44100))))
    assert len(blocks) > 3
    assert np.abs(np.concatenate(blocks) - make_tone(RATE) * 32768)[200:-200].max() < 8


@given(st.lists(st.integers(-32768, 32767), min_size=1, max_size=50))
@settings(max_examples=20)
def test_wav_samples_round_trip_exactly(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "round-trip.wav"
    write_wav(path, np.array(values, np.int16))
    assert read_audio(path).tolist() == values


@given(
    st.sampled_from([encode_sweep(f, 8000, 0.1) for f in ("WAV", "AIFF", "FLAC", "OGG")]),
    st.lists(st.tuples(st.integers(0, 63), st.integers(0, 255)), max_size=4),
    st.integers(0, 4000),
)
def test_a_corrupt_file_decodes_or_is_reported(tmp_path_factory, data, changes, length):
    corrupt = bytearray(data)
    for position, value in changes:
        corrupt[position] = value
    path = tmp_path_factory.getbasetemp() / "corrupt.wav"
    path.write_bytes(corrupt[:length])
    try:
        samples = read_audio(path)
    except SaysoError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert samples.dtype == np.int16


def test_find_audio_sorts_and_skips_system_files_and_link_cycles(writer, tmp_path):
    expected = [writer(b"", name) for name in ("a/b/1.WAV", "a/memo.m4a", "done.wav", "z.flac")]
    for name in ("._z.flac", ".git/x.wav", "__MACOSX/z.flac", "notes.txt", "done.m4a"):
        writer(b"", name)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert find_audio(tmp_path) == expected


def test_find_audio_rejects_a_directory_without_audio(tmp_path):
    with pytest.raises(SaysoError, match="no audio files"):
        find_audio(tmp_path)
