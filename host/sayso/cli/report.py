"""`sayso report`."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.cli.common import (
    Background,
    CorpusPath,
    Device,
    Force,
    Forced,
    ModelPath,
    Pack,
    Sensitivity,
    Wake,
    open_model,
    print_stderr,
    print_stdout,
    select_board,
)


def run_report(
    model: ModelPath,
    corpus: CorpusPath,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The page to write.")
    ] = Path("report.html"),
    background: Background = None,
    board: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Whose limits to show. By default, the board trained for."
        ),
    ] = None,
    device: Device = None,
    pack: Pack = None,
    forced: Forced = False,
    sensitivity: Sensitivity = None,
    wake: Wake = None,
    force: Force = False,
) -> None:
    """Write one HTML page: what a model is worth, why it fails, and what to do next.

    The page works offline. It holds speakers' names and the recordings of the worst mistakes.
    """
    from sayso.evaluation.report import report as write_page

    evaluation = write_page(
        open_model(model, sensitivity, wake),
        corpus,
        output,
        background=background,
        board=select_board(board, device, pack),
        forced=forced,
        title=model.name,
        force=force,
    )
    for line in evaluation.notes:
        print_stderr(line)
    print_stdout(evaluation.summary())
    print_stdout(f"Wrote {output}")
