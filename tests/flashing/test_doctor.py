"""`sayso doctor`: its limits, its connection errors, and a run on the native firmware."""

import json
import zlib
from dataclasses import replace

import pytest

from sayso.base.errors import SaysoError
from sayso.flashing import update_model
from sayso.flashing.doctor import ClockReading, check_clock, check_diagnostics, doctor
from sayso.link import service
from sayso.link.frames import FrameReader, encode_frame
from sayso.link.line import LinkError
from sayso.link.service import Diagnostics, FirmwareDescription
from sayso.toolchain.firmware import build
from support.board_server import serve_connections, serve_emulator
from support.random_models import create_tuned_model
from support.utterances import invoke_cli

MODEL = create_tuned_model()
FIRMWARE = FirmwareDescription("listen", 1, 0, 1_000_000, 900, 0, 16_000, 0, "pico")
HEALTHY = Diagnostics(
    expected_answer=7,
    answer=7,
    test_samples=48_000,
    busy_ticks=1_200_000,
    microphone_rate_hz=16_000,
    microphone_samples=48_128,
    timed_samples=32_000,
    timed_ticks=2_000_100,
    overruns=0,
    min_power=400,
    max_power=4_000_000,
    peak=9000,
    clipped_samples=0,
    raw_offset=-8000,
)


def test_healthy_board_passes_with_its_measurements():
    checks = list(check_diagnostics(HEALTHY, FIRMWARE))
    assert {check.status for check in checks} == {"ok"}
    assert {check.name: check.value for check in checks} == pytest.approx(
        {
            "known answer": None,
            "load": 0.4,
            "sample rate": 15_999.2,
            "dropped samples": 0,
            "offset": -0.244,
            "noise": -64.29,
            "level": -24.29,
        },
        abs=0.01,
    )


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"answer": 8}, {"known answer": "failed"}),
        ({"expected_answer": 0}, {"known answer": "skipped"}),
        ({"busy_ticks": 2_700_000}, {"load": "warning"}),
        ({"busy_ticks": 3_300_000}, {"load": "failed"}),
        ({"microphone_rate_hz": 0}, {"microphone": "skipped"}),
        ({"microphone_samples": 0}, {"microphone": "failed"}),
        ({"microphone_samples": 512}, {"sample rate": "failed"}),
        ({"timed_ticks": 1_900_000}, {"sample rate": "failed"}),
        ({"overruns": 3}, {"sample rate": "skipped", "dropped samples": "failed"}),
        ({"raw_offset": -32_000}, {"offset": "failed"}),
        ({"raw_offset": -(2**31)}, {"offset": "skipped"}),
        ({"min_power": 0, "max_power": 0}, {"level": "failed"}),
        ({"min_power": 200_000}, {"noise": "warning"}),
        ({"max_power": 800}, {"level": "warning"}),
        ({"min_power": 1, "max_power": 1000}, {"level": "warning"}),
        ({"clipped_samples": 200}, {"level": "warning"}),
    ],
    ids=str,
)
def test_each_fault_changes_only_its_checks(fault, expected):
    checks = list(check_diagnostics(replace(HEALTHY, **fault), FIRMWARE))
    assert {check.name: check.status for check in checks if check.status != "ok"} == expected
    assert all(check.advice for check in checks if check.status in ("failed", "warning"))


@pytest.mark.parametrize(
    ("speed", "latency", "expected"),
    [(1, 0.002, "ok"), (0.95, 0.002, "failed"), (1.05, 0.002, "failed"), (1.05, 0.2, "ok")],
)
def test_clock_check_allows_for_latency_and_a_wrapped_timer(speed, latency, expected):
    first = ClockReading(2**32 - 1000, 10, 10 + latency)
    last = ClockReading(round(speed * 48e6) - 1000, 13, 13 + latency)
    assert check_clock(first, last, 16_000_000).status == expected


@pytest.mark.usefixtures("slow_link")
def test_native_firmware_passes_and_has_no_model_store(tmp_path, monkeypatch):
    monkeypatch.setattr(service, "TEST_SECONDS", 0.3)
    with serve_emulator([build(MODEL, "native", tmp_path, service=True).elf]) as url:
        assert "No check found a fault." in invoke_cli("doctor", "--port", url).stdout
        report = json.loads(invoke_cli("doctor", "--port", url, "--json").stdout)
        with pytest.raises(SaysoError, match=r"native has no model store.*without --model-only"):
            update_model(MODEL, url)
    assert (report["passed"], report["model_id"]) == (True, f"{MODEL.id:08x}")
    assert [check["status"] for check in report["checks"]] == ["ok", "ok", "ok", "skipped"]


def reject_request(received):
    return b"".join(
        encode_frame(bytes([0xFF, body[1], 3])) for body in FrameReader().feed(received)
    )


def send_status(received):
    line = b"status model=0000002a overruns=0 peak=0"
    return b"%s *%04x\r\n" % (line, zlib.crc32(line) & 0xFFFF)


@pytest.mark.parametrize(
    ("make_reply", "cause"),
    [
        (lambda received: b"", "no reply at 460800 or 115200 baud"),
        (lambda received: b"\x80\xfe", "bytes but no valid reply"),
        (send_status, "reports model 0000002a, but does not answer.*TX is not wired"),
        (reject_request, "lacks this release's service requests"),
    ],
    ids=["silence", "noise", "status only", "earlier release"],
)
def test_connection_error_names_the_likely_cause(make_reply, cause, monkeypatch):
    monkeypatch.setattr(service, "_PROBE_COUNT", 2)
    monkeypatch.setattr(service, "PROBE_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(service, "STATUS_TIMEOUT_SECONDS", 0.5)

    def answer_requests(connection):
        while received := connection.recv(4096):
            connection.sendall(make_reply(received))

    with serve_connections(answer_requests) as url, pytest.raises(LinkError, match=cause):
        doctor(url)
