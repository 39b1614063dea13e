"""Recommendations derived from a run. The template advice.html formats them."""

from collections import Counter
from dataclasses import dataclass

from scipy import stats

from sayso.base.progress import map_on_all_cores
from sayso.evaluation.report.run import Run, format_clip_path
from sayso.evaluation.report.statistics import GroupAccuracy, OperatingPoint
from sayso.recording.faults import find_fault

_MAX_FALSE_ALARMS_PER_HOUR = 5
_MAX_LISTED = 6
_MIN_CONFUSIONS = 2
_MIN_CONFUSION_RATE = 0.05
_MIN_ACCURACY_GAP = 0.05
_SIGNIFICANCE_LEVEL = 0.05
# A shorter background cannot show that the false alarm rate is low.
_MIN_SECONDS = 20 * 60
_MIN_RECALL_GAIN = 0.02


@dataclass(frozen=True)
class ConfusablePair:
    keywords: tuple[str, str]
    confused: int
    clips: int


@dataclass(frozen=True)
class FaultyRecording:
    """`reason` is the recording fault of a failed test clip, or a training utterance's usage."""

    file: str
    reason: str
    training: bool


@dataclass(frozen=True)
class Advice:
    confusable_pairs: list[ConfusablePair]
    weak_keywords: list[GroupAccuracy]
    weak_speakers: list[GroupAccuracy]
    faulty_recordings: list[FaultyRecording]
    recommended_point: OperatingPoint | None
    exceeds_false_alarm_limit: bool


def compute_advice(
    run: Run,
    keywords: list[GroupAccuracy],
    speakers: list[GroupAccuracy],
    points: list[OperatingPoint],
) -> Advice:
    confusable_pairs = _find_confusable_pairs(run, keywords)
    confusable_keywords = {keyword for pair in confusable_pairs for keyword in pair.keywords}
    false_alarm_rate = run.background.test.false_alarms_per_hour if run.background else 0
    weak_keywords = _find_low_accuracy_groups(keywords)
    return Advice(
        confusable_pairs,
        [group for group in weak_keywords if group.name not in confusable_keywords][:_MAX_LISTED],
        _find_low_accuracy_groups(speakers)[:_MAX_LISTED],
        _find_faulty_recordings(run),
        _recommend_operating_point(run, points),
        false_alarm_rate > _MAX_FALSE_ALARMS_PER_HOUR,
    )


def _find_confusable_pairs(run: Run, keywords: list[GroupAccuracy]) -> list[ConfusablePair]:
    clips = Counter({keyword.name: keyword.clips for keyword in keywords})
    confused: Counter[tuple[str, str]] = Counter()
    for (expected, predicted), count in run.confusions.items():
        if predicted is not None and predicted != expected:
            confused[min(expected, predicted), max(expected, predicted)] += count
    pairs = [
        ConfusablePair(pair, n, clips[pair[0]] + clips[pair[1]])
        for pair, n in confused.most_common()
    ]
    return [
        pair
        for pair in pairs
        if pair.confused >= max(_MIN_CONFUSIONS, _MIN_CONFUSION_RATE * pair.clips)
    ][:_MAX_LISTED]


def _find_low_accuracy_groups(groups: list[GroupAccuracy]) -> list[GroupAccuracy]:
    """Return the groups whose accuracy is significantly and `_MIN_ACCURACY_GAP` below the rest.

    The test is Fisher's exact test, with the Bonferroni correction for the number of groups.
    """
    clips, correct = sum(group.clips for group in groups), sum(group.correct for group in groups)
    return [
        group
        for group in groups
        if group.clips < clips
        and (correct - group.correct) / (clips - group.clips) >= group.accuracy + _MIN_ACCURACY_GAP
        and stats.hypergeom.cdf(group.correct, clips, correct, group.clips)
        < _SIGNIFICANCE_LEVEL / len(groups)
    ]


def _find_faulty_recordings(run: Run) -> list[FaultyRecording]:
    # The paper's editing also drops 25% of valid utterances, so only fine-tuning's implies a fault.
    bad_usages = {"no word", "edited"} if run.model.method == "tuned" else {"no word"}
    # The faults are those of a keyword's recording. A sentence may be long, and have pauses.
    failed = [t for t in run.trials if not t.correct and t.clip.word not in run.model.intents]
    faults = map_on_all_cores(lambda trial: find_fault(trial.samples), failed)
    return [
        FaultyRecording(format_clip_path(trial.clip), fault.value, training=False)
        for trial, fault in zip(failed, faults, strict=True)
        if fault is not None
    ] + [
        FaultyRecording(utterance.file, utterance.usage, training=True)
        for utterance in run.model.training.takes
        if utterance.usage in bad_usages
    ]


def _recommend_operating_point(run: Run, points: list[OperatingPoint]) -> OperatingPoint | None:
    """Return the point with the fewest misses within the false alarm limit, if it is a gain."""
    background = run.background
    if not background or run.model.wake or background.test.background_seconds < _MIN_SECONDS:
        return None
    current = next(point for point in points if point.sensitivity == run.model.sensitivity)
    feasible = [
        point
        for point in points
        if background.to_hourly_rate(point.false_alarms or 0) <= _MAX_FALSE_ALARMS_PER_HOUR
    ]
    best = min(
        feasible,
        key=lambda p: (p.miss_rate, abs(p.sensitivity - current.sensitivity)),
        default=None,
    )
    if best is None or (
        current in feasible and current.miss_rate - best.miss_rate < _MIN_RECALL_GAIN
    ):
        return None
    return best if best.miss_rate < 0.5 else None
