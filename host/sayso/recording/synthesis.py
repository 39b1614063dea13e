"""Corpus synthesis from keyword text."""

import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sayso.audio import WIDE_RATE, create_wav
from sayso.base import limits
from sayso.base.errors import SaysoError, UsageError
from sayso.base.progress import map_on_all_cores
from sayso.recording.espeak import create_espeak_voices
from sayso.recording.neural import load_piper_voices
from sayso.recording.pronunciation import to_spoken_text, transcribe_keywords
from sayso.recording.store import get_keyword_directories
from sayso.recording.voices import Voice, to_utterance


@dataclass(frozen=True)
class Synthesis:
    """The files that a run wrote, the files that already existed, and the speaker names."""

    written: tuple[Path, ...]
    kept: tuple[Path, ...]
    speakers: tuple[str, ...]


@dataclass(frozen=True)
class _Job:
    path: Path
    keyword: str
    voice: Voice


def synthesize(
    folder: Path | str,
    words: Iterable[str],
    language: str = "en",
    voices: int = 40,
    takes: int = 2,
    piper: Sequence[str] = (),
    seed: int = 0,
    on_note: Callable[[str], None] = lambda text: None,
) -> Synthesis:
    """Add utterances of `words` to the corpus in `folder`, as KEYWORD/VOICE_INDEX.wav.

    Each of `voices` espeak-ng voices says each keyword `takes` times. The `piper` models (names or
    .onnx files) together add the same number again. Existing files are not modified. `on_note` is
    called with the licence of each Piper voice that is given by name.
    """
    directories = get_keyword_directories(Path(folder), words)
    if voices < 1 or takes < 1 or seed < 0:
        raise UsageError("voices and takes must be at least 1, and the seed at least 0")
    clip_count = len(directories) * voices * takes * (2 if piper else 1)
    if clip_count > limits.MAX_CLIPS:
        raise UsageError(f"{clip_count:,} clips requested; the limit is {limits.MAX_CLIPS:,}")
    speakers = create_espeak_voices(language, voices, takes, seed)
    transcribe_keywords([(keyword, keyword) for keyword in directories], language)  # Validation.
    speakers += load_piper_voices(piper, voices * takes, on_note)
    jobs = [
        _Job(directory / f"{voice.name}_{index + 1:02d}.wav", keyword, voice)
        for voice in speakers
        for index in range(voice.utterance_count)
        for keyword, directory in directories.items()
    ]
    existing = tuple(job.path for job in jobs if os.path.lexists(job.path))
    missing = [job for job in jobs if not os.path.lexists(job.path)]
    written = map_on_all_cores(lambda job: _run_job(job, seed), missing, "Synthesising")
    return Synthesis(tuple(written), existing, tuple(voice.name for voice in speakers))


def _run_job(job: _Job, seed: int) -> Path:
    # The seed includes the file name, so an utterance does not depend on the other jobs.
    rng = np.random.default_rng([seed, zlib.crc32(f"{job.keyword}/{job.path.name}".encode())])
    speech = job.voice.synthesize(to_spoken_text(job.keyword), rng)
    if (samples := to_utterance(speech, rng, WIDE_RATE)) is None:
        raise SaysoError(f'{job.voice.name} is silent for "{job.keyword}"; spell it in letters')
    create_wav(job.path, samples, WIDE_RATE)
    return job.path
