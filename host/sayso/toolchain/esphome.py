"""Export of a model and the engine as an ESPHome external component."""

import json
import re
from os import PathLike
from pathlib import Path, PurePosixPath

from sayso.base.files import lock_path
from sayso.base.outputs import replace_outputs
from sayso.model import Model
from sayso.toolchain.export import MANIFEST, collect_engine_sources
from sayso.toolchain.generate import render_model_sources
from sayso_codegen import render_template

_INCLUDE_DIRECTORY = re.compile(rb'(?m)^(#include ")[^"]*/')


def export_esphome(model: Model, directory: str | PathLike[str], *, force: bool = False) -> Path:
    """Write the component `sayso` into `directory`, atomically, and return its path.

    User-modified files are overwritten only with `force`.
    """
    component = Path(directory, "sayso")
    with lock_path(component):
        replace_outputs(component, _render_component(model), force=force, manifest=MANIFEST)
    return component


def _render_component(model: Model) -> dict[str, bytes]:
    """Return the files by name. ESPHome ignores a component's subdirectories."""
    command_ids = {name: model.words.index(name) for name in model.known_words}
    texts = {
        "__init__.py": render_template("esphome/__init__.py.jinja"),
        "commands.json": json.dumps(command_ids, indent=2) + "\n",
        "component.cpp": render_template("esphome/component.cpp"),
        "component.h": render_template("esphome/component.h"),
        "LICENSE": render_template("library/LICENSE"),
        **render_model_sources(model),
    }
    files = {name: text.encode() for name, text in texts.items()}
    files["sayso_templates.h"] = _hide_from_cpp(files["sayso_templates.h"])
    for path, content in collect_engine_sources().items():
        name = PurePosixPath(path).name
        assert name not in files, f"two of the engine's files are named {name}"
        is_private_header = path.startswith("src/engine/") and name.endswith(".h")
        content = _INCLUDE_DIRECTORY.sub(rb"\1", content)
        files[name] = _hide_from_cpp(content) if is_private_header else content
    return files


def _hide_from_cpp(header: bytes) -> bytes:
    """Guard a C-only `header`, since ESPHome includes every header in its C++ program."""
    return b"#ifndef __cplusplus\n" + header + b"#endif\n"
