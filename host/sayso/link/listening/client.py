"""Client that sends requests to a listening board and receives its reports."""

import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import serial

from sayso.link.line import SerialLine
from sayso.link.listening.reports import CorruptLine, Report, ReportReader, Status

BAUD = 460_800
"""The text-encoded microphone audio uses half of this baud rate."""

TIMEOUT_SECONDS = 12.0
"""A board sends an unsolicited status every 5 s, so this timeout tolerates one lost line."""

_RETRY_INTERVAL_SECONDS = 1.0

_Value = TypeVar("_Value")


class ListeningClient:
    def __init__(
        self, port: serial.SerialBase, firmware: str = "the listening firmware from `sayso flash`"
    ) -> None:
        self._line = SerialLine(port, TIMEOUT_SECONDS, firmware)
        self.name = self._line.name
        self._reader = ReportReader()
        self._reports: deque[Report] = deque()
        self._idle_seconds = 0.0

    def send_request(self, request: str) -> None:
        # The leading newline terminates any line noise in the board's input buffer.
        self._line.write(f"\n{request}\n".encode())

    def get_status(self) -> Status:
        """Request the board's status, which includes its model ID."""
        return self.request_reply(
            "status", lambda report: report if isinstance(report, Status) else None
        )

    def request_reply(
        self,
        request: str,
        parse: Callable[[Report | None], _Value | None],
        timeout_seconds: float | None = None,
    ) -> _Value:
        """Retry `request` until `parse` returns a value for a report. Discard earlier reports."""
        deadline = time.monotonic() + (timeout_seconds or TIMEOUT_SECONDS)
        retry_time = 0.0
        while (now := time.monotonic()) < deadline:
            if now >= retry_time:
                self.send_request(request)
                retry_time = now + _RETRY_INTERVAL_SECONDS
            if (value := parse(self._poll_report())) is not None:
                return value
        raise self._line.make_timeout_error()

    def receive_report(self) -> Report:
        """Return the next report, or raise `LinkError` on timeout."""
        while True:
            report = self._poll_report()
            if self._idle_seconds > TIMEOUT_SECONDS:
                raise self._line.make_timeout_error()
            if report is not None:
                return report

    def _poll_report(self) -> Report | None:
        if not self._reports:
            start_time = time.monotonic()
            self._reports.extend(self._reader.feed(self._line.read()))
            self._idle_seconds += time.monotonic() - start_time
            if not all(isinstance(report, CorruptLine) for report in self._reports):
                self._idle_seconds, self._line.unparsed_bytes = 0.0, 0
        return self._reports.popleft() if self._reports else None
