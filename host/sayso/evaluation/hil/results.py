"""The results of a run on a board."""

from dataclasses import asdict, dataclass
from typing import Any

from sayso.base.errors import SaysoError
from sayso.engine import Result
from sayso.evaluation import Evaluation
from sayso.evaluation.hil.runner import Comparison
from sayso.link.client import RecordingResults
from sayso.targets.boards import Board

_MAX_LISTED_MISMATCHES = 5
_MEASUREMENTS = ("flash_bytes", "ram_bytes", "stack_peak_bytes", "instructions_per_second", "load")


@dataclass(frozen=True)
class HilRun:
    board: Board
    port: str | None
    """None if the board was emulated."""
    evaluation: Evaluation
    """The metrics of the board's results."""
    recordings: int
    """The number of clips and continuous streams that were played."""
    planned_recordings: int
    mismatched: tuple[Comparison, ...]
    flash_bytes: int | None
    ram_bytes: int | None
    """Variables and the reserved stack."""
    stack_peak_bytes: int | None
    instructions_per_second: int | None
    """Instructions in the engine per second of audio. Only an emulator counts them."""
    load: float | None
    """Seconds in the engine per second of audio. Only a real board measures it."""
    retries: int
    restarts: int

    @property
    def mismatches(self) -> int:
        return len(self.mismatched)

    @property
    def complete(self) -> bool:
        return self.recordings == self.planned_recordings

    def as_json(self) -> dict[str, Any]:
        return {
            "board": self.board.name,
            "port": self.port,
            "complete": self.complete,
            **self.evaluation.as_json(),
            "mismatches": self.mismatches,
            "mismatched": [
                {
                    "name": mismatch.name,
                    "board": _serialize_results(mismatch.board),
                    "host": _serialize_results(mismatch.host),
                }
                for mismatch in self.mismatched
            ],
            **{name: getattr(self, name) for name in (*_MEASUREMENTS, "retries", "restarts")},
        }

    def summary(self) -> str:
        location = (
            f"on {self.port}" if self.port else "not a chip" if self.board.is_native else "emulated"
        )
        lines = [f"Board: {self.board.name} ({location})"]
        if not self.complete:
            lines.append(
                f"Stopped after {self.recordings:,} of {self.planned_recordings:,} recordings"
            )
        lines.append(self.evaluation.summary())
        lines.append(
            f"Mismatches with the host: {self.mismatches:,} in {self.recordings:,} recordings"
        )
        lines += [
            f"  {_describe_mismatch(mismatch)}"
            for mismatch in self.mismatched[:_MAX_LISTED_MISMATCHES]
        ]
        if self.flash_bytes and not self.board.is_native:
            lines.append(f"Flash: {self.flash_bytes:,} of {self.board.flash_bytes:,} bytes")
            peak = f" (peak {self.stack_peak_bytes:,})" if self.stack_peak_bytes else ""
            lines.append(
                f"RAM: {self.ram_bytes:,} of {self.board.ram_bytes:,} bytes, with the stack{peak}"
            )
        if self.instructions_per_second is not None:
            lines.append(f"Instructions: {self.instructions_per_second:,} a second of audio")
        if self.load is not None:
            lines.append(f"Processor time: {self.load:.1%} of the audio's length")
        if self.port and (self.retries or self.restarts):
            lines.append(f"Link: {self.retries:,} repeated requests, {self.restarts:,} restarts")
        return "\n".join(lines)


class IncompleteRunError(SaysoError):
    """The board failed or the user interrupted the run. `run` holds the partial results."""

    def __init__(self, message: str, run: HilRun) -> None:
        super().__init__(message)
        self.run = run


def _serialize_results(results: RecordingResults) -> dict[str, Any]:
    return {"best": asdict(results.best), "commands": list(map(asdict, results.commands))}


def _describe_mismatch(mismatch: Comparison) -> str:
    """Return the first difference between the board's results and the host's."""

    def format_result(result: Result | None) -> str:
        if result is None:
            return "nothing"
        keyword = "no word" if result.word is None else f'"{result.label}"'
        return f"{keyword} (score {result.score}, {result.start:.2f} to {result.end:.2f} s)"

    board, host = (
        [results.best, *results.commands, None] for results in (mismatch.board, mismatch.host)
    )
    pairs = list(zip(board, host, strict=False))
    on_board, on_host = next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])
    return (
        f"{mismatch.name}: the board gave {format_result(on_board)}, "
        f"the host {format_result(on_host)}"
    )
