"""Metrics over isolated utterances, for results from the host or from a board."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from sayso.base.errors import SaysoError
from sayso.base.spoken_words import split_words
from sayso.corpus import Clip, to_match_key
from sayso.engine import Result
from sayso.evaluation.continuous import Continuous
from sayso.evaluation.intervals import compute_accuracy_interval
from sayso.evaluation.rooms import RoomResults
from sayso.model import Model
from sayso.model.grammar import format_command

_MAX_LISTED_CONFUSIONS = 5


def match_model_spelling(model: Model, clips: Iterable[Clip]) -> list[Clip]:
    """Return `clips` with each keyword in the letter case that `model` uses for it.

    A label that is a sentence of the model's grammar is replaced by its intent and slots.
    """
    spellings = {to_match_key(word): word for word in model.words}

    def match_clip(clip: Clip) -> Clip:
        if clip.word in model.words:
            return clip
        if model.grammar and (meaning := model.grammar.parse_sentence(split_words(clip.word))):
            return replace(clip, word=meaning[0], slots=meaning[1], text=clip.word)
        return replace(clip, word=spellings.get(to_match_key(clip.word), clip.word))

    return list(map(match_clip, clips))


@dataclass(frozen=True)
class Answer:
    clip: Clip
    result: Result
    known: bool = True
    """False for an out-of-vocabulary keyword, for which the correct result is a rejection."""

    @property
    def has_correct_word(self) -> bool:
        return self.result.word == (self.clip.word if self.known else None)

    @property
    def wrong_slots(self) -> list[str]:
        """The slots that are wrong, missing or added in a result with the correct intent."""
        has_intent = self.known and self.has_correct_word
        return self.clip.list_wrong_slots(self.result.slots) if has_intent else []

    @property
    def labels(self) -> tuple[str, str]:
        """The expected and the predicted command, with only the slots in which they differ."""
        expected, predicted = (
            {name: slots[name] for name in self.wrong_slots if name in slots}
            for slots in (self.clip.slots or {}, self.result.slots)
        )
        return format_command(self.clip.word, expected), format_command(
            self.result.word or "", predicted
        )

    @property
    def correct(self) -> bool:
        return self.has_correct_word and not self.wrong_slots


@dataclass(frozen=True)
class Evaluation:
    answers: tuple[Answer, ...]
    continuous: Continuous | None = None
    notes: tuple[str, ...] = ()
    rooms: RoomResults | None = None
    quiet_stream: Continuous | None = None

    @property
    def clips(self) -> int:
        return len(self.answers)

    @property
    def correct(self) -> int:
        return sum(answer.correct for answer in self.answers)

    @property
    def rejected(self) -> int:
        return sum(answer.result.word is None for answer in self.answers)

    @property
    def accuracy(self) -> float:
        return self.correct / max(self.clips, 1)

    @property
    def interval(self) -> tuple[float, float]:
        clips = [answer.clip for answer in self.answers]
        return compute_accuracy_interval([answer.correct for answer in self.answers], clips)

    @property
    def confusions(self) -> list[tuple[str, str, int]]:
        """The (expected, predicted, count) of each substitution, most frequent first."""
        pairs = Counter(
            answer.labels
            for answer in self.answers
            if not answer.correct and answer.result.word is not None
        )
        return [(*pair, count) for pair, count in pairs.most_common()]

    @property
    def slot_errors(self) -> dict[str, int]:
        """The number of results with the correct intent in which each slot is wrong."""
        return dict(Counter(name for a in self.answers for name in a.wrong_slots).most_common())

    @property
    def has_slots(self) -> bool:
        return any(answer.clip.slots is not None for answer in self.answers)

    @property
    def intent_accuracy(self) -> float:
        return sum(answer.has_correct_word for answer in self.answers) / max(self.clips, 1)

    def check_limits(
        self,
        min_accuracy: float,
        min_caught: float | None = None,
        max_false_alarms: float | None = None,
    ) -> None:
        """Raise SaysoError if a limit is not met, or if the sample cannot show that it is."""
        if (min_accuracy, min_caught, max_false_alarms) == (0, None, None):
            return
        known = Evaluation(tuple(answer for answer in self.answers if answer.known))
        if not known.clips:
            raise SaysoError("the corpus has no utterance of a keyword of the model to test")
        # Correct rejections of other words must not hide a model that detects nothing.
        for name, sample in ("accuracy", self), ("accuracy on the model's keywords", known):
            if not sample.accuracy >= min_accuracy:
                raise SaysoError(
                    f"the {name}, {sample.accuracy:g}, is below --min-accuracy {min_accuracy:g}"
                )
        counts = self.continuous or Continuous(0, 0, 0, 0)
        if min_caught is not None and not counts.caught_rate >= min_caught:
            raise SaysoError(f"recall {counts.caught_rate:g} is under --min-caught {min_caught:g}")
        if max_false_alarms is not None and not counts.background_seconds:
            raise SaysoError("--background has no audio to test --max-false-alarms on")
        if max_false_alarms is not None and not counts.false_alarms_per_hour <= max_false_alarms:
            raise SaysoError(
                f"{counts.false_alarms_per_hour:g} false alarms an hour exceed "
                f"--max-false-alarms {max_false_alarms:g}"
            )

    def as_json(self) -> dict[str, Any]:
        sentences = {"intent_accuracy": self.intent_accuracy, "slot_errors": self.slot_errors}
        return {
            "clips": self.clips,
            "correct": self.correct,
            "rejected": self.rejected,
            "accuracy": self.accuracy,
            "interval": self.interval,
            "confusions": [
                {"said": expected, "heard": predicted, "count": count}
                for expected, predicted, count in self.confusions
            ],
            **(sentences if self.has_slots else {}),
            **(self.continuous.as_json() if self.continuous else {}),
            **({"rooms": self.rooms.as_json()} if self.rooms else {}),
            "notes": self.notes,
        }

    def summary(self) -> str:
        low, high = self.interval
        lines = [
            f"Accuracy: {self.accuracy:.1%} ({self.correct:,} of {self.clips:,} clips; "
            f"95% interval {low:.1%} to {high:.1%}); {self.rejected:,} answered with no word"
        ]
        if self.has_slots:
            errors = ", ".join(f"{name} ({count})" for name, count in self.slot_errors.items())
            lines.append(
                f"Right intent: {self.intent_accuracy:.1%}; wrong slots: {errors or 'none'}"
            )
        if self.confusions:
            lines.append(f"Confused most: {describe_confusions(self.confusions)}")
        if streaming := self.rooms or self.continuous:  # `rooms` includes `continuous`.
            lines.append(streaming.summary())
        elif self.quiet_stream and self.quiet_stream.commands:
            lines.append(self.quiet_stream.format_recall())
        return "\n".join(lines)


def describe_confusions(confusions: list[tuple[str, str, int]]) -> str:
    listed = confusions[:_MAX_LISTED_CONFUSIONS]
    return ", ".join(
        f'"{expected}" as "{predicted}" ({count})' for expected, predicted, count in listed
    )
