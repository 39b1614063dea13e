"""The scorer for continuous audio: detected commands and false alarms, from a host or a board."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sayso.engine import Result
from sayso.evaluation.streams import Command, Stream
from sayso.model import Model

_END_TOLERANCE_SECONDS = 0.5


@dataclass(frozen=True)
class Continuous:
    """Counts over streams. The field names are the JSON keys of `eval --background`."""

    false_alarms: int
    background_seconds: float
    commands: int
    caught: int
    """The number of commands that `match_commands` matched."""

    @property
    def false_alarms_per_hour(self) -> float:
        return 3600 * self.false_alarms / self.background_seconds if self.false_alarms else 0.0

    @property
    def caught_rate(self) -> float:
        return self.caught / max(self.commands, 1)

    def as_json(self) -> dict[str, Any]:
        rates = {"false_alarms_per_hour": self.false_alarms_per_hour}
        return asdict(self) | rates | {"caught_rate": self.caught_rate}

    def format_false_alarms(self, source: str = "background") -> str:
        """Return the false alarm rate and count in the audio that `source` names."""
        return (
            f"{self.false_alarms_per_hour:.1f} an hour ({self.false_alarms:,} in "
            f"{self.background_seconds / 60:.1f} minutes of {source})"
        )

    def format_recall(self) -> str:
        return (
            f"Caught in continuous audio: {self.caught_rate:.1%} "
            f"({self.caught:,} of {self.commands:,} commands)"
        )

    def summary(self) -> str:
        return f"False alarms: {self.format_false_alarms()}\n{self.format_recall()}"


def match_commands(commands: Sequence[Command], detections: Sequence[Result]) -> list[int | None]:
    """Return the index in `detections` of each command's detection, or None for a miss.

    A command is detected if the detections that end between its start and the next command's are
    exactly its keywords, and the last has its slots and ends at most 0.5 s after the command does.
    """
    boundaries = [*(command.start for command in commands), math.inf]
    matches: list[int | None] = []
    for command, next_start in zip(commands, boundaries[1:], strict=True):
        indices = [
            i for i, d in enumerate(detections) if d.word and command.start < d.end <= next_start
        ]
        is_correct = tuple(detections[index].word for index in indices) == command.keywords
        deadline = command.end + _END_TOLERANCE_SECONDS
        last = detections[indices[-1]] if is_correct else None
        is_detected = (
            last and last.end <= deadline and not command.clip.list_wrong_slots(last.slots)
        )
        matches.append(indices[-1] if is_detected else None)
    return matches


def score_streams(
    model: Model, streams: Sequence[Stream], detections: Sequence[Sequence[Result]]
) -> Continuous:
    """Score each stream's `detections`. A wake word triggers no action, so it is no false alarm."""
    false_alarm_count, background_seconds = 0, 0.0
    matches = []
    for stream, results in zip(streams, detections, strict=True):
        matches += match_commands(stream.commands, results)
        if not stream.commands:
            false_alarm_count += sum(result.word not in (model.wake, None) for result in results)
            background_seconds += stream.seconds
    detected_count = len(matches) - matches.count(None)
    return Continuous(false_alarm_count, background_seconds, len(matches), detected_count)
