"""Sayso without the extra "train". tests/systems tests a real installation of this kind."""

import subprocess
import sys

import pytest

from sayso.audio import write_wav
from sayso.model.file import save_model
from support.random_models import create_tuned_model, make_vowel

BLOCK_TRAINING_IMPORTS = (
    "import sys; sys.modules.update(dict.fromkeys(['jax', 'matplotlib', 'optax', 'sklearn']))"
)


@pytest.fixture
def python(tmp_path):
    save_model(create_tuned_model(), tmp_path / "m.sayso")
    for index, keyword in enumerate(["on", "off"]):
        write_wav(tmp_path / "corpus" / keyword / "me_1.wav", make_vowel(index))

    def run_script(script, *arguments):
        command = [sys.executable, "-c", f"{BLOCK_TRAINING_IMPORTS}\n{script}", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run_script


def test_api_exports_and_evaluates_but_train_reports_the_missing_extra(python):
    process = python(
        "from sayso import api\n"
        "model = api.load_model('m.sayso')\n"
        "print(len(api.export(model, 'out').files) > 0, api.evaluate(model, 'corpus').summary())\n"
        "api.train"
    )
    assert process.stdout.startswith("True Accuracy")
    assert (
        'SaysoError: train needs jax; install Sayso again with the extra "train"' in process.stderr
    )


def test_command_reports_the_missing_extra(python):
    process = python("from sayso.cli import main; main()", "report", "m.sayso", "corpus")
    assert process.returncode == 1
    assert process.stderr.startswith("Error: this needs matplotlib; install Sayso again")
