"""Formant voices in over 100 languages, and IPA, from the espeak-ng library of espeakng_loader."""

import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from sayso.base.errors import SaysoError, UsageError
from sayso.base.tools import require_extra
from sayso.recording.voices import Speech, Voice

# These variants sound most natural: none is robotic, whispered or reverberant.
_MALE = (
    *("m3", "klatt2", "m1", "paul", "m2", "klatt", "m7", "john", "m4", "klatt3", "m6", "david"),
    *("robert", "klatt4", "m5", "edward", "Michael", "benjamin", "quincy", "max"),
)
_FEMALE = ("f3", "f2", "linda", "f4", "steph", "f1", "belinda", "f5", "Andrea", "Annie", "aunty")
_AMPLITUDE = 60
_TONAL_LANGUAGES = ("cmn", "hak", "shn", "th", "vi", "yue")


@dataclass(frozen=True)
class _Speaker:
    voice: str
    pitch: float
    words_per_minute: float
    rate_factor: float

    def synthesize(self, keyword: str, rng: np.random.Generator) -> Speech:
        pitch = round(self.pitch + rng.uniform(-8, 8))
        speed = round(self.words_per_minute * rng.uniform(0.85, 1.15))
        text = keyword + str(rng.choice([".", ".", "!", ",", "?"]))
        output = _run_espeak(["say", self.voice, *map(str, (speed, _AMPLITUDE, pitch))], text)
        rate, _, samples = output.partition(b"\n")
        signal = (np.frombuffer(samples, np.int16) / 32768).astype(np.float32)
        return Speech(signal, int(rate) * self.rate_factor)


def create_espeak_voices(language: str, count: int, utterance_count: int, seed: int) -> list[Voice]:
    """Create `count` voices, alternately male and female. Each depends on `seed`, not `count`."""
    language = _normalize_language(language)
    accents = _list_accents(language)
    weights = 1 / np.array(list(accents.values()))  # Main accents have the lowest values.
    voices = []
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        variants = _FEMALE if index % 2 else _MALE
        accent = rng.choice(list(accents), p=weights / weights.sum())
        speaker = _Speaker(
            f"{accent}+{variants[index // 2 % len(variants)]}",
            pitch=rng.uniform(30, 70),
            words_per_minute=rng.uniform(125, 195),
            rate_factor=rng.uniform(0.93, 1.08),
        )
        name = f"espeak-{language}-{index + 1:03d}"
        voices.append(Voice(name, utterance_count, speaker.synthesize))
    return voices


def transcribe_texts(texts: Sequence[str], language: str) -> list[str]:
    """Return the IPA of each text in the main accent of `language`, with spaces between words."""
    options = ["ipa", _get_main_accent(language)]
    if not texts:
        return []
    output = _run_espeak(options, "\0".join(text.replace("\0", " ") for text in texts))
    # espeak-ng delimits words of another language with tags such as "(en)".
    ipa = re.sub(r"\([\w-]*\)", "", output.decode(errors="replace"))
    if get_base_language(language) in _TONAL_LANGUAGES:
        # These voices write tone 3 as a vowel, and two consonants as ASCII digraphs.
        ipa = re.sub("(?<=[ptksɕ.])h", "ʰ", ipa.replace("ɜ", "3").replace("nɡ", "ŋ"))
    return [" ".join(line.split()) for line in ipa.split("\0")]


def get_base_language(language: str) -> str:
    """Return espeak-ng's code for `language` without a region: `cmn` for `zh-CN`."""
    return re.split(r"[/\\]", _get_main_accent(language))[-1].partition("-")[0]


def _normalize_language(language: str) -> str:
    return language.strip().lower().replace("_", "-")


def _get_main_accent(language: str) -> str:
    accents = _list_accents(_normalize_language(language))
    return min(accents, key=accents.__getitem__)


@cache
def _list_accents(language: str) -> dict[str, int]:
    """Return a language's voice files with their priorities: many for `en`, one for `en-us`."""
    matches = []
    for line in _run_espeak(["voices"]).decode().splitlines()[1:]:
        priority, code, _sex, _name, file = line.split()[:5]
        priorities = {**dict(re.findall(r"\((\S+) (\d+)\)", line)), code.lower(): priority}
        if language in priorities:
            matches.append((int(priorities[language]), code.split("-")[0], file))
    if matches:
        # `zh` also lists Cantonese, which is another language and not an accent.
        family = min(matches)[1]
        return {file: priority for priority, code, file in matches if code == family}
    if "-" in language:  # tr-TR is tr.
        return _list_accents(language.rpartition("-")[0])
    raise UsageError(f'espeak-ng has no language "{language}"; use a code such as en, en-us or tr')


def _get_command() -> list[str]:
    # A system espeak-ng is never used: pronunciations differ between versions.
    require_extra("train", "espeakng_loader", "espeak-ng")
    import espeakng_loader

    script = Path(__file__).with_name("espeak_program.py")
    library, data = espeakng_loader.get_library_path(), espeakng_loader.get_data_path()
    return [sys.executable, "-I", "-S", str(script), library, data]


def _run_espeak(options: list[str], text: str = "") -> bytes:
    # `text` is passed on standard input, which needs no quoting.
    result = subprocess.run([*_get_command(), *options], input=text.encode(), capture_output=True)
    if result.returncode or not result.stdout:
        cause = result.stderr.decode(errors="replace").strip() or f"exit status {result.returncode}"
        raise SaysoError(f"espeak-ng failed: {cause}")
    return result.stdout
