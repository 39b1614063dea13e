"""A trained model: the integers that the engine runs, and the record of how they were chosen.

Construction checks every invariant on which the engine's memory and overflow bounds depend.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sayso.base.errors import UsageError
from sayso.base.keywords import to_match_key
from sayso.base.limits import MAX_KEYWORDS, MAX_TEMPLATES
from sayso.model.checks import require_array, require_integer, require_range, require_value
from sayso.model.frames import (
    ITAKURA_ORDER,
    MAX_TUNED_FRAMES,
    EncodedFrames,
    ItakuraFrames,
    Layer,
    TunedFrames,
    TunedFramesV1,
)
from sayso.model.grammar import Grammar
from sayso.model.record import Record

Method = Literal["itakura", "tuned"]

DEFAULT_SENSITIVITY = 50
DEFAULT_WAKE_WINDOW_HOPS = 250
MAX_WAKE_WINDOW_SECONDS = 1200
HOP_RATE_HZ = 50
MAX_SCORE = 1 << 22
_MAX_ITAKURA_FRAMES = 150
_MAX_NAME_BYTES = 4096


@dataclass(frozen=True)
class FrontEnd:
    order: int
    noise_floor_shift: int = 10
    cues: bool = False
    """Whether the encoder also takes pitch and levels by band; see `auxiliary_features.h`."""
    sample_rate: int = 8000
    trends: bool = False
    """Whether it also takes the cepstrum less its running mean; see `mean_normalisation.h`."""
    staggered: bool = False
    """Whether the encoder runs twice per step, one hop apart; see `dual_phase.c`."""

    def __post_init__(self) -> None:
        require_integer(self.order, 1, 16, "order")
        require_integer(self.noise_floor_shift, 0, 10, "noise_floor_shift")
        require_value(self.sample_rate, (8000, 16_000) if self.cues else (8000,), "sample_rate")

    @property
    def engine_cues(self) -> str | None:
        return f"cues_{self.sample_rate // 1000}khz" if self.cues else None


@dataclass(frozen=True)
class Teachable:
    """The encoder statistics that enrollment needs; see `sayso_teachable`."""

    encoder_id: int
    usual_q12: int
    chance_q12: int

    def __post_init__(self) -> None:
        require_integer(self.encoder_id, 0, (1 << 32) - 1, "encoder_id")
        require_integer(self.usual_q12, 0, 4096 - 64, "usual_q12")
        require_integer(self.chance_q12, self.usual_q12, 4096, "chance_q12")


@dataclass(frozen=True, eq=False)
class Model:
    words: tuple[str, ...]
    front_end: FrontEnd
    template_words: NDArray[np.uint8]
    template_lengths: NDArray[np.uint8]
    frames: ItakuraFrames | TunedFrames | TunedFramesV1
    """The frames of all templates, one template after another."""
    threshold: int
    score_span: int
    take_leeway: int = 0
    """How far under the threshold a single utterance may score, where a keyword is expected."""
    sensitivity: int = DEFAULT_SENSITIVITY
    wake: str | None = None
    training: Record = field(default_factory=Record)
    wake_window_hops: int = DEFAULT_WAKE_WINDOW_HOPS
    wake_renews: bool = False
    word_sensitivities: dict[str, int] = field(default_factory=dict)
    """Per-keyword sensitivities, which move a keyword's threshold in addition to `sensitivity`."""
    teachable: Teachable | None = None
    """Set if the model supports enrollment. Only such a model may have no keywords."""
    grammar: Grammar | None = None
    """The sentences. Their intents are among `words`, and have no templates."""

    def __post_init__(self) -> None:
        count = len(self.template_words)
        max_frames = _MAX_ITAKURA_FRAMES if self.method == "itakura" else MAX_TUNED_FRAMES
        min_count = 0 if self.teachable or self.grammar else 1
        aux_count = self.front_end.cues + self.front_end.trends
        if self.teachable or self.grammar or aux_count:
            require_value(self.frames.engine_method, ("tuned",), "frames.type")
        require_integer(len(self.words), min_count, MAX_KEYWORDS, "len(words)")
        for index, word in enumerate(self.words):
            require_integer(len(word.encode()), 1, _MAX_NAME_BYTES, f"the size of words[{index}]")
            if "\0" in word or word in self.words[:index]:
                raise ValueError(f"words[{index}] must be unique and without NUL, not {word!r}")
        require_integer(count, min_count, MAX_TEMPLATES, "len(template_words)")
        require_array(self.template_words, np.uint8, (count,), "template_words")
        require_array(self.template_lengths, np.uint8, (count,), "template_lengths")
        require_range(self.template_words, 0, len(self.words) - 1, "template_words")
        require_range(self.template_lengths, 1, max_frames, "template_lengths")
        require_value(int(self.template_lengths.sum()), (len(self.frames),), "total frame count")
        if self.method == "itakura":
            require_value(self.front_end.order, (ITAKURA_ORDER,), "order")
        if aux_count:
            inputs = self.layers[0].weights.shape[1]
            require_integer(inputs, 16 * aux_count + 1, 64, "encoder inputs")
        if self.front_end.staggered:
            require_value(aux_count, (2,), "cues + trends of a staggered encoder")
            require_value(self.layers[0].weights.shape[1], (64,), "inputs of a staggered encoder")
        require_integer(self.threshold, -MAX_SCORE, MAX_SCORE, "threshold")
        require_integer(self.score_span, 1, MAX_SCORE // 4, "score_span")
        require_integer(self.take_leeway, 0, MAX_SCORE, "take_leeway")
        require_integer(self.sensitivity, 0, 100, "sensitivity")
        require_value(self.wake, (None, *self.words), "wake")
        max_window_hops = MAX_WAKE_WINDOW_SECONDS * HOP_RATE_HZ
        require_integer(self.wake_window_hops, 1, max_window_hops, "wake_window_hops")
        for word, sensitivity in self.word_sensitivities.items():
            require_value(word, self.words, "a key of word_sensitivities")
            require_integer(sensitivity, 0, 100, f"word_sensitivities[{word!r}]")
        if isinstance(self.frames, TunedFrames):
            self.frames.require_counts(count, len(self.words))
        if self.grammar:
            width = self.layers[-1].weights.shape[0]
            require_value(self.grammar.vectors.shape[1], (width,), "the width of grammar.vectors")
            for intent in self.intents:
                require_value(intent, self.words, "a name of grammar.intents")
        require_integer(len(self.training.tree), 0, MAX_KEYWORDS, "len(training.tree)")
        require_range(self.training.tree, 0, len(self.words) - 1, "training.tree")
        # A grammar's recordings are labelled with their text.
        for word in () if self.grammar else {utterance.word for utterance in self.training.takes}:
            require_value(word, self.words, "a word of training.takes")

    @property
    def method(self) -> Method:
        return "itakura" if isinstance(self.frames, ItakuraFrames) else "tuned"

    @property
    def engine_method(self) -> str:
        """The suffix of the engine's `sayso_method_` constant."""
        return "sentences" if self.grammar else self.frames.engine_method

    @property
    def intents(self) -> tuple[str, ...]:
        return tuple(intent.name for intent in self.grammar.intents) if self.grammar else ()

    @property
    def grammar_fields(self) -> dict[str, int | NDArray[Any]]:
        """The scalars and arrays of the engine's `sayso_grammar`; empty without a grammar."""
        return self.grammar.build_engine_fields(self.words) if self.grammar else {}

    @property
    def sample_rate(self) -> int:
        """The native sample rate in Hz. Every model also accepts 8 kHz."""
        return self.front_end.sample_rate

    @property
    def arrays(self) -> list[NDArray[Any]]:
        grammar = [value for value in self.grammar_fields.values() if isinstance(value, np.ndarray)]
        return [self.template_words, self.template_lengths, *self.frames.arrays, *grammar]

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.frames.layers if isinstance(self.frames, EncodedFrames) else ()

    @property
    def engine_fields(self) -> dict[str, int | NDArray[Any]]:
        """The scalars and arrays of the engine's `sayso_model`, by field name."""
        levels = [self.word_sensitivities.get(word, DEFAULT_SENSITIVITY) for word in self.words]
        return {
            "word_count": len(self.words),
            "order": self.front_end.order,
            "noise_floor_shift": self.front_end.noise_floor_shift,
            **({"trends": 1} if self.front_end.trends else {}),
            "sensitivity": self.sensitivity,
            "wake_word": self.words.index(self.wake) if self.wake else -1,
            "wake_window_hops": self.wake_window_hops,
            "wake_renews": int(self.wake_renews),
            **(
                {"word_sensitivities": np.array(levels, np.uint8)}
                if self.word_sensitivities
                else {}
            ),
            "threshold": self.threshold,
            "score_span": self.score_span,
            "take_leeway": self.take_leeway,
            "template_count": len(self.template_words),
            "template_words": self.template_words,
            "template_lengths": self.template_lengths,
            **{name: value for name, value in self.frames.fields.items() if name != "layers"},
            "layer_count": len(self.layers),
        }

    @cached_property
    def known_words(self) -> tuple[str, ...]:
        """The keywords that have a template, and the intents. The others only reserve their IDs."""
        indices = {*self.template_words.tolist(), *map(self.words.index, self.intents)}
        return tuple(self.words[index] for index in sorted(indices))

    def get_threshold(self, word: str, sensitivity: int | None = None) -> int:
        """Return the threshold of `word` at `sensitivity`, which defaults to the model's."""
        overall = self.sensitivity if sensitivity is None else sensitivity
        levels = overall, self.word_sensitivities.get(word, DEFAULT_SENSITIVITY)
        # The engine's division also rounds towards zero.
        return self.threshold + sum(int((50 - value) * self.score_span / 50) for value in levels)

    def get_score_offset(self, word: str) -> int:
        """Return the offset that streaming subtracts from `word`'s score, unless it is isolated."""
        if not isinstance(self.frames, TunedFrames):
            return 0
        return int(self.frames.word_thresholds[self.words.index(word)])

    @property
    def engine_encoding(self) -> str | None:
        """The name of the model's `sayso_encoding`, if it needs one."""
        if any(layer.is_sparse for layer in self.layers):
            return "sparse_dual_phase" if self.front_end.staggered else "sparse"
        return "staggered" if self.front_end.staggered else None

    @property
    def template_spans(self) -> list[slice]:
        """Each template's rows in `frames`."""
        edges = accumulate(self.template_lengths.tolist(), initial=0)
        return [slice(start, end) for start, end in pairwise(edges)]

    @property
    def data_bytes(self) -> int:
        """The size in flash of the templates, the grammar and the encoder."""
        return sum(array.nbytes for array in self.arrays)

    @cached_property
    def id(self) -> int:
        """A 32-bit hash that differs between models whose results could differ."""
        parameters = [
            *(self.front_end.order, self.front_end.noise_floor_shift),
            *(self.threshold, self.score_span, self.take_leeway, self.sensitivity),
            *(shift for layer in self.layers for shift in (layer.filter_shift, layer.shift)),
            *(
                (i, layer.residual_shift)
                for i, layer in enumerate(self.layers)
                if layer.residual_shift
            ),
        ]
        texts = [self.method, *self.words, self.wake or "", *map(str, parameters)]
        # Default settings are not hashed, so that older models keep the IDs that boards store.
        settings = self.wake_window_hops, self.wake_renews, sorted(self.word_sensitivities.items())
        if settings != (DEFAULT_WAKE_WINDOW_HOPS, False, []):
            texts.append(ascii(settings))
        if isinstance(self.frames, TunedFrames):
            texts += self.frames.id_strings
        if cues := self.front_end.engine_cues:
            texts.append(cues)
        if self.front_end.trends:
            texts.append("trends")
        if self.front_end.staggered:
            texts.append("staggered")
        texts += [str(value) for value in self.grammar_fields.values() if isinstance(value, int)]
        digest = hashlib.sha256("\0".join(texts).encode())
        for array in self.arrays:
            digest.update(array.tobytes())
        return int.from_bytes(digest.digest()[:4], "little")

    def adjusted(
        self,
        sensitivity: int | None = None,
        wake: str | None = None,
        *,
        word_sensitivities: Mapping[str, int] | None = None,
        wake_window: float | None = None,
        renew: bool | None = None,
    ) -> "Model":
        """Return a copy with the given settings changed.

        Sensitivities are from 0 to 100, and a keyword's adds to the model's. `wake` is "" for no
        wake word. `wake_window` is in seconds; with `renew`, each command restarts it.
        """
        levels = {
            match_keyword(self.words, w): value for w, value in (word_sensitivities or {}).items()
        }
        for value in sensitivity, *levels.values():
            if value is not None and not 0 <= value <= 100:
                raise UsageError(f"The sensitivity must be from 0 to 100, not {value}.")
        if wake_window is not None and not 0.1 <= wake_window <= MAX_WAKE_WINDOW_SECONDS:
            raise UsageError(
                f"The wake window must be from 0.1 to {MAX_WAKE_WINDOW_SECONDS} seconds, "
                f"not {wake_window:g}."
            )
        levels = self.word_sensitivities | levels
        hops = self.wake_window_hops if wake_window is None else round(wake_window * HOP_RATE_HZ)
        return replace(
            self,
            sensitivity=self.sensitivity if sensitivity is None else sensitivity,
            wake=self.wake if wake is None else find_wake_word(self.known_words, wake),
            word_sensitivities={
                w: value for w, value in levels.items() if value != DEFAULT_SENSITIVITY
            },
            wake_window_hops=hops,
            wake_renews=self.wake_renews if renew is None else renew,
        )


def match_keyword(words: tuple[str, ...], text: str, role: str = "word") -> str:
    """Return the element of `words` that matches `text`, ignoring letter case."""
    for word in sorted(words, key=lambda word: word != text):
        if to_match_key(word) == to_match_key(text):
            return word
    raise UsageError(f"The {role} {text!r} is not one of the words: {', '.join(words)}.")


def find_wake_word(words: tuple[str, ...], wake: str | None) -> str | None:
    return match_keyword(words, wake, "wake word") if wake else None
