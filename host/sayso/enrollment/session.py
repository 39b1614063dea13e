"""Enrollment of a corpus, one utterance at a time, in the host's engine or on a board."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from sayso.audio import RATE, Samples
from sayso.base.errors import SaysoError, UsageError
from sayso.base.keywords import to_match_key
from sayso.corpus import Clip, Corpus, read_clips, read_corpus
from sayso.corpus.endpointing import find_keyword
from sayso.engine import find_segments
from sayso.engine.binding import lib
from sayso.engine.teacher import DEFAULT_MAX_TEMPLATES, EnrollmentResult, Teacher
from sayso.enrollment.encoder_models import list_encoder_sizes, load_encoder_only_model
from sayso.model import Model, Record
from sayso.model.keyword_ids import assign_keyword_ids, release_reserved_ids
from sayso.targets.boards import Board, get_board, list_boards
from sayso.targets.cost_model import estimate_cost

_MARGIN_SAMPLES = RATE // 5
_MAX_PAUSE_SAMPLES = int(0.28 * RATE)
_SEGMENT_RANGE_DB = 14

Utterances = Sequence[tuple[Clip, Samples]]


class EnrollmentTarget(Protocol):
    def start_enrollment(self, word: int, name: str, utterance_count: int) -> int: ...
    def process_recording(
        self, samples: Samples, check_confusable: bool = True
    ) -> EnrollmentResult | None: ...
    def get_keyword_name(self, word: int) -> str | None: ...
    def discard_keyword(self, word: int) -> None: ...


@dataclass(frozen=True)
class Rejection:
    clip: Clip
    reason: str

    def __str__(self) -> str:
        return f"{self.clip.path}: {self.reason}"


@dataclass
class EnrollmentSummary:
    accepted: list[Clip] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    lookalikes: dict[str, str] = field(default_factory=dict)
    """The reason for each keyword enrolled although most of its utterances matched another one."""

    @property
    def words(self) -> list[str]:
        return list(dict.fromkeys(clip.word for clip in self.accepted))

    def require_all_keywords(self) -> None:
        enrolled = self.words
        if failed := {r.clip.word: r for r in self.rejections if r.clip.word not in enrolled}:
            lines = (f'  "{keyword}", such as {rejection}' for keyword, rejection in failed.items())
            raise SaysoError("\n".join(["All utterances were rejected for:", *lines]))

    def as_json(self) -> dict[str, Any]:
        return {
            "taught": self.words,
            "takes": len(self.accepted),
            "refused": [{"file": str(r.clip.path), "reason": r.reason} for r in self.rejections],
            "lookalikes": self.lookalikes,
        }


@dataclass(frozen=True)
class Teaching:
    model: Model
    lessons: EnrollmentSummary


def teach(
    corpus: Corpus | str | PathLike[str] | None = None,
    *,
    base: Model | None = None,
    board: Board | str | None = None,
    size: str | None = None,
    legacy_encoder: bool = False,
) -> Teaching:
    """Enroll the keywords of `corpus` in `base`, or else in the largest encoder that fits `board`.

    Without `corpus`, the result is an encoder-only model for enrollment on the device. `board`
    defaults to the board of `base`. `legacy_encoder` selects the encoders of earlier releases.
    """
    if base and (size or legacy_encoder):
        raise UsageError(
            "size and legacy_encoder cannot be given with base: it has its own encoder."
        )
    # A model stores only its board's name, so only a built-in board's budget can be checked.
    inherited_name = base.training.board if base and board is None else None
    board = board or next((entry for entry in list_boards() if entry.name == inherited_name), None)
    target = None if board is None or get_board(board).is_native else get_board(board)
    utterances = read_utterances(corpus) if corpus else []
    _require_new_keywords(base, tuple(dict.fromkeys(clip.word for clip, _ in utterances)))
    candidates = [size] if size else list_encoder_sizes(legacy_encoder) if target else ["medium"]
    encoders = (load_encoder_only_model(candidate, legacy_encoder) for candidate in candidates)
    for base_model in [base] if base else encoders:
        if target and (
            problems := estimate_cost(_fit_to_board(base_model, target), target).problems
        ):
            continue
        for max_templates in DEFAULT_MAX_TEMPLATES, 1:
            teacher = Teacher(release_reserved_ids(base_model))
            lib.sayso_set_most_templates(teacher.teacher, max_templates)
            enrollment = enroll_corpus(teacher, utterances, {})
            enrollment.require_all_keywords()
            # The base model's estimates cover only its trained keywords, so they are dropped.
            model = teacher.export_model(base_model)
            record = Record(model.training.takes, board=target.name if target else inherited_name)
            model = _fit_to_board(replace(model, training=record), target)
            if not (problems := estimate_cost(model, target).problems if target else ()):
                return Teaching(model, enrollment)
    assert target
    raise SaysoError(
        f"The model does not fit {target.name}: {'; '.join(problems)}. Use fewer words or a "
        "larger board."
    )


def _fit_to_board(model: Model, board: Board | None) -> Model:
    """Disable dual-phase encoding if `model` does not fit `board`; the templates remain valid."""
    if board is None or estimate_cost(model, board).fits:
        return model
    return replace(model, front_end=replace(model.front_end, staggered=False))


def read_utterances(corpus: Corpus | str | PathLike[str]) -> Utterances:
    loaded = corpus if isinstance(corpus, Corpus) else read_corpus(Path(corpus), "train")
    return list(zip(loaded.clips, read_clips(loaded.clips), strict=True))


def enroll_corpus(
    target: EnrollmentTarget, utterances: Utterances, keyword_ids: dict[str, int]
) -> EnrollmentSummary:
    """Enroll `utterances` in `target`. `keyword_ids` maps its normalised keywords to their IDs.

    An utterance that matches another keyword is rejected as mislabelled, unless most utterances of
    its keyword do: then they are enrolled, and the keyword is reported as confusable.
    """
    keyword_ids, enrollment = dict(keyword_ids), EnrollmentSummary()

    def enroll_clip(
        clip: Clip, samples: Samples, check_confusable: bool
    ) -> EnrollmentResult | None:
        key = to_match_key(clip.word)
        if (
            keyword_id := target.start_enrollment(
                keyword_ids.get(key, lib.SAYSO_NO_WORD), clip.word, 1
            )
        ) < 0:
            return EnrollmentResult("no room", 1, -1)
        result = target.process_recording(samples, check_confusable)
        if result and result.status == "accepted":
            keyword_ids[key] = keyword_id
        return result

    for keyword, group in groupby(utterances, lambda utterance: utterance[0].word):
        attempts, key = [], to_match_key(keyword)
        is_new = key not in keyword_ids
        for clip, samples in group:
            if isinstance(trimmed := _extract_keyword(samples), str):
                enrollment.rejections.append(Rejection(clip, trimmed))
            else:
                attempts.append((clip, trimmed, enroll_clip(clip, trimmed, check_confusable=True)))
        if is_new and (index := _find_restart_index([result for *_, result in attempts])):
            target.discard_keyword(keyword_ids.pop(key))
            attempts = [
                (c, s, enroll_clip(c, s, check_confusable=True))
                for c, s, _ in (*attempts[index:], *reversed(attempts[:index]))
            ]
        confusable = [r for *_, r in attempts if r and r.status == "like a known word"]
        if 2 * len(confusable) > len(attempts):
            enrollment.lookalikes[keyword] = describe_rejection(target, confusable[0])
            attempts = [
                (c, s, enroll_clip(c, s, check_confusable=False) if r in confusable else r)
                for c, s, r in attempts
            ]
        for clip, _, result in attempts:
            if result and result.status == "accepted":
                enrollment.accepted.append(clip)
            else:
                enrollment.rejections.append(Rejection(clip, describe_rejection(target, result)))
    return enrollment


def _find_restart_index(results: Sequence[EnrollmentResult | None]) -> int | None:
    """Return the index of the third compared utterance, if the first two did not match.

    Either of those may be the outlier, but the engine always rejects the second. Enrolling again
    from the third rejects the right one.
    """
    compared = [
        (index, result.status)
        for index, result in enumerate(results)
        if result and result.status in ("accepted", "unlike the others")
    ]
    first_statuses = [status for _, status in compared[:2]]
    is_ambiguous = len(compared) > 2 and first_statuses == ["accepted", "unlike the others"]
    return compared[2][0] if is_ambiguous else None


def describe_rejection(target: EnrollmentTarget, result: EnrollmentResult | None) -> str:
    if result and result.status == "like a known word":
        name = target.get_keyword_name(result.competitor_id) or f"word {result.competitor_id}"
        return f'too like "{name}"'
    return result.status if result else "no word"


def _require_new_keywords(base: Model | None, keywords: Sequence[str]) -> None:
    if base is None:
        return
    known = {to_match_key(keyword) for keyword in base.known_words}
    for keyword in keywords:
        if to_match_key(keyword) in known:
            raise UsageError(
                f'The base model already has "{keyword}". To enroll it again, first remove it with '
                "`sayso adjust --forget`."
            )
    assign_keyword_ids(base.words, [*base.known_words, *keywords])  # Checks the keyword limit.


def _extract_keyword(samples: Samples) -> Samples | str:
    """Return the keyword's samples, or a rejection reason. The engine would enroll the first
    segment, which may be a cough."""
    span = find_keyword(samples)
    if span is None:
        return "no word of 0.1 to 2 s stands out"
    trimmed = samples[max(span.start - _MARGIN_SAMPLES, 0) : span.end + _MARGIN_SAMPLES]
    segments = find_segments(trimmed)
    max_db = max((segment.peak_db for segment in segments), default=0)
    loud = [segment for segment in segments if segment.peak_db > max_db - _SEGMENT_RANGE_DB]
    if any(second.start - first.end >= _MAX_PAUSE_SAMPLES for first, second in pairwise(loud)):
        return "too long a pause within it"
    return trimmed
