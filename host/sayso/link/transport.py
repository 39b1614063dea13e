"""Stop-and-wait requests over a serial line that may drop, corrupt or insert bytes.

Only one request is outstanding at a time, which provides the flow control.
"""

import enum
import time
from collections.abc import Callable

import serial

from sayso.link.frames import DELIMITER, FrameReader, encode_frame
from sayso.link.line import LinkError, SerialLine

TIMEOUT_SECONDS = 10.0
"""Timeout for one request, including retries. It allows a few seconds for a boot loader."""

RETRY_INTERVAL_SECONDS = 0.5

_REPLY_FLAG = 0x80
_REJECTION = 0xFF


class Request(enum.IntEnum):
    HELLO = 1
    BEGIN = 2
    AUDIO = 3
    END = 4
    WIDE_AUDIO = 5
    DESCRIBE = 0x10
    DIAGNOSE = 0x11
    GET_DIAGNOSTICS = 0x12
    BEGIN_UPDATE = 0x13
    WRITE_MODEL = 0x14
    COMMIT_UPDATE = 0x15


class _RejectionReason(enum.IntEnum):
    CORRUPT = 1
    NOT_BEGUN = 2


class BoardRestartedError(LinkError):
    """The board restarted and lost the state of the current recording."""


class RequestRejectedError(LinkError):
    """The firmware does not know a request, or its length."""


class Link:
    def __init__(
        self,
        port: serial.SerialBase,
        timeout: float = TIMEOUT_SECONDS,
        retry_interval: float = RETRY_INTERVAL_SECONDS,
        firmware: str = "the firmware from `sayso flash --app hil`",
    ) -> None:
        self.line = SerialLine(port, timeout, firmware)
        self.retry_count = 0
        self._retry_interval = retry_interval
        self._reader = FrameReader()
        self._tag = 0

    @property
    def name(self) -> str:
        return self.line.name

    def send_request(self, kind: Request, payload: bytes | Callable[[int], bytes] = b"") -> bytes:
        """Retry a request until its reply arrives. A callable `payload` gets the attempt index."""
        self._tag = (self._tag + 1) % 256
        self.line.unparsed_bytes = 0
        deadline = time.monotonic() + self.line.timeout
        attempt = 0
        while True:
            fields = payload(attempt) if callable(payload) else payload
            tx_seconds = self.line.write(encode_frame(bytes([kind, self._tag]) + fields))
            reply = self._wait_for_reply(kind, time.monotonic() + tx_seconds + self._retry_interval)
            if reply is not None:
                return reply
            if time.monotonic() > deadline:
                if kind in (Request.HELLO, Request.DESCRIBE):
                    raise self.line.make_timeout_error()
                raise LinkError(
                    f"{self.name}: the board stopped answering: no valid reply in "
                    f"{self.line.timeout:g} s"
                )
            attempt += 1
            self.retry_count += 1

    def _wait_for_reply(self, kind: Request, deadline: float) -> bytes | None:
        """Return the reply's payload, or None if the request must be retried."""
        while time.monotonic() < deadline:
            for body in self._reader.feed(self.line.read(DELIMITER)):
                if body is None or body == bytes([_REJECTION, 0, _RejectionReason.CORRUPT]):
                    return None
                if body[:2] == bytes([kind | _REPLY_FLAG, self._tag]):
                    return body[2:]
                if body == bytes([_REJECTION, self._tag, _RejectionReason.NOT_BEGUN]):
                    raise BoardRestartedError(f"{self.name}: the board keeps restarting")
                if body[:2] == bytes([_REJECTION, self._tag]):
                    raise RequestRejectedError(
                        f"{self.name}: the board rejected the {kind.name} request"
                    )
                # Any other frame is a stale reply to an earlier request.
        return None
