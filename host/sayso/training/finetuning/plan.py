"""The model dimensions and hyperparameters of a fine-tuning run, fixed before it starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sayso.base.keywords import to_match_key
from sayso.engine import count_hop_samples
from sayso.engine.binding import lib
from sayso.model import FrontEnd, Layer, Model, TunedFrames
from sayso.model.frames import MAX_TUNED_FRAMES
from sayso.training.augmentation.speech import Utterance
from sayso.training.augmentation.streams import MILD, STRONG, AugmentationConfig
from sayso.training.encoder.network import HOPS_PER_STEP
from sayso.training.encoder.pretrained import SHAPES
from sayso.training.encoder.quantisation import SCORE_UNIT, quantise_templates
from sayso.training.finetuning.pool import FRAMES_AFTER
from sayso.training.finetuning.text_templates import Transcription, get_template_length

SCORE_SPAN = 4 * SCORE_UNIT
"""The extremes of sensitivity move the threshold by four units of log odds."""

_DEFAULT_HOLD_OFF_STEPS = 2
_STEPS_PER_FRAME = 1.7
MIN_FRAMES = 5
_CONTEXT_HOPS = 10
_ENCODER_RATE = 0.0015
_TEXT_TEMPLATE_RATE = 0.1
_SMALL_ROUNDS_PER_REUSE, _SMALL_MAX_REUSE, _SMALL_MAX_ROUNDS = 15, 6, 1500
_SMALL_BASE_ROUNDS = 40
_MAX_ROUNDS = 360
_SMALL_SPEAKERS_PER_RATE, _SMALL_MAX_RATE_SCALE = 10, 3
_SMALL_DISTORTION = 0.6
_COMPETITOR_WEIGHT, _SMALL_COMPETITOR_WEIGHT = 3.5, 6.0


@dataclass(frozen=True, eq=False)
class Plan:
    keywords: tuple[str, ...]
    lengths: NDArray[np.int32]
    """The frame count of each keyword's template."""
    excerpt_hops: int = 0
    rounds: int = 0
    encoder_rate: float = 0
    distortion: float = 0
    transcriptions: Mapping[int, Transcription] = field(default_factory=dict)
    """By label, for the keywords whose templates are initialised from their phones."""
    front_end: FrontEnd = SHAPES["medium"].front_end
    augmentation: AugmentationConfig = STRONG
    reuse: int = 1
    """The number of rounds of gradient descent per batch of new streams."""
    competitor_weight: float = _COMPETITOR_WEIGHT
    """The weight of the loss between keywords, relative to the loss against background speech."""
    anchored: bool = True
    """Whether the encoder is regularised towards its pre-trained embeddings."""

    @property
    def template_rates(self) -> NDArray[np.float32]:
        """Each template's learning-rate multiplier. Text-defined ones only track the encoder."""
        text_defined = np.isin(np.arange(len(self.keywords)), list(self.transcriptions))
        rate = max(_get_rate_scale(len(self.keywords), self.transcriptions), _TEXT_TEMPLATE_RATE)
        return np.where(text_defined, rate, 1).astype(np.float32)

    @property
    def contains(self) -> NDArray[np.bool_]:
        """[phrase, keyword]: whether the phrase's text contains the keyword as whole words."""
        keys = self._keys
        return np.array([[part in key and part != key for part in keys] for key in keys])

    @property
    def begins_with(self) -> NDArray[np.bool_]:
        """[command, keyword]: whether the keyword is a text prefix, as "light" is of "lights"."""
        keys = self._keys
        return np.array([[key.startswith(part.rstrip()) for part in keys] for key in keys])

    @property
    def hold_offs(self) -> NDArray[np.uint8]:
        """The steps that each keyword waits. Part of a longer command waits out a pause in that."""
        is_part = (self.contains | self.begins_with) & ~np.eye(len(self.keywords), dtype=bool)
        remaining = np.where(is_part, (self.lengths[:, None] - self.lengths).clip(0), -1).max(
            axis=0
        )
        return np.array(
            [
                _DEFAULT_HOLD_OFF_STEPS if n < 0 else lib.sayso_compute_hold_off(n)
                for n in remaining
            ],
            np.uint8,
        )

    @property
    def phrases(self) -> dict[int, list[int]]:
        """For each multi-word command, the labels of the commands that are its prefixes."""
        keys = self._keys
        return {
            label: [i for i, part in enumerate(keys) if key.startswith(part) and i != label]
            for label, key in enumerate(keys)
            if len(key.split()) > 1
        }

    @property
    def _keys(self) -> list[str]:
        return [f" {to_match_key(keyword).replace('_', ' ')} " for keyword in self.keywords]

    def adapt_to_small_encoder(self, speakers: int) -> "Plan":
        """Return a longer plan: the small encoder's limited capacity must go to the keywords.

        Its steps are cheap and it cannot overfit the streams, so each is reused more. It can
        overfit a few speakers, so its rate rises only with `speakers`, and its rounds only with
        many utterances.
        """
        rounds = max(self.rounds, min(self.rounds**2 // _SMALL_BASE_ROUNDS, _MAX_ROUNDS))
        reuse = float(np.clip(self.rounds / _SMALL_ROUNDS_PER_REUSE, 1, _SMALL_MAX_REUSE))
        rate_scale = min(reuse, max(speakers / _SMALL_SPEAKERS_PER_RATE, 1), _SMALL_MAX_RATE_SCALE)
        return replace(
            self,
            rounds=rounds,
            encoder_rate=rate_scale * self.encoder_rate,
            distortion=max(self.distortion, _SMALL_DISTORTION),
            augmentation=MILD,
            reuse=min(round(reuse), max(_SMALL_MAX_ROUNDS // rounds, 1)),
            competitor_weight=_SMALL_COMPETITOR_WEIGHT,
            anchored=False,
        )

    def scale_lengths(self, fraction: float) -> "Plan":
        lengths = np.maximum(np.rint(fraction * self.lengths), MIN_FRAMES)
        return replace(self, lengths=lengths.astype(np.int32))

    def build_model(
        self,
        layers: tuple[Layer, ...],
        templates: ArrayLike,
        biases: ArrayLike,
        speech_probe: NDArray[np.int8] | None = None,
    ) -> Model:
        """Build a model from float templates[keyword, frame, output] and their `biases`."""
        count = len(self.keywords)
        used = np.arange(self.lengths.max()) < self.lengths[:, None]
        vectors, biases_q4 = quantise_templates(np.asarray(templates)[used], np.asarray(biases))
        zeros = np.zeros(count, np.uint8)
        frames = TunedFrames(vectors, layers, biases_q4, zeros, zeros, self.hold_offs, speech_probe)
        labels, lengths = np.arange(count, dtype=np.uint8), self.lengths.astype(np.uint8)
        return Model(self.keywords, self.front_end, labels, lengths, frames, 0, SCORE_SPAN)


EMPTY_PLAN = Plan((), np.zeros(0, np.int32))


def create_plan(
    keywords: tuple[str, ...],
    utterances: Sequence[Utterance],
    speakers: int,
    effort: float,
    transcriptions: Mapping[int, Transcription],
) -> Plan:
    """Return the plan for `utterances`, which come from `speakers` non-synthetic speakers."""
    hops = np.array([u.end - u.start for u in utterances]) / count_hop_samples(utterances[0].rate)
    labels = np.array([u.label for u in utterances])
    medians = np.array([np.median(hops[labels == label]) for label in range(len(keywords))])
    lengths = np.rint(medians / HOPS_PER_STEP / _STEPS_PER_FRAME).astype(np.int32)
    for label, transcription in transcriptions.items():
        lengths[label] = get_template_length(transcription)
    max_hops = 1.15 * max(np.percentile(hops, 85), medians.max())
    steps = int(max_hops + _CONTEXT_HOPS + FRAMES_AFTER) // HOPS_PER_STEP + 1
    rate_scale = float(np.clip(speakers / 12, 0.5, 1))  # A high rate overfits a few speakers.
    return Plan(
        keywords,
        lengths.clip(MIN_FRAMES, MAX_TUNED_FRAMES),
        steps * HOPS_PER_STEP,
        rounds=max(4, round(effort * _get_round_count(len(utterances)))),
        encoder_rate=_ENCODER_RATE * rate_scale * _get_rate_scale(len(keywords), transcriptions),
        # The fewer real speakers a corpus has, the more speaker variation must be simulated.
        distortion=float(np.clip(1.25 / max(speakers, 1), 0.12, 0.6)),
        transcriptions=transcriptions,
    )


def _get_round_count(utterance_count: int) -> float:
    """Return the round count. Many epochs over few utterances, or very long runs, gain little."""
    return float(np.interp(utterance_count**0.5, [13, 64, 85], [19.5, 96, _MAX_ROUNDS]))


def _get_rate_scale(keyword_count: int, transcriptions: Mapping[int, Transcription]) -> float:
    """Return a rate multiplier. Text-defined templates lower it: they match the initial encoder."""
    return (1 - len(transcriptions) / keyword_count) ** 2
