import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thermask import InputError
from thermask.io.text_tables import parse_number, read_rows, write_csv

ROWS = [["file", "cell", "note"], ["a 1.png", "7", "hot, wet; check"], [], ["b.png", "8"]]


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_any_delimiter(save, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([*row, ""] if row else row for row in ROWS)
    assert read_rows(save("a.csv", text.getvalue())) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_names_survive_their_encoding(save, encoding):
    path = save("a.csv", "file,cell\na.png,Süd 三号\n".encode(encoding))
    assert read_rows(path) == [["file", "cell"], ["a.png", "Süd 三号"]]


def test_a_code_page_is_never_guessed(save):
    with pytest.raises(InputError, match="save it as CSV UTF-8"):
        read_rows(save("a.csv", "file,cell\na.png,Süd\n".encode("cp1252")))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_binary_is_refused(save, name):
    with pytest.raises(InputError, match=name):
        read_rows(save(name, b"\xd0\xcf\x11\xe0" + bytes(range(256))))


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1,5", 1.5),
        ("\N{MINUS SIGN}2.5", -2.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234,5", 1234.5),
        ("1_2", None),
        ("1,2,3", None),
        ("", None),
    ],
)
def test_parse_number(text, number):
    assert parse_number(text) == number


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    text = io.StringIO()
    write_csv(text, ["=a"], [["=1+1", "@x", " +cmd", "-3.5", -2, None, "plain"]])
    assert text.getvalue().splitlines() == ["'=a", "'=1+1,'@x,' +cmd,-3.5,-2,,plain"]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('ab ,;"\n\té槽', min_size=1).map(lambda s: f"x{s}x"), min_size=2))
def test_what_is_written_is_read_back(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    header = [f"column {i}" for i in range(len(cells))]
    write_csv(path, header, [cells])
    assert read_rows(path) == [header, cells]
