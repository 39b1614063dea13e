"""The encoder-only models that enrollment starts from: one for each bundled encoder."""

from pathlib import Path

from sayso.base.errors import UsageError
from sayso.model import Model
from sayso.model.file import load_model

_ENCODER_DIRECTORY = Path(__file__).parent / "encoders"


def get_encoder_path(size: str, legacy: bool = False) -> Path:
    """A `legacy` encoder is kept only so that keywords enrolled with it still open."""
    return _ENCODER_DIRECTORY / f"{'legacy-' * legacy}{size}.sayso"


def list_encoder_sizes(legacy: bool = False) -> list[str]:
    """Return the sizes of the bundled encoders, largest first."""
    sizes = "large", "medium", "compact", "small"
    return [size for size in sizes if get_encoder_path(size, legacy).exists()]


def has_bundled_encoder(model: Model) -> bool:
    bundled = map(load_model, _ENCODER_DIRECTORY.glob("*.sayso"))
    return any(model.teachable == candidate.teachable for candidate in bundled)


def load_encoder_only_model(size: str, legacy: bool = False) -> Model:
    if size not in (sizes := list_encoder_sizes(legacy)):
        raise UsageError(f"size must be one of {', '.join(sizes)}, not {size!r}.")
    return load_model(get_encoder_path(size, legacy))
