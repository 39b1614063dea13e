"""Parallel playback of recordings to boards, and to the host's engine for comparison."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from sayso.audio import RATE, Samples
from sayso.base.errors import SaysoError
from sayso.base.progress import track_progress
from sayso.engine import Recognizer
from sayso.link.client import BoardClient, BoardInfo, RecordingResults, query_board_info
from sayso.model import Model

Connector = Callable[[], AbstractContextManager[BoardClient]]


@dataclass(frozen=True)
class Recording:
    name: str
    blocks: Callable[[], Iterable[Samples]]
    """Each call returns the audio from its start, at the model's sample rate."""
    forced: bool = False


@dataclass(frozen=True)
class Comparison:
    """The board's and the host's results for one recording."""

    name: str
    board: RecordingResults
    host: RecordingResults

    @property
    def agrees(self) -> bool:
        """Whether every word, score, confidence and time is the same."""
        return replace(self.board, ticks=0) == self.host


@dataclass
class Playback:
    """The results received so far."""

    comparisons: dict[int, Comparison] = field(default_factory=dict)
    """The keys are recording indices."""
    clients: list[BoardClient] = field(default_factory=list)
    board_infos: list[BoardInfo] = field(default_factory=list)
    failure: BaseException | None = None


class _StoppedError(Exception):
    pass


def play_recordings(recordings: Sequence[Recording], connectors: Sequence[Connector]) -> Playback:
    """Distribute `recordings` over the boards. On a failure or Ctrl-C, return partial results."""
    playback = Playback()
    pending = iter(enumerate(recordings))
    pending_lock = threading.Lock()
    stop = threading.Event()
    finished: queue.SimpleQueue[None] = queue.SimpleQueue()

    def get_next_recording() -> tuple[int, Recording] | None:
        with pending_lock:
            return next(pending, None)

    def run_worker(connect: Connector) -> None:
        try:
            with connect() as client:
                playback.clients.append(client)
                playback.board_infos.append(client.info)
                for index, recording in iter(get_next_recording, None):
                    playback.comparisons[index] = _compare_with_host(client, recording, stop)
                    finished.put(None)
                playback.board_infos.append(query_board_info(client.link))  # The final stack peak.
        except Exception as error:
            playback.failure = playback.failure or error
            stop.set()
            finished.put(None)

    with ThreadPoolExecutor(len(connectors)) as pool:
        try:
            for connect in connectors:
                pool.submit(run_worker, connect)
            for _ in track_progress(recordings, "Streaming to the board"):
                finished.get()
                if stop.is_set():
                    break
        except KeyboardInterrupt as interrupt:
            playback.failure = interrupt
            stop.set()
    if playback.failure and not isinstance(playback.failure, SaysoError | KeyboardInterrupt):
        raise playback.failure
    return playback


def _compare_with_host(
    client: BoardClient, recording: Recording, stop: threading.Event
) -> Comparison:
    def iterate_blocks() -> Iterator[Samples]:
        for block in recording.blocks():
            for start in range(0, len(block), RATE):
                if stop.is_set():
                    raise _StoppedError
                yield block[start : start + RATE]

    board = client.process_recording(iterate_blocks, recording.forced, client.model.sample_rate)
    return Comparison(recording.name, board, _process_on_host(client.model, recording))


def _process_on_host(model: Model, recording: Recording) -> RecordingResults:
    engine = Recognizer(model, model.sample_rate)
    commands = []
    sample_count = 0
    for block in recording.blocks():
        commands += engine.push(block)
        sample_count += len(block)
    commands += engine.finish()
    return RecordingResults(engine.best(recording.forced), tuple(commands), sample_count)
