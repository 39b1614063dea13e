"""Live listening, with scripted boards and a recorded microphone."""

import base64
import json
import time
import zlib
from contextlib import closing
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from sayso.audio import microphone
from sayso.base.errors import SaysoError
from sayso.cli import app
from sayso.engine import Result
from sayso.engine.binding import lib
from sayso.link.listening import client, listen, stream_board_audio
from sayso.link.listening.reports import Command, CorruptLine, ReportReader, Status
from sayso.model.file import save_model
from support.board_server import serve_connections
from support.random_models import (
    add_random_grammar,
    create_itakura_model,
    create_tuned_model,
    make_vowel,
)

MODEL = create_itakura_model()


def encode_line(text):
    return f"{text} *{zlib.crc32(text.encode()) & 0xFFFF:04x}\r\n".encode()


def encode_status(overruns=0, model=MODEL):
    return encode_line(f"status model={model.id:08x} overruns={overruns} peak=9")


def encode_audio(position):
    return encode_line(f"audio {position} {base64.b64encode(np.int16([1, -2]).tobytes()).decode()}")


COMMAND = encode_line("word 1 confidence=80 score=-7 start=1.04 end=1.50 text=off")


def serve_lines(*lines, disconnect=False):
    def handle_connection(uart):
        uart.recv(100)
        uart.sendall(b"".join(lines))
        if disconnect:
            time.sleep(0.1)
        while not disconnect and uart.recv(100):
            pass

    return serve_connections(handle_connection)


@given(st.binary(max_size=2000), st.integers(1, 70))
def test_reader_resynchronizes_after_noise_for_any_chunk_size(noise, size):
    data, reader = noise + b"\n" + encode_status() + COMMAND, ReportReader()
    reports = [item for i in range(0, len(data), size) for item in reader.feed(data[i : i + size])]
    assert reports[-2:] == [Status(MODEL.id, 0, 9), Command(1, -7, 80, 1.04, 1.5)]


def test_single_bit_error_never_alters_a_command():
    for bit in range(8 * len(COMMAND)):
        corrupted = bytearray(COMMAND)
        corrupted[bit // 8] ^= 1 << bit % 8
        reports = ReportReader().feed(bytes(corrupted) + b"\n")
        assert set(reports) <= {CorruptLine(), Command(1, -7, 80, 1.04, 1.5)}


@pytest.mark.parametrize("text", ["audio 0 AAAA", "audio 0 A=A", "word x", "audio 0 " + "A" * 800])
def test_malformed_line_with_a_valid_checksum_is_corrupt(text):
    assert ReportReader().feed(encode_line(text)) == [CorruptLine()]


def test_listen_reports_overruns_and_corrupt_lines_and_continues():
    notes = []
    corrupted = COMMAND.replace(b"1", b"2")
    lines = [b"half a li\n", encode_status(), encode_status(3), corrupted, encode_audio(0), COMMAND]
    with serve_lines(*lines) as url, closing(listen(MODEL, url, on_note=notes.append)) as commands:
        assert next(commands) == Result("off", -7, 80, 1.04, 1.5)
    assert len(notes) == 3
    assert "3 blocks of audio lost" in notes[1]
    assert "corrupt" in notes[2]


def test_listen_reports_slots_and_speech_that_was_not_understood():
    model = add_random_grammar(create_tuned_model())
    lines = [
        encode_status(model=model),
        encode_line("word 3 confidence=80 score=7 start=1.04 end=1.50 slots=0000001c text=set"),
        encode_line("not-understood start=2.00 end=2.50"),
    ]
    with serve_lines(*lines) as url, closing(listen(model, url)) as commands:
        assert next(commands) == Result("set", 7, 80, 1.04, 1.5, {"colour": "grün", "level": 15})
        assert next(commands) == Result(None, 0, 0, 2, 2.5)


def test_listen_reports_stored_keywords_of_another_encoder():
    store_line = encode_line(f"store status={lib.SAYSO_WRONG_ENCODER}")
    notes, lines = [], [encode_status(), store_line, encode_status(), store_line, COMMAND]
    with serve_lines(*lines) as url, closing(listen(MODEL, url, on_note=notes.append)) as commands:
        next(commands)
    assert ["another encoder" in note for note in notes] == [False, True]


@pytest.mark.parametrize("prefix", [[], [encode_status()]], ids=["at startup", "reflashed"])
def test_listen_rejects_a_model_id_mismatch(prefix):
    with (
        serve_lines(*prefix, encode_status(model=MODEL.adjusted(sensitivity=70)), COMMAND) as url,
        pytest.raises(SaysoError, match=r"reports model .* --sensitivity"),
    ):
        next(listen(MODEL, url))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "received nothing"),
        ([b"\xf0\n" * 9], "18 bytes but no valid message"),
        ([encode_status()], "nothing"),
    ],
    ids=["unresponsive", "wrong baud rate", "timeout after status"],
)
def test_listen_times_out_on_an_unresponsive_board(monkeypatch, lines, cause):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.5)
    with serve_lines(*lines) as url, pytest.raises(SaysoError, match=cause):
        next(listen(MODEL, url))


def test_listen_raises_on_disconnect():
    with (
        serve_lines(encode_status(), disconnect=True) as url,
        pytest.raises(SaysoError, match="unplugged"),
    ):
        next(listen(MODEL, url))


def test_audio_stream_continues_across_position_wraparound():
    with (
        serve_lines(encode_status(), encode_audio(2**32 - 2), COMMAND, encode_audio(0)) as url,
        closing(stream_board_audio(url)) as blocks,
    ):
        assert np.concatenate(list(islice(blocks, 2))).tolist() == [1, -2, 1, -2]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([encode_audio(0), encode_audio(2)[5:], encode_audio(4)], "audio was lost"),
        ([encode_audio(0), encode_status(1), encode_audio(2)], "overrun"),
        ([encode_status()] * 4, "sends no audio"),
    ],
    ids=["lost line", "overrun", "TX disconnected"],
)
def test_audio_stream_raises_on_a_gap(lines, cause):
    with serve_lines(encode_status(), *lines) as url, pytest.raises(SaysoError, match=cause):
        list(stream_board_audio(url))


def test_listen_command_prints_detections_and_exits_zero_on_ctrl_c(monkeypatch, tmp_path):
    def stream_microphone(device, rate):
        assert (device, rate) == ("USB", 8000)
        yield from np.array_split(
            np.concatenate([make_vowel(0), make_vowel(2), make_vowel(1), make_vowel(1)[:2400]]), 99
        )
        raise KeyboardInterrupt

    monkeypatch.setattr(microphone, "stream_host_microphone", stream_microphone)
    save_model(MODEL, tmp_path / "model.sayso")
    options = ["--json", "--wake", "UP", "--device", "USB"]
    result = CliRunner().invoke(app, ["listen", str(tmp_path / "model.sayso"), *options])
    assert result.exit_code == 0
    assert [json.loads(line)["word"] for line in result.stdout.splitlines()] == ["up", "off"]
