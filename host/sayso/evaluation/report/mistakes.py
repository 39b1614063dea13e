"""The worst errors, each with its audio, LPC spectrogram and DTW paths."""

import io
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass

import numpy as np
from matplotlib.image import imsave

from sayso.audio import RATE, Samples, downsample_audio, to_samples
from sayso.audio.writing import encode_wav
from sayso.corpus.endpointing import find_keyword
from sayso.engine import HOP_SAMPLES, compute_alignment, compute_lpc_frames
from sayso.evaluation.report.run import Run, Trial
from sayso.model import Model

_MAX_ERRORS = 12
_MAX_PER_CONFUSION = 2
_MAX_EXCERPT_SAMPLES = 4 * RATE
_SPECTRUM_POINTS = 192
_DYNAMIC_RANGE_DB = 55


@dataclass(frozen=True)
class WarpingPath:
    """Each point is a position in the excerpt and one in the template, both from 0 to 1."""

    keyword: str
    score: int
    points: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class ErrorExample:
    """`sound` and `spectrogram` are data URLs. A path is None if no template can be aligned."""

    trial: Trial
    start: float
    end: float
    sound: str
    spectrogram: str
    expected: WarpingPath | None
    competing: WarpingPath | None


def select_worst_errors(run: Run) -> list[ErrorExample]:
    """Return substitutions by descending score, then rejections by ascending score."""
    errors = [trial for trial in run.trials if not trial.correct]
    substitutions = sorted(
        (t for t in errors if t.predicted is not None), key=lambda t: -t.nearest.score
    )
    rejected = sorted((t for t in errors if t.predicted is None), key=lambda t: t.nearest.score)
    # Further examples of one confusion add no information, so they rank last.
    counts: Counter[tuple[str, str | None]] = Counter()
    ranks = {}
    for trial in substitutions + rejected:
        ranks[trial] = counts[trial.clip.word, trial.predicted] // _MAX_PER_CONFUSION
        counts[trial.clip.word, trial.predicted] += 1
    selected = sorted(ranks, key=ranks.__getitem__)[:_MAX_ERRORS]
    return [_build_example(run.model, trial) for trial in selected]


def _build_example(model: Model, trial: Trial) -> ErrorExample:
    rate = model.sample_rate
    samples = downsample_audio(trial.samples, rate)
    offset = _find_excerpt_start(samples, trial)
    excerpt = samples[offset : offset + _MAX_EXCERPT_SAMPLES]
    start, seconds = offset / RATE, len(excerpt) / RATE

    def compute_warping_path(keyword: str | None) -> WarpingPath | None:
        if keyword is None or (match := compute_alignment(model, trial.samples, keyword)) is None:
            return None
        x_values = np.clip((match.seconds - start) / seconds, 0, 1)
        y_values = match.template_frames / max(match.template_length - 1, 1)
        return WarpingPath(keyword, match.score, tuple(zip(x_values, y_values, strict=True)))

    competing = trial.nearest.word if trial.nearest.word != trial.clip.word else None
    paths = compute_warping_path(trial.clip.word), compute_warping_path(competing)
    sound = _encode_audio(
        trial.samples[offset * rate // RATE :][: len(excerpt) * rate // RATE], rate
    )
    return ErrorExample(trial, start, start + seconds, sound, _render_spectrogram(excerpt), *paths)


def _find_excerpt_start(samples: Samples, trial: Trial) -> int:
    if trial.nearest.word is not None:
        middle = int(RATE * (trial.nearest.start + trial.nearest.end) / 2)
    else:
        middle = (segment.start + segment.end) // 2 if (segment := find_keyword(samples)) else 0
    return max(0, min(middle - _MAX_EXCERPT_SAMPLES // 2, len(samples) - _MAX_EXCERPT_SAMPLES))


def _encode_audio(samples: Samples, rate: int) -> str:
    """Return a WAV data URL of the engine's input, peak-normalized."""
    centred = samples - samples.mean()
    wav = encode_wav(to_samples(0.7 * centred / max(np.abs(centred).max(), 100)), rate)
    return f"data:audio/wav;base64,{b64encode(wav).decode()}"


def _render_spectrogram(samples: Samples) -> str:
    """Return a PNG data URL of each frame's all-pole envelope at its level, from 0 to 4 kHz."""
    frames = compute_lpc_frames(samples)
    frame_count = max(len(samples) // HOP_SAMPLES, 1)
    inverse = np.abs(np.fft.rfft(frames.predictors[:frame_count], _SPECTRUM_POINTS))
    power = 1 / np.maximum(inverse, 1e-6) ** 2
    decibels = 10 * np.log10(power / power.mean(axis=1, keepdims=True))
    decibels += frames.levels_db[:frame_count, None]
    png = io.BytesIO()
    # The lower bound keeps silence from being drawn at full brightness.
    max_db = max(decibels.max(), decibels.min() + _DYNAMIC_RANGE_DB)
    imsave(
        png,
        decibels.T[::-1],
        vmin=max_db - _DYNAMIC_RANGE_DB,
        vmax=max_db,
        cmap="magma",
        format="png",
    )
    return f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
