"""Enrolled keywords as a device stores them, and their file; see `docs/teaching.md`."""

import struct
import zlib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sayso.base.errors import SaysoError
from sayso.base.files import lock_path, write_file_atomically
from sayso.base.keywords import to_match_key
from sayso.model.definition import Model
from sayso.model.frames import TunedFrames

_MAGIC = b"SW"
_HEADER = struct.Struct("<2sBBI")
HEADER_BYTES = _HEADER.size
_RECORD = struct.Struct("<BBBBBBh")
_CRC = struct.Struct("<I")
_MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class EnrolledTemplate:
    slot: int
    """The keyword ID minus the model's keyword count."""
    name: str
    takes: int
    bias_q4: int
    vectors: NDArray[np.int8]


def parse_enrolled_templates(data: bytes) -> list[EnrolledTemplate]:
    """Parse `data`, which an engine has exported and therefore validated."""
    templates: list[EnrolledTemplate] = []
    names: dict[int, str] = {}
    try:
        width, offset = _HEADER.unpack_from(data)[2], _HEADER.size
        while offset < len(data):
            slot, length, count, name_words, _, _, bias_q4 = _RECORD.unpack_from(data, offset)
            start = offset + _RECORD.size + 4 * name_words
            name = data[offset + _RECORD.size : start].partition(b"\0")[0].decode(errors="replace")
            vectors = np.frombuffer(data, np.int8, length * width, start).reshape(length, width)
            name = names.setdefault(slot, name)
            templates.append(EnrolledTemplate(slot, name, count, bias_q4, vectors))
            offset = start + vectors.size
    except (struct.error, ValueError) as error:
        raise SaysoError("the enrolled keywords are corrupt") from error
    return templates


def find_merged_slots(templates: list[EnrolledTemplate], model: Model) -> set[int]:
    """Return the slots of the enrolled keywords all of whose `templates` are already in `model`."""
    if not isinstance(model.frames, TunedFrames):
        return set()
    merged = {model.frames.vectors[span].tobytes() for span in model.template_spans}
    unmerged_slots = {t.slot for t in templates if t.vectors.tobytes() not in merged}
    return {template.slot for template in templates} - unmerged_slots


def save_enrolled_keywords(data: bytes, path: str | PathLike[str], *, force: bool = False) -> None:
    """Write `data` and its CRC-32.

    Without `force`, an existing file is replaced only if `data` has all of its keywords.
    """
    with lock_path(Path(path)):
        if Path(path).exists() and not force:
            _require_keywords_kept(path, data)
        write_file_atomically(Path(path), data + _CRC.pack(zlib.crc32(data)))


def _require_keywords_kept(path: str | PathLike[str], data: bytes) -> None:
    remedy = "choose another name, or replace it with --force"
    try:
        existing = load_enrolled_keywords(path)
        existing_names = _list_names(existing)
    except SaysoError:
        raise SaysoError(f"{path}: this exists and holds no enrolled keywords; {remedy}") from None
    # The header holds the encoder ID. A keyword of one encoder cannot replace that of another.
    same_encoder = existing[: _HEADER.size] == data[: _HEADER.size]
    keys = set(map(to_match_key, _list_names(data))) if same_encoder else set()
    if lost := [name for name in existing_names if to_match_key(name) not in keys]:
        raise SaysoError(
            f"{path}: not written, since it would lose the keywords {', '.join(lost)}; {remedy}"
        )


def _list_names(data: bytes) -> list[str]:
    templates = parse_enrolled_templates(data)
    return list(dict.fromkeys(t.name or f"slot {t.slot}" for t in templates))


def load_enrolled_keywords(path: str | PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(_MAX_FILE_BYTES)
    except OSError as error:
        raise SaysoError(f"{path}: cannot read the keywords: {error.strerror}") from error
    if not content.startswith(_MAGIC):
        raise SaysoError(f"{path}: not a file from `sayso words --save`")
    data = content[: -_CRC.size]
    if not data or content[-_CRC.size :] != _CRC.pack(zlib.crc32(data)):
        raise SaysoError(f"{path}: the file is corrupt or truncated; copy it again")
    return data
