"""The `.sayso` file: a JSON header, raw arrays and a checksum. See `docs/model-format.md`."""

import hashlib
import math
import os
import struct
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from sayso.base.errors import SaysoError
from sayso.base.files import write_file_atomically
from sayso.base.keywords import to_match_key
from sayso.base.limits import MAX_MODEL_BYTES
from sayso.model import legacy_formats
from sayso.model.definition import Model
from sayso.model.utterance_lists import load_utterance_list, save_utterance_list

FORMAT_VERSION = 9
MAGIC = b"SAYSO\r\n\x1a"
_PREFIX = struct.Struct("<8sII")
_CHECKSUM_BYTES = 32
_Size = Annotated[int, msgspec.Meta(ge=0, le=MAX_MODEL_BYTES)]


class _StoredArray(msgspec.Struct):
    type: Literal["uint8", "int8", "int16", "uint16", "uint32"]
    shape: Annotated[tuple[_Size, ...], msgspec.Meta(min_length=1, max_length=2)]
    start: _Size


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write `model` atomically. An existing file is replaced only if it is a model."""
    require_writable(Path(path))
    write_file_atomically(Path(path), encode_model(model))
    save_utterance_list(model)


def require_writable(path: Path) -> None:
    """Raise SaysoError if a model cannot be saved to `path`. Call this before training."""
    if path.exists() and not path.is_file():
        raise SaysoError(f"{path}: it is a directory or a device; name the model file to write")
    directory = next(parent for parent in path.resolve().parents if parent.exists())
    if not directory.is_dir() or not os.access(directory, os.W_OK):
        raise SaysoError(f"{path}: cannot write: {directory} is not a writable directory")
    if path.exists() and path.suffix != ".sayso":
        with path.open("rb") as file:
            if file.read(len(MAGIC)) not in (MAGIC, b""):
                raise SaysoError(f"{path}: this exists and is not a model; choose another name")


def require_keywords_kept(path: Path, keywords: Collection[str]) -> Model | None:
    """Return the model at `path`, if any, after checking that `keywords` has all its keywords."""
    if not path.is_file() or not path.stat().st_size:
        return None
    try:
        existing = load_model(path)
    except SaysoError as error:
        raise SaysoError(f"{error}. Give another path, or replace it with --force") from error
    keys = set(map(to_match_key, keywords))
    if lost := [word for word in existing.known_words if to_match_key(word) not in keys]:
        raise SaysoError(
            f"{path}: not written, since it would lose the keywords {', '.join(lost)}. "
            "Give another path, or replace it with --force"
        )
    return existing


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read and fully validate the model file at `path`."""
    try:
        with Path(path).open("rb") as file:
            model = decode_model(file.read(MAX_MODEL_BYTES + 1))
    except OSError as error:
        raise SaysoError(f"{path}: cannot read the model: {error.strerror}") from error
    except SaysoError as error:
        raise SaysoError(f"{path}: {error}") from error
    utterances = model.training.takes or load_utterance_list(model)
    return replace(model, training=replace(model.training, takes=utterances))


def read_format_version(path: str | os.PathLike[str]) -> int:
    """Return the format version of a file that `load_model` has accepted."""
    with Path(path).open("rb") as file:
        return int(_PREFIX.unpack(file.read(_PREFIX.size))[1])


def encode_model(model: Model) -> bytes:
    data = bytearray()

    def store_array(array: NDArray[Any]) -> _StoredArray:
        stored = _StoredArray(array.dtype.name, array.shape, len(data))  # type: ignore[arg-type]
        data.extend(array.astype(array.dtype.newbyteorder("<")).tobytes())
        return stored

    anonymized = replace(model, training=replace(model.training, takes=()))
    header = msgspec.json.encode(anonymized, enc_hook=store_array)
    body = _PREFIX.pack(MAGIC, FORMAT_VERSION, len(header)) + header + data
    if len(body) + _CHECKSUM_BYTES > MAX_MODEL_BYTES:
        raise SaysoError(f"The model would be larger than the limit of {MAX_MODEL_BYTES >> 20} MB.")
    return body + hashlib.sha256(body).digest()


def decode_model(content: bytes) -> Model:
    if not content.startswith(MAGIC):
        raise SaysoError("not a Sayso model" if content else "the model file is empty")
    if len(content) > MAX_MODEL_BYTES:
        raise SaysoError(f"the model is larger than the limit of {MAX_MODEL_BYTES >> 20} MB")
    body, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
    if len(body) < _PREFIX.size or hashlib.sha256(body).digest() != checksum:
        raise SaysoError("the model is corrupt or truncated (wrong checksum); copy it again")
    _, version, header_bytes = _PREFIX.unpack_from(body)
    if not 1 <= version <= FORMAT_VERSION:
        raise SaysoError(
            f"the model has format version {version} and this Sayso reads up to version "
            f"{FORMAT_VERSION}; upgrade to a newer Sayso"
        )
    arrays_start = _PREFIX.size + header_bytes
    try:
        header = msgspec.json.decode(body[_PREFIX.size : arrays_start])
        return _build_model(legacy_formats.upgrade_header(header, version), body[arrays_start:])
    except (
        msgspec.DecodeError,
        ValueError,
        LookupError,
        TypeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise SaysoError(f"the model is malformed: {error}") from error


def _build_model(header: Any, data: bytes) -> Model:
    used_bytes = 0

    def load_array(_: type, entry: Any) -> NDArray[Any]:
        nonlocal used_bytes
        stored = msgspec.convert(entry, _StoredArray)
        dtype, count = np.dtype(stored.type), math.prod(stored.shape)
        used_bytes += count * dtype.itemsize
        if used_bytes > len(data):
            raise ValueError("the arrays are larger than the file")
        flat = np.frombuffer(data, dtype.newbyteorder("<"), count, stored.start)
        return flat.reshape(stored.shape).astype(dtype)

    model = msgspec.convert(header, Model, dec_hook=load_array)
    if used_bytes != len(data):
        raise ValueError("the arrays do not fill the file")
    return model
