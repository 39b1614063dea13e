"""Live streams of commands and audio. Each generator is infinite; closing it frees its source."""

from collections.abc import Callable, Generator
from contextlib import suppress
from itertools import chain

from sayso.audio import RATE, Samples
from sayso.base.errors import SaysoError, UsageError
from sayso.engine import Result, spot
from sayso.engine.teacher import get_error_message
from sayso.link.line import LinkError, open_port
from sayso.link.listening.client import BAUD, ListeningClient
from sayso.link.listening.reports import (
    Audio,
    Command,
    CorruptLine,
    NotUnderstood,
    Status,
    StoreStatus,
)
from sayso.model import Model

_MAX_STATUSES_WITHOUT_AUDIO = 3
"""More consecutive status lines than this without audio mean that the request was not received."""


def listen(
    model: Model,
    port: str | None = None,
    baud: int = BAUD,
    on_note: Callable[[str], None] = lambda text: None,
    device: str | None = None,
) -> Generator[Result, None, None]:
    """Yield the commands detected in the host's microphone audio, or by the board on `port`.

    `on_note` is called when listening starts, and when audio or a report is lost.
    `device` selects a host microphone by index or by a substring of its name.
    """
    if port is not None and device is not None:
        raise UsageError("--port and --device each choose a microphone; give one of them")
    if port is None:
        from sayso.audio.microphone import stream_host_microphone

        blocks = stream_host_microphone(device, model.sample_rate)
        first_block = next(blocks)
        on_note("Listening. Ctrl-C stops.")
        yield from spot(model, chain([first_block], blocks), model.sample_rate)
    else:
        with open_port(port, baud) as line:
            yield from _stream_commands(model, ListeningClient(line), on_note)


def stream_board_audio(port: str, baud: int = BAUD) -> Generator[Samples, None, None]:
    """Yield the audio blocks that the board on `port` feeds its engine. A gap raises an error."""
    with open_port(port, baud) as line:
        board = ListeningClient(line)
        try:
            yield from _stream_audio(board)
        finally:
            with suppress(LinkError):
                board.send_request("quiet")


def _stream_commands(
    model: Model, board: ListeningClient, on_note: Callable[[str], None]
) -> Generator[Result, None, None]:
    status = board.get_status()
    _require_model(model, board, status)
    on_note(f"Listening to {board.name}. Ctrl-C stops.")
    overruns = store_code = 0
    for report in chain([status], iter(board.receive_report, None)):
        if isinstance(report, Status):
            _require_model(model, board, report)
            if report.overruns > overruns:
                on_note(f"Overrun on the board: {report.overruns} blocks of audio lost so far.")
            overruns = report.overruns
        elif isinstance(report, StoreStatus) and report.code != store_code:
            store_code = report.code
            on_note(f"{board.name}: {get_error_message(store_code)}.")
        elif isinstance(report, Command):
            enrolled = report.keyword_id >= len(model.words)
            text = (
                (report.text or f"word {report.keyword_id}")
                if enrolled
                else model.words[report.keyword_id]
            )
            slots = model.grammar.decode_slots(text, report.slots) if model.grammar else {}
            yield Result(text, report.score, report.confidence, report.start, report.end, slots)
        elif isinstance(report, NotUnderstood):
            yield Result(None, 0, 0, report.start, report.end)
        elif isinstance(report, CorruptLine):
            on_note("A line from the board was corrupt; it may have been a command.")


def _require_model(model: Model, board: ListeningClient, status: Status) -> None:
    if status.model_id != model.id:
        raise SaysoError(
            f"{board.name}: the board reports model {status.model_id:08x}, expected "
            f"{model.id:08x}. Give the --sensitivity and --wake that it was flashed with, "
            "or flash it again"
        )


def _stream_audio(board: ListeningClient) -> Generator[Samples, None, None]:
    overruns = board.get_status().overruns
    board.send_request("audio")
    expected_position = None
    samples_since_request = status_count = 0
    while True:
        report = board.receive_report()
        if isinstance(report, Status):
            if report.overruns > overruns:
                raise SaysoError(f"{board.name}: audio buffer overrun; flash a smaller model")
            status_count += 1
            if status_count > _MAX_STATUSES_WITHOUT_AUDIO:
                raise LinkError(
                    f"{board.name}: the board sends no audio. Is the adapter's TX wired to its RX?"
                )
            board.send_request("audio")
        elif isinstance(report, Audio):
            if expected_position not in (None, report.position):
                raise LinkError(
                    f"{board.name}: audio was lost in transmission. Check the wiring and power"
                )
            expected_position = (report.position + len(report.samples)) % 2**32
            status_count = 0
            samples_since_request += len(report.samples)
            if samples_since_request >= RATE:  # A request expires after five seconds.
                board.send_request("audio")
                samples_since_request = 0
            yield report.samples
