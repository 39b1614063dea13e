"""File names of new utterances in a corpus directory. No function here overwrites a file."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from sayso.audio import Samples, create_wav
from sayso.audio.directories import list_files, list_visible_entries
from sayso.base import limits
from sayso.base.errors import SaysoError, UsageError
from sayso.corpus import normalize_keyword, to_match_key
from sayso.corpus.names import is_speaker_name

DEFAULT_SPEAKER = "me"

# Names that Windows forbids are rejected on every platform, so that a corpus is portable.
INVALID_NAME = re.compile(r'^[._]|\.$|[/\\:*?"<>|]|^(con|prn|aux|nul|com\d|lpt\d)$', re.IGNORECASE)


def get_keyword_directories(corpus: Path, keywords: Iterable[str]) -> dict[str, Path]:
    """Return each keyword's directory, reusing an existing one with the same normalised name."""
    if isinstance(keywords, str):
        raise UsageError("words must be a list, not one string")
    entries = list_visible_entries(corpus) if corpus.exists() else []
    existing = {to_match_key(entry.name): entry.name for entry in entries if entry.is_dir()}
    unique: dict[str, str] = {}
    for keyword in map(_validate_name, keywords):
        unique.setdefault(to_match_key(keyword), keyword)
    if not 1 <= len(unique) <= limits.MAX_KEYWORDS:
        raise UsageError(f"expected 1 to {limits.MAX_KEYWORDS} keywords, got {len(unique)}")
    return {keyword: corpus / existing.get(key, keyword) for key, keyword in unique.items()}


def normalize_speaker_name(text: str) -> str:
    """Return `text` as a speaker name that can be parsed back from a file name."""
    name = _validate_name(text.replace("_", "-"))
    if not is_speaker_name(name):
        raise UsageError(f'"{text}" would not be parsed as a speaker; use a person\'s name')
    return name


def list_utterances(directory: Path, speaker: str) -> list[Path]:
    """Return the paths of `speaker`'s utterances in a keyword's `directory`."""
    paths = list_files(directory).audio if directory.exists() else []
    prefixes = {path: path.relative_to(directory).parts[0].partition("_")[0] for path in paths}
    return [path for path in paths if to_match_key(prefixes[path]) == to_match_key(speaker)]


def add_utterances(
    directory: Path, speaker: str, utterances: Iterable[tuple[Samples, int]]
) -> list[Path]:
    """Write each (samples, rate) pair under the next free index of `speaker`; return the paths."""
    first_index = len(list_utterances(directory, speaker)) + 1
    paths = (directory / f"{speaker}_{index:02d}.wav" for index in count(first_index))
    return [next(path for path in paths if create_wav(path, *pair)) for pair in utterances]


def _validate_name(text: str) -> str:
    try:
        name = normalize_keyword(text)
    except SaysoError as error:
        raise UsageError(str(error)) from error
    if INVALID_NAME.search(name):
        raise UsageError(
            f'"{name}" is not a valid file or directory name: omit / \\ : * ? " < > |, a dot or '
            "underscore at the start, a dot at the end, and Windows' device names"
        )
    return name
