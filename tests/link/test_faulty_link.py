"""The HIL client against native firmware, over a serial line with injected faults."""

import contextlib
import os
import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.base.errors import SaysoError
from sayso.engine import recognize, spot
from sayso.link.client import BoardClient
from sayso.link.frames import encode_frame
from sayso.link.line import LinkError, open_port
from sayso.link.transport import Link, Request
from support import faulty_link as faults
from support.faulty_link import FaultyLine
from support.harness import WORDS, get_native_firmware, get_vowel_model
from support.random_models import make_vowel

AUDIO = np.concatenate([make_vowel(0), make_vowel(1), make_vowel(2)])


@contextlib.contextmanager
def connect_board(model=None, timeout=30, **line_faults):
    with (
        FaultyLine(get_native_firmware(), **line_faults) as line,
        open_port(line.url, 10**7) as port,
    ):
        yield (
            line,
            BoardClient(Link(port, timeout, retry_interval=0.02), model or get_vowel_model()),
        )


def assert_matches_host(client):
    transcript = client.process_recording(lambda: [AUDIO], forced=True)
    assert tuple(command.word for command in transcript.commands) == WORDS
    assert list(transcript.commands) == list(spot(get_vowel_model(), [AUDIO]))
    assert transcript.best == recognize(get_vowel_model(), AUDIO, forced=True)
    assert transcript.sample_count == len(AUDIO)


@pytest.mark.parametrize("fault", [faults.drop_bytes, faults.flip_bits, faults.insert_garbage])
@pytest.mark.parametrize(("direction", "rate"), [("to_board", 0.002), ("to_host", 0.01)])
def test_dropped_corrupted_and_inserted_bytes_do_not_change_results(fault, direction, rate):
    with connect_board(**{direction: fault(rate)}) as (line, client):
        assert_matches_host(client)
    assert line.fault_count > 10
    assert client.link.retry_count > 0


def test_client_reduces_block_size_when_bursts_are_truncated():
    with connect_board(to_board=faults.truncate_bursts(100)) as (line, client):
        assert_matches_host(client)
    assert line.fault_count > 0


@pytest.mark.parametrize("direction", ["to_board", "to_host"])
def test_duplicate_frame_is_processed_once(direction):
    with connect_board(**{direction: faults.duplicate_data}) as (_, client):
        assert_matches_host(client)


def test_dropped_detection_report_is_retransmitted():
    dropped = set()

    def drop_each_report_once(line, data):
        if data[1] == 0x83 and len(data) > 25 and data not in dropped:
            dropped.add(data)
            return b""
        return data

    with connect_board(to_host=drop_each_report_once) as (_, client):
        assert_matches_host(client)
    assert len(dropped) >= 2


def test_client_waits_for_a_board_that_resets_on_open():
    def prepend_banner(line, data):
        return b"Bootloader 1.0\r\n\xc0\xff" + data if data[1] == 0x81 else data

    with connect_board(to_board=faults.simulate_boot(0.3), to_host=prepend_banner) as (
        line,
        client,
    ):
        assert_matches_host(client)
    assert line.fault_count > 0


def test_client_resends_the_recording_after_a_reset():
    with connect_board(to_board=faults.call_after_bytes(30_000, FaultyLine.reset)) as (_, client):
        assert_matches_host(client)
    assert client.restart_count == 1


def test_repeated_resets_raise_link_error():
    with (
        connect_board(to_board=faults.call_after_bytes(20_000, FaultyLine.reset, repeat=True)) as (
            _,
            client,
        ),
        pytest.raises(LinkError, match="keeps restarting"),
    ):
        client.spot(AUDIO)


def test_client_rejects_a_model_id_mismatch():
    model = get_vowel_model().adjusted(sensitivity=51)
    with pytest.raises(SaysoError, match=f"another model .*{model.id:08x}"), connect_board(model):
        pass


def test_client_rejects_a_model_change_during_a_run(tmp_path):
    firmware = get_native_firmware()
    image = replace(firmware, elf=tmp_path / "other.elf")
    image.elf.write_bytes(
        firmware.elf.read_bytes().replace(struct.pack("<I", get_vowel_model().id), b"\0\0\0\0")
    )
    image.elf.chmod(0o700)
    with (
        connect_board(to_board=faults.call_after_bytes(20_000, lambda line: line.reset(image))) as (
            _,
            client,
        ),
        pytest.raises(SaysoError, match="another model"),
    ):
        client.spot(AUDIO)


def test_unresponsive_board_error_lists_troubleshooting_steps():
    with (
        pytest.raises(LinkError, match=r"received nothing .* power.* --app hil"),
        connect_board(timeout=0.2, to_board=faults.drop_after_bytes(0)),
    ):
        pass


def test_baud_rate_mismatch_error_names_the_rate():
    with (
        pytest.raises(LinkError, match=r"no valid message.* baud"),
        connect_board(timeout=1, to_host=faults.flip_bits(1)),
    ):
        pass


def test_client_rejects_a_loopback_port():
    with open_port("loop://", 115_200) as port, pytest.raises(LinkError, match="no valid message"):
        BoardClient(Link(port, timeout=0.1, retry_interval=0.02), get_vowel_model())


def test_timeout_during_a_run_raises_link_error():
    with (
        connect_board(timeout=1, to_board=faults.drop_after_bytes(9000)) as (_, client),
        pytest.raises(LinkError, match="stopped answering"),
    ):
        client.spot(AUDIO)


def test_disconnect_raises_link_error():
    with (
        connect_board(to_board=faults.call_after_bytes(9000, FaultyLine.disconnect)) as (_, client),
        pytest.raises(LinkError, match="unplugged"),
    ):
        client.spot(AUDIO)


def test_write_timeout_and_device_removal_raise_link_error():
    master_fd, slave_fd = os.openpty()
    with open_port(os.ttyname(slave_fd), 115_200) as port:
        os.close(slave_fd)
        link = Link(port, timeout=0.2)
        with pytest.raises(LinkError, match="stopped answering"):
            link.send_request(Request.AUDIO, bytes(200_000))
        os.close(master_fd)
        with pytest.raises(LinkError, match="unplugged"):
            link.send_request(Request.HELLO)


@pytest.mark.parametrize("url", ["{}/ttyACM9", "{}", "nosuch://x", ""])
def test_open_port_rejects_an_invalid_url(url, tmp_path):
    with pytest.raises(LinkError, match="cannot open the port"):
        open_port(url.format(tmp_path), 115_200)


class ScriptedPort:
    """Mock port that replies to each request with the next payload in a valid frame."""

    port, baudrate = "scripted", 115_200

    def __init__(self, payloads):
        self._payloads = iter(payloads)

    def write(self, frame):
        self._request = frame

    def read_until(self, _):
        for payload in self._payloads:
            return encode_frame(bytes([self._request[1] | 0x80, self._request[2]]) + payload)
        raise OSError("no more replies")


@given(st.integers(0, 3), st.binary(max_size=45) | st.binary(min_size=24, max_size=24))
def test_arbitrary_reply_payload_raises_only_sayso_error(step, payload):
    model = get_vowel_model()
    replies = [
        struct.pack("<BIHII", 1, model.id, 256, 1000, 0),
        struct.pack("<I", model.id),
        struct.pack("<IIB", 100, 0, 0),
        struct.pack("<IIBhBiII", 100, 0, 0, 1, 50, 0, 0, 0),
    ]
    replies[step] = payload
    with contextlib.suppress(SaysoError):
        client = BoardClient(Link(ScriptedPort(replies)), model)
        assert client.recognize(AUDIO[:100]).word in (*WORDS, None)
