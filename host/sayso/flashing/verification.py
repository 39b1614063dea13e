"""Verification of the model ID that a board reports after flashing."""

import time

from serial.tools import list_ports

from sayso.base.errors import SaysoError
from sayso.link.client import query_board_info
from sayso.link.line import LinkError, open_port
from sayso.link.listening.client import ListeningClient
from sayso.link.transport import Link
from sayso.targets.boards import Board
from sayso.toolchain.firmware import App

RESTART_TIMEOUT_SECONDS = 10.0
"""Timeout after the copy, during which a board may still be programming or run old firmware."""

_POLL_INTERVAL_SECONDS = 0.25


def find_port(identity: str) -> str | None:
    """Return the serial port of the USB device whose serial number appears in `identity`.

    No other port is probed: it may belong to a device that must not receive unexpected bytes.
    """
    tokens = identity.lower().split()
    ports = [p.device for p in list_ports.comports() if (p.serial_number or "").lower() in tokens]
    return ports[0] if len(ports) == 1 else None


def verify_model_id(model_id: int, board: Board, app: App, port: str) -> None:
    deadline = time.monotonic() + RESTART_TIMEOUT_SECONDS
    while True:
        try:
            reported_id = _query_model_id(board, app, port)
            if reported_id == model_id:
                return
            failure = f"it reports model {reported_id:08x} on {port}, expected {model_id:08x}"
        except LinkError as error:
            failure = f"it could not be verified: {error}"
        if time.monotonic() >= deadline:
            raise SaysoError(f"the firmware was sent to the {board.name}, but {failure}")
        time.sleep(_POLL_INTERVAL_SECONDS)


def _query_model_id(board: Board, app: App, port: str) -> int:
    with open_port(port, board.baud) as line:
        is_listening_app = app.name in ("listen", "teach")
        return (
            ListeningClient(line).get_status() if is_listening_app else query_board_info(Link(line))
        ).model_id
