"""The Wyoming service, through the library's own client."""

import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from wyoming.error import Error
from wyoming.info import Describe, Info
from wyoming.wake import Detect, Detection, NotDetected

from sayso.audio import read_audio, stream_audio
from sayso.base.errors import SaysoError
from sayso.engine import spot
from sayso.model.file import load_model
from sayso.serving import serve, server
from support.random_models import add_random_grammar, create_tuned_model, make_vowel
from support.wyoming_service import connect_client, run_service, send_audio, to_results

RELEASED = Path(__file__).parents[1] / "model" / "released_models"
MODEL = load_model(RELEASED / "v8-trained.sayso")
SAMPLES = read_audio(RELEASED / "stream.flac", 16_000)
EXPECTED = list(spot(MODEL, stream_audio(RELEASED / "stream.flac")))


def encode_chunk(payload=b"\0\0", **changes):
    data = {"rate": 16_000, "width": 2, "channels": 1} | changes
    header = {"type": "audio-chunk", "data": data, "payload_length": len(payload)}
    return json.dumps(header).encode() + b"\n" + payload


def exchange_audio(model, samples, rate, request=None, **options):
    async def run_client():
        async with run_service(model) as port, connect_client(port) as client:
            if request:
                await client.write_event(request.event())
            return await send_audio(client, samples, rate, **options)

    return asyncio.run(run_client())


async def send_bytes(port, message):
    """Return the reply to `message`, once the service has closed the connection."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(message)
    reply = b""
    with suppress(ConnectionError):
        reply = await asyncio.wait_for(reader.read(), 30)
    writer.close()
    return reply


@pytest.mark.parametrize(
    ("samples", "chunk_samples"),
    [(SAMPLES, 1024), (SAMPLES, 333), (SAMPLES.astype(np.int32) << 16, 4000)],
    ids=["16 bits", "odd chunks", "32 bits"],
)
def test_detections_are_those_of_spot(samples, chunk_samples):
    assert len({result.word for result in EXPECTED}) > 1
    events = exchange_audio(MODEL, samples, 16_000, chunk_samples=chunk_samples)
    assert to_results(events) == EXPECTED


def test_stereo_channels_are_averaged():
    events = exchange_audio(MODEL, np.stack([SAMPLES, SAMPLES], axis=1), 16_000)
    assert to_results(events) == EXPECTED


def test_a_detection_has_its_slots():
    model = add_random_grammar(create_tuned_model())
    expected = list(spot(model, [make_vowel(0)]))
    assert any(result.slots for result in expected)
    assert to_results(exchange_audio(model, make_vowel(0), 8000)) == expected


def test_detect_selects_keywords_and_its_context_is_returned():
    first = EXPECTED[0]
    events = exchange_audio(MODEL, SAMPLES, 16_000, Detect([first.word.upper()], {"room": 1}))
    assert to_results(events) == [result for result in EXPECTED if result.word == first.word]
    detection = Detection.from_event(events[0])
    assert detection.context == {"room": 1}
    assert 0 < detection.timestamp - 1000 * first.end < 2000


def test_a_stream_without_a_command_gets_not_detected():
    assert exchange_audio(MODEL, SAMPLES * 0, 16_000) == [NotDetected().event()]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "not JSON"),
        (b"\xff\xfe\n", "not JSON"),
        (b"x" * 70_000, "over 65536 bytes"),
        (b"[1]\n", "not a valid"),
        (b"[" * 60_000 + b"\n", "not a valid"),
        (b'{"data": {}}\n', "not a valid"),
        (b'{"type": "describe", "data_length": "1"}\n', "not a valid"),
        (b'{"type": "audio-chunk", "payload_length": 1000000000000}\n', "exceeds the limit"),
        (b'{"type": "detect", "data_length": 2000000}\n', "exceeds the limit"),
        (b'{"type": "detect", "data": {"names": "left"}}\n', "names"),
        (b'{"type": "detect", "data": {"names": ["\\u001b\\nokay"]}}\n', "not one of the words"),
        (encode_chunk(rate=0), "rate"),
        (encode_chunk(channels=99), "channels"),
        (encode_chunk(b"\0\0\0"), "inside a sample"),
        (encode_chunk() + encode_chunk(rate=8000), "rate changed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_ends_only_its_own_connection(message, cause, caplog):
    async def run_clients():
        async with run_service(MODEL, log.append) as port, connect_client(port) as client:
            assert b'"type": "error"' in await send_bytes(port, message)
            return await send_audio(client, SAMPLES[:100], 16_000)

    log = []
    assert asyncio.run(run_clients()) == [NotDetected().event()]
    assert cause in log[-1]
    assert log[-1].isprintable()
    assert caplog.text == ""


def test_connections_are_limited_in_count_and_idle_time(monkeypatch):
    async def run_clients():
        async with run_service(MODEL) as port, connect_client(port) as idle:
            async with connect_client(port) as excess:
                assert "limit is 1" in Error.from_event(await excess.read_event()).text
            assert await idle.read_event() is None
            async with connect_client(port) as later:
                assert await send_audio(later, SAMPLES[:100], 16_000) == [NotDetected().event()]

    monkeypatch.setattr(server, "MAX_CONNECTIONS", 1)
    monkeypatch.setattr(server, "TIMEOUT_SECONDS", 1)
    asyncio.run(run_clients())


def test_a_port_in_use_is_named_in_the_error():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(SaysoError, match=f"port {port}"):
            serve(MODEL, port=port)


def test_the_command_listens_on_loopback_and_stops_cleanly_with_a_client():
    async def describe_and_interrupt(port):
        async with connect_client(port) as client:
            await client.write_event(Describe().event())
            info = Info.from_event(await client.read_event())
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            return info

    command = [sys.executable, "-m", "sayso", "serve", RELEASED / "v8-trained.sayso", "--port", "0"]
    # A shell starts a background job with SIGINT ignored.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=restore_sigint
    ) as process:
        try:
            address = re.fullmatch(r"Listening on (.*), port (\d+).\n", process.stderr.readline())
            assert address[1] == "127.0.0.1"
            info = asyncio.run(describe_and_interrupt(int(address[2])))
        finally:
            process.kill()
        assert process.stderr.read() == ""
    assert tuple(model.name for model in info.wake[0].models) == MODEL.known_words
