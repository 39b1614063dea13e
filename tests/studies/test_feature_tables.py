import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.base import limits
from sayso.base.errors import SaysoError
from sayso.studies.classifiers.feature_tables import read_feature_table
from sayso.studies.classifiers.inputs import read_dataset


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tables")

    def write_table(text, name="table.csv"):
        (directory / name).write_text(text, encoding="utf-8", newline="")
        return directory / name

    return write_table


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-2,1\n1.25,3,26\n",
        "0.5000, -2.0000, 1.\n1.2500, 3.0000, 26.\n",
        "\ufeffLetters\r\n\r\npitch;tilt;letter;\r\n0,5;−2;1;\r\n;;;\r\n1,25;3;26,0;\r\n",
        ",pitch,tilt,letter\n0,0.5,-2,1\n1,1.25,3,26\n",
        "5e-01\t-2e+00\t1.000000e+00\n1.25e+00\t3e+00\t2.600000e+01\n",
        "a,b,c\n0.5,-2,1\na,b,c\n1.25,3,26",
    ],
    ids=["plain", "isolet", "spreadsheet", "pandas", "numpy", "joined"],
)
def test_read_feature_table_parses_each_csv_dialect(table, text):
    examples = read_feature_table(table(text))
    assert examples.features.tolist() == [[0.5, -2], [1.25, 3]]
    assert examples.labels == ("1", "26")


def test_read_feature_table_skips_a_header_of_column_indices(table):
    assert read_feature_table(table("0,1,2,3,4\n5,6,7,8,a\n")).labels == ("a",)


@given(st.lists(st.tuples(*[st.floats(-1e15, 1e15)] * 3), min_size=1), st.sampled_from(",;\t"))
def test_feature_values_round_trip_exactly(table, rows, separator):
    text = "".join(separator.join([*map(repr, row), "x"]) + "\n" for row in rows)
    assert read_feature_table(table(text)).features.tolist() == [list(row) for row in rows]


@given(st.text('0123456789,;.-e"\n an', max_size=40))
def test_any_text_yields_finite_features_or_an_error_naming_the_file(table, text):
    try:
        examples = read_feature_table(table(text))
    except SaysoError as error:
        assert "table.csv" in str(error)
    else:
        assert np.isfinite(examples.features).all()
        assert examples.features.shape[0] == len(examples.labels)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,n/a,3,a\n1,2,3,b\n", 'line 1, column 2: "n/a" is not a plain number'),
        ("1,2,a\n1,nan,b\n", 'line 2, column 2: "nan"'),
        ("1,2,a\n,2,b\n", "line 2, column 1: the cell is empty"),
        ("1,2,a\n1,1e200,b\n", "beyond the limit"),
        ("1,2,a\n1,b\n", "line 2: 2 cells, but line 1 has 3"),
        ("x,y,word\n1,2,\n", "line 2: the label, in the last column, is empty"),
        ("1,234;2;a\n5;6;b\n", 'the comma in "1,234" may mark decimals or thousands'),
        ("x,y,word\n", "no rows of numbers"),
    ],
)
def test_invalid_table_is_rejected_with_the_location_and_cause(table, text, message):
    with pytest.raises(SaysoError, match=message):
        read_feature_table(table(text))


def test_table_over_the_row_limit_is_rejected(table, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FEATURE_ROWS", 2)
    with pytest.raises(SaysoError, match="more rows than the limit of 2"):
        read_feature_table(table("1,a\n2,b\n3,c\n"))


TRAIN = "x,y,word\n1,2,go\n3,4,go\n5,6,Stop\n7,8,Stop\n"


def test_test_columns_and_labels_are_matched_to_the_training_table_by_name(table):
    data = read_dataset(table(TRAIN, "train.csv"), table("Y,X,word\n20,10,STOP\n"))
    assert (data.test.tolist(), data.test_classes.tolist()) == ([[10, 20]], [1])


def test_integer_labels_are_sorted_numerically(table):
    path = table("1,10\n2,10\n3,2\n4,2\n")
    assert read_dataset(path, path).classes.tolist() == [1, 1, 0, 0]


def test_read_dataset_reports_rows_present_in_both_sets(table):
    data = read_dataset(table(TRAIN, "train.csv"), table("1,2,go\n9,9,go\n"))
    assert "1 of 2 test rows are also training rows" in data.notes[0]


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (TRAIN, "1,2,left\n", 'the label "left" is not in'),
        (TRAIN, "1,2,3,go\n", "3 features per row, but the training data has 2"),
        (TRAIN, "x,z,word\n1,2,go\n", 'a column "z" where the training table has "y"'),
        ("1,go\n2,go\n", "1,go\n", "only one label"),
        ("1,0.31\n1,0.52\n2,0.73\n", "1,0.31\n", "Is the label in the last column"),
        (TRAIN, "file,word\na.wav,go\n", "two feature tables or two corpora"),
    ],
)
def test_read_dataset_rejects_incompatible_tables(table, train, test, message):
    with pytest.raises(SaysoError, match=message):
        read_dataset(table(train, "train.csv"), table(test))
