"""Keyword enrollment on the host, by the same C code as on a device."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from sayso.audio import Samples
from sayso.base.errors import SaysoError, UsageError
from sayso.base.keywords import to_match_key
from sayso.base.limits import MAX_KEYWORDS
from sayso.engine.binding import count_max_hops, ffi, lib, to_audio_pointer, to_pointer
from sayso.engine.recognizer import Recognizer, Result
from sayso.model import Model, Teachable, TunedFrames
from sayso.model.enrolled import find_merged_slots, parse_enrolled_templates
from sayso.model.keyword_ids import assign_keyword_ids, rename_keywords, reorder_keywords

EnrollmentStatus = Literal[
    "accepted",
    "too quiet",
    "cut off",
    "too long",
    "unlike the others",
    "like a known word",
    "no room",
    "no word",
]
ENROLLMENT_STATUSES: tuple[EnrollmentStatus, ...] = get_args(EnrollmentStatus)
"""The statuses in the order of `sayso_verdict`."""

DEFAULT_MAX_TEMPLATES = 3
"""The default maximum number of templates per keyword."""

_ERROR_MESSAGES = {
    lib.SAYSO_WRONG_FORMAT: "the enrolled keywords are from a newer Sayso",
    lib.SAYSO_WRONG_ENCODER: (
        "the enrolled keywords belong to a model with another encoder, such as their own model "
        "file or one from `sayso teach --legacy-encoder`"
    ),
    lib.SAYSO_DAMAGED: "the enrolled keywords are corrupt",
    lib.SAYSO_NO_ROOM: "there is not enough memory for the enrolled keywords",
    lib.SAYSO_FLASH_ERROR: "a flash operation failed",
    lib.SAYSO_RECOVERED: "the latest save is unreadable, so the last valid one was loaded",
}


@dataclass(frozen=True)
class EnrollmentResult:
    status: EnrollmentStatus
    remaining_utterances: int
    competitor_id: int
    """The ID of the keyword that the utterance is confusable with."""


def get_error_message(status: int) -> str:
    return _ERROR_MESSAGES.get(status, f"the engine failed with status {status}")


def require_teachable(model: Model) -> Teachable:
    if model.teachable is None:
        raise UsageError(
            "This model cannot be taught: it has Itakura templates, or is from an older Sayso. "
            "Train it again, or start from `sayso teach`."
        )
    return model.teachable


class Teacher(Recognizer):
    """A running engine that can also enroll keywords, as in `sayso_teach.h`."""

    def __init__(
        self, model: Model, templates: int = 2 * DEFAULT_MAX_TEMPLATES * MAX_KEYWORDS
    ) -> None:
        self._templates = templates
        super().__init__(model)

    def _init_engine(self, on_command: Any) -> Any:
        fields = asdict(require_teachable(self._model))
        self._teachable = ffi.new("sayso_teachable *", {"model": self._native.struct, **fields})
        self.teacher = ffi.new("sayso_teacher *")
        extra_words = lib.host_count_enrollment_words(self._templates)
        self._work = ffi.new(
            "int32_t[]", lib.host_count_work_words(self._native.struct) + extra_words
        )
        return lib.sayso_init_teaching(
            *(self.teacher, self.engine, self._teachable, self._work, len(self._work)),
            *(on_command, ffi.addressof(lib, "host_collect_enrollment"), self._collector),
        )

    def start_enrollment(self, word: int, name: str, utterance_count: int) -> int:
        self._name = ffi.new("char[]", name.encode())
        self._collector.utterance_count = 0
        return int(lib.sayso_teach(self.teacher, word, self._name, utterance_count))

    @property
    def latest_result(self) -> EnrollmentResult | None:
        """The result of the latest utterance since `start_enrollment`, or None."""
        utterance = self._collector.latest_utterance
        result = EnrollmentResult(
            ENROLLMENT_STATUSES[utterance.verdict], utterance.takes_left, utterance.rival
        )
        return result if self._collector.utterance_count else None

    def process_recording(
        self, samples: Samples, check_confusable: bool = True
    ) -> EnrollmentResult | None:
        """Process `samples` and end the enrollment session.

        Other keywords are active only if `check_confusable` is true.
        """
        lib.sayso_set_word_active(self.engine, lib.SAYSO_ALL_WORDS, check_confusable)
        lib.sayso_reset(self.engine)
        self.push(samples)
        self.finish()
        lib.sayso_stop_teaching(self.teacher)
        lib.sayso_reset(self.engine)
        lib.sayso_set_word_active(self.engine, lib.SAYSO_ALL_WORDS, True)
        return self.latest_result

    def discard_keyword(self, word: int) -> None:
        lib.sayso_forget(self.teacher, word)

    def get_keyword_name(self, word: int) -> str | None:
        if 0 <= word < len(self._model.words):
            return self._model.words[word]  # The host gives the engine no names.
        text = lib.sayso_word_text(self.teacher, word)
        return bytes(ffi.string(text)).decode(errors="replace") if text else None

    def export_words(self) -> bytes:
        count = ffi.new("size_t *")
        start = lib.sayso_export_words(self.teacher, count)
        return bytes(ffi.buffer(start, count[0]))

    def import_words(self, words: bytes) -> None:
        if status := lib.sayso_import_words(self.teacher, words, len(words)):
            raise SaysoError(get_error_message(status))

    def export_model(self, base: Model | None = None) -> Model:
        """Return `base` with the enrolled keywords that it does not already contain.

        `base` defaults to the engine's model, and must have the same encoder.
        """
        base, first = base or self._model, len(self._model.words)
        taught = parse_enrolled_templates(self.export_words())
        merged_slots = find_merged_slots(taught, base)
        taught = [template for template in taught if template.slot not in merged_slots]
        names = {
            template.slot: template.name or f"word {first + template.slot}" for template in taught
        }
        added = [names[slot] for slot in sorted(names)]
        keys = [to_match_key(name) for name in (*base.known_words, *added)]
        if duplicates := [name for name in added if keys.count(to_match_key(name)) > 1]:
            raise SaysoError(f'two keywords have the name "{duplicates[0]}"; forget one of them')
        words = assign_keyword_ids(base.words, [*base.known_words, *added])
        model = reorder_keywords(rename_keywords(base, words[: len(base.words)]), words)
        frames = model.frames
        assert isinstance(frames, TunedFrames)
        for rule in frames.word_rules:
            for slot, name in names.items():
                native_value = getattr(self.teacher.model, rule)[first + slot]
                getattr(frames, rule)[words.index(name)] = native_value

        def append_values(array: NDArray[Any], values: list[Any]) -> NDArray[Any]:
            return np.concatenate([array, np.array(values, array.dtype)])

        return replace(
            model,
            template_words=append_values(
                model.template_words, [words.index(names[t.slot]) for t in taught]
            ),
            template_lengths=append_values(
                model.template_lengths, [len(t.vectors) for t in taught]
            ),
            frames=structs.replace(
                frames,
                vectors=np.concatenate(
                    [frames.vectors, *(template.vectors for template in taught)]
                ),
                template_biases_q4=append_values(
                    frames.template_biases_q4, [t.bias_q4 for t in taught]
                ),
            ),
        )

    def _to_result(self, result: Any) -> Result:
        if result.word < len(self._model.words):
            return super()._to_result(result)
        fields = result.score, result.confidence, result.start, result.end
        unnamed = Result.from_engine(self._model, lib.SAYSO_NO_WORD, *fields)
        return replace(unnamed, word=self.get_keyword_name(result.word))


def compute_embeddings(model: Model, samples: Samples) -> NDArray[np.int8]:
    """Return the embedding of each step of `samples` that is outside a pause."""
    recognizer = Recognizer(model)
    vectors = np.empty((count_max_hops(len(samples)), len(model.layers[-1].biases)), np.int8)
    count = lib.host_compute_embeddings(
        recognizer.engine, to_audio_pointer(samples), len(samples), to_pointer(vectors)
    )
    return vectors[:count]
