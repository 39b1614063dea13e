"""`sayso serve`."""

from typing import Annotated

import typer

from sayso.cli.common import ModelPath, Sensitivity, Wake, open_model, print_stderr
from sayso.cli.interrupts import restore_sigint_handler


def run_serve(
    model: ModelPath,
    host: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS",
            help="Where to listen. The protocol has no authentication or encryption, so give "
            "0.0.0.0 only on a network that you trust.",
        ),
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 for any free one.")] = 10400,
    sensitivity: Sensitivity = None,
    wake: Wake = None,
) -> None:
    """Run a model as a Wyoming wake-word service, for Home Assistant."""
    from sayso.serving import serve

    loaded = open_model(model, sensitivity, wake)
    # asyncio then installs its own handler. An exception inside its loop could hang the shutdown.
    restore_sigint_handler()
    serve(loaded, host, port, print_stderr)
