"""Recognition of single utterances and of audio streams."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sayso.audio import RATE, Samples
from sayso.base.errors import UsageError
from sayso.engine.binding import (
    HOP_SECONDS,
    NativeModel,
    count_max_hops,
    ffi,
    lib,
    to_audio_pointer,
)
from sayso.model import Model, SlotValue
from sayso.model.grammar import format_command


@dataclass(frozen=True)
class Result:
    word: str | None
    """The keyword or intent. In a stream, None is speech that a wake window did not understand."""
    score: int
    """A higher score is better. Scores are comparable only within one model."""
    confidence: int
    """The range is 0 to 100, with 50 at the trained threshold."""
    start: float
    end: float
    """`start` and `end` are in seconds from the start of the audio."""
    slots: dict[str, SlotValue] = field(default_factory=dict, hash=False)
    """The values that a sentence gave its slots."""

    @property
    def label(self) -> str:
        """The keyword, or the intent with its slots."""
        return format_command(self.word, self.slots) if self.word else "not understood"

    @staticmethod
    def from_engine(
        model: Model, word: int, score: int, confidence: int, start: int, end: int, slots: int = 0
    ) -> "Result":
        """Return a Result from the fields of a `sayso_result`."""
        name = None if word == lib.SAYSO_NO_WORD else model.words[word]
        times = round(start * HOP_SECONDS, 2), round(end * HOP_SECONDS, 2)
        values = model.grammar.decode_slots(name, slots) if model.grammar and name else {}
        return Result(name, score, confidence, *times, values)


def require_rate(model: Model, rate: int) -> None:
    if rate not in (RATE, model.sample_rate):
        rates = " or ".join(map(str, sorted({RATE, model.sample_rate})))
        raise UsageError(f"This model takes audio at {rates} Hz, not at {rate} Hz.")


class Recognizer:
    """One running engine, for audio at `rate`: 8000 Hz, or the model's `sample_rate`."""

    def __init__(self, model: Model, rate: int = RATE) -> None:
        require_rate(model, rate)
        self._push = lib.sayso_push if rate == RATE else lib.sayso_push_at_model_rate
        self._model = model
        self._native = NativeModel(model)
        self.engine = ffi.new("sayso_engine *")
        self._collector = ffi.new("host_collector *")
        status = self._init_engine(ffi.addressof(lib, "host_collect_result"))
        assert status == lib.SAYSO_OK
        lib.sayso_on_not_understood(self.engine, ffi.addressof(lib, "host_collect_result"))

    def _init_engine(self, on_command: Any) -> Any:
        self._work = ffi.new("int32_t[]", lib.host_count_work_words(self._native.struct))
        model, work = self._native.struct, self._work
        return lib.sayso_init(self.engine, model, work, len(work), on_command, self._collector)

    def push(self, samples: Samples) -> list[Result]:
        """Process `samples`, and return the commands detected in them."""
        return self._collect_results(
            len(samples), self._push, to_audio_pointer(samples), len(samples)
        )

    def finish(self) -> list[Result]:
        """End the audio, and return any pending command."""
        return self._collect_results(0, lib.sayso_finish)

    def best(self, forced: bool = False) -> Result:
        """Return the best match in all audio so far. With `forced`, ignore the threshold."""
        result = ffi.new("sayso_result *")
        lib.sayso_best(self.engine, forced, result)
        return self._to_result(result)

    def _collect_results(self, sample_count: int, function: Any, *arguments: Any) -> list[Result]:
        commands = ffi.new("sayso_result[]", count_max_hops(sample_count))
        self._collector.commands = commands
        self._collector.count = 0
        function(self.engine, *arguments)
        return [self._to_result(command) for command in commands[0 : self._collector.count]]

    def _to_result(self, result: Any) -> Result:
        fields = result.word, result.score, result.confidence, result.start, result.end
        return Result.from_engine(self._model, *fields, result.slots)


def recognize(model: Model, samples: Samples, forced: bool = False, rate: int = RATE) -> Result:
    """Return the keyword in one utterance. With `forced`, ignore the threshold."""
    recognizer = Recognizer(model, rate)
    recognizer.push(samples)
    recognizer.finish()
    return recognizer.best(forced)


def spot(model: Model, blocks: Iterable[Samples], rate: int = RATE) -> Iterator[Result]:
    """Yield each command in `blocks` as it is detected."""
    recognizer = Recognizer(model, rate)
    for block in blocks:
        yield from recognizer.push(block)
    yield from recognizer.finish()
