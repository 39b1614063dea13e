"""Discovery of the audio files in a directory."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sayso.base import limits
from sayso.base.errors import SaysoError

_PHONE_SUFFIXES = frozenset(
    {".m4a", ".mp4", ".aac", ".3gp", ".3gpp", ".amr", ".wma", ".webm", ".mka", ".mov", ".qta"}
)
AUDIO_SUFFIXES = _PHONE_SUFFIXES.union(
    {".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc"},
    {".au", ".caf", ".w64", ".rf64"},
)
_SYSTEM_NAMES = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"})


@dataclass(frozen=True)
class Listing:
    """The files under a directory, sorted, without hidden and system files."""

    audio: list[Path]
    non_audio: list[Path]


def find_audio(directory: Path | str) -> list[Path]:
    """Return the sorted audio files under `directory`, or `[directory]` if it is a file."""
    directory = Path(directory)
    files = [directory] if directory.is_file() else list_files(directory).audio
    if not files:
        raise SaysoError(f"{directory}: no audio files in this directory")
    return files


def list_files(directory: Path) -> Listing:
    """Partition the files under `directory` into audio and other files, by extension.

    A phone recording beside a WAV of the same stem is treated as its original, and omitted.
    """
    audio: list[Path] = []
    non_audio: list[Path] = []
    for path in _walk_directory(directory, frozenset()):
        suffix = path.suffix.lower()
        if suffix in _PHONE_SUFFIXES and path.with_suffix(".wav").exists():
            continue
        (audio if suffix in AUDIO_SUFFIXES else non_audio).append(path)
        if len(audio) + len(non_audio) > 2 * limits.MAX_CLIPS:
            raise SaysoError(
                f"{directory}: too many files; the limit is {limits.MAX_CLIPS:,} clips"
            )
    return Listing(audio, non_audio)


def list_visible_entries(directory: Path) -> list[os.DirEntry[str]]:
    """Return the entries of `directory` sorted by name, without hidden and system files."""
    try:
        with os.scandir(directory) as entries:
            visible = [
                entry
                for entry in entries
                if not entry.name.startswith(".") and entry.name.lower() not in _SYSTEM_NAMES
            ]
    except OSError as error:
        raise SaysoError(f"{directory}: cannot read the directory: {error.strerror}") from error
    return sorted(visible, key=lambda entry: entry.name)


def _walk_directory(directory: Path, ancestors: frozenset[str]) -> Iterator[Path]:
    real_path = os.path.realpath(directory)
    if real_path in ancestors:  # A symbolic link forms a cycle.
        return
    for entry in list_visible_entries(directory):
        if entry.is_dir():
            yield from _walk_directory(directory / entry.name, ancestors | {real_path})
        else:
            yield directory / entry.name
