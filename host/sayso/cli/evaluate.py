"""`sayso eval`."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.base.errors import UsageError
from sayso.cli.common import (
    Background,
    CorpusPath,
    Forced,
    Json,
    MinAccuracy,
    ModelPath,
    Seed,
    Sensitivity,
    Wake,
    open_model,
    print_json,
    print_stderr,
    print_stdout,
)


def run_eval(
    model: ModelPath,
    corpus: CorpusPath,
    forced: Forced = False,
    noise: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Recordings of noise to add to each take.")
    ] = None,
    snr: Annotated[
        float | None,
        typer.Option(metavar="DB", min=-60, max=120, help="Its signal-to-noise ratio."),
    ] = None,
    background: Background = None,
    rooms: Annotated[
        bool,
        typer.Option("--rooms", help="Also count the commands caught amid talk, noise and echoes."),
    ] = False,
    sensitivity: Sensitivity = None,
    wake: Wake = None,
    min_accuracy: MinAccuracy = 0,
    min_caught: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="0..1", help="Fail under this share caught in continuous audio."
        ),
    ] = None,
    max_false_alarms: Annotated[
        float | None,
        typer.Option(min=0, metavar="N", help="Fail over this many an hour of `--background`."),
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Score a model on recordings, on this computer.

    With `--background`, also count its false alarms there, and the commands that it catches at the
    same threshold in continuous audio.
    """
    from sayso import evaluation

    if background is None and (min_caught, max_false_alarms) != (None, None):
        raise UsageError("--min-caught and --max-false-alarms need --background")
    result = evaluation.evaluate(
        open_model(model, sensitivity, wake),
        corpus,
        forced=forced,
        noise=noise,
        snr=snr,
        background=background,
        rooms=rooms,
        streaming=not json,
        seed=seed,
    )
    for message in result.notes:
        print_stderr(message)
    if json:
        print_json(result.as_json())
    else:
        print_stdout(result.summary())
    result.check_limits(min_accuracy, min_caught, max_false_alarms)
