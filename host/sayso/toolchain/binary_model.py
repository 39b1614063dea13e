"""The binary model, which the engine runs in place. See `docs/binary-model.md`."""

import struct
import zlib
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sayso.audio import RATE
from sayso.base.errors import SaysoError, UsageError
from sayso.base.files import lock_path, write_file_atomically
from sayso.engine.binding import NativeModel, ffi, lib
from sayso.model import Model

MAGIC = b"SAYB"
_MAX_RECORD_BYTES = (1 << 24) - 1


def compute_encoder_checksum(model: Model) -> int:
    """Return what `sayso_compute_encoder_checksum` returns for `model` on any core."""
    native = NativeModel(model)
    return int(lib.sayso_compute_encoder_checksum(native.struct))


def encode_binary_model(model: Model, *, omit_encoder: bool = False) -> bytes:
    """Return `model` as a binary model.

    With `omit_encoder`, the loader needs another model that has the same encoder.
    """
    fields = _collect_fields(model, omit_encoder)
    layers = () if omit_encoder else model.layers
    sections = [
        (lib.host_header_fields, fields),
        *((lib.host_layer_fields, dict(layer.fields)) for layer in layers),
        (lib.host_vocabulary_fields, fields),
        (lib.host_grammar_fields, dict(model.grammar_fields)),
    ]
    records = b"".join(_encode_records(*section) for section in sections)
    unknown_names = [name for _, remaining in sections for name in remaining]
    assert not unknown_names, f"binary/fields.h lacks the fields {unknown_names}"
    size = lib.SAYSO_BINARY_HEADER_BYTES + len(records)
    body = struct.pack("<II", size, lib.SAYSO_BINARY_VERSION) + records
    return MAGIC + struct.pack("<I", zlib.crc32(body)) + body


def export_binary(
    model: Model,
    path: str | PathLike[str],
    *,
    encoder_from: Model | None = None,
    force: bool = False,
) -> int:
    """Write `model` to `path` as a binary model, and return its size in bytes.

    With `encoder_from`, which must have the same encoder, the file omits the encoder. An existing
    file is replaced only if it is a binary model, or with `force`.
    """
    if encoder_from is not None:
        _require_same_encoder(model, encoder_from)
    content, path = encode_binary_model(model, omit_encoder=encoder_from is not None), Path(path)
    with lock_path(path):
        if path.is_file() and not force:
            with path.open("rb") as file:
                if file.read(len(MAGIC)) not in (MAGIC, b""):
                    raise SaysoError(
                        f"{path}: the file exists and is not a binary model; "
                        "give another path, or replace it with --force"
                    )
        write_file_atomically(path, content)
    return len(content)


def _require_same_encoder(model: Model, encoder_from: Model) -> None:
    if not model.layers:
        raise UsageError("A model with Itakura templates has no encoder to share.")
    if compute_encoder_checksum(model) != compute_encoder_checksum(encoder_from):
        raise UsageError(
            "The two models have different encoders, so they cannot share one. "
            "Create both from text or by `sayso teach`, with the same --size."
        )


def _collect_fields(model: Model, omit_encoder: bool) -> dict[str, Any]:
    """Return the value of each field of `binary/fields.h`, except the layers' and grammar's."""
    names = "".join(f"{keyword}\0" for keyword in model.words).encode()
    return {
        **model.engine_fields,
        **(asdict(model.teachable) if model.teachable else {}),
        "id": model.id,
        "method_index": getattr(lib, f"SAYSO_METHOD_{model.frames.engine_method.upper()}"),
        "is_teachable": model.teachable is not None,
        "has_auxiliary_features": model.front_end.cues,
        "is_wideband": model.sample_rate > RATE,
        "is_dual_phase": model.front_end.staggered,
        "has_grammar": model.grammar is not None,
        "omits_encoder": omit_encoder,
        "encoder_checksum": compute_encoder_checksum(model) if omit_encoder else 0,
        "name_bytes": len(names),
        "names": np.frombuffer(names, np.uint8),
    }


def _encode_records(table: Any, fields: dict[str, Any]) -> bytes:
    """Remove the fields that `table` lists from `fields`, and return their records."""
    records = b""
    for row in table:
        name = ffi.string(row.name).decode()
        data = _encode_value(fields.pop(name, 0))
        if len(data) > _MAX_RECORD_BYTES:
            raise UsageError(
                f"The model's {name} take {len(data)} bytes; "
                f"the limit in a binary model is {_MAX_RECORD_BYTES}."
            )
        if data:
            records += struct.pack("<I", len(data) << 8 | row.tag) + data + bytes(-len(data) % 4)
    return records


def _encode_value(value: Any) -> bytes:
    if isinstance(value, np.ndarray):
        return value.astype(value.dtype.newbyteorder("<")).tobytes()
    return struct.pack("<I", value & 0xFFFFFFFF) if value else b""
