"""Lists the public corpora of docs/encoder.md, each in its publisher's layout."""

import csv
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sayso.audio import WIDE_RATE, Samples, stream_audio
from sayso.base.errors import SaysoError

# Common Voice locales and their espeak-ng voices. Arabic, the related Maltese, Lithuanian and
# Azerbaijani are excluded so that they measure unseen languages. Japanese, Thai and Chinese are
# excluded because espeak-ng misreads their scripts.
_VOICES = {
    name: name
    for name in (
        *("as", "ca", "cs", "cv", "cy", "de", "el", "eo", "es", "et", "eu", "fa", "fi", "fr"),
        *("hi", "hu", "ia", "id", "it", "ka", "ky", "lv", "nl", "or", "pl", "pt", "ro", "ru"),
        *("sl", "ta", "tr", "tt", "vi"),
    )
} | {"en": "en-us", "ga-IE": "ga", "pa-IN": "pa", "sv-SE": "sv", "rw": "sw", "lg": "sw"}
_BENCHMARK_KEYWORDS = {"down", "go", "left", "no", "right", "stop", "up", "yes"}
_MAX_UTTERANCES_PER_KEYWORD = 300
_MAX_UTTERANCES_PER_SINGLE_SPEAKER = 500
_HELD_OUT_CALLS = tuple("0123")
"""First characters of Harper Valley call IDs: 0 to 2 are the test set, 3 the development set."""
_MAX_REPEATS_OF_A_SENTENCE = 40
_SEGMENT_MARGIN_SECONDS = 0.15


@dataclass(frozen=True)
class Transcript:
    path: Path
    text: str
    language: str
    """The espeak-ng voice."""
    span_seconds: tuple[float, float] | None = None
    """The part of the file that holds the text; None for the whole file."""


def find_transcripts(directory: Path) -> list[Transcript]:
    readers = (
        *(_read_librispeech, _read_speechocean, _read_common_voice, _read_speech_commands),
        *(_read_harper_valley, _read_russian_librispeech, _read_alffa, _read_rhasspy_voices),
    )
    transcripts = [item for read in readers for item in read(directory) if item.path.is_file()]
    if not transcripts:
        raise SaysoError(
            f"{directory}: none of the corpora of docs/encoder.md is in this directory"
        )
    return transcripts


def find_noise(directory: Path) -> list[Path]:
    """Return the CC0 and CC BY clips of ESC-50's folds 1 to 4. Fold 5 is held out."""
    paths = []
    for licence in directory.glob("ESC-50/LICENSE"):
        pattern = r"^- \[([1-4]-\S+)\.ogg\].*\[CC(?:0|-BY)\]$"
        names = set(re.findall(pattern, licence.read_text("utf-8"), re.MULTILINE))
        paths += [p for p in licence.parent.glob("audio/*") if p.stem.rpartition("-")[0] in names]
    return sorted(paths)


def find_music(directory: Path) -> list[Path]:
    """Return FreePD's tracks. Those whose name has a CRC-32 divisible by 4 are held out."""
    tracks = sorted(directory.glob("FreePD/**/*.mp3"))
    return [path for path in tracks if zlib.crc32(path.name.encode()) % 4]


def find_impulse_responses(directory: Path) -> list[Path]:
    return sorted(directory.glob("speech_commands/_impulse_responses_/*.wav"))


def read_recording(path: Path, span_seconds: tuple[float, float] | None = None) -> Samples:
    """Return the audio at `WIDE_RATE`, or none of a corrupt file: large corpora have a few."""
    try:
        samples = np.concatenate(list(stream_audio(path, WIDE_RATE)))
    except SaysoError:
        return np.zeros(0, np.int16)
    start, end = span_seconds or (0, len(samples))
    return samples[int(start * WIDE_RATE) : int(end * WIDE_RATE)].copy()


def _read_table(path: Path, separator: str | None = None) -> dict[str, str]:
    rows = (line.split(separator, 1) for line in path.read_text("utf-8").splitlines())
    return {row[0]: row[1] for row in rows if len(row) == 2}


def _read_librispeech(directory: Path) -> Iterator[Transcript]:
    for table in sorted(directory.glob("LibriSpeech/train-*/*/*/*.trans.txt")):
        for name, text in _read_table(table).items():
            yield Transcript(table.with_name(f"{name}.flac"), text.lower(), "en-us")


def _read_speechocean(directory: Path) -> Iterator[Transcript]:
    for table in sorted(directory.glob("speechocean762/*/wav.scp")):
        texts = _read_table(table.with_name("text"))
        for name, file in _read_table(table).items():
            yield Transcript(table.parents[1] / file, texts[name].lower(), "en-us")


def _read_common_voice(directory: Path) -> Iterator[Transcript]:
    for table in sorted(directory.glob("cv-corpus-*/*/validated.tsv")):
        if voice := _VOICES.get(table.parent.name):
            with table.open(encoding="utf-8", newline="") as file:
                for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                    yield Transcript(table.parent / "clips" / row["path"], row["sentence"], voice)


def _read_speech_commands(directory: Path) -> Iterator[Transcript]:
    """Exclude the corpus's test speakers, and the keywords and speakers of Sayso's benchmarks."""
    for test_list in directory.glob("speech_commands/testing_list.txt"):
        test_speakers = set(re.findall(r"(\w+)_nohash", test_list.read_text("utf-8")))
        for keyword_directory in sorted(test_list.parent.glob("[a-z]*/")):
            paths = [
                path
                for path in sorted(keyword_directory.glob("*_nohash_0.wav"))
                if (speaker := path.name.partition("_")[0]) not in test_speakers
                and int(speaker, 16) % 5
                and keyword_directory.name not in _BENCHMARK_KEYWORDS
            ]
            paths.sort(key=lambda path: zlib.crc32(f"{path.parent.name}{path.name}".encode()))
            for path in paths[:_MAX_UTTERANCES_PER_KEYWORD]:
                yield Transcript(path, keyword_directory.name, "en-us")


def _read_harper_valley(directory: Path) -> Iterator[Transcript]:
    """The calls are scripted, so the repeats of each sentence are limited."""
    repeat_counts: dict[str, int] = {}
    for table in sorted(directory.glob("*harper-valley/data/transcript/*.json")):
        if table.name.startswith(_HELD_OUT_CALLS):
            continue
        for segment in json.loads(table.read_text("utf-8")):
            text = segment["human_transcript"]
            repeat_counts[text] = repeat_counts.get(text, 0) + 1
            is_clean = re.fullmatch(r"[a-z' ]+", text)
            if is_clean and repeat_counts[text] <= _MAX_REPEATS_OF_A_SENTENCE:
                path = table.parents[1] / "audio" / segment["speaker_role"] / f"{table.stem}.wav"
                start = segment["offset_ms"] / 1000
                end = start + segment["duration_ms"] / 1000 + _SEGMENT_MARGIN_SECONDS
                yield Transcript(
                    path, text, "en-us", (max(start - _SEGMENT_MARGIN_SECONDS, 0), end)
                )


def _read_russian_librispeech(directory: Path) -> Iterator[Transcript]:
    """Every third utterance, since there are only five readers."""
    for table in sorted(directory.glob("ruls_data/*/manifest.json")):
        for row in map(json.loads, table.read_text("utf-8").splitlines()[::3]):
            yield Transcript(table.parent / row["audio_filepath"], row["text"], "ru")


def _read_alffa(directory: Path) -> Iterator[Transcript]:
    for table in sorted(directory.glob("ALFFA_AMHARIC/data/*/text")):
        for name, text in _read_table(table).items():
            yield Transcript(table.parent / "wav" / f"{name}.wav", text, "am")


def _read_rhasspy_voices(directory: Path) -> Iterator[Transcript]:
    for table in sorted(directory.glob("dataset-voice-*/verified/metadata.csv")):
        for name, text in [*_read_table(table, "|").items()][:_MAX_UTTERANCES_PER_SINGLE_SPEAKER]:
            yield Transcript(table.with_name(f"{name}.flac"), text, name.partition("_")[0])
