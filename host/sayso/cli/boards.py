"""`sayso boards`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.common import Json, format_table, print_json, print_stdout

if TYPE_CHECKING:
    from sayso.targets.boards import Board


def run_boards(
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Show this chip instead, such as STM32G071RBTx."),
    ] = None,
    pack: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A vendor's .pack or .pdsc to look in, instead of cmsis-pack-manager's index. "
            "Without --device, list its chips.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """List the boards for --board, or the chips for --device, with their core and memory."""
    from sayso.targets.boards import list_boards
    from sayso.targets.devices import find_device, list_devices

    if device is not None:
        boards = [find_device(device, pack)]
    else:
        boards = list_boards() if pack is None else list_devices(pack)
    if json:
        print_json([_to_json(board) for board in boards])
        return
    rows = [["Name", "Core", "Clock", "Flash", "RAM", "What it is"], *map(_format_row, boards)]
    print_stdout("\n".join(format_table(rows, text_columns=len(rows[0]))))


def _to_json(board: "Board") -> dict[str, object]:
    names = "name title core clock_hz flash_start flash_bytes ram_start ram_bytes microphone"
    return {name: getattr(board, name) for name in names.split()} | {
        "core": board.core + board.core_options,
        "emulated": bool(board.is_native or board.qemu_machine or board.rp2040js),
    }


def _format_row(board: "Board") -> list[str]:
    if board.is_native:
        return [board.name, board.core, "-", "-", "-", board.title]
    return [
        board.name,
        board.core + board.core_options,
        f"{board.clock_hz / 1e6:g} MHz",
        f"{board.flash_bytes / 1024:g} kB",
        f"{board.ram_bytes / 1024:g} kB",
        board.title + (", with a microphone input" if board.microphone else ""),
    ]
