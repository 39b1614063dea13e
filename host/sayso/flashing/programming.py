"""The flashing sequence: find the board, then build, program and verify the firmware."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sayso.base.errors import SaysoError, UsageError
from sayso.base.tools import get_extra_hint
from sayso.flashing import drives, enrolled_keywords, probes, verification
from sayso.model import Model
from sayso.targets.boards import Board, get_board, list_boards
from sayso.toolchain.firmware import BARE, App, build, select_default_app


@dataclass(frozen=True)
class FlashResult:
    app: App
    route: str
    """The drive path or debug probe ID through which the firmware was written."""
    checked_on: str | None
    """The serial port on which the board reported this model, or None if there was none."""
    flash_bytes: int
    ram_bytes: int
    backup_path: Path | None = None
    """The copy of the board's enrolled keywords, if it reported any before flashing."""
    has_model_store: bool = False
    """Whether `update_model` can replace the firmware's model."""


def flash(
    model: Model,
    board: Board | str,
    *,
    app: App | None = None,
    port: str | None = None,
    drive: Path | None = None,
    probe: str | None = None,
    pack: Path | None = None,
    on_note: Callable[[str], None] = lambda text: None,
) -> FlashResult:
    """Program the only connected `board`, or the one selected by `drive` or `probe`.

    The default `app` is LISTEN for a tuned model on a board with a microphone, and otherwise HIL.
    `pack` supplies pyOCD with the flash algorithm of a chip from `find_device`.
    `on_note` is called with messages about the board's enrolled keywords.
    """
    board = get_board(board)
    app = app or select_default_app(board, model)
    route = _find_route(board, drive, probe)
    identity = drives.read_details(route) if isinstance(route, Path) else route
    _require_matching_board(board, route, identity)
    if app == BARE and port:
        raise UsageError(f"the firmware for {board.name} has no UART, so --port cannot check it")
    port = None if app == BARE else port or verification.find_port(identity)
    with tempfile.TemporaryDirectory(prefix="sayso-") as build_directory:
        firmware = build(model, board, Path(build_directory), app, service=True)
        # A board that shows a UF2 drive runs its boot loader, which cannot reply.
        in_boot_loader = isinstance(route, Path) and board.uf2_family
        backup_path = None
        if port and board.word_store_bytes and not in_boot_loader:
            backup_path = enrolled_keywords.back_up_keywords(board, port, on_note)
        if isinstance(route, Path):
            image = firmware.uf2 if board.uf2_family else firmware.hex
            drives.copy_to_drive(image, route, drives.get_drive_ids(board))
            if identity:
                drives.check_daplink_status(image, route, drives.get_drive_ids(board))
        else:
            probes.load_through_probe(firmware.hex, str(board.pyocd_target), route, pack)
    if port:
        verification.verify_model_id(model.id, board, app, port)
        if app.name == "teach":
            enrolled_keywords.report_store_status(board, port, on_note)
    sizes = firmware.flash_bytes, firmware.ram_bytes
    return FlashResult(app, str(route), port, *sizes, backup_path, firmware.has_model_store)


def _require_matching_board(board: Board, route: Path | str, identity: str) -> None:
    """Reject a different board with the same drive label, such as a micro:bit v2 for a v1.
    DAPLink's serial number starts with the board ID, which is 0000 on a standalone probe."""
    pattern = r"Unique ID: (\w{4})" if isinstance(route, Path) else r"^(\w{4})\w{44}$"
    match = re.search(pattern, identity)
    if board.daplink_ids and match and match[1] not in ("0000", *board.daplink_ids.split()):
        known = [entry for entry in list_boards() if match[1] in (entry.daplink_ids or "").split()]
        actual, remedy = (
            (f"a {known[0].title}", f"Give --board {known[0].name}")
            if known
            else ("another board", "`sayso export` puts a model in a project for it")
        )
        raise SaysoError(
            f"{route}: this is {actual} with board id {match[1]}, not a {board.title}, and "
            f"nothing was written. {remedy}"
        )
    if board.softdevice and isinstance(route, Path):
        drives.require_softdevice(route, board)


def _find_route(board: Board, drive: Path | None, probe: str | None) -> Path | str:
    """Return a drive path or a probe ID. Several matches are an error, to protect other boards."""
    if not board.usb_drive and not board.pyocd_target:
        if board.port is None:
            raise UsageError(
                "to flash a manually specified chip, add its flash_start, and its name in "
                "`pyocd list --targets` as name"
            )
        raise UsageError(
            f"{board.name} has neither a USB drive nor a pyOCD target to flash through; "
            "`sayso hil` runs it without flashing, and `sayso build` writes its firmware"
        )
    if drive and probe:
        raise UsageError("give --drive or --probe, not both")
    if drive:
        if not board.usb_drive or not drives.is_drive(Path(drive), drives.get_drive_ids(board)):
            _reject_pico_2(board, [Path(drive)])
            raise SaysoError(f"{drive}: not the drive of a {board.title}. {_format_hint(board)}")
        return Path(drive)
    routes: list[Path] | list[str] = []
    option = "--drive"
    if board.usb_drive and not probe:
        routes = drives.find_drives(drives.get_drive_ids(board))
    if not routes and board.pyocd_target and probes.has_pyocd():
        routes, option = probes.find_probes(board.pyocd_target, probe), "--probe"
    if len(routes) > 1:
        choices = ", ".join(map(str, routes))
        raise UsageError(f"several boards are connected; choose with {option}: {choices}")
    if not routes:
        if not probe:
            _reject_pico_2(board, drives.find_drives(drives.RP2350_BOARD_IDS))
        missing = f"debug probe '{probe}'" if probe else board.title
        raise SaysoError(f"no {missing} was found. {_format_hint(board)}")
    return routes[0]


def _reject_pico_2(board: Board, candidates: list[Path]) -> None:
    for drive in candidates:
        if drives.is_drive(drive, drives.RP2350_BOARD_IDS):
            raise SaysoError(
                f"{drive}: this is a Pico 2 or another RP2350 board, not a {board.title}, and "
                "nothing was written. `sayso export` puts a model in a project for it"
            )


def _format_hint(board: Board) -> str:
    options = []
    if board.usb_drive:
        button = (
            ", holding its BOOTSEL button," if board.uf2_family and not board.softdevice else ""
        )
        reset = "press its reset button twice quickly, " if board.softdevice else ""
        options.append(
            f"plug the board in{button} with a USB cable that carries data, "
            f"{reset}and mount the drive {board.usb_drive}"
        )
    if board.pyocd_target:
        install = "" if probes.has_pyocd() else f", and {get_extra_hint('flash')}"
        options.append(f"plug in a debug probe that is wired to its SWD pins{install}")
    return f"To flash it, {'; or '.join(options)}."
