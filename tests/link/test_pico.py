"""The Pico in rp2040js, from its UF2 file and its ADC to its UART."""

import struct
import subprocess
import zlib
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from benchmarks.cost.workloads import generate_speech
from msgspec import structs
from scipy import signal

from sayso.audio import write_wav
from sayso.base.errors import UsageError
from sayso.engine import recognize, spot
from sayso.link import pico
from sayso.link.client import BoardClient
from sayso.link.emulator import start_emulator
from sayso.link.listening import listen, stream_board_audio
from sayso.link.listening.reports import Audio, Command, CorruptLine, ReportReader, Status
from sayso.link.transport import Link
from sayso.model import Layer
from sayso.toolchain.firmware import LISTEN, build
from support.board_server import serve_emulator
from support.random_models import (
    add_high_band_noise,
    create_itakura_model,
    create_tuned_model,
    create_wideband_model,
    make_vowel,
)

MODEL = create_itakura_model(("ÜÇ", "zoom in", "a\n\x1b *b"))
SPEECH = np.concatenate([make_vowel(2), make_vowel(0), make_vowel(1), make_vowel(1)[:2400]])


@pytest.fixture(scope="module")
def uf2(tmp_path_factory):
    return build(MODEL, "pico", tmp_path_factory.mktemp("pico"), LISTEN).uf2


@pytest.fixture(scope="module")
def adc(tmp_path_factory):
    path = tmp_path_factory.mktemp("adc") / "speech.u16"
    path.write_bytes(pico.simulate_adc(SPEECH))
    return path


def run_pico(uf2, adc, stdin=b"", slowdown=1):
    command = pico.build_emulator_command(uf2, adc, slowdown)
    return subprocess.run(command, input=stdin, capture_output=True, timeout=120)


def parse_reports(process):
    assert process.returncode == 0, process.stderr
    reports = ReportReader().feed(process.stdout)
    assert CorruptLine() not in reports
    return lambda kind: [item for item in reports if isinstance(item, kind)]


def test_uart_detections_of_adc_input_match_the_host(uf2, adc):
    process = run_pico(uf2, adc)
    get_reports = parse_reports(process)
    expected = list(spot(MODEL, [SPEECH]))
    assert [item.keyword_id for item in get_reports(Command)] == [2, 0, 1]
    for command, result in zip(get_reports(Command), expected, strict=True):
        assert MODEL.words[command.keyword_id] == result.word
        assert (command.start, command.end) == pytest.approx((result.start, result.end), abs=0.05)
    assert get_reports(Status) == [Status(MODEL.id, overruns=0, peak=0)]
    assert "text=ÜÇ *" in process.stdout.decode()
    assert b"text=a?? *b *" in process.stdout


def test_slow_core_counts_and_reports_overruns(uf2, adc):
    counts = [item.overruns for item in parse_reports(run_pico(uf2, adc, slowdown=60))(Status)]
    assert counts[0] == 0
    assert counts[-1] > 1
    assert counts == sorted(counts)


@pytest.mark.slow
def test_audio_streaming_has_priority_over_a_slow_model(tmp_path):
    (tmp_path / "speech.u16").write_bytes(pico.simulate_adc(generate_speech(4.8)))
    uf2 = build(create_tuned_model(width=128, blocks=12), "pico", tmp_path, LISTEN).uf2
    get_reports = parse_reports(run_pico(uf2, tmp_path / "speech.u16", b"audio\r", slowdown=3))
    assert get_reports(Status)[-1].overruns == 0
    assert sum(len(item.samples) for item in get_reports(Audio)) > 4 * 8000


def test_listen_yields_the_board_detections(uf2, adc):
    with (
        serve_emulator(pico.build_emulator_command(uf2, adc)) as url,
        closing(listen(MODEL, url)) as commands,
    ):
        assert [item.word for item in islice(commands, 2)] == [MODEL.words[2], "ÜÇ"]


def test_streamed_audio_matches_the_adc_input(uf2, adc):
    with (
        serve_emulator(pico.build_emulator_command(uf2, adc)) as url,
        closing(stream_board_audio(url)) as blocks,
    ):
        received = np.concatenate(list(islice(blocks, 80))).astype(float)
    correlation = signal.correlate(SPEECH.astype(float), received, "valid")
    expected = SPEECH[correlation.argmax() :][: len(received)]
    assert np.corrcoef(received, expected)[0, 1] > 0.9  # The filters' delay is not a whole sample.
    assert received.std() == pytest.approx(expected.std(), rel=0.02)


def test_quiet_audio_at_a_wide_adc_code_keeps_its_level(uf2, tmp_path):
    tone = (160 * np.sin(2 * np.pi * 310 * np.arange(4000) / 8000)).astype(np.int16)
    readings = pico.simulate_adc(tone, bias=pico.WIDE_CODE_BIAS)
    assert 16 * np.frombuffer(readings, "<u2").std() < 0.6 * tone.std()
    (tmp_path / "tone.u16").write_bytes(readings)
    reports = parse_reports(run_pico(uf2, tmp_path / "tone.u16", b"audio\r"))(Audio)
    received = np.concatenate([item.samples for item in reports])[-2000:]
    assert received.std() == pytest.approx(tone.std(), rel=0.1)


def test_pico_w_listens_with_its_radio_unpowered(uf2, adc):
    command = [*pico.build_emulator_command(uf2, adc), "--pico-w"]
    process = subprocess.run(command, input=b"", capture_output=True, timeout=120)
    assert [item.keyword_id for item in parse_reports(process)(Command)] == [2, 0, 1]


def test_audio_stream_is_gapless_and_stops_when_the_request_expires(uf2, tmp_path):
    (tmp_path / "zero.u16").write_bytes(pico.simulate_adc(np.zeros(44_000, np.int16)))
    process = run_pico(uf2, tmp_path / "zero.u16", b"noise longer than a request\naudio\r")
    get_reports = parse_reports(process)
    assert set(np.diff([item.position for item in get_reports(Audio)])) == {128}
    assert sum(len(item.samples) for item in get_reports(Audio)) == pytest.approx(40_000, abs=128)
    assert [item.overruns for item in get_reports(Status)] == [0, 0]


def test_uf2_contains_whole_sectors_and_a_valid_boot_loader(uf2):
    blocks = np.frombuffer(uf2.read_bytes(), np.uint8).reshape(-1, 512)
    image = blocks[:, 32 : 32 + 256].tobytes()
    assert len(image) % 4096 == 0
    assert image.startswith(uf2.with_suffix(".bin").read_bytes())

    # CRC-32/MPEG-2 is zlib's CRC with reflected bits, which checks the emulator's independently.
    reflected = bytes(int(f"{byte:08b}"[::-1], 2) for byte in image[:252])
    crc = int(f"{zlib.crc32(reflected) ^ 0xFFFF_FFFF:032b}"[::-1], 2)
    stored_crc, stack, entry = struct.unpack_from("<3I", image, 252)
    assert stored_crc == crc
    assert 0x2000_0000 < stack <= 0x2004_2000
    assert 0x1000_0100 < entry < 0x1000_0000 + len(image)


@pytest.mark.parametrize(("offset", "message"), [(28, b"would reject block"), (40, b"CRC")])
def test_emulator_rejects_a_corrupt_uf2(uf2, adc, tmp_path, offset, message):
    corrupted = bytearray(uf2.read_bytes())
    corrupted[offset] ^= 1
    (tmp_path / "corrupt.uf2").write_bytes(corrupted)
    process = run_pico(tmp_path / "corrupt.uf2", adc)
    assert process.returncode == 1
    assert message in process.stderr


def test_hil_result_is_bit_exact_with_the_host(tmp_path):
    with start_emulator(build(MODEL, "pico", tmp_path)) as port:
        assert BoardClient(Link(port), MODEL).recognize(make_vowel(1)) == recognize(
            MODEL, make_vowel(1)
        )


def test_wideband_model_matches_the_host_at_both_sample_rates(tmp_path):
    model, audio = create_wideband_model(), add_high_band_noise(make_vowel(1))
    write_wav(tmp_path / "in.wav", audio, 16_000)
    with start_emulator(build(model, "pico", tmp_path)) as port:
        board = BoardClient(Link(port), model)
        assert board.recognize(tmp_path / "in.wav", True) == recognize(model, audio, True, 16_000)
        assert board.recognize(make_vowel(1), forced=True) == recognize(
            model, make_vowel(1), forced=True
        )


def test_wideband_model_detects_the_high_band_and_streams_8_khz_audio(tmp_path):
    """The encoder outputs only the high-band level, and the keyword is a high-band signal."""
    weights = np.zeros((16, 32), np.int8)
    weights[0, -5] = 1
    layer = Layer(np.zeros((0, 32), np.int8), weights, np.array([-70, *[0] * 15], np.int16), 0, 0)
    model = create_wideband_model(words=["hiss"])
    model = replace(model, front_end=replace(model.front_end, trends=False))
    vectors = np.tile(np.array([60, *[0] * 15], np.int8), (8, 1))
    frames = structs.replace(model.frames, layers=(layer,), vectors=vectors)
    model = replace(model, frames=frames, threshold=130)
    seconds = np.arange(8000) / 16_000
    low, high = (2000 * np.sin(2 * np.pi * hz * seconds) for hz in (1000, 6000))
    envelope = 1 + (np.arange(40_000) % 3200 < 1600)
    audio = (np.concatenate([low, low, low, low + high, low]) * envelope).astype(np.int16)
    (tmp_path / "sound.u16").write_bytes(pico.simulate_adc(audio, rate=16_000))
    uf2 = build(model, "pico", tmp_path, LISTEN).uf2
    get_reports = parse_reports(run_pico(uf2, tmp_path / "sound.u16", b"audio\r"))
    ends = [item.end for item in get_reports(Command)]
    assert ends
    assert 1.5 < min(ends) <= max(ends) < 2.2
    assert sum(len(item.samples) for item in get_reports(Audio)) == pytest.approx(20_000, rel=0.05)
    assert get_reports(Status)[-1].overruns == 0


def test_listen_build_rejects_a_board_without_a_microphone(tmp_path):
    with pytest.raises(UsageError, match="no microphone"):
        build(MODEL, "microbit", tmp_path, LISTEN)
