"""Connection to a physical board on a serial port, or to an emulated board."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from sayso.link.client import BoardClient
from sayso.link.emulator import require_emulator, start_emulator
from sayso.link.line import open_port
from sayso.link.transport import Link
from sayso.model import Model
from sayso.model.file import load_model
from sayso.targets.boards import Board, get_board
from sayso.toolchain.firmware import Firmware, build

# A crashed emulator closes its socket immediately, so a silent one is only waiting for the CPU.
_EMULATOR_TIMEOUT_SECONDS = 60


@contextmanager
def connect(
    model: Model | str | PathLike[str], board: Board | str, port: str | None = None
) -> Iterator[BoardClient]:
    """Connect to `board` on `port` and verify `model`. If `port` is None, start an emulator."""
    model = model if isinstance(model, Model) else load_model(model)
    board = get_board(board)
    if port is not None:
        with open_port(port, board.baud) as line:
            yield BoardClient(Link(line), model)
        return
    require_emulator(board)
    with (
        tempfile.TemporaryDirectory(prefix="sayso-") as directory,
        connect_emulator(model, build(model, board, Path(directory))) as client,
    ):
        yield client


@contextmanager
def connect_emulator(model: Model, firmware: Firmware) -> Iterator[BoardClient]:
    with start_emulator(firmware) as line:
        link = Link(line, timeout=_EMULATOR_TIMEOUT_SECONDS)
        link.line.name = f"the emulated {firmware.board.name}"
        yield BoardClient(link, model)
