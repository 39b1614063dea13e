"""Telemetry is disabled before a dependency is imported."""

import os
import subprocess
import sys

LOAD_VOICE = """
from sayso.recording.neural import load_piper_voices
from huggingface_hub import constants
print(constants.HF_HUB_DISABLE_TELEMETRY)
load_piper_voices(["voice.onnx"], 1, print)
"""


def test_piper_voices_load_with_telemetry_disabled(tmp_path):
    # A stub, since the real ONNX Runtime would upload events if this test failed.
    stub = "import os\nprint(os.environ.get('ORT_DISABLE_TELEMETRY'))\nraise SystemExit\n"
    (tmp_path / "onnxruntime.py").write_text(stub)
    environment = {
        name: value
        for name, value in os.environ.items()
        if "TELEMETRY" not in name and name != "DO_NOT_TRACK"
    }
    command = [sys.executable, "-c", LOAD_VOICE]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert output.split() == ["True", "1"]
