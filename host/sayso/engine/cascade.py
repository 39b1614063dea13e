"""The cascade of `sayso_cascade.h` on the host, for measuring it."""

from typing import Any

from sayso.audio import RATE
from sayso.base.errors import UsageError
from sayso.engine.binding import NativeModel, count_work_words, ffi, lib
from sayso.engine.recognizer import Recognizer
from sayso.model import Model


class CascadeRecognizer(Recognizer):
    """An engine in which `model` runs only around the candidates of `gate`."""

    def __init__(self, model: Model, gate: Model, rate: int = RATE) -> None:
        self._gate = NativeModel(gate)
        self._cascade = ffi.new("sayso_cascade *")
        self._work = ffi.new("int32_t[]", count_work_words(model) + count_work_words(gate))
        super().__init__(model, rate)

    def _init_engine(self, on_command: Any) -> Any:
        models, work = (self._native.struct, self._gate.struct), self._work
        status = lib.sayso_init_cascade(
            self._cascade, self.engine, *models, work, len(work), on_command, self._collector
        )
        if status == lib.SAYSO_WRONG_ENCODER:
            raise UsageError("A cascade needs a larger model, and a small one as its gate.")
        return status

    @property
    def encoded_hops(self) -> int:
        """The number of hops on which the main encoder has run."""
        return int(self._cascade.encoded_hops)

    @property
    def margin(self) -> int:
        """How far below its threshold the gate now accepts a candidate."""
        return int(self._cascade.margin)
