"""Each model's list of training utterances, stored in the user's data directory.

People share model files, so those must not name speakers or recordings. `eval` and `report` use
the list if it is available.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from sayso.base.errors import SaysoError
from sayso.base.files import write_file_atomically
from sayso.model.definition import Model
from sayso.model.record import TrainingUtterance


def save_utterance_list(model: Model) -> None:
    """Store the list. Errors are ignored, so that a read-only home directory loses no model."""
    if model.training.takes:
        with suppress(OSError, SaysoError):
            _get_list_path(model).parent.mkdir(0o700, parents=True, exist_ok=True)
            write_file_atomically(_get_list_path(model), msgspec.json.encode(model.training.takes))


def load_utterance_list(model: Model) -> tuple[TrainingUtterance, ...]:
    try:
        return msgspec.json.decode(
            _get_list_path(model).read_bytes(), type=tuple[TrainingUtterance, ...]
        )
    except (OSError, msgspec.DecodeError):
        return ()


def _get_list_path(model: Model) -> Path:
    """Return a path keyed by the trained data, so it survives a rename or a change of settings."""
    digest = hashlib.sha256("\0".join(model.words).encode())
    for array in model.arrays:
        digest.update(array.tobytes())
    return platformdirs.user_data_path("sayso", False) / "takes" / f"{digest.hexdigest()[:32]}.json"
