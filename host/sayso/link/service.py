"""Client for the service requests that every firmware from `sayso flash` answers."""

import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import serial

from sayso.link.line import LinkError, LinkTimeoutError, open_port
from sayso.link.listening.client import ListeningClient
from sayso.link.listening.reports import Status
from sayso.link.transport import TIMEOUT_SECONDS, Link, Request, RequestRejectedError
from sayso.targets.boards import list_boards
from sayso.toolchain.known_answer import TEST_SECONDS

SERVICE_VERSION = 1

PROBE_TIMEOUT_SECONDS = 1.0
"""Timeout for one attempt at one baud rate."""

STATUS_TIMEOUT_SECONDS = 6.0
"""A listening board sends an unsolicited status every 5 s."""

DIAGNOSTICS_TIMEOUT_SECONDS = 60.0
"""It allows for a model that is far too slow for its board."""

_PROBE_COUNT = 8
_APPS = ("hil", "listen", "teach")
_BLOCK_BYTES, _MAX_CHUNK_BYTES = 32, 256
_NO_OFFSET = -(2**31)
_DESCRIPTION = struct.Struct("<BB7I")
_DIAGNOSTICS = struct.Struct("<13Ii")
_UINT32 = struct.Struct("<I")


@dataclass(frozen=True)
class FirmwareDescription:
    app: str
    model_id: int
    ticks: int
    """The value of the board's timer when it replied."""
    tick_hz: int
    stack_peak_bytes: int
    max_model_bytes: int
    """The capacity of the model store, or 0 if the firmware has none."""
    sample_rate: int
    engine_checksum: int
    """See `compute_engine_checksum`."""
    board: str


@dataclass(frozen=True)
class Diagnostics:
    """The fields of `diagnostics` in `firmware/apps/service/diagnostics.h`."""

    expected_answer: int
    answer: int
    test_samples: int
    busy_ticks: int
    microphone_rate_hz: int
    microphone_samples: int
    timed_samples: int
    timed_ticks: int
    overruns: int
    min_power: int
    max_power: int
    peak: int
    clipped_samples: int
    raw_offset: int

    @property
    def offset(self) -> int | None:
        return None if self.raw_offset == _NO_OFFSET else self.raw_offset


class ServiceClient:
    def __init__(self, port: serial.SerialBase) -> None:
        self.port = port
        self.link = Link(port, TIMEOUT_SECONDS, firmware="firmware from `sayso flash`")

    def describe_firmware(self) -> FirmwareDescription:
        reply = self.link.send_request(Request.DESCRIBE)
        if len(reply) >= _DESCRIPTION.size:
            version, app_index, *numbers = _DESCRIPTION.unpack_from(reply)
            if version == SERVICE_VERSION and app_index < len(_APPS):
                name = reply[_DESCRIPTION.size :].decode("ascii", "replace")
                fields: list[Any] = [_APPS[app_index], *numbers, name]
                description = FirmwareDescription(*fields)
                if description.tick_hz and description.sample_rate:
                    return description
        raise self._make_version_error()

    def run_diagnostics(self) -> Diagnostics:
        self.link.send_request(Request.DIAGNOSE)
        time.sleep(TEST_SECONDS)
        with self._override_timeout(DIAGNOSTICS_TIMEOUT_SECONDS):
            result = Diagnostics(*self._request_fields(Request.GET_DIAGNOSTICS, _DIAGNOSTICS))
        if not result.test_samples:
            raise LinkError(
                f"{self.link.name}: the board restarted during the test. Check its power supply"
            )
        return result

    def write_model(self, content: bytes) -> None:
        """Write the binary model `content` to the board's inactive slot."""
        content += bytes(-len(content) % _BLOCK_BYTES)
        self.link.send_request(Request.BEGIN_UPDATE)
        position, chunk_bytes = 0, _MAX_CHUNK_BYTES

        def encode_chunk(attempt: int) -> bytes:
            nonlocal chunk_bytes
            if attempt > 1:  # Some USB bridges lose the end of every long burst.
                chunk_bytes = max(chunk_bytes // 2, _BLOCK_BYTES)
            return _UINT32.pack(position) + content[position : position + chunk_bytes]

        while position < len(content):
            reply = self.link.send_request(Request.WRITE_MODEL, encode_chunk)
            (next_position,) = self._unpack_reply(reply, _UINT32)
            if next_position <= position:
                raise LinkError(f"{self.link.name}: the board restarted during the transfer")
            position = next_position

    def commit_model(self, known_answer: int) -> int:
        """Activate the written model, and return the board's `sayso_status`."""
        return self._request_fields(Request.COMMIT_UPDATE, _UINT32, _UINT32.pack(known_answer))[0]

    def find_baud_rate(self, baud_rates: list[int]) -> None:
        """Set the port to the first of `baud_rates` at which the board replies."""
        with self._override_timeout(PROBE_TIMEOUT_SECONDS):
            for baud in islice(cycle(baud_rates), _PROBE_COUNT):
                self.port.baudrate = baud
                try:
                    self.describe_firmware()
                    return
                except RequestRejectedError as error:
                    raise self._make_version_error() from error
                except LinkTimeoutError:
                    continue
        self.port.baudrate = baud_rates[0]
        raise self._explain_timeout(baud_rates)

    def _explain_timeout(self, baud_rates: list[int]) -> LinkError:
        """Return an error that distinguishes one-way wiring from noise and from silence."""
        name, received_bytes = self.link.name, self.link.line.unparsed_bytes
        with suppress(LinkTimeoutError):
            status = ListeningClient(self.port).request_reply(
                "status",
                lambda report: report if isinstance(report, Status) else None,
                STATUS_TIMEOUT_SECONDS,
            )
            return LinkError(
                f"{name}: the board reports model {status.model_id:08x}, but does not answer. "
                "Either the adapter's TX is not wired to the board's RX, or the firmware is from "
                "an earlier release, and `sayso flash` must replace it once"
            )
        rates = " or ".join(map(str, baud_rates))
        if received_bytes:
            return LinkError(
                f"{name}: received bytes but no valid reply at {rates} baud. The board runs other "
                "firmware than that of `sayso flash`, or its baud rate or clock is wrong"
            )
        return LinkError(
            f"{name}: received no reply at {rates} baud. Check the port, the power, the ground, "
            "that the board's TX is wired to the adapter's RX, and that `sayso flash` programmed it"
        )

    def _request_fields(
        self, kind: Request, layout: struct.Struct, payload: bytes = b""
    ) -> tuple[int, ...]:
        return self._unpack_reply(self.link.send_request(kind, payload), layout)

    def _unpack_reply(self, reply: bytes, layout: struct.Struct) -> tuple[int, ...]:
        if len(reply) != layout.size:
            raise self._make_version_error()
        return layout.unpack(reply)

    def _make_version_error(self) -> LinkError:
        return LinkError(
            f"{self.link.name}: the board's firmware lacks this release's service requests; "
            "replace it once with `sayso flash MODEL --board NAME`"
        )

    @contextmanager
    def _override_timeout(self, seconds: float) -> Iterator[None]:
        self.link.line.timeout = seconds
        try:
            yield
        finally:
            self.link.line.timeout = TIMEOUT_SECONDS


@contextmanager
def connect_service(port: str, baud: int | None = None) -> Iterator[ServiceClient]:
    """Connect to the board on `port`. Without `baud`, try the rates of the built-in boards."""
    known_rates = sorted({board.baud for board in list_boards()}, reverse=True)
    baud_rates = [baud] if baud else known_rates
    with open_port(port, baud_rates[0]) as line:
        client = ServiceClient(line)
        client.find_baud_rate(baud_rates)
        yield client
