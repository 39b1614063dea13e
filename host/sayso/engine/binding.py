"""Conversion of arrays and models to the C engine's types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sayso.audio import Samples
from sayso.base.errors import UsageError
from sayso.engine._native import ffi, lib
from sayso.model import Model

__all__ = ["ffi", "lib"]

HOP_SAMPLES: int = lib.SAYSO_HOP_SAMPLES
HOP_SECONDS: float = HOP_SAMPLES / lib.SAYSO_SAMPLE_RATE


def count_hop_samples(rate: int) -> int:
    return round(HOP_SECONDS * rate)


def to_pointer(array: NDArray[Any], item: str | None = None) -> Any:
    """Return a C array that views and retains `array`, of its dtype or of the struct `item`."""
    return ffi.from_buffer(f"{item or array.dtype.name + '_t'}[]", array)


def to_audio_pointer(samples: Samples) -> Any:
    if samples.dtype != np.int16 or samples.ndim != 1:
        raise UsageError("audio must be a one-dimensional array of int16")
    return to_pointer(np.ascontiguousarray(samples))


def count_max_hops(sample_count: int) -> int:
    """Return the maximum number of frames in `sample_count` samples and their padding."""
    return int(sample_count // HOP_SAMPLES + 1 + lib.SAYSO_PADDING_HOPS)


class NativeModel:
    """A `sayso_model` that points into a Model's arrays, and keeps them alive."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._layers = ffi.new(
            "sayso_layer[]", [_to_c_fields(layer.fields) for layer in model.layers]
        )
        fields = {
            "format_version": lib.SAYSO_FORMAT_VERSION,
            "method": getattr(lib, f"host_method_{model.engine_method}"),
            "layers": self._layers,
        }
        if cues := model.front_end.engine_cues:
            fields["cues"] = getattr(lib, f"host_{cues}")
        if encoding := model.engine_encoding:
            fields["encoding"] = getattr(lib, f"host_{encoding}")
        if grammar_fields := model.grammar_fields:
            self._grammar_fields = _to_c_fields(grammar_fields)
            self._grammar = fields["grammar"] = ffi.new(
                "sayso_grammar *", {"search": lib.host_sentence_search, **self._grammar_fields}
            )
        self.struct = ffi.new("sayso_model *", fields | _to_c_fields(model.engine_fields))


def _to_c_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: to_pointer(value) if isinstance(value, np.ndarray) else value
        for name, value in fields.items()
    }


def count_work_words(model: Model) -> int:
    """Return the length of the work buffer for `model`, in 32-bit words, on any core."""
    native = NativeModel(model)
    return int(lib.host_count_work_words(native.struct))
