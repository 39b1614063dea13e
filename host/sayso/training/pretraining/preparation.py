"""From a directory of corpora to augmented examples, which are cached in a work directory."""

import hashlib
import io
from pathlib import Path

import numpy as np

from sayso.audio import Samples
from sayso.base.files import write_file_atomically
from sayso.base.progress import map_on_all_cores
from sayso.recording.espeak import transcribe_texts
from sayso.training.pretraining import corpora
from sayso.training.pretraining.examples import Examples, Sounds, make_examples
from sayso.training.pretraining.speech import TranscribedAudio, align_speech, trim_silence
from sayso.training.pretraining.synthetic import synthesize_sentences

_MUSIC_SAMPLES, _RESPONSE_SAMPLES, _MIN_NOISE_SAMPLES = 320_000, 9600, 8000


def prepare_examples(corpus_directory: Path, work_directory: Path, hours: float) -> Examples:
    """Return `hours` of examples. The cache is keyed by them and by the list of input files."""
    transcripts = corpora.find_transcripts(corpus_directory)
    sound_paths = [
        find(corpus_directory)
        for find in (corpora.find_noise, corpora.find_music, corpora.find_impulse_responses)
    ]
    key = hashlib.sha256(repr((hours, transcripts, sound_paths)).encode()).hexdigest()[:12]
    path = work_directory / f"examples-{key}.npz"
    if not path.exists():
        random = np.random.default_rng(0)
        transcripts += synthesize_sentences(transcripts, work_directory / "espeak")
        speech = align_speech(_read_speech(transcripts), random)
        file = io.BytesIO()
        np.savez(file, **make_examples(speech, _read_sounds(sound_paths), hours, random)._asdict())
        write_file_atomically(path, file.getvalue())
    return Examples(**np.load(path))


def _read_speech(transcripts: list[corpora.Transcript]) -> list[TranscribedAudio]:
    def read_audio(item: corpora.Transcript) -> Samples:
        return trim_silence(corpora.read_recording(item.path, item.span_seconds))

    utterances = []
    for language in sorted({item.language for item in transcripts}):
        items = [item for item in transcripts if item.language == language]
        texts = transcribe_texts([item.text for item in items], language)
        audio = map_on_all_cores(read_audio, items, f"Reading {language}")
        utterances += [TranscribedAudio(*pair, language) for pair in zip(audio, texts, strict=True)]
    return utterances


def _read_sounds(paths: list[list[Path]]) -> Sounds:
    def read_music(path: Path) -> Samples:
        samples = corpora.read_recording(path)
        return samples[len(samples) // 3 :][:_MUSIC_SAMPLES].copy()

    noise = map(np.trim_zeros, map_on_all_cores(corpora.read_recording, paths[0], "Reading noise"))
    music = map_on_all_cores(read_music, paths[1], "Reading music")
    return Sounds(
        [samples for samples in noise if len(samples) > _MIN_NOISE_SAMPLES],
        [samples for samples in music if len(samples) > _MIN_NOISE_SAMPLES],
        [corpora.read_recording(path)[:_RESPONSE_SAMPLES] for path in paths[2]],
    )
