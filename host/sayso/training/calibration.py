"""Calibration of each keyword's threshold and context penalty on held-out audio."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import soxr
from msgspec import structs
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from sayso.audio import Samples, noises
from sayso.audio.acoustics import compute_rms, sample_excerpt
from sayso.base.progress import map_on_all_cores
from sayso.engine import compute_alignment, spot
from sayso.evaluation.mixing import mix_at_snr
from sayso.model import Model, TunedFrames
from sayso.training.augmentation.speech import Utterance
from sayso.training.encoder.pretrained import Size
from sayso.training.encoder.quantisation import SCORE_UNIT
from sayso.training.negatives import Background

Floats = NDArray[np.float64]

_SPEEDS = (0.86, 0.9, 0.94, 0.98, 1.0, 1.03, 1.06, 1.1, 1.14, 1.2)
_MAX_SPEECH_SECONDS = 3600
_SNR_DB = (8, 30)
_CHUNKS_PER_STREAM = 3
_LOW_THRESHOLD = -10 * SCORE_UNIT
_TAIL_SIZE = 30
_TOP_PEAKS = 8
_DECAY = 0.9 * SCORE_UNIT
"""The false-accept rate falls by a factor of e per this threshold increase."""
_MIN_RATE_AT_ZERO_LOGIT: dict[Size, float] = {
    "small": 0.7,
    "compact": 1.0,
    "medium": 1.0,
    "large": 1.4,
}
"""False accepts per hour and keyword. A lower estimate from minutes of speech is sampling noise. A
larger encoder overfits its background more, and so scores other speech higher."""
_MIN_KEYWORDS = 40
"""Fine-tuning suppresses all keywords jointly, so fewer keywords give no fewer false accepts."""
# Real speech scores higher than synthetic speech. Without it, the context penalty is high, and the
# threshold is raised as far as the utterances allow, up to a limit.
_UNCALIBRATED_PENALTY, _UNCALIBRATED_OFFSET = 6 * SCORE_UNIT, 3 * SCORE_UNIT
_UNCALIBRATED_TEXT_OFFSET = SCORE_UNIT
"""Text-defined templates derive from real speech; real speakers score far below synthetic ones."""
_SINGLE_KEYWORD_OFFSET = 2 * SCORE_UNIT
"""A single-keyword model runs all day, so this is its minimum offset despite unseen speakers."""
_DEFAULT_PENALTY = 3.5 * SCORE_UNIT
_RARE_LEVEL, _COMMON_LEVEL = 0.5 * SCORE_UNIT, 4.5 * SCORE_UNIT
_PENALTY_SLOPE = 2.0
_SHRINKAGE = 0.3
_OFFSET_FRACTION = 0.4
"""The fraction of a keyword's score offset on utterances that also appears on background speech."""
_MAX_MISS_FRACTION = 0.15
_UNCALIBRATED_MARGIN = 2.75 * SCORE_UNIT
"""The margin is smaller when its cost in false accepts cannot be measured."""
_MIN_THRESHOLD = 3 * SCORE_UNIT // 2
_MIN_TEXT_THRESHOLD = 3 * SCORE_UNIT
"""Text-defined templates get little training on tones and fragments, which score nearly this."""
_MAX_RATE_SCALE, _MAX_PER_HOUR = 10, 4
_UTTERANCE_THRESHOLD, _MIN_UTTERANCE_THRESHOLD = -SCORE_UNIT // 2, -8 * SCORE_UNIT
_MISS_QUANTILE = 0.03
_PHRASE_MARGIN = 2 * SCORE_UNIT
_PART_FRACTION = 0.65
_PART_QUANTILE = 0.85
"""If an utterance's span includes a noise, its part may contain the whole phrase."""
_REAL_SCORE_FRACTION = 0.6
"""A real speaker's phrase score relative to a synthetic voice, which articulates every phone."""


@dataclass(frozen=True)
class Peaks:
    """The detections of a low-threshold engine in `hours` of audio without commands."""

    labels: NDArray[np.intp]
    scores: Floats
    context_energy: Floats
    """From 0 for silence on both sides to 1 for speech on both."""
    hours: float
    real_speech: bool = True


@dataclass(frozen=True)
class ExponentialTail:
    """The false-accept rate against the threshold: an exponential fitted to the highest peaks.

    Minutes of audio contain no peak as high as an hour's, so counting is insufficient. They are
    also too short to fit the slope, which is similar for all models.
    """

    base: float
    per_hour_at_base: float

    def solve_threshold(self, per_hour: float) -> float:
        return float(self.base + _DECAY * np.log(self.per_hour_at_base / per_hour))


def fit_tail(scores: Floats, hours: float) -> ExponentialTail:
    highest = np.sort(np.append(scores, [_LOW_THRESHOLD] * _TAIL_SIZE))[-_TAIL_SIZE:]
    return ExponentialTail(float(highest.mean()) - _DECAY, _TAIL_SIZE / hours)


def get_target_rate(keyword_count: int) -> float:
    """Return the target false accepts per hour in total: 0.25 for one keyword, 1.3 for forty."""
    return float(0.25 * keyword_count**0.45)


def build_validation_streams(random: Generator, background: Background, rate: int) -> list[Samples]:
    """Return streams of the background speech, augmented with several speeds and with noise."""
    synthetic = [noises.generate_steady_noise(random, 20 * rate, rate) for _ in range(8)]
    synthetic += [
        create(random, 20 * rate, rate)
        for create in (noises.generate_music, noises.generate_clatter) * 2
    ]
    recorded = random.permutation(len(background.noise))[:12]
    tracks = [*synthetic, *(background.noise[index] for index in recorded)]
    jobs = [(chunk, speed) for chunk in background.speech for speed in _SPEEDS]
    streams, seconds = [], 0.0
    for chunk, speed in (jobs[index] for index in random.permutation(len(jobs))):
        speech = soxr.resample(chunk.astype(np.float32), rate * speed, rate, "LQ")
        noise = sample_excerpt(random, tracks[random.integers(len(tracks))], len(speech))
        mixed = mix_at_snr(speech / compute_rms(speech), noise, random.uniform(*_SNR_DB), 1, 1)
        streams.append((1500 * mixed).clip(-32768, 32767).astype(np.int16))
        if (seconds := seconds + len(speech) / rate) > _MAX_SPEECH_SECONDS:
            break
    # A stream's start counts as following a pause, so short chunks are joined to make that rare.
    starts = range(0, len(streams), _CHUNKS_PER_STREAM)
    return [np.concatenate(streams[start : start + _CHUNKS_PER_STREAM]) for start in starts]


def find_peaks(model: Model, streams: Sequence[Samples]) -> Peaks:
    """Run the engine with and without a context penalty; the difference is the context energy."""
    baseline, rate = replace(model, threshold=_LOW_THRESHOLD, wake=None), model.sample_rate
    probing = replace_keyword_rules(
        baseline, word_talk_penalties=np.full(len(model.words), SCORE_UNIT)
    )

    def detect_peaks(samples: Samples) -> list[tuple[int, float, float]]:
        penalised = {(e.word, e.end): e.score for e in spot(probing, [samples], rate)}
        return [
            (
                model.words.index(event.word or ""),
                event.score,
                (event.score - penalised.get((event.word, event.end), -np.inf)) / SCORE_UNIT,
            )
            for event in spot(baseline, [samples], rate)
        ]

    detections = map_on_all_cores(detect_peaks, streams, "Setting thresholds")
    labels, scores, energy = np.array([row for rows in detections for row in rows]).reshape(-1, 3).T
    return Peaks(
        labels.astype(np.intp), scores, energy.clip(0, 1), sum(map(len, streams)) / rate / 3600
    )


def calibrate_thresholds(
    model: Model,
    peaks: Peaks,
    per_hour: float,
    labeled_scores: Sequence[tuple[int, int]] = (),
    text_defined: bool = False,
    size: Size = "medium",
    unseen_gap: float = 0,
) -> tuple[Model, float]:
    """Return `model` calibrated for about `per_hour` false accepts, and its rate in `peaks`.

    A keyword that often matches background speech needs silence around it, or a higher score. If
    that would reject many of `labeled_scores` (label, score), more false accepts are allowed.
    Unseen speakers score `unseen_gap` below those.
    """
    count = len(model.words)
    excess = np.maximum(_compute_levels(peaks.labels, peaks.scores, count) - _RARE_LEVEL, 0)
    min_penalty = _DEFAULT_PENALTY if peaks.real_speech else _UNCALIBRATED_PENALTY
    penalties = np.minimum(min_penalty + _PENALTY_SLOPE * excess, 255)
    score_offsets = _compute_score_offsets(labeled_scores, count) * _OFFSET_FRACTION
    score_offsets *= peaks.real_speech and not text_defined
    scores = peaks.scores - penalties[peaks.labels] * peaks.context_energy
    # Minutes of speech give a noisy per-keyword level, so only outliers get an offset.
    levels = _compute_levels(peaks.labels, scores, count) - score_offsets
    offsets = score_offsets + _SHRINKAGE * np.maximum(levels - _RARE_LEVEL, 0)
    fitted = fit_tail(scores - offsets[peaks.labels], peaks.hours)
    floor = ExponentialTail(0, max(count, _MIN_KEYWORDS) * _MIN_RATE_AT_ZERO_LOGIT[size])
    tail = max(fitted, floor, key=lambda t: t.solve_threshold(1))
    margins = [score - offsets[keyword] for keyword, score in labeled_scores] or [np.inf]
    max_threshold = np.quantile(margins, _MAX_MISS_FRACTION, method="lower")
    if peaks.real_speech:
        lenient = tail.solve_threshold(min(min(count, _MAX_RATE_SCALE) * per_hour, _MAX_PER_HOUR))
        for_unseen = max_threshold - unseen_gap
        target = min(tail.solve_threshold(per_hour), max(for_unseen, lenient))
    else:
        lenient = tail.solve_threshold(per_hour) + _SINGLE_KEYWORD_OFFSET if count == 1 else -np.inf
        for_unseen = max(max_threshold - _UNCALIBRATED_MARGIN, lenient)
        offset = _UNCALIBRATED_TEXT_OFFSET if text_defined else _UNCALIBRATED_OFFSET
        target = min(tail.solve_threshold(per_hour) + offset, for_unseen, max_threshold)
    minimum = _MIN_TEXT_THRESHOLD if text_defined else _MIN_THRESHOLD
    base = max(target, minimum)
    threshold = round(max(base + score_offsets.min(), minimum))
    calibrated = replace_keyword_rules(
        model, word_thresholds=base + offsets - threshold, word_talk_penalties=penalties
    )
    # A single utterance is expected to contain a keyword, so a score near zero logit suffices.
    margin = threshold - _UTTERANCE_THRESHOLD
    measured = (scores - offsets[peaks.labels] >= base).sum() / peaks.hours
    return replace(calibrated, threshold=threshold, take_leeway=margin), float(measured)


def _compute_score_offsets(labeled_scores: Sequence[tuple[int, int]], count: int) -> Floats:
    """Return each keyword's median score minus the mean of all medians."""
    groups = [[score for label, score in labeled_scores if label == k] for k in range(count)]
    medians = np.array([np.median(scores) for scores in groups]) if all(groups) else np.zeros(count)
    return np.asarray(medians - medians.mean())


def find_common_keywords(model: Model, streams: Sequence[Samples]) -> set[int]:
    sensitive = replace(model, threshold=_LOW_THRESHOLD, wake=None)

    def detect_peaks(samples: Samples) -> list[tuple[int, int]]:
        detections = spot(sensitive, [samples], model.sample_rate)
        return [(model.words.index(event.word or ""), event.score) for event in detections]

    detections = map_on_all_cores(detect_peaks, streams, "Listening to the talk")
    labels, scores = np.array([row for rows in detections for row in rows]).reshape(-1, 2).T
    levels = _compute_levels(labels, scores, len(model.words))
    return set(np.flatnonzero(levels > _COMMON_LEVEL).tolist())


def _compute_levels(labels: NDArray[np.intp], scores: Floats, count: int) -> Floats:
    """Return the mean of each keyword's highest peaks."""
    padding = [_LOW_THRESHOLD] * _TOP_PEAKS
    highest = [np.sort(np.append(scores[labels == k], padding))[-_TOP_PEAKS:] for k in range(count)]
    return np.asarray(np.mean(highest, axis=1))


def calibrate_utterance_margin(model: Model, scores: Sequence[int]) -> Model:
    """Lower the single-utterance threshold if the correct `scores` are low. Noise scores lower."""
    target = np.quantile(scores or [_UTTERANCE_THRESHOLD], _MISS_QUANTILE, method="lower")
    minimum = int(np.clip(target, _MIN_UTTERANCE_THRESHOLD, _UTTERANCE_THRESHOLD))
    return replace(model, take_leeway=model.threshold - minimum)


def calibrate_phrases(model: Model, phrases: Sequence[Utterance], unseen_gap: float) -> Model:
    """Raise each phrase's threshold above the scores of its parts, as far as `phrases` allow."""
    assert isinstance(model.frames, TunedFrames)
    offsets = model.frames.word_thresholds.astype(float)
    margin = max(unseen_gap, _PHRASE_MARGIN)

    def score_alignment(samples: Samples, label: int) -> float:
        path = compute_alignment(model, np.pad(samples, model.sample_rate // 4), model.words[label])
        return path.score if path else -np.inf

    for label in {u.label for u in phrases}:
        examples = [u for u in phrases if u.label == label]
        wholes = [u.samples[u.start : u.end] for u in examples]
        scales = np.where([u.synthetic for u in examples], _REAL_SCORE_FRACTION, 1)
        cuts = [(whole, int(_PART_FRACTION * len(whole))) for whole in wholes]
        parts = [part for whole, n in cuts for part in (whole[:n], whole[-n:])]
        part_scores = [score_alignment(part, label) for part in parts]
        whole_scores = scales * [score_alignment(whole, label) for whole in wholes]
        lower = np.quantile(part_scores, _PART_QUANTILE, method="higher") + SCORE_UNIT
        upper = np.quantile(whole_scores, 0.15, method="lower") - margin
        offsets[label] = max(offsets[label], min(lower, upper) - model.threshold)
    return replace_keyword_rules(model, word_thresholds=offsets)


def replace_keyword_rules(model: Model, **rules: ArrayLike) -> Model:
    assert isinstance(model.frames, TunedFrames)
    arrays = {name: np.rint(rule).clip(0, 255).astype(np.uint8) for name, rule in rules.items()}
    return replace(model, frames=structs.replace(model.frames, **arrays))
