"""Generation of C source files from a model."""

import hashlib
import re
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

from sayso.base.errors import UsageError
from sayso.base.files import lock_path
from sayso.base.outputs import append_seal, replace_outputs
from sayso.engine.binding import count_work_words, lib
from sayso.model import Model
from sayso.toolchain.binary_model import compute_encoder_checksum
from sayso_codegen import render_template, to_c_identifiers

DEFAULT_NAME = "sayso"
SUFFIXES = ("_model.h", "_templates.h", "_model.c")


def to_c_prefix(name: str) -> str:
    """Validate `name` and return it in lower case, as the prefix of file names and identifiers."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", name):
        raise UsageError(
            f"the name {name!r} cannot start a C identifier: give up to 32 letters from a to z, "
            "digits and underscores, with a letter first"
        )
    return name.lower()


@dataclass(frozen=True)
class _Enum:
    comment: str
    constants: list[tuple[str, int, str]]
    """The identifier, value and text of each constant."""


def _list_sentence_enums(model: Model, prefix: str) -> list[_Enum]:
    """Return the enums of the intents, of the slots, and of each text slot's values."""

    def name_constants(kind: str, items: list[tuple[str, int]]) -> list[tuple[str, int, str]]:
        # Intents and slots are often named in camel case.
        texts = [re.sub("(?<=[a-z])(?=[A-Z])", "\0", text) for text, _ in items]
        identifiers = to_c_identifiers(texts, f"{prefix}_{kind}_")
        return [(name, item[1], item[0]) for name, item in zip(identifiers, items, strict=True)]

    slots = model.grammar.slots if model.grammar else ()
    intents = [(intent, model.words.index(intent)) for intent in model.intents]
    slot_ids = [(slot.name, index) for index, slot in enumerate(slots)]
    pairs = [(f"{slot.name}: {text}", i) for slot in slots for i, text in enumerate(slot.texts)]
    values = iter(name_constants("VALUE", pairs))
    return [
        _Enum("The intents: values of a result's `word`.", name_constants("INTENT", intents)),
        _Enum("The slots, for sayso_get_slot.", name_constants("SLOT", slot_ids)),
        *(_Enum(f"The values of {s.name}.", list(islice(values, len(s.texts)))) for s in slots),
    ]


def render_model_sources(model: Model, name: str = DEFAULT_NAME) -> dict[str, str]:
    """Return the text of each generated file, keyed by file name."""
    name = to_c_prefix(name)
    names = to_c_identifiers(model.words, f"{name.upper()}_WORD_")
    identifiers = dict(zip(model.words, names, strict=True))
    templates = zip(model.template_words, model.template_spans, strict=True)
    context = {
        "model": model,
        "name": name,
        "NAME": name.upper(),
        "format_version": lib.SAYSO_FORMAT_VERSION,
        "work_words": count_work_words(model),
        "words": [{"text": text, "identifier": symbol} for text, symbol in identifiers.items()],
        "templates": [{"word": int(index), "frames": frames} for index, frames in templates],
        "encoder_identifier": f"sayso_encoder_{compute_encoder_checksum(model):08X}",
        "wake_identifier": identifiers[model.wake] if model.wake else "SAYSO_NO_WORD",
        "sentence_enums": _list_sentence_enums(model, name.upper()),
    }

    def render_files(stamp: str) -> dict[str, str]:
        return {
            name + tail: render_template(f"sayso{tail}", stamp=stamp, **context)
            for tail in SUFFIXES
        }

    # The stamp hashes the text rather than the model ID, so it also differs between releases.
    stamp = hashlib.sha256("".join(render_files("").values()).encode()).hexdigest()[:8].upper()
    return {file: append_seal(text, "/* {} */") for file, text in render_files(stamp).items()}


def generate(
    model: Model, folder: str | PathLike[str], *, name: str = DEFAULT_NAME, force: bool = False
) -> list[Path]:
    """Write the model's headers and source file to `folder`, and return their paths.

    Models with different names can be linked together. Only `force` overwrites a user's file.
    """
    with lock_path(Path(folder)):
        return write_model_sources(model, Path(folder), name, force)


def write_model_sources(
    model: Model, directory: Path, name: str = DEFAULT_NAME, force: bool = False
) -> list[Path]:
    """As `generate`, for a private build directory, which needs no lock."""
    sources = {file: text.encode() for file, text in render_model_sources(model, name).items()}
    replace_outputs(directory, sources, force=force)
    return [directory / file for file in sources]
