"""The input of a report: a model's results on test clips, from the host or from a board."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sayso.audio import Samples
from sayso.corpus import Clip
from sayso.engine import Result
from sayso.evaluation import Answer, Continuous, Evaluation
from sayso.evaluation.hil.results import HilRun
from sayso.evaluation.rooms import RoomResults
from sayso.model import Model


@dataclass(frozen=True, eq=False)
class Trial:
    """A result, its input audio, and the `nearest` keyword, whether or not it was rejected."""

    answer: Answer
    samples: Samples
    nearest: Result

    @property
    def clip(self) -> Clip:
        return self.answer.clip

    @property
    def predicted(self) -> str | None:
        return self.answer.result.word

    @property
    def is_nearest_correct(self) -> bool:
        return self.answer.known and Answer(self.clip, self.nearest).correct

    @property
    def correct(self) -> bool:
        return self.answer.correct


@dataclass(frozen=True)
class Background:
    """The continuous test, and the `scores` of the false alarms at the highest sensitivity."""

    test: Continuous
    scores: tuple[int, ...]

    def to_hourly_rate(self, count: float) -> float:
        return count * 3600 / self.test.background_seconds


@dataclass(frozen=True)
class Run:
    model: Model
    trials: tuple[Trial, ...]
    forced: bool
    background: Background | None
    board_run: HilRun | None
    rooms: RoomResults | None = None
    streaming: Continuous | None = None
    """The recall in continuous audio, which is the report's headline."""

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation(tuple(trial.answer for trial in self.trials))

    @property
    def rejected(self) -> int:
        return sum(trial.predicted is None and not trial.correct for trial in self.trials)

    @property
    def wrong(self) -> int:
        return len(self.trials) - self.evaluation.correct - self.rejected

    @property
    def forced_accuracy(self) -> float:
        """The accuracy with rejection disabled, over the clips of in-vocabulary keywords."""
        known = [trial for trial in self.trials if trial.answer.known]
        return sum(trial.is_nearest_correct for trial in known) / max(len(known), 1)

    @cached_property
    def confusions(self) -> Counter[tuple[str, str | None]]:
        """The count of each (expected, predicted) pair. A rejection is predicted as None."""
        return Counter((trial.clip.word, trial.predicted) for trial in self.trials)


def format_clip_path(clip: Clip) -> str:
    """Return the path from the keyword directory on, since a report may be shared."""
    parts = clip.path.parts
    has_speaker_directory = len(parts) > 2 and parts[-2].lower() == clip.speaker
    return Path(*parts[-3 if has_speaker_directory else -2 :]).as_posix()
