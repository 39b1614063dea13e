"""Edge Impulse's exports: labels in `info.labels`, or before the first dot of each file's name."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sayso.base.errors import SaysoError
from sayso.base.keywords import normalize_keyword, to_match_key
from sayso.base.tables import read_text
from sayso.corpus.clips import Clip, Corpus, Part
from sayso.corpus.labels import SplitClip, build_corpus, parse_split
from sayso.corpus.locating import Locator
from sayso.corpus.names import format_paths

INFO_LABELS = "info.labels"
_NOT_AUDIO = (".json", ".cbor")
_EXPORT_AGAIN = "the samples are JSON or CBOR, not audio; export the project's data as WAV"


def read_info_labels(path: Path, part: Part) -> tuple[Corpus, set[Path]]:
    """Return the corpus that `path` describes, and every file that it lists."""
    try:
        files = json.loads(read_text(path))["files"]
        if not isinstance(files, list):
            raise TypeError
    except json.JSONDecodeError as error:
        raise SaysoError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise SaysoError(f'{path}: not JSON with a list of "files"') from error
    locator = Locator(path.parent)
    recordings: dict[Path, SplitClip] = {}
    unlabelled: list[Path] = []
    for ordinal, entry in enumerate(files, start=1):
        try:
            file, recording = _read_entry(entry, locator)
            if recording is None:
                unlabelled.append(file)
            elif recordings.setdefault(file, recording) != recording:
                raise SaysoError(f"{file} is listed earlier with another label or category")
        except (KeyError, TypeError, AttributeError) as error:
            raise SaysoError(f'{path}, file {ordinal}: no "path" and "label" as text') from error
        except SaysoError as error:
            raise SaysoError(f"{path}, file {ordinal}: {error}") from error
    notes = [f"Skipped unlabelled files: {format_paths(unlabelled)}."] if unlabelled else []
    return build_corpus(list(recordings.values()), part, notes), {*recordings, *unlabelled}


def _read_entry(entry: Any, locator: Locator) -> tuple[Path, SplitClip | None]:
    name, label, category = entry["path"], entry["label"], entry.get("category", "")
    if name.lower().endswith(_NOT_AUDIO):
        raise SaysoError(_EXPORT_AGAIN)
    file = locator.find_file(name)
    if label["type"] == "unlabeled" or category == "post-processing":
        return file, None
    if label["type"] != "label":
        raise SaysoError(f"{file} has several labels; split it into samples of one label each")
    speaker = to_match_key(str((entry.get("metadata") or {}).get("speaker") or ""))
    clip = Clip(file, normalize_keyword(label["label"]), speaker or None)
    return file, SplitClip(clip, parse_split(category))


def has_label_in_name(path: Path) -> bool:
    """Return True for a name like `stop.40a263e2.wav`, not `2024.01.31.wav` or `ann_1.wav.mp3`."""
    label, dot, remainder = path.stem.partition(".")
    is_date = len(label) == 4 and label.isdigit()
    return bool(dot) and not is_date and remainder.lower() not in ("", "wav", "mp3", "m4a", "flac")


def read_labelled_names(files: Sequence[Path]) -> Corpus:
    try:
        clips = [Clip(file, normalize_keyword(file.name.partition(".")[0]), None) for file in files]
    except SaysoError as error:
        raise SaysoError(f"{files[0].parent}: {error}; rename its files") from error
    return build_corpus([SplitClip(clip) for clip in clips], "all")


def reject_non_audio_samples(files: Sequence[Path]) -> None:
    for file in files:
        if file.suffix.lower() in _NOT_AUDIO and has_label_in_name(file):
            raise SaysoError(f"{file.parent}: {_EXPORT_AGAIN}")
