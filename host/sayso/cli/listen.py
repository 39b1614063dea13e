"""`sayso listen`."""

import json
from contextlib import closing, suppress
from dataclasses import asdict
from typing import Annotated

import typer

from sayso.cli.common import (
    Microphone,
    ModelPath,
    Sensitivity,
    Wake,
    open_model,
    print_stderr,
    print_stdout,
)


def run_listen(
    model: ModelPath,
    port: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Show what the board on this serial port detects, instead of using the computer's "
            "microphone. It must hold this model, with the same sensitivity and wake word.",
        ),
    ] = None,
    baud: Annotated[
        int | None, typer.Option(min=1, help="The port's baud rate, if it is not the Pico's.")
    ] = None,
    device: Microphone = None,
    json_lines: Annotated[
        bool, typer.Option("--json", help="Print each command as a line of JSON.")
    ] = False,
    sensitivity: Sensitivity = None,
    wake: Wake = None,
) -> None:
    """Print commands as they are spoken, with their time and confidence, until Ctrl-C."""
    from sayso.link.listening import listen
    from sayso.link.listening.client import BAUD

    commands = listen(
        open_model(model, sensitivity, wake), port, baud or BAUD, print_stderr, device
    )
    with suppress(KeyboardInterrupt), closing(commands):
        for command in commands:
            text = f"{command.start:9.2f} s  {command.confidence:3}%  {command.label}"
            print_stdout(json.dumps(asdict(command)) if json_lines else text)
