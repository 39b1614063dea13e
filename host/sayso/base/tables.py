"""Readers for CSV files as spreadsheets save them, and for JSON Lines."""

import csv
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sayso.base import limits
from sayso.base.errors import SaysoError

# The earlier separator wins a tie, since commas also occur inside cells (1,5;2,5).
_SEPARATORS = "\t;|,"
_SAMPLE_CHARACTERS = 1 << 18
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?(?=[\r\n])', re.IGNORECASE)
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Row(NamedTuple):
    """A row's cells, stripped of whitespace, and its 1-based line number."""

    line: int
    cells: list[str]


def read_rows(path: Path) -> Iterator[Row]:
    """Yield the non-empty rows of the table at `path`, including any title and header.

    The file is Unicode, may be gzipped, and separates cells by commas, semicolons, tabs or bars.
    """
    text = read_text(path)
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        sample = text[:_SAMPLE_CHARACTERS]
        separator = max(_SEPARATORS, key=lambda candidate: _count_regular_rows(sample, candidate))
    line = 1
    try:
        for lines_read, cells in _parse_csv(text, separator, strict=True):
            if any(cells):
                yield Row(line, cells)
            line = lines_read + 1
    except csv.Error as error:
        raise SaysoError(
            f"{path}, line {line}: invalid CSV or an unbalanced quotation mark ({error})"
        ) from error


def read_json_lines(path: Path) -> Iterator[Row]:
    """Yield a JSON Lines file as a table: a row of keys, then a row of values per object."""
    objects = {}
    for line, text in enumerate(re.split(r"\r\n?|\n", read_text(path)), start=1):
        try:
            if text.strip():
                objects[line] = {**json.loads(text)}
        except (ValueError, TypeError, RecursionError) as error:
            raise SaysoError(f"{path}, line {line}: not a JSON object") from error
    keys = list(dict.fromkeys(key for item in objects.values() for key in item))
    yield Row(1, keys)
    for line, item in objects.items():
        yield Row(line, [_format_json_cell(item.get(key)) for key in keys])


def _format_json_cell(value: object) -> str:
    if isinstance(value, dict):
        return json.dumps(value)
    return "" if value is None else str(value).strip()


def read_text(path: Path, expected_format: str = "CSV UTF-8") -> str:
    """Read a text file in UTF-8, UTF-16 or UTF-32, gzipped if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(limits.MAX_TABLE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SaysoError(f"{path}: the gzip file is truncated or corrupt") from error
    except OSError as error:
        raise SaysoError(f"{path}: cannot read: {error.strerror}") from error
    if len(data) > limits.MAX_TABLE_BYTES:
        raise SaysoError(f"{path}: larger than the limit of {limits.MAX_TABLE_BYTES // 10**6} MB")
    if data.startswith(_WORKBOOK_MAGIC):
        raise SaysoError(f'{path}: a workbook or archive, not text; save it as "{expected_format}"')
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        # Guessing a legacy code page could silently misspell keywords.
        line = data.count(b"\n", 0, error.start) + 1
        raise SaysoError(
            f'{path}, line {line}: not UTF-8 text; save it as "{expected_format}"'
        ) from error


def _parse_csv(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    for cells in reader:
        yield reader.line_num, [cell.strip() for cell in cells]


def _count_regular_rows(sample: str, separator: str) -> int:
    """Return how many of the first 100 rows have the most frequent cell count above 1."""
    try:
        widths = Counter(len(cells) for _, cells in islice(_parse_csv(sample, separator), 100))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)
