"""Client for a board that runs the HIL firmware: it sends audio and returns detections."""

import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from sayso.audio import RATE, Samples, read_audio, stream_audio
from sayso.base.errors import SaysoError
from sayso.engine import Result
from sayso.engine.recognizer import require_rate
from sayso.link.line import LinkError
from sayso.link.transport import BoardRestartedError, Link, Request
from sayso.model import Model

PROTOCOL_VERSION = 1

_MAX_RESTARTS = 3
_MIN_BLOCK_SAMPLES = 8
_BLOCK_GROWTH_INTERVAL = 16
_POSITION_MODULUS = 1 << 32

_HELLO = struct.Struct("<BIHII")
_UINT32 = struct.Struct("<I")
_PROGRESS = struct.Struct("<IIB")
_RESULT, _SENTENCE_RESULT = struct.Struct("<hBiII"), struct.Struct("<hBiIII")


@dataclass(frozen=True)
class BoardInfo:
    """The board's reply to a HELLO request."""

    board: str
    model_id: int
    max_samples: int
    tick_hz: int
    stack_peak_bytes: int


@dataclass(frozen=True)
class RecordingResults:
    """The engine's results for one recording."""

    best: Result
    commands: tuple[Result, ...]
    sample_count: int
    ticks: int = 0
    """Timer ticks that the board spent inside the engine."""


def query_board_info(link: Link) -> BoardInfo:
    """Send HELLO until the board replies, and return the parsed reply."""
    reply = link.send_request(Request.HELLO)
    if len(reply) < _HELLO.size or reply[0] != PROTOCOL_VERSION:
        raise LinkError(
            f"{link.name}: the board uses a different protocol version; "
            "update its firmware with `sayso flash --app hil`"
        )
    _, model_id, max_samples, tick_hz, stack_peak_bytes = _HELLO.unpack_from(reply)
    if not max_samples or not tick_hz:
        raise LinkError(f"{link.name}: the board reports a zero buffer size or tick rate")
    name = reply[_HELLO.size :].decode("ascii", "replace")
    return BoardInfo(name, model_id, max_samples, tick_hz, stack_peak_bytes)


class BoardClient:
    """Streams recordings to a board, and rejects a board with a different model ID."""

    def __init__(self, link: Link, model: Model) -> None:
        self.link = link
        self.model = model
        self.restart_count = 0
        self.info = query_board_info(link)
        self._require_model(self.info.model_id)
        self._block_size = self.info.max_samples
        self._success_count = 0

    def recognize(
        self, audio: Samples | str | PathLike[str], forced: bool = False, rate: int = RATE
    ) -> Result:
        """Return the result for one utterance: a file, or mono 16-bit samples at `rate` Hz."""
        if not isinstance(audio, np.ndarray):
            rate = self.model.sample_rate
            audio = read_audio(Path(audio), rate)
        return self.process_recording(lambda: [audio], forced, rate).best

    def spot(self, audio: Samples | str | PathLike[str], rate: int = RATE) -> list[Result]:
        """Return the commands that the board detects in a recording of any length."""
        if isinstance(audio, np.ndarray):
            return list(self.process_recording(lambda: [audio], rate=rate).commands)
        rate = self.model.sample_rate
        return list(
            self.process_recording(lambda: stream_audio(Path(audio), rate), rate=rate).commands
        )

    def process_recording(
        self, blocks: Callable[[], Iterable[Samples]], forced: bool = False, rate: int = RATE
    ) -> RecordingResults:
        """Stream a recording. If the board restarts, call `blocks` again and resend it."""
        require_rate(self.model, rate)
        request = Request.AUDIO if rate == RATE else Request.WIDE_AUDIO
        for _ in range(_MAX_RESTARTS):
            try:
                return self._send_stream(request, blocks(), forced)
            except BoardRestartedError:
                self.restart_count += 1
        return self._send_stream(request, blocks(), forced)

    def _require_model(self, model_id: int) -> None:
        if model_id != self.model.id:
            raise SaysoError(
                f"{self.link.name}: the board holds another model ({model_id:08x}, not "
                f"{self.model.id:08x}); give the --sensitivity and --wake that it was flashed "
                "with, or run `sayso flash --app hil`"
            )

    def _send_stream(
        self, request: Request, blocks: Iterable[Samples], forced: bool
    ) -> RecordingResults:
        commands: list[Result] = []
        position = ticks = 0
        try:
            self._require_model(*_UINT32.unpack(self.link.send_request(Request.BEGIN)))
            for block in blocks:
                for accepted, step_ticks, detected in self._send_samples(request, block, position):
                    position += accepted
                    ticks += step_ticks
                    commands += detected
            reply = self.link.send_request(Request.END, bytes([forced]))
            _, step_ticks, (*detected, best) = self._parse_reply(reply, extra_results=1)
        except struct.error as error:
            raise LinkError(f"{self.link.name}: the board's reply is malformed") from error
        return RecordingResults(best, (*commands, *detected), position, ticks + step_ticks)

    def _send_samples(
        self, request: Request, samples: Samples, position: int
    ) -> Iterator[tuple[int, int, list[Result]]]:
        """Send `samples`, and yield (accepted sample count, ticks, commands) per request."""
        if samples.dtype != np.int16 or samples.ndim != 1:
            raise SaysoError("audio for a board must be a one-dimensional array of int16")
        sent = 0

        def build_payload(attempt: int) -> bytes:
            self._adapt_block_size(failed=attempt > 0)
            block = samples[sent : sent + self._block_size].astype("<i2")
            return _UINT32.pack((position + sent) % _POSITION_MODULUS) + block.tobytes()

        while sent < len(samples):
            reply = self.link.send_request(request, build_payload)
            acknowledged, ticks, commands = self._parse_reply(reply)
            # Attempts differ in length, so the board's position shows which one arrived.
            accepted = (acknowledged - position - sent) % _POSITION_MODULUS
            if not 0 < accepted <= len(samples) - sent:
                raise LinkError(
                    f"{self.link.name}: the stream position is out of sync; is the port shared?"
                )
            sent += accepted
            yield accepted, ticks, commands

    def _adapt_block_size(self, failed: bool) -> None:
        """Halve the block size after a failure, since some USB bridges truncate long bursts."""
        self._success_count = 0 if failed else self._success_count + 1
        if failed:
            self._block_size = max(self._block_size // 2, _MIN_BLOCK_SAMPLES)
        elif self._success_count % _BLOCK_GROWTH_INTERVAL == 0:
            self._block_size *= 2
        self._block_size = min(self._block_size, self.info.max_samples)

    def _parse_reply(self, reply: bytes, extra_results: int = 0) -> tuple[int, int, list[Result]]:
        position, ticks, count = _PROGRESS.unpack_from(reply)
        layout = _SENTENCE_RESULT if self.model.grammar else _RESULT
        rows = list(layout.iter_unpack(reply[_PROGRESS.size :]))
        has_valid_ids = all(-1 <= keyword_id < len(self.model.words) for keyword_id, *_ in rows)
        if len(rows) != count + extra_results or not has_valid_ids:
            raise struct.error
        results = [
            Result.from_engine(self.model, keyword_id, score, confidence, *fields)
            for keyword_id, confidence, score, *fields in rows
        ]
        return position, ticks, results
