"""The result of training: the model and its estimated performance."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from sayso.evaluation import Evaluation, compute_wilson_interval
from sayso.evaluation.rooms import ConditionResult
from sayso.evaluation.scores import describe_confusions
from sayso.model import Estimate, Model
from sayso.targets.cost_model import Cost


@dataclass(frozen=True, eq=False)
class Training:
    """The estimates come from a validation model, on real utterances that it was not trained on."""

    model: Model
    held_out: Evaluation
    """The results on each validation utterance in isolation, at the default threshold."""
    forced: Evaluation
    """The results on the same utterances with rejection disabled."""
    listening: ConditionResult | None
    """The results on the same utterances in a stream, in the quiet test condition."""
    new_voices: bool
    """Whether the validation speakers are unseen by the validation model."""
    false_alarms_per_hour: float | None
    """The measured rate in the held-out background audio, or None if that is too short."""
    cost: Cost | None
    notes: tuple[str, ...]
    pronunciations: dict[str, str] = field(default_factory=dict)
    """The IPA of each keyword that was typed."""

    @property
    def unjudged(self) -> list[str]:
        """The keywords that have no real validation utterance."""
        validated = {answer.clip.word for answer in self.held_out.answers}
        return [word for word in self.model.known_words if word not in validated]

    @property
    def interval(self) -> tuple[float, float]:
        """The confidence interval, spanning both the default threshold and rejection disabled."""
        low, high = (
            self._select_interval(evaluation.interval, evaluation.correct, evaluation.clips)
            for evaluation in (self.held_out, self.forced)
        )
        return low[0], high[1]

    @property
    def listening_interval(self) -> tuple[float, float]:
        assert self.listening
        detected = self.listening.detected
        return self._select_interval(self.listening.interval, sum(detected), len(detected))

    @property
    def _speaker_count(self) -> int:
        return len({answer.clip.speaker for answer in self.held_out.answers})

    def _select_interval(
        self, speaker_interval: tuple[float, float], correct: int, total: int
    ) -> tuple[float, float]:
        if not self.new_voices:
            return compute_wilson_interval(correct, total)
        # One speaker gives no upper bound: the final model has substantially more training speakers
        # than the validation model, and the held-out one may have been the hardest.
        return speaker_interval if self._speaker_count > 1 else (speaker_interval[0], 1.0)

    @property
    def estimate(self) -> Estimate:
        """The accuracy is omitted unless it covers all keywords, since it would mislead."""
        if self.unjudged or self.listening is None:
            return Estimate(false_alarms_per_hour=self.false_alarms_per_hour)
        return Estimate(
            self.held_out.accuracy,
            self.interval,
            self.new_voices,
            self.listening.recall,
            self.false_alarms_per_hour,
        )

    def as_json(self) -> dict[str, Any]:
        has_estimate = self.estimate.accepted is not None
        return {
            "method": self.model.method,
            "words": self.model.words,
            "templates": len(self.model.template_words),
            "model_bytes": self.model.data_bytes,
            "takes": Counter(take.usage for take in self.model.training.takes),
            "held_out_clips": self.held_out.clips,
            **asdict(self.estimate),
            "accepted_interval": self.listening_interval if has_estimate else None,
            "confusions": self.forced.as_json()["confusions"],
            "trials": {self.model.method: self.forced.accuracy} if has_estimate else {},
            "cost": asdict(self.cost) if self.cost else None,
            "notes": self.notes,
            "pronunciations": self.pronunciations,
        }

    def summary(self) -> str:
        model = self.model
        source = (
            _format_count(len(model.training.takes), "take") if model.training.takes else "text"
        )
        lines = [
            f"{_format_count(len(model.known_words), 'word')}, "
            f"{_format_count(len(model.template_words), f'{model.method} template')}, "
            f"{model.data_bytes:,} bytes, from {source}."
        ]
        if self.cost:
            lines.append(
                f"On {model.training.board}: about {self.cost.flash_bytes / 1024:.0f} kB of flash, "
                f"{self.cost.ram_bytes / 1024:.1f} kB of RAM and {self.cost.load:.0%} of its time."
            )
        lines += [*self.notes, *(self._format_pronunciations() if self.pronunciations else ())]
        if model.training.takes:
            lines += [*self._format_accuracy(), self._format_false_alarms()]
        else:
            lines.append("To measure the accuracy, record some people and run `sayso eval`.")
        return "\n".join(lines)

    def _format_pronunciations(self) -> list[str]:
        return [
            *(f"  {keyword}: /{ipa}/" for keyword, ipa in self.pronunciations.items()),
            'Correct a pronunciation with "KEYWORD=respelling" or "KEYWORD=/IPA/".',
        ]

    def _format_accuracy(self) -> list[str]:
        if self.unjudged or self.listening is None:
            words = ", ".join(f'"{word}"' for word in self.unjudged)
            return [
                f"There is no estimate of the accuracy: that needs two or more real takes of "
                f"{words if self.held_out.clips else 'each word'}. Record some people, and run "
                "`sayso eval`."
            ]
        held_out = self.held_out
        figure = f"{held_out.accuracy:.1%} of single takes {_format_interval(self.interval)}"
        if self.new_voices:
            claim = (
                f"Expect {figure} for new voices, from {held_out.clips:,} takes of "
                f"{_format_count(self._speaker_count, 'held-out speaker')}."
            )
        else:
            claim = (
                f"Expect {figure} for the recorded voices only, from {held_out.clips:,} held-out "
                "takes. A figure for strangers needs three or more named speakers."
            )
        confusions = self.forced.confusions
        return [
            claim,
            f"Listening all the time in a quiet room, expect it to catch "
            f"{self.listening.recall:.1%} {_format_interval(self.listening_interval)}.",
            f"Confused most: {describe_confusions(confusions)}."
            if confusions
            else "No words were confused.",
        ]

    def _format_false_alarms(self) -> str:
        if self.model.method == "itakura":
            return "Itakura templates take talk for commands: use a button."
        if self.false_alarms_per_hour is None:
            return "False alarms were not measured: that needs ten minutes of talk in --background."
        return (
            f"The held-out talk of --background gave {self.false_alarms_per_hour:.1f} false alarms "
            "an hour. Other talk may give more."
        )


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _format_interval(interval: tuple[float, float]) -> str:
    return f"(95% interval {interval[0]:.1%} to {interval[1]:.1%})"
