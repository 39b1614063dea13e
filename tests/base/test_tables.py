import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.base import limits
from sayso.base.errors import SaysoError
from sayso.base.tables import read_rows


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    def parse_table(data, name="table.csv"):
        path = tmp_path_factory.getbasetemp() / name
        path.write_bytes(data)
        return list(read_rows(path))

    return parse_table


CELL = st.text(st.characters(categories=["L", "N"], include_characters=' ",\n'), min_size=1)


@given(
    st.lists(st.lists(CELL.map(str.strip).filter(bool), min_size=3, max_size=3), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_rows_round_trip_in_any_dialect(parser, rows, separator, newline, encoding):
    rows = [["file", "word", "speaker"], *rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline).writerows(rows)
    assert [row.cells for row in parser(text.getvalue().encode(encoding))] == rows


@given(st.binary() | st.text(alphabet='a,;"\r\n\0sep=').map(str.encode))
def test_arbitrary_bytes_parse_or_raise_an_error_with_the_path(parser, data):
    try:
        rows = parser(data)
    except SaysoError as error:
        assert "table.csv" in str(error)
    else:
        assert all(any(row.cells) for row in rows)


def test_line_numbers_count_empty_rows_and_multiline_cells(parser):
    rows = parser(b'sep=;\r\n\r\n a ; "b\nc"\r\n;\r\nd;e\r\n')
    assert rows == [(3, ["a", "b\nc"]), (6, ["d", "e"])]


def test_decimal_commas_are_not_separators(parser):
    assert parser(b"1,5;2,5\n3,5;4,5\n")[0].cells == ["1,5", "2,5"]


def test_gzip_is_decompressed_up_to_the_size_limit(parser, monkeypatch):
    assert parser(gzip.compress(b"a,b\n"), "t.csv.GZ") == [(1, ["a", "b"])]
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", 1000)
    with pytest.raises(SaysoError, match="larger than the limit"):
        parser(gzip.compress(b"a,b\n" * 300), "t.csv.gz")


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        ("a,b\nüç,c\n".encode("cp1254"), "t.csv", "line 2: not UTF-8"),
        (b"PK\x03\x04....", "t.xlsx", "workbook"),
        (gzip.compress(b"a,b\n" * 99)[:-9], "t.csv.gz", "truncated"),
        (b'a,b\nc,"d\ne,f\n', "t.csv", "line 2: .*quot"),
    ],
    ids=["code page", "workbook", "truncated gzip", "open quote"],
)
def test_an_unreadable_table_is_rejected_with_its_cause(parser, data, name, message):
    with pytest.raises(SaysoError, match=message):
        parser(data, name)
