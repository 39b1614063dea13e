"""Export of a model and the engine as a self-contained library for external build systems."""

from dataclasses import dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from sayso.base.files import lock_path
from sayso.base.outputs import replace_outputs
from sayso.base.paths import FIRMWARE
from sayso.model import Model
from sayso.toolchain.generate import DEFAULT_NAME, SUFFIXES, render_model_sources, to_c_prefix
from sayso_codegen import render_template

MANIFEST = ".sayso-export.json"
"""The digests of the exported files, which let the next export detect user modifications."""

_TEMPLATES = (
    "CMakeLists.txt",
    "LICENSE",
    "README.md",
    "library.json",
    "library.properties",
    "examples/minimal/minimal.c",
    "examples/one_button/one_button.c",
    "examples/I2sMicrophone/I2sMicrophone.ino",
    "examples/PdmMicrophone/PdmMicrophone.ino",
    "examples/Esp32Microphone/Esp32Microphone.ino",
    "examples/esp-idf/CMakeLists.txt",
    "examples/esp-idf/main/CMakeLists.txt",
    "examples/esp-idf/main/main.c",
    "micropython.cmake",
    "micropython.mk",
    "micropython/modsayso.c",
    "zephyr/CMakeLists.txt",
    "zephyr/Kconfig",
    "zephyr/module.yml",
)


@dataclass(frozen=True)
class ExportResult:
    files: tuple[Path, ...]
    kept: tuple[Path, ...]
    """User-modified files that were preserved because they remain compatible with the library."""
    models: tuple[str, ...]
    """The names of all the models that the library now contains."""


def export(
    model: Model, folder: str | PathLike[str], *, name: str = DEFAULT_NAME, force: bool = False
) -> ExportResult:
    """Write the library to `folder`, or update an earlier export, atomically.

    Models with other names are preserved. User-modified files are overwritten only with `force`.
    """
    folder, name = Path(folder), to_c_prefix(name)
    with lock_path(folder):  # The build files list the models that are read here.
        other_names = _find_model_names(folder / "src") - {name}
        models = sorted({name, *other_names}, key=lambda entry: (entry != DEFAULT_NAME, entry))
        library = _render_library(model, name, models)
        kept = replace_outputs(
            folder,
            library,
            force=force,
            manifest=MANIFEST,
            preserved=[f"src/{entry}{suffix}" for entry in other_names for suffix in SUFFIXES],
            may_keep=lambda file, outdated: not outdated or file.startswith("examples/"),
        )
    return ExportResult(
        tuple(folder / file for file in sorted(library)),
        tuple(folder / file for file in kept),
        tuple(models),
    )


def _find_model_names(directory: Path) -> set[str]:
    names = {path.name.removesuffix(SUFFIXES[0]) for path in directory.glob(f"*{SUFFIXES[0]}")}
    return {
        name
        for name in names
        if name.isidentifier()
        and all((directory / (name + suffix)).is_file() for suffix in SUFFIXES)
    }


def collect_engine_sources() -> dict[str, bytes]:
    """Return the files by path. Private headers are nested, as `src` is Arduino's include path."""
    return {
        f"{destination}/{path.relative_to(FIRMWARE / source).as_posix()}": path.read_bytes()
        for destination, source in [
            ("src", "engine/include"),
            ("src", "audio/include"),
            ("src", "audio/src"),
            ("src/engine", "engine/src"),
        ]
        for path in (FIRMWARE / source).rglob("*.[ch]")
    }


def _render_library(model: Model, name: str, models: list[str]) -> dict[str, bytes]:
    library = collect_engine_sources()
    sources = [file for file in library if file.endswith(".c")]
    context = {
        "version": version("sayso"),
        "sources": sorted(sources + [f"src/{entry}_model.c" for entry in models]),
        "models": models,
        "name": models[0],  # The examples use this model.
        "NAME": models[0].upper(),
    }
    library |= {
        f"src/{file}": text.encode() for file, text in render_model_sources(model, name).items()
    }
    return library | {
        file: render_template(f"library/{file}", **context).encode() for file in _TEMPLATES
    }
