"""One synthetic speaker's utterances, varied in tempo and pitch, for the enrollment tests."""

import io
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from sayso.audio import RATE
from sayso.corpus import Clip
from sayso.corpus.endpointing import find_keyword


@cache
def synthesize_keyword(keyword, index=0, voice="en-us"):
    tempo, pitch = 150 + 9 * (index * 3 % 5), 40 + 4 * (index % 4)
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(tempo), "-p", str(pitch), keyword]
    audio, rate = soundfile.read(io.BytesIO(subprocess.check_output(command)), dtype="int16")
    samples = soxr.resample(audio // 2, rate, RATE)
    span = find_keyword(samples)
    return samples[span.start : span.end] if span else samples


def make_speech(keyword, index=0, voice="en-us", gain=1.0, noise=8):
    """Return utterance `index` of `keyword`, with 0.4 s of noise before it and 0.6 s after."""
    padded = np.pad(synthesize_keyword(keyword, index, voice) * gain, (3200, 4800))
    return (padded + np.random.default_rng(index).normal(0, noise, len(padded))).astype(np.int16)


def make_utterances(*keywords, count=3):
    return [
        (Clip(Path(keyword, f"me_{index}.wav"), keyword, "me"), make_speech(keyword, index))
        for keyword in keywords
        for index in range(count)
    ]
