"""Parser for the report lines of a listening board. docs/pico.md specifies their format."""

import base64
import re
import zlib
from dataclasses import dataclass, field

import numpy as np

from sayso.audio import Samples

MAX_LINE_BYTES = 512

_LINE = re.compile(rb"(.*) \*([0-9a-f]{4})\r?")
_STATUS = re.compile(rb"status model=([0-9a-f]{8}) overruns=(\d+) peak=(\d+)")
_STORE_STATUS = re.compile(rb"store status=(\d+)")
_COMMAND = re.compile(
    rb"word (\d+) confidence=(\d+) score=(-?\d+) start=(\d+\.\d\d) end=(\d+\.\d\d)"
    rb"(?: slots=([0-9a-f]{8}))? text=(.*)"
)
_NOT_UNDERSTOOD = re.compile(rb"not-understood start=(\d+\.\d\d) end=(\d+\.\d\d)")
_REPLY = re.compile(rb"reply ((?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)")
_AUDIO = re.compile(rb"audio (\d+) ([A-Za-z0-9+/=]+)")


@dataclass(frozen=True)
class Status:
    model_id: int
    overruns: int
    peak: int


@dataclass(frozen=True)
class StoreStatus:
    """The `sayso_status` of the keyword store, reported only while it is not `SAYSO_OK`."""

    code: int


@dataclass(frozen=True)
class Command:
    keyword_id: int
    score: int
    confidence: int
    start: float
    end: float
    text: str = field(default="", compare=False)
    slots: int = 0


@dataclass(frozen=True)
class NotUnderstood:
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class Audio:
    position: int
    """The stream index of the first sample, modulo 2**32."""
    samples: Samples


@dataclass(frozen=True)
class Reply:
    """The reply to an enrollment request."""

    body: bytes


@dataclass(frozen=True)
class CorruptLine:
    """A line with a checksum mismatch or an unknown format."""


Report = Status | StoreStatus | Command | NotUnderstood | Audio | Reply | CorruptLine


class ReportReader:
    """Incremental parser that accepts arbitrary chunks of bytes in constant memory."""

    def __init__(self) -> None:
        self._buffer = b""

    def feed(self, data: bytes) -> list[Report]:
        *lines, remainder = (self._buffer + data).split(b"\n")
        self._buffer = remainder[: MAX_LINE_BYTES + 1]
        return [_parse_line(line) for line in lines if line not in (b"", b"\r")]


def _parse_line(line: bytes) -> Report:
    match = _LINE.fullmatch(line) if len(line) <= MAX_LINE_BYTES else None
    if not match or zlib.crc32(match[1]) & 0xFFFF != int(match[2], 16):
        return CorruptLine()
    if status := _STATUS.fullmatch(match[1]):
        return Status(int(status[1], 16), int(status[2]), int(status[3]))
    if store_status := _STORE_STATUS.fullmatch(match[1]):
        return StoreStatus(int(store_status[1]))
    if command := _COMMAND.fullmatch(match[1]):
        keyword_id, confidence, score, start, end, slots, text = command.groups()
        times, name = (float(start), float(end)), text.decode(errors="replace")
        return Command(
            int(keyword_id), int(score), int(confidence), *times, name, int(slots or b"0", 16)
        )
    if speech := _NOT_UNDERSTOOD.fullmatch(match[1]):
        return NotUnderstood(float(speech[1]), float(speech[2]))
    if reply := _REPLY.fullmatch(match[1]):
        return Reply(base64.b64decode(reply[1]))
    if audio := _AUDIO.fullmatch(match[1]):
        try:
            samples = np.frombuffer(base64.b64decode(audio[2], validate=True), "<i2")
        except ValueError:
            return CorruptLine()
        return Audio(int(audio[1]), samples.astype(np.int16))
    return CorruptLine()
