"""Replacement of a running board's model over its serial line."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sayso.base.errors import SaysoError, UsageError
from sayso.engine.binding import lib
from sayso.engine.teacher import require_teachable
from sayso.enrollment.board import EnrollmentClient
from sayso.flashing.enrolled_keywords import save_backup
from sayso.link.line import LinkError
from sayso.link.service import FirmwareDescription, ServiceClient, connect_service
from sayso.model import Model
from sayso.targets.boards import list_boards
from sayso.targets.cost_model import estimate_cost
from sayso.toolchain.binary_model import encode_binary_model
from sayso.toolchain.known_answer import NO_ANSWER, compute_engine_checksum, compute_known_answer

_REMEDY = "Flash the whole firmware, without --model-only"
_REJECTION_CAUSES = {
    lib.SAYSO_WRONG_FORMAT: f"its firmware lacks a feature of this model. {_REMEDY}",
    lib.SAYSO_WORK_TOO_SMALL: "the model needs more RAM than it has. Train a smaller one",
    lib.SAYSO_DAMAGED: "the model read back corrupt, so its flash may be worn or write-protected",
    lib.SAYSO_FLASH_ERROR: "its flash failed to program or erase",
}


@dataclass(frozen=True)
class ModelUpdate:
    board: str
    app: str
    previous_model_id: int
    model_bytes: int
    max_model_bytes: int
    backup_path: Path | None
    """The copy of the board's enrolled keywords, if it had any."""


def update_model(
    model: Model,
    port: str,
    *,
    baud: int | None = None,
    on_note: Callable[[str], None] = lambda text: None,
) -> ModelUpdate:
    """Replace the model of the board on `port`. An interruption leaves the old or the new model.

    Without `baud`, the rates of the built-in boards are tried. `on_note` is called with warnings
    about the model and with messages about the board's enrolled keywords.
    """
    content = encode_binary_model(model)
    with connect_service(port, baud) as client:
        firmware = client.describe_firmware()
        _require_capacity(firmware, len(content), port)
        _check_model_for_firmware(model, firmware, on_note)
        is_enrolling = firmware.app == "teach"
        backup_path = save_backup(EnrollmentClient(client.port), on_note) if is_enrolling else None
        _transfer_model(client, model, content)
        if is_enrolling and (warning := EnrollmentClient(client.port).store_warning):
            on_note(warning)
    sizes = len(content), firmware.max_model_bytes
    return ModelUpdate(firmware.board, firmware.app, firmware.model_id, *sizes, backup_path)


def _require_capacity(firmware: FirmwareDescription, model_bytes: int, port: str) -> None:
    if not firmware.max_model_bytes:
        raise SaysoError(
            f"{port}: the firmware of this {firmware.board} has no model store, which needs a port "
            f"that can write its flash, and memory for two copies of the model. {_REMEDY}"
        )
    if model_bytes > firmware.max_model_bytes:
        raise SaysoError(
            f"{port}: the model takes {model_bytes:,} bytes, and the model store of this "
            f"{firmware.board} holds {firmware.max_model_bytes:,}. {_REMEDY}"
        )


def _check_model_for_firmware(
    model: Model, firmware: FirmwareDescription, on_note: Callable[[str], None]
) -> None:
    if firmware.app == "teach":
        require_teachable(model)
    elif not model.known_words:
        raise UsageError(
            f"the model has no words, and the {firmware.app} firmware cannot learn any. {_REMEDY}"
        )
    if firmware.app == "listen" and model.method == "itakura":
        on_note("Itakura templates are for push-to-talk, so this firmware will trigger on speech.")
    for board in list_boards():
        if board.name == firmware.board and (load := estimate_cost(model, board).load) > 1:
            on_note(f"Too slow to listen live: this model needs about {load:.0%} of its time.")


def _transfer_model(client: ServiceClient, model: Model, content: bytes) -> None:
    name = client.link.name
    is_same_engine = client.describe_firmware().engine_checksum == compute_engine_checksum()
    known_answer = compute_known_answer(model) if is_same_engine else NO_ANSWER
    try:
        client.write_model(content)
    except LinkError as error:
        raise LinkError(f"{error}. It keeps its old model; run the command again") from error
    try:
        status = client.commit_model(known_answer)
        reported_id = client.describe_firmware().model_id
    except LinkError as error:
        raise LinkError(
            f"{error}. It holds either its old model or the new one; run the command again"
        ) from error
    if status != lib.SAYSO_OK:
        cause = _REJECTION_CAUSES.get(status, f"status {status}")
        raise SaysoError(f"{name}: the board keeps model {reported_id:08x}, because {cause}")
    if reported_id != model.id:
        raise SaysoError(
            f"{name}: the board restarted and reports model {reported_id:08x}, expected "
            f"{model.id:08x}; run the command again"
        )
