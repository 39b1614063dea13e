"""Handling of a board's enrolled keywords before and after flashing."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import platformdirs

from sayso.base.errors import SaysoError
from sayso.enrollment.board import EnrollmentClient, teaching_board
from sayso.link.line import LinkError, open_port
from sayso.model.enrolled import HEADER_BYTES, save_enrolled_keywords
from sayso.targets.boards import Board

PROBE_TIMEOUT_SECONDS = 3.0
"""Timeout for the first request, to which only the enrollment firmware replies."""


def back_up_keywords(board: Board, port: str, on_note: Callable[[str], None]) -> Path | None:
    """Copy the keywords of the board on `port` to the user's data directory, and return the path.

    Return None if there are none to read. A link failure during the copy raises `LinkError`.
    """
    with ExitStack() as stack:
        try:
            line = stack.enter_context(open_port(port, board.baud))
            client = EnrollmentClient(line, PROBE_TIMEOUT_SECONDS)
        except LinkError:
            return None
        return save_backup(client, on_note)


def save_backup(client: EnrollmentClient, on_note: Callable[[str], None]) -> Path | None:
    """As `back_up_keywords`, for a board that is known to run the enrollment firmware."""
    try:
        data = client.export_words()
    except LinkError:
        raise
    except SaysoError as error:  # Flashing is the remedy for an unreadable store.
        on_note(f"No backup of the taught words was made: {error}")
        return None
    if len(data) <= HEADER_BYTES:
        return None
    # The name depends on the content, so one backup never replaces a different one.
    name = f"{hashlib.sha256(data).hexdigest()[:16]}.words"
    path = platformdirs.user_data_path("sayso", False) / "words" / name
    save_enrolled_keywords(data, path, force=True)
    on_note(f"Saved the board's taught words to {path}. `sayso words --load` restores them.")
    return path


def report_store_status(board: Board, port: str, on_note: Callable[[str], None]) -> None:
    """Report stored keywords that the flashed firmware could not load."""
    with teaching_board(port, board.baud) as client:
        if client.store_warning:
            on_note(client.store_warning)
