"""The files of the ESPHome component. tests/slow/check_esphome.py runs the real `esphome`."""

import ast
import json
import subprocess

import pytest

from sayso.base.errors import SaysoError
from sayso.toolchain.esphome import export_esphome
from support.random_models import add_random_grammar, create_tuned_model


def test_the_flat_sources_compile_and_every_c_header_is_valid_cpp(tmp_path):
    model = add_random_grammar(create_tuned_model(("on", '"""', "نعم")))
    component = export_esphome(model, tmp_path)
    assert all(path.is_file() for path in component.iterdir())
    subprocess.run(["gcc", "-fsyntax-only", "-Werror", *component.glob("*.c")], check=True)
    headers = [path for path in component.glob("*.h") if path.name != "component.h"]
    program = "".join(f'#include "{header}"\n' for header in headers)
    command = ["g++", "-fsyntax-only", "-Werror", "-xc++", "-"]
    subprocess.run(command, input=program, text=True, check=True)
    ast.parse((component / "__init__.py").read_text())
    assert tuple(json.loads((component / "commands.json").read_text())) == model.words


def test_a_new_model_replaces_the_old_one_but_not_an_edited_file(tmp_path):
    component = export_esphome(create_tuned_model(), tmp_path)
    export_esphome(create_tuned_model(("left", "right")), tmp_path)
    assert json.loads((component / "commands.json").read_text()) == {"left": 0, "right": 1}
    (component / "component.cpp").write_text("mine")
    with pytest.raises(SaysoError, match=r"component\.cpp.*--force"):
        export_esphome(create_tuned_model(), tmp_path)
