"""`sayso recognize` and `sayso spot`."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.base.errors import SaysoError
from sayso.cli.common import (
    Forced,
    Json,
    ModelPath,
    Sensitivity,
    Wake,
    open_model,
    print_json,
    print_stderr,
    print_stdout,
)

if TYPE_CHECKING:
    from sayso.engine import Result

Files = Annotated[list[str], typer.Argument(metavar="FILE...", help="Recordings.")]


def run_recognize(
    model: ModelPath,
    files: Files,
    forced: Forced = False,
    sensitivity: Sensitivity = None,
    json: Json = False,
) -> None:
    """Print the word that each recording contains, if any."""
    from sayso import audio, engine

    loaded = open_model(model, sensitivity)
    rate = loaded.sample_rate
    _print_results(
        files,
        lambda path: [engine.recognize(loaded, audio.read_audio(path, rate), forced, rate)],
        None if json else lambda result: _format_result(result) if result.word else "no word",
    )


def run_spot(
    model: ModelPath,
    files: Files,
    sensitivity: Sensitivity = None,
    wake: Wake = None,
    json: Json = False,
) -> None:
    """List the commands in recordings of any length, with their times."""
    from sayso import audio, engine

    loaded = open_model(model, sensitivity, wake)
    rate = loaded.sample_rate
    _print_results(
        files,
        lambda path: engine.spot(loaded, audio.stream_audio(path, rate), rate),
        None if json else lambda r: f"{r.start:.2f} to {r.end:.2f} s: {_format_result(r)}",
    )


def _format_result(result: "Result") -> str:
    return f"{result.label} (confidence {result.confidence})" if result.word else result.label


def _print_results(
    files: list[str],
    detect: Callable[[Path], Iterable["Result"]],
    format_line: Callable[["Result"], str] | None,
) -> None:
    """Print each result, or one JSON list if `format_line` is None. Continue after a bad file."""
    rows = []
    failed = False
    for file in files:
        try:
            result = None
            for result in detect(Path(file)):
                if format_line:
                    print_stdout(f"{file}: {format_line(result)}")
                else:
                    rows.append({"file": file, **asdict(result)})
            if result is None:
                print_stderr(f"{file}: no commands")
        except SaysoError as error:
            print_stderr(f"Error: {error}")
            failed = True
    if not format_line:
        print_json(rows)
    if failed:
        raise typer.Exit(1)
