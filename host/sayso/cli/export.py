"""`sayso export`."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.base.errors import UsageError
from sayso.cli.common import (
    Force,
    ModelPath,
    Name,
    Sensitivity,
    Wake,
    open_model,
    print_stderr,
    print_stdout,
)


def run_export(
    model: ModelPath,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="The library's directory.")
    ] = None,
    binary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the model as data, for `sayso_load_model`."),
    ] = None,
    encoder_from: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL",
            help="With `--binary`: omit the encoder, since the firmware has it in this model.",
        ),
    ] = None,
    esphome: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write an ESPHome external component into `DIR/sayso`."),
    ] = None,
    sensitivity: Sensitivity = None,
    wake: Wake = None,
    name: Name = "sayso",
    force: Force = False,
) -> None:
    """Write the engine and a model as a library for Arduino, PlatformIO, CMake, Zephyr or ESP-IDF.

    It is also a MicroPython user C module, and has examples for PDM and I2S microphones. Export to
    the same directory to change the model, or with another `--name` to add one. Files that you
    wrote or edited are left alone.
    """
    from sayso.toolchain.binary_model import export_binary
    from sayso.toolchain.esphome import export_esphome
    from sayso.toolchain.export import export

    if output is None and binary is None and esphome is None:
        raise UsageError("give --output DIR for a library, --binary FILE or --esphome DIR")
    if encoder_from is not None and binary is None:
        raise UsageError("--encoder-from requires --binary")
    loaded = open_model(model, sensitivity, wake)
    if binary is not None:
        encoder_model = None if encoder_from is None else open_model(encoder_from)
        size = export_binary(loaded, binary, encoder_from=encoder_model, force=force)
        print_stdout(f"The binary model is in {binary}: {size:,} bytes.")
    if esphome is not None:
        component = export_esphome(loaded, esphome, force=force)
        print_stdout(f"The component is in {component}. Add {esphome} to `external_components`.")
    if output is not None:
        exported = export(loaded, output, name=name, force=force)
        for path in exported.kept:
            print_stderr(f"Kept your edited {path}")
        print_stdout(f"The library is in {output}. Its README.md says how to add it to a project.")
        if len(exported.models) > 1:
            print_stdout(f"It holds the models {', '.join(exported.models)}.")
