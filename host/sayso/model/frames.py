"""The templates of each method. Field names are those of `sayso_types.h`, which explains them."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from sayso.model.checks import require_array, require_integer, require_range, require_value
from sayso.model.sparse_layout import SPARSE_TAPS, pack_filter, pack_weights

ITAKURA_ORDER = 9
MAX_TUNED_FRAMES = 16
MAX_LAYERS = 32
MAX_HOLD_OFF_STEPS = 30
_WIDTHS = (16, 32, 48, 64, 96, 128)


class _Component(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    @property
    def fields(self) -> dict[str, Any]:
        return structs.asdict(self)

    @property
    def arrays(self) -> list[NDArray[Any]]:
        arrays = [value for value in self.fields.values() if isinstance(value, np.ndarray)]
        return arrays + [array for layer in self.fields.get("layers", ()) for array in layer.arrays]


class Layer(_Component, frozen=True, eq=False, dict=True):
    filter: NDArray[np.int8]
    weights: NDArray[np.int8]
    biases: NDArray[np.int16]
    filter_shift: int
    shift: int
    residual_shift: int = 0
    filter_biases: NDArray[np.int16] | None = None
    """Only a sparse block has these; see `kernels/sparse.h`."""

    def __post_init__(self) -> None:
        outputs, inputs = self.weights.shape
        require_value(inputs, _WIDTHS, "layer inputs")
        require_value(outputs, _WIDTHS, "layer outputs")
        require_value(self.taps, (0, *range(2, 9)) if inputs == outputs else (0,), "filter taps")
        require_array(self.filter, np.int8, (self.taps, inputs), "filter")
        require_array(self.weights, np.int8, (outputs, inputs), "weights")
        require_array(self.biases, np.int16, (outputs,), "biases")
        require_integer(self.filter_shift, 0, 15, "filter_shift")
        require_integer(self.shift, 0, 15, "shift")
        require_integer(self.residual_shift, 0, 0 if self.is_sparse else 3, "residual_shift")
        if self.filter_biases is not None:
            require_array(self.filter_biases, np.int16, (inputs,), "filter_biases")
            require_value(inputs, (32, 64, 96, 128), "a sparse block's width")
            require_integer(self.taps, 2, SPARSE_TAPS, "a sparse block's taps")
            require_range(self.weights, -8, 7, "a sparse block's weights")

    @property
    def is_sparse(self) -> bool:
        return self.filter_biases is not None

    @cached_property
    def _packed_fields(self) -> dict[str, Any]:
        """A sparse block's arrays in the engine's layout, cached since C structs point to them."""
        if self.filter_biases is None:
            return {}
        return {
            "filter": pack_filter(self.filter, self.filter_biases),
            "weights": pack_weights(self.weights),
            "taps": SPARSE_TAPS,
            "is_sparse": 1,
        }

    @property
    def taps(self) -> int:
        return len(self.filter)

    @property
    def fields(self) -> dict[str, Any]:
        outputs, inputs = self.weights.shape
        fields = super().fields | {"inputs": inputs, "outputs": outputs, "taps": self.taps}
        del fields["filter_biases"]
        return fields | self._packed_fields


class ItakuraFrames(_Component, frozen=True, eq=False, tag="itakura"):
    """Each template frame's predictor autocorrelation, and log2 of the scale taken out of it."""

    engine_method: ClassVar[str] = "itakura"
    predictors: NDArray[np.int16]
    predictor_gains_q8: NDArray[np.int16]

    def __post_init__(self) -> None:
        require_array(self.predictors, np.int16, (len(self), ITAKURA_ORDER + 1), "predictors")
        require_array(self.predictor_gains_q8, np.int16, (len(self),), "predictor_gains_q8")
        norms = np.abs(self.predictors.astype(np.int32)).sum(axis=1)
        require_range(norms, 0, (1 << 16) - 1, "the L1 norms of predictors")

    def __len__(self) -> int:
        return len(self.predictors)


class EncodedFrames(_Component, frozen=True, eq=False):
    """Each template frame's vector, and the encoder whose output they are matched with."""

    vectors: NDArray[np.int8]
    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        require_integer(len(self.layers), 1, MAX_LAYERS, "len(layers)")
        outputs, inputs = zip(*(layer.weights.shape for layer in self.layers), strict=True)
        require_value(inputs[1:], (outputs[:-1],), "the input widths of layers[1:]")
        is_sparse = self.layers[0].is_sparse or self.layers[-1].is_sparse
        require_value(is_sparse, (False,), "is_sparse of the first and last layers")
        require_integer(inputs[0], 1, 64, "encoder inputs")
        require_integer(outputs[-1], 1, 32, "encoder outputs")
        require_array(self.vectors, np.int8, (len(self), outputs[-1]), "vectors")

    def __len__(self) -> int:
        return len(self.vectors)


class TunedFramesV1(EncodedFrames, frozen=True, eq=False, tag="tuned_v1"):
    """The templates of a format 1 model, which uses a different DTW."""

    engine_method: ClassVar[str] = "tuned_v1"

    def __post_init__(self) -> None:
        super().__post_init__()
        is_sparse = any(layer.is_sparse for layer in self.layers)
        require_value(is_sparse, (False,), "is_sparse of a format 1 model's layers")


class TunedFrames(EncodedFrames, frozen=True, eq=False, tag="tuned"):
    engine_method: ClassVar[str] = "tuned"
    word_rules: ClassVar[tuple[str, ...]] = (
        "word_thresholds",
        "word_talk_penalties",
        "word_patience",
    )
    template_biases_q4: NDArray[np.int16]
    word_thresholds: NDArray[np.uint8]
    word_talk_penalties: NDArray[np.uint8]
    word_patience: NDArray[np.uint8]
    speech_probe: NDArray[np.int8] | None = None
    id_strings: tuple[str, ...] = ()
    """Hashed into the model's ID, so that a model of format 8 or earlier keeps its own."""

    @property
    def fields(self) -> dict[str, Any]:
        items = super().fields.items()
        return {name: value for name, value in items if name != "id_strings" and value is not None}

    def require_counts(self, template_count: int, keyword_count: int) -> None:
        require_array(self.template_biases_q4, np.int16, (template_count,), "template_biases_q4")
        for name in self.word_rules:
            require_array(getattr(self, name), np.uint8, (keyword_count,), name)
        if self.speech_probe is not None:
            require_array(self.speech_probe, np.int8, (self.vectors.shape[1] + 1,), "speech_probe")
        require_range(self.word_patience, 0, MAX_HOLD_OFF_STEPS, "word_patience")
