"""Assembly of the page from its template, its scripts, the WebAssembly engine and a model."""

from base64 import b64encode
from importlib.resources import files
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sayso.base.errors import UsageError
from sayso.base.files import lock_path
from sayso.base.keywords import escape_controls
from sayso.base.limits import MAX_KEYWORD_BYTES
from sayso.base.outputs import append_seal, replace_outputs
from sayso.model import Model
from sayso.model.definition import DEFAULT_SENSITIVITY
from sayso.recording.store import INVALID_NAME
from sayso.toolchain.binary_model import encode_binary_model
from sayso.web.sentences import sample_sentences

_EXAMPLE_COUNT = 6
_ENVIRONMENT = Environment(
    loader=PackageLoader("sayso.web", "page"), autoescape=True, undefined=StrictUndefined
)


def write_page(
    model: Model, path: str | PathLike[str], *, title: str = "Voice commands", force: bool = False
) -> None:
    """Write a page that runs `model` to `path`. Only `force` overwrites a user's file."""
    path = Path(path)
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: the page must be a file whose name ends in .html")
    content = append_seal(_render_page(model, title), "<!-- {} -->").encode()
    with lock_path(path):
        replace_outputs(path.parent, {path.name: content}, force=force)


def _render_page(model: Model, title: str) -> str:
    scripts = [
        file for file in (files("sayso.web") / "page").iterdir() if file.name.endswith(".js")
    ]
    modules = {
        f"sayso/{file.name}": f"data:text/javascript;base64,{_to_base64(file.read_bytes())}"
        for file in scripts
    }
    return _ENVIRONMENT.get_template("page.html").render(
        title=escape_controls(title),
        model=model,
        import_map={"imports": modules},
        configuration=_build_configuration(model),
    )


def _build_configuration(model: Model) -> dict[str, object]:
    """Return the object that `page/configuration.js` exports."""
    examples = _list_examples(model)
    keywords = [
        {
            "id": model.words.index(name),
            "name": name,
            "sensitivity": model.word_sensitivities.get(name, DEFAULT_SENSITIVITY),
            "examples": examples.get(name, []),
        }
        for name in model.known_words
    ]
    texts = (text for name in model.known_words for text in examples.get(name, [name]))
    labels = [text for text in texts if len(text.encode()) <= MAX_KEYWORD_BYTES]
    return {
        "engine": _to_base64((files("sayso.engine") / "_native.wasm").read_bytes()),
        "model": _to_base64(encode_binary_model(model)),
        "sampleRate": model.sample_rate,
        "threshold": model.threshold,
        "scoreSpan": model.score_span,
        "wake": model.wake,
        "hasGrammar": model.grammar is not None,
        "keywords": keywords,
        "labels": labels,
        "maxNameBytes": MAX_KEYWORD_BYTES,
        "invalidNamePattern": INVALID_NAME.pattern,
    }


def _list_examples(model: Model) -> dict[str, list[str]]:
    """Return distinct sentences of each intent, by its name."""
    if model.grammar is None:
        return {}
    seeds = range(max(1, _EXAMPLE_COUNT // len(model.intents)))
    samples = [sample_sentences(model.grammar, seed) for seed in seeds]
    return {
        name: list(dict.fromkeys(sample[name] for sample in samples if name in sample))
        for name in model.intents
    }


def _to_base64(content: bytes) -> str:
    return b64encode(content).decode()
