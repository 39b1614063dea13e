"""`sayso build`."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.base.errors import UsageError
from sayso.cli.common import (
    AppName,
    BoardName,
    Device,
    Force,
    Json,
    ModelPath,
    Pack,
    Sensitivity,
    Wake,
    open_model,
    print_json,
    print_stderr,
    print_stdout,
    select_app,
    select_board,
)


def run_build(
    model: ModelPath,
    board: BoardName = None,
    device: Device = None,
    pack: Pack = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Where to write; default `build/NAME`."),
    ] = None,
    app: AppName = None,
    sensitivity: Sensitivity = None,
    wake: Wake = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Build firmware that holds a model, and print its flash and RAM usage.

    With `--device`, it links the engine and the model for that chip, with no input or output.
    """
    from sayso.targets.cost_model import estimate_cost
    from sayso.toolchain import target
    from sayso.toolchain.firmware import BARE, build

    chip = select_board(board, device, pack)
    if chip is None:
        raise UsageError("give either --board or --device")

    adjusted = open_model(model, sensitivity, wake)
    firmware_app = select_app(app, chip, adjusted)
    directory = output or Path("build", target.get_short_name(chip))
    firmware = build(adjusted, chip, directory, firmware_app, force=force, service=True)
    files = [str(directory / path.name) for path in firmware.files]

    if not chip.is_native and (load := estimate_cost(adjusted, chip).load) > 1:
        print_stderr(
            f"Too slow to listen live: this model needs about {load:.0%} of {chip.name}'s time at "
            f"{chip.clock_hz / 1e6:g} MHz. Train for it with --board or --device."
        )
    if json:
        print_json(
            {
                "board": chip.name,
                "app": firmware_app.name,
                "flash_bytes": firmware.flash_bytes,
                "ram_bytes": firmware.ram_bytes,
                "compiler_flags": target.get_core_flags(chip),
                "files": files,
            }
        )
        return
    print_stdout(f"Built the {firmware_app.name} firmware for {chip.name}.")
    if not chip.is_native:
        print_stdout(f"Flash  {firmware.flash_bytes:>9,} of {chip.flash_bytes:,} bytes")
        print_stdout(
            f"RAM    {firmware.ram_bytes:>9,} of {chip.ram_bytes:,} bytes, the stack included"
        )
    print_stdout("\n".join(files))
    if firmware_app == BARE:
        flags = " ".join(target.get_core_flags(chip))
        print_stdout(
            f"It has no input or output. Put `sayso export` in your project, and use {flags}."
        )
