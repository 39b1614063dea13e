"""Tables on the terminal and in CSV files, for the two studies."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from sayso.base.errors import UsageError
from sayso.base.files import write_file_atomically
from sayso.base.outputs import check_replaceable, guard_result_file
from sayso.cli.common import format_table, print_stdout

CsvPath = Annotated[
    Path | None, typer.Option("--csv", metavar="FILE", help="Also write every row to this file.")
]


def check_output(
    path: Path | None, suffixes: Sequence[str], inputs: Sequence[Path], force: bool
) -> None:
    """Reject, before a long run, a `path` with none of `suffixes`, an input or a user's file."""
    if path is None:
        return
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: give a file name that ends in {' or '.join(suffixes)}")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UsageError(f"{path}: this is an input; give another name for the results")
    check_replaceable(path, force)


def write_csv(
    path: Path, rows: Sequence[Mapping[str, object]], excluded_key: str, force: bool
) -> None:
    """Write `rows` with a column for each key except `excluded_key`, whose value is nested."""
    text = io.StringIO()
    columns = dict.fromkeys(key for row in rows for key in row if key != excluded_key)
    writer = csv.DictWriter(text, list(columns), extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    with guard_result_file(path, force):
        write_file_atomically(path, text.getvalue())


def print_table(title: str, rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """Print `title` and `rows`, right-aligning the columns after the first `text_columns`."""
    print_stdout("\n  ".join([title, *format_table(rows, text_columns)]) + "\n")


def to_percent(fraction: float | None, decimals: int = 2) -> str:
    return "" if fraction is None else f"{fraction:.{decimals}%}"
