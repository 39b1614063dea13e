"""The Python API: every command as a typed function. Other modules may change between releases."""

from importlib import import_module
from typing import TYPE_CHECKING

from sayso.audio import RATE, read_audio, stream_audio
from sayso.base.errors import SaysoError, UsageError
from sayso.base.tools import require_training
from sayso.corpus import Clip, Corpus, read_corpus
from sayso.engine import Recognizer, Result, recognize, spot
from sayso.enrollment.board import teaching_board
from sayso.enrollment.session import Teaching, teach
from sayso.evaluation import Evaluation, evaluate
from sayso.evaluation.hil.harness import run_hil
from sayso.evaluation.hil.results import HilRun
from sayso.flashing import flash, update_model
from sayso.flashing.doctor import doctor
from sayso.link.connection import connect
from sayso.link.listening import listen
from sayso.model import Model
from sayso.model.file import load_model, save_model
from sayso.recording import check, record, split, synthesize
from sayso.serving import serve
from sayso.targets.boards import Board, get_board, list_boards
from sayso.targets.description import describe
from sayso.targets.devices import find_device
from sayso.toolchain.binary_model import export_binary
from sayso.toolchain.esphome import export_esphome
from sayso.toolchain.export import export
from sayso.toolchain.firmware import Firmware, build
from sayso.toolchain.generate import generate
from sayso.web import write_page

if TYPE_CHECKING:
    from sayso.demo import demo
    from sayso.evaluation.report import report
    from sayso.studies.classifiers import classify
    from sayso.studies.templates import compare
    from sayso.training import Training, train
else:
    # These names are imported on first use, so that the others work without the "train" extra.
    _LAZY_MODULES = {
        "report": "sayso.evaluation.report",
        "Training": "sayso.training",
        "train": "sayso.training",
        "demo": "sayso.demo",
        "classify": "sayso.studies.classifiers",
        "compare": "sayso.studies.templates",
    }

    def __getattr__(name):
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        require_training(name)
        return getattr(import_module(_LAZY_MODULES[name]), name)


__all__ = [
    "RATE",
    "Board",
    "Clip",
    "Corpus",
    "Evaluation",
    "Firmware",
    "HilRun",
    "Model",
    "Recognizer",
    "Result",
    "SaysoError",
    "Teaching",
    "Training",
    "UsageError",
    "build",
    "check",
    "classify",
    "compare",
    "connect",
    "demo",
    "describe",
    "doctor",
    "evaluate",
    "export",
    "export_binary",
    "export_esphome",
    "find_device",
    "flash",
    "generate",
    "get_board",
    "list_boards",
    "listen",
    "load_model",
    "read_audio",
    "read_corpus",
    "recognize",
    "record",
    "report",
    "run_hil",
    "save_model",
    "serve",
    "split",
    "spot",
    "stream_audio",
    "synthesize",
    "teach",
    "teaching_board",
    "train",
    "update_model",
    "write_page",
]
