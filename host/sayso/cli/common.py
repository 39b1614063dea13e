"""Options that several commands share, and output helpers. This module must import quickly."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sayso.base.errors import UsageError
from sayso.base.keywords import escape_controls

if TYPE_CHECKING:
    from sayso.model import Model
    from sayso.targets.boards import Board
    from sayso.toolchain.firmware import App

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `sayso train`.")]
CorpusPath = Annotated[
    Path,
    typer.Argument(
        metavar="CORPUS", help="A directory per word, a CSV manifest, or another tool's export."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value instead of text.")]
Forced = Annotated[
    bool, typer.Option("--forced", help="Turn rejection off: the nearest word always wins.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seed of every random choice.")]
Background = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Speech and noise without commands, searched recursively."),
]
Sensitivity = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[WORD=]0..100",
        help="Higher detects more commands, with more false alarms. Training calibrates for 50. "
        "Repeat it, as in `stop=70`, to offset one word further.",
    ),
]
Wake = Annotated[
    str | None,
    typer.Option(
        metavar="WORD", help='One of the words, which opens a window for the others; "" for none.'
    ),
]
Name = Annotated[
    str,
    typer.Option(
        "--name",
        metavar="NAME",
        help="Prefix of the model's C identifiers, so that one firmware can have several models.",
    ),
]
Force = Annotated[
    bool, typer.Option("--force", help="Also replace files that you wrote or edited.")
]
ForceKeywordLoss = Annotated[
    bool, typer.Option("--force", help="Replace the output file even if that loses its keywords.")
]
MinAccuracy = Annotated[
    float, typer.Option(min=0, max=1, metavar="0..1", help="Fail under this accuracy.")
]
_BOARD = typer.Option(metavar="NAME", help="One of `sayso boards`, or your port's directory.")
EncoderSize = Annotated[
    Literal["small", "compact", "medium", "large"] | None,
    typer.Option(
        case_sensitive=False,
        help="Encoder size. By default the largest that fits the board, or else medium.",
    ),
]
BoardName = Annotated[str | None, _BOARD]
RequiredBoard = Annotated[str, _BOARD]
AppName = Annotated[
    Literal["listen", "hil", "teach"] | None,
    typer.Option(
        help="Listen to the board's microphone (the default if it has one, for a tuned model), "
        "answer `sayso hil --port`, or listen and also learn words from `sayso teach --port`."
    ),
]
Device = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Instead of a board, a Cortex-M chip by its CMSIS name, or any chip as in "
        "`core=rv32imc,clock=160MHz,flash=4MB,ram=400kB`.",
    ),
]
Microphone = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The computer's microphone, by a number or name from `python -m sounddevice`.",
    ),
]
Pack = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The `.pack` or `.pdsc` that describes the device."),
]


def select_board(board: str | None, device: str | None, pack: Path | None) -> "Board | None":
    if board is not None and device is not None:
        raise UsageError("give either --board or --device")
    if device is not None:
        from sayso.targets.devices import find_device

        return find_device(device, pack)
    if pack is not None:
        raise UsageError("--pack requires --device")
    from sayso.targets.boards import get_board

    return None if board is None else get_board(board)


def select_app(name: str | None, board: "Board", model: "Model") -> "App":
    from sayso.toolchain.firmware import HIL, LISTEN, create_enrollment_app, select_default_app

    if name == "teach" or (name is None and not model.known_words and board.word_store_bytes):
        return create_enrollment_app(board, model)
    app = select_default_app(board, model) if name is None else {"listen": LISTEN, "hil": HIL}[name]
    if board.microphone and model.method == "itakura" and name != "hil":
        consequence = (
            "triggers on speech" if app == LISTEN else "does not listen, unless --app listen"
        )
        print_stderr(
            f"Itakura templates are for push-to-talk, so this firmware {consequence}. "
            "For one that listens well, train with --method tuned."
        )
    return app


def open_model(
    path: Path, sensitivity: Sequence[str] | None = None, wake: str | None = None
) -> "Model":
    from sayso.model.file import load_model

    overall, keyword_sensitivities = None, {}
    for argument in sensitivity or ():
        keyword, separator, digits = argument.rpartition("=")
        try:
            value = int(digits)
        except ValueError:
            raise UsageError(
                f"--sensitivity takes an integer from 0 to 100, or WORD=NUMBER, not {argument!r}"
            ) from None
        if separator:
            keyword_sensitivities[keyword] = value
        else:
            overall = value
    return load_model(path).adjusted(overall, wake, word_sensitivities=keyword_sensitivities)


def print_json(value: object) -> None:
    print_stdout(json.dumps(value, indent=2, allow_nan=False))


def format_table(rows: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    """Return the lines of a table, right-aligning the columns after the first `text_columns`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def print_stdout(text: str) -> None:
    """Print a result, with control characters escaped."""
    print(escape_controls(text), flush=True)


def print_stderr(text: str) -> None:
    """Print a diagnostic, with control characters escaped."""
    print(escape_controls(text), file=sys.stderr, flush=True)
