"""`sayso demo`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sayso.base.errors import SaysoError
from sayso.cli.common import Json, print_json, print_stderr, print_stdout


def run_demo(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="Where to leave the corpus and model."),
    ] = Path("sayso-demo"),
    board: Annotated[str, typer.Option(metavar="NAME", help="One of `sayso boards`.")] = "microbit",
    json: Json = False,
) -> None:
    """Synthesise a small corpus, train on it, and test the model on an emulated board."""
    from sayso.demo import demo

    result = demo(output, board, print_stderr if json else print_stdout)
    if json:
        extras = {"training": result.training.as_json(), "sentence": asdict(result.sentence)}
        print_json(result.run.as_json() | extras)
    else:
        print_stdout(f"Understood: {result.sentence.label}\n\nThe keywords on the board:")
        print_stdout(result.run.summary())
        pages = " or ".join(str(output / name) for name in ("demo.html", "timer.html"))
        print_stdout(f"To try your own voice, open {pages} in a browser.")
        print_stdout(
            "Synthetic voices are easier than people. For your own words, see `sayso record`."
        )
    if result.run.mismatches:
        raise SaysoError("the board's results differ from the host's")
