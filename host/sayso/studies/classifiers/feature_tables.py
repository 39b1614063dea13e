"""Feature tables: a row of numbers for each example, with its label last."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from sayso.base import limits
from sayso.base.errors import SaysoError
from sayso.base.tables import Row, read_rows
from sayso.studies.classifiers.examples import Examples, Floats

# Squares of larger values, summed over a row, would overflow single precision.
_MAX_VALUE = 1e15
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_INTEGER = re.compile(r"([-+]?\d+)(?:[.,]0*)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


def read_feature_table(path: Path) -> Examples:
    """Read a CSV table with an optional header. ISOLET's labels, such as "26.", become integers."""
    header, rows = _split_header(path, read_rows(path))
    first = next(rows)
    width = _count_cells(first)
    if header is not None and _count_cells(header) != width:
        if len(header.cells) == len(first.cells) and _count_cells(header) > width:
            raise SaysoError(f"{path}, line {first.line}: the label, in the last column, is empty")
        header = None
    # pandas and R write the row index in a first column that has no name.
    start = 1 if header is not None and not header.cells[0] and width > 2 else 0
    parser = _NumberParser(path)
    features: list[Floats] = []
    labels: list[str] = []
    for row in chain([first], rows):
        if header is not None and row.cells == header.cells:
            continue
        if _count_cells(row) != width:
            cause = f"{_count_cells(row)} cells, but line {first.line} has {width}"
            raise SaysoError(f"{path}, line {row.line}: {cause}")
        if len(labels) == limits.MAX_FEATURE_ROWS:
            raise SaysoError(f"{path}: more rows than the limit of {limits.MAX_FEATURE_ROWS:,}")
        features.append(parser.parse_row(row, start, width - 1))
        labels.append(_parse_label(row.cells[width - 1]))
    parser.reject_ambiguous_commas()
    columns = None if header is None else tuple(header.cells[start : width - 1])
    return Examples(np.array(features), tuple(labels), columns)


def _split_header(path: Path, rows: Iterator[Row]) -> tuple[Row | None, Iterator[Row]]:
    """Return the last row before the data (None if there is none), and the data rows."""
    header = None
    for row in rows:
        cells = row.cells[: _count_cells(row) - 1]
        # A first row that is mostly numbers is data. Its bad cells must be reported, not skipped.
        numeric = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        if numeric and 2 * numeric >= len(cells) and not _is_index_header(cells):
            return header, chain([row], rows)
        header = row
    raise SaysoError(f"{path}: no rows of numbers that end in a label")


def _is_index_header(cells: list[str]) -> bool:
    """Return whether `cells` is pandas's header for unnamed columns: 0, 1, 2, 3 and so on."""
    names = cells[1:] if cells[0] == "" else cells
    return len(names) > 3 and names == [str(column) for column in range(len(names))]


def _count_cells(row: Row) -> int:
    """Return the cell count of `row`, without the trailing empty cells that spreadsheets add."""
    return next(width for width in range(len(row.cells), 0, -1) if row.cells[width - 1])


def _parse_label(cell: str) -> str:
    integer = _INTEGER.fullmatch(cell)
    if integer and len(cell) < 20:
        return str(int(integer[1]))
    # numpy.savetxt writes 3 as 3.000000000000000000e+00.
    if re.fullmatch(r"-?\d\.\d+e\+0\d", cell) and float(cell).is_integer():
        return str(int(float(cell)))
    return cell


class _NumberParser:
    """Parses the cells of one table, and checks whether its commas can be decimal marks."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._first_comma: tuple[int, str] | None = None
        self._has_points = False
        self._could_be_thousands = True

    def parse_row(self, row: Row, start: int, stop: int) -> Floats:
        cells = row.cells[start:stop]
        with_comma = [cell for cell in cells if "," in cell]
        if with_comma:
            self._first_comma = self._first_comma or (row.line, with_comma[0])
            self._could_be_thousands &= all(_THOUSANDS.fullmatch(cell) for cell in with_comma)
        self._has_points = self._has_points or any("." in cell for cell in cells)
        values = np.array([_parse_float(cell) for cell in cells])
        for column in np.flatnonzero(~(np.abs(values) <= _MAX_VALUE)):
            cell = cells[column][:40]
            cause = f'"{cell}" is not a plain number' if cell else "the cell is empty"
            if np.isfinite(values[column]):
                cause = f"{cell} is beyond the limit of ±{_MAX_VALUE:g}"
            raise SaysoError(
                f"{self._path}, line {row.line}, column {start + column + 1}: {cause}; "
                "every column but the last, which is the label, must hold numbers"
            )
        return values

    def reject_ambiguous_commas(self) -> None:
        if self._first_comma and (self._has_points or self._could_be_thousands):
            line, cell = self._first_comma
            raise SaysoError(
                f'{self._path}, line {line}: the comma in "{cell}" may mark decimals or '
                "thousands; save the numbers with decimal points and no thousands separator"
            )


def _parse_float(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan
