"""Rows of text from CSV, TSV and XLSX files, and CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from thermask.errors import InputError
from thermask.io.limits import MAX_TABLE_BYTES, check_file


def read_rows(path: str | Path) -> list[list[str]]:
    """Every row as stripped text, without trailing empty cells; a blank line gives `[]`."""
    path = Path(path)
    check_file(path, MAX_TABLE_BYTES)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(path, "not UTF-8 text; save it as CSV UTF-8") from error
    delimiter = max("\t;,", key=text.count)
    return [_trimmed(row) for row in csv.reader(io.StringIO(text), delimiter=delimiter)]


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def write_csv(
    target: TextIO | str | Path, header: Sequence[str] | None, rows: Iterable[Iterable[object]]
) -> None:
    """Write to an open text file, or straight to a path. None becomes an empty cell.

    Text that a spreadsheet would run as a formula gets a leading apostrophe; numbers do not.
    """
    if isinstance(target, str | Path):
        with Path(target).open("w", encoding="utf-8", newline="") as file:
            write_csv(file, header, rows)
        return
    writer = csv.writer(target)
    if header is not None:
        writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    if not isinstance(cell, str | Path):
        return cell
    text = str(cell)
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if risky and parse_number(text) is None else text


def parse_number(text: str) -> float | None:
    """The number in a cell, with a decimal point or a decimal comma; None if it holds none."""
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
