"""`sayso doctor`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.common import (
    BoardName,
    Json,
    format_table,
    print_json,
    print_stderr,
    print_stdout,
    select_board,
)

if TYPE_CHECKING:
    from sayso.flashing.doctor import Diagnosis


def run_doctor(
    port: Annotated[str, typer.Option(metavar="URL", help="The board's serial port.")],
    board: BoardName = None,
    json: Json = False,
) -> None:
    """Test a flashed board's clock, microphone, load and arithmetic, and print a summary.

    It works with any firmware from `sayso flash`. `--board` only sets the baud rate, which is
    otherwise detected. The exit status is 1 if a check fails.
    """
    from sayso.flashing.doctor import doctor

    chip = select_board(board, None, None)
    diagnosis = doctor(port, baud=chip.baud if chip else None, on_note=print_stderr)
    if json:
        print_json(asdict(diagnosis) | {"passed": diagnosis.passed})
    else:
        print_stdout(_format_diagnosis(diagnosis))
    if not diagnosis.passed:
        raise typer.Exit(1)


def _format_diagnosis(diagnosis: "Diagnosis") -> str:
    capacity = diagnosis.max_model_bytes
    store = f"model store of {capacity:,} bytes" if capacity else "no model store"
    rows = [[check.status, check.name, check.summary] for check in diagnosis.checks]
    advice = [f"{check.name}: {check.advice}" for check in diagnosis.checks if check.advice]
    return "\n".join(
        [
            diagnosis.host,
            f"{diagnosis.board}, {diagnosis.app} firmware, model {diagnosis.model_id}, {store}",
            f"{diagnosis.baud} baud, peak stack of {diagnosis.stack_peak_bytes:,} bytes",
            "",
            *format_table(rows, text_columns=3),
            "",
            *(advice or ["No check found a fault."]),
        ]
    )
