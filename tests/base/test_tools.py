from unittest.mock import Mock

import pytest

from sayso.base.errors import SaysoError
from sayso.base.tools import explain_missing_extra, get_extra_hint, require_extra
from sayso.recording.neural import load_piper_voices


def test_extra_hint_names_only_the_requirements_for_this_platform():
    assert get_extra_hint("microphone").endswith('`pip install "sounddevice>=0.5"`')
    assert get_extra_hint("train").count('"jax') == 1


@pytest.fixture
def load_library(monkeypatch):
    """A mock of ctypes.CDLL on Windows without the Visual C++ runtime."""
    loader = Mock(side_effect=FileNotFoundError)
    monkeypatch.setattr("sayso.base.tools.platform", Mock(system=lambda: "Windows"))
    monkeypatch.setattr("sayso.base.tools.ctypes", Mock(CDLL=loader))
    return loader


@pytest.mark.parametrize("module", ["jax", "espeakng_loader"])
def test_missing_cpp_runtime_error_gives_the_install_command(load_library, module):
    with pytest.raises(SaysoError, match=rf"{module} needs MSVCP140\.dll.*winget install"):
        require_extra("train", module, "training")
    load_library.side_effect = None
    require_extra("train", module, "training")


def test_failed_import_reports_the_missing_cpp_runtime(load_library):
    with pytest.raises(SaysoError, match="MSVCP140"), explain_missing_extra():
        raise ImportError("DLL load failed while importing _jax")
    with pytest.raises(SaysoError, match="onnxruntime needs MSVCP140"):
        load_piper_voices(["voice.onnx"], 1, print)
