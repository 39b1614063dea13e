"""`sayso hil`."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.base.errors import SaysoError
from sayso.cli.common import (
    Background,
    CorpusPath,
    Force,
    Forced,
    Json,
    MinAccuracy,
    ModelPath,
    RequiredBoard,
    Seed,
    Sensitivity,
    Wake,
    open_model,
    print_json,
    print_stderr,
    print_stdout,
)
from sayso.cli.interrupts import restore_sigint_handler


def run_hil_command(
    model: ModelPath,
    corpus: CorpusPath,
    board: RequiredBoard,
    port: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="A real board's serial port, or any pyserial URL. Put the model on it first, "
            "with `sayso flash --app hil`.",
        ),
    ] = None,
    forced: Forced = False,
    background: Background = None,
    min_accuracy: MinAccuracy = 0,
    emulators: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="How many to run side by side; one a core if not."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write the board's results as an HTML page."),
    ] = None,
    sensitivity: Sensitivity = None,
    wake: Wake = None,
    force: Force = False,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Stream a corpus to a board, emulated or real, and score its answers.

    Fails if the board and this computer differ in any word, score or time. With `--background`,
    the board also listens to continuous audio, for false alarms and commands caught.
    """
    from sayso.evaluation.hil.harness import run_hil
    from sayso.evaluation.hil.results import HilRun, IncompleteRunError

    def print_results(run: HilRun) -> None:
        for message in run.evaluation.notes:
            print_stderr(message)
        if json:
            print_json(run.as_json())
        else:
            print_stdout(run.summary())
        if report:
            write_report(
                adjusted_model,
                run.evaluation,
                report,
                board=run,
                background=background if run.complete else None,
                forced=forced,
                title=model.name,
                force=force,
            )
            print_stderr(f"Wrote {report}")

    adjusted_model = open_model(model, sensitivity, wake)
    if report:
        from sayso.evaluation.report import check_report_path, write_report

        check_report_path(report, force)
    restore_sigint_handler()
    try:
        run = run_hil(
            adjusted_model,
            corpus,
            board,
            port=port,
            forced=forced,
            background=background,
            emulators=emulators,
            seed=seed,
        )
    except IncompleteRunError as error:
        print_results(error.run)
        raise
    print_results(run)
    if run.mismatches:
        raise SaysoError(f"the board and the host differ in {run.mismatches:,} of the recordings")
    run.evaluation.check_limits(min_accuracy)
