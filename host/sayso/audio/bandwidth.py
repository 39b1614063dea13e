"""Detection of content above 4 kHz, which a file's sample rate does not imply."""

import numpy as np
from scipy import fft

from sayso.audio.samples import WIDE_RATE, Samples

_FRAME = 256
_HERTZ = fft.rfftfreq(_FRAME, 1 / WIDE_RATE)
_WINDOW = np.hanning(_FRAME).astype(np.float32)
_LOW_BAND, _HIGH_BAND = abs(_HERTZ - 2900) < 700, abs(_HERTZ - 5700) < 1100
_MIN_POWER_RATIO = 1e-3
_ROUNDING_NOISE = float(np.square(_WINDOW).sum()) / 12


def has_high_band(samples: Samples) -> bool:
    """Return whether `samples` at `WIDE_RATE` exceed 4 kHz, unlike phone or headset audio."""
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    centred = frames - frames.mean(axis=1, keepdims=True, dtype=np.float32)
    power = np.square(abs(fft.rfft(centred * _WINDOW))).sum(axis=0)
    min_power = max(_MIN_POWER_RATIO * power[_LOW_BAND].mean(), 4 * _ROUNDING_NOISE * len(frames))
    return bool(power[_HIGH_BAND].mean() > min_power)
