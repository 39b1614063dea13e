"""`sayso generate`."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.cli.common import Force, ModelPath, Name, Sensitivity, Wake, open_model, print_stdout


def run_generate(
    model: ModelPath,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write.")],
    sensitivity: Sensitivity = None,
    wake: Wake = None,
    name: Name = "sayso",
    force: Force = False,
) -> None:
    """Write a model as C headers and one source file, for a project that has the engine."""
    from sayso.toolchain.generate import generate

    for path in generate(open_model(model, sensitivity, wake), output, name=name, force=force):
        print_stdout(str(path))
