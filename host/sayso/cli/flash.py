"""`sayso flash`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.base.errors import UsageError
from sayso.cli.common import (
    AppName,
    BoardName,
    Device,
    ModelPath,
    Pack,
    Sensitivity,
    Wake,
    open_model,
    print_stderr,
    print_stdout,
    select_app,
    select_board,
)

if TYPE_CHECKING:
    from sayso.model import Model


def run_flash(
    model: ModelPath,
    board: BoardName = None,
    device: Device = None,
    pack: Pack = None,
    app: AppName = None,
    port: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="The board's serial port, for the check. One that is part of the drive or the "
            "probe is detected automatically.",
        ),
    ] = None,
    drive: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The board's USB drive, if there are several."),
    ] = None,
    probe: Annotated[
        str | None, typer.Option(metavar="ID", help="The debug probe, as `pyocd list` names it.")
    ] = None,
    model_only: Annotated[
        bool,
        typer.Option(
            "--model-only",
            help="Replace only the model of the running firmware, through --port. A power cut "
            "leaves the old model or the new one.",
        ),
    ] = False,
    sensitivity: Sensitivity = None,
    wake: Wake = None,
) -> None:
    """Build, program a board through its USB drive or pyOCD, and check that it reports this model.

    This replaces the program that is on the board. A `--device` gets firmware with no input or
    output, since a chip's description has no board wiring.
    """
    from sayso.flashing import flash
    from sayso.toolchain.firmware import BARE

    chip = select_board(board, device, pack)
    if model_only:
        if port is None:
            raise UsageError("--model-only needs the board's serial port as --port")
        if app or drive or probe or device:
            raise UsageError(
                "--model-only keeps the firmware: omit --app, --drive, --probe and --device"
            )
        _replace_model(open_model(model, sensitivity, wake), port, chip.baud if chip else None)
        return
    if chip is None:
        raise UsageError("give either --board or --device")
    adjusted = open_model(model, sensitivity, wake)
    firmware_app = select_app(app, chip, adjusted)
    result = flash(
        adjusted,
        chip,
        app=firmware_app,
        port=port,
        drive=drive,
        probe=probe,
        pack=pack,
        on_note=print_stderr,
    )
    print_stdout(
        f"Sent the {result.app.name} firmware through {result.route}: "
        f"{result.flash_bytes:,} bytes of flash, {result.ram_bytes:,} of RAM."
    )
    if chip.flash_page_bytes and not result.has_model_store:
        print_stderr("The board has no room for a second model, so --model-only will not work.")
    if result.checked_on:
        print_stdout(f"The board on {result.checked_on} reports this model, {adjusted.id:08x}.")
    elif result.app == BARE:
        print_stderr(
            "It has no input or output. To listen, put `sayso export` in your own project."
        )
    else:
        print_stderr("Not checked that it runs: connect the board's UART, and give that as --port.")


def _replace_model(model: "Model", port: str, baud: int | None) -> None:
    from sayso.flashing import update_model

    update = update_model(model, port, baud=baud, on_note=print_stderr)
    print_stdout(
        f"Replaced model {update.previous_model_id:08x} in the {update.app} firmware of the "
        f"{update.board}: {update.model_bytes:,} of {update.max_model_bytes:,} bytes."
    )
    print_stdout(f"The board on {port} reports this model, {model.id:08x}.")
