"""Accuracy by keyword and by speaker, and the operating points of the threshold."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from scipy import stats

from sayso.evaluation import compute_wilson_interval
from sayso.evaluation.report.run import Run, Trial


@dataclass(frozen=True)
class GroupAccuracy:
    name: str
    clips: int
    correct: int

    @property
    def error_count(self) -> int:
        return self.clips - self.correct

    @property
    def accuracy(self) -> float:
        return self.correct / self.clips

    @property
    def interval(self) -> tuple[float, float]:
        return compute_wilson_interval(self.correct, self.clips)


@dataclass(frozen=True)
class OperatingPoint:
    """Error rates at one sensitivity. A miss is a command that is rejected or misrecognized."""

    sensitivity: int
    miss_rate: float
    wrong: float
    false_alarms: int | None


def compute_group_accuracies(
    trials: Iterable[Trial], get_name: Callable[[Trial], str | None]
) -> list[GroupAccuracy]:
    """Return the accuracy per name, lowest first. Trials whose name is None are skipped."""
    named = [(name, trial.correct) for trial in trials if (name := get_name(trial)) is not None]
    clips = Counter(name for name, _ in named)
    correct = Counter(name for name, is_correct in named if is_correct)
    groups = [GroupAccuracy(name, count, correct[name]) for name, count in clips.items()]
    return sorted(groups, key=lambda group: (group.accuracy, -group.clips, group.name))


def compute_slot_accuracies(trials: Iterable[Trial]) -> list[GroupAccuracy]:
    """Return each slot's accuracy in the results with the correct intent, lowest first."""
    totals, errors = Counter[str](), Counter[str]()
    for answer in (trial.answer for trial in trials):
        if answer.known and answer.has_correct_word and answer.clip.slots is not None:
            totals.update({*answer.clip.slots, *answer.result.slots})
            errors.update(answer.wrong_slots)
    groups = [GroupAccuracy(name, count, count - errors[name]) for name, count in totals.items()]
    return sorted(groups, key=lambda group: (group.accuracy, group.name))


def compute_poisson_upper_bound(count: int) -> float:
    """Return the upper bound of the 95% interval on the Poisson count `count`."""
    return float(stats.chi2.ppf(0.975, 2 * count + 2) / 2)


def compute_operating_points(run: Run) -> list[OperatingPoint]:
    """Return the point of every fifth sensitivity and of the model's, from the engine's scores.

    With background audio, misses are those of streaming detection, which applies each keyword's
    threshold offset and not the margin for isolated utterances.
    """
    model, background, margin = run.model, run.background, run.model.take_leeway
    command_count = sum(trial.answer.known for trial in run.trials)
    offsets = {w: model.get_score_offset(w) if background else -margin for w in model.words}
    points = []
    for sensitivity in sorted({*range(0, 101, 5), model.sensitivity}):
        # False alarm scores carry no keyword, so the lowest keyword threshold applies to all.
        threshold = min(model.get_threshold(word, sensitivity) for word in model.words or [""])
        accepted = [
            trial.is_nearest_correct
            for trial in run.trials
            if (keyword := trial.nearest.word) is not None
            and trial.nearest.score >= model.get_threshold(keyword, sensitivity) + offsets[keyword]
        ]
        false_alarm_count = sum(s >= threshold for s in background.scores) if background else None
        if background and sensitivity == model.sensitivity and not model.wake:
            false_alarm_count = background.test.false_alarms
        miss_rate = 1 - accepted.count(True) / command_count if command_count else 0
        wrong = accepted.count(False) / len(run.trials)
        points.append(OperatingPoint(sensitivity, miss_rate, wrong, false_alarm_count))
    return points
