"""A matrix of temperatures, found among the titles, labels and totals of an exported table."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from thermask.errors import InputError
from thermask.frame import Frame
from thermask.io.pixels import PixelConverter
from thermask.io.source import Source, readable_frames
from thermask.io.text_tables import parse_number, read_sheets
from thermask.io.units import stated_units

_NO_VALUE = re.compile(r"|[-\u2013\u2014*?]+|n\.?/?a\.?|null|none|#[a-z/0]+[!?]?", re.IGNORECASE)
_DECORATED = re.compile(r"'?[<>~]?\s*([-+\u2212]?[\d.,]+)\s*(?:[°º]?\s?([CFK])|([℃℉])|°)?")
_SUMMARY = re.compile(
    r"(grand |sub)?(total|sum|mean|average|avg|min|max|median|std)", re.IGNORECASE
)
_FRAME_LABEL = re.compile(r"frame\W*\d+", re.IGNORECASE)
_WHOLE = re.compile(r"[-+]?\d+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MOST_LABEL_COLUMNS = 8
_MOST_ROWS_A_COLUMN = 12


@dataclass(frozen=True)
class _Row:
    """A line that is mostly numbers. `values` is NaN for other cells; numbers span start:end."""

    line: int
    cells: list[str]
    values: np.ndarray
    start: int
    end: int


def open_table(path: Path) -> Source:
    sheets = read_sheets(path)
    table = _Table(path, max(sheets, key=lambda rows: sum(map(len, rows))))
    if sum(len(rows) > table.height / 2 for rows in sheets) > 1:
        table.notes.append("has several large sheets, and only the largest is read")

    def frames(converter: PixelConverter) -> Iterator[Frame]:
        told = converter.options.unit or converter.options.scaled
        unit = None if told else table.unit()
        for note in table.notes:
            converter.warn(note)
        return readable_frames(
            path,
            len(table.matrices),
            lambda index: converter.convert(table.matrices[index], unit=unit),
            lambda index: f"frame {index + 1}",
            converter.warn,
        )

    return Source("table of values", frames, len(table.matrices))


def _value(cell: str) -> float | None:
    """A cell's number, also where it reads `21.5 °C` or `>150`."""
    if not cell:
        return None
    number = parse_number(cell)
    if number is None and (found := _DECORATED.fullmatch(cell)):
        return parse_number(found[1])
    return number


def _numeric_row(line: int, cells: list[str]) -> _Row | None:
    try:
        return _Row(line, cells, np.array(list(map(float, cells))), 0, len(cells))
    except ValueError:
        numbers = [_value(cell) for cell in cells]
    places = [i for i, number in enumerate(numbers) if number is not None]
    words = sum(
        number is None and not _NO_VALUE.fullmatch(cell)
        for cell, number in zip(cells, numbers, strict=True)
    )
    if len(places) <= words or _SUMMARY.match(next(filter(None, cells))):
        return None
    return _Row(line, cells, np.array(numbers, float), places[0], places[-1] + 1)


def _counts_up(cells: list[str], *, from_anywhere: bool) -> bool:
    """Whether the cells number the rows or columns."""
    if len(cells) < 2 or not all(len(cell) < 10 and _WHOLE.fullmatch(cell) for cell in cells):
        return False
    first = int(cells[0])
    if first not in (0, 1) and not (from_anywhere and len(cells) > 5):
        return False
    return [int(cell) for cell in cells] == list(range(first, first + len(cells)))


class _Table:
    """Finds the matrix, or the matrices of several frames, in rows of text."""

    def __init__(self, path: Path, lines: list[list[str]]) -> None:
        self._path, self._lines = path, lines
        self.notes: list[str] = []
        numeric = [_numeric_row(i, cells) for i, cells in enumerate(lines, 1) if any(cells)]
        rows = self._matrix_rows([row for row in numeric if row is not None])
        self._decimals = any((row.values[self._start : self._end] % 1 > 0).any() for row in rows)
        blocks = [self._without_column_numbers(block) for block in self._split(rows)]
        if _counts_up([row.cells[self._start] for row in blocks[0]], from_anywhere=self._decimals):
            self._start += 1
        self._rows = [row for block in blocks for row in block]
        self.height = len(blocks[0])
        self._check_shape()
        self._check_marks()
        self.matrices = [self._matrix(block) for block in blocks]
        self._check_size_row([row for row in numeric if row and row.line < rows[0].line])

    def _error(self, cause: str) -> InputError:
        return InputError(self._path, cause)

    def _matrix_rows(self, numeric: list[_Row]) -> list[_Row]:
        """Settle the columns, and keep the rows that fill them."""
        spans: Counter[tuple[int, int]] = Counter()
        for row in numeric:
            spans[row.start, row.end] += (row.end - row.start) ** 2
        if not spans:
            raise self._error("holds no matrix of temperatures")
        self._start, self._end = spans.most_common(1)[0][0]
        width = self._end - self._start
        wide = [row for row in numeric if row.end - row.start > max(width / 2, min(width - 1, 2))]
        first, last = wide[0].line, wide[-1].line
        rows = [row for row in numeric if first <= row.line <= last]
        # A first pixel may be missing in most rows, as in a masked picture.
        self._start = min(row.start for row in rows)
        if all(len(row.cells) >= max(r.end for r in wide[:1] + wide[-1:]) for row in rows):
            shortest = min(len(row.cells) for row in rows)
            self._end = max(self._end, min(shortest, max(row.end for row in rows)))
        after = next((row for row in numeric if row.line == last + 1), None)
        is_last_line = not any(map(any, self._lines[last + 1 :]))
        if len(rows) > 1 and len(rows[-1].cells) < self._end:
            after, is_last_line = rows.pop(), True
        if after and is_last_line:
            self.notes.append(f"the table is cut short: line {after.line} is incomplete")
        return rows

    def _split(self, rows: list[_Row]) -> list[list[_Row]]:
        """One block of rows for each frame."""
        titled, spaced = [], []
        for index, (above, row) in enumerate(pairwise(rows), 1):
            between = self._lines[above.line : row.line - 1]
            if any(map(any, between)) or _FRAME_LABEL.fullmatch(row.cells[0]):
                titled.append(index)
            elif between:
                spaced.append(index)
        cuts = titled or spaced
        blocks = [rows[start:end] for start, end in pairwise([0, *cuts, len(rows)])]
        alike = len({len(block) for block in blocks}) == 1 and len(blocks[0]) > 3
        if cuts and alike and self._starts_again(blocks[0], blocks[1]):
            return blocks
        for index in titled:
            for line in range(rows[index - 1].line + 1, rows[index].line + 1):
                cells = self._lines[line - 1]
                is_repeated_title = cells in self._lines[: rows[0].line - 1]
                if any(cells) and not is_repeated_title and (line < rows[index].line or not alike):
                    if line == rows[index].line and not _FRAME_LABEL.fullmatch(cells[0]):
                        continue
                    text = next(filter(None, cells))[:40]
                    raise self._error(f"line {line} ({text!r}) breaks the matrix of temperatures")
        if any(_FRAME_LABEL.fullmatch(rows[index].cells[0]) for index in titled):
            return blocks
        return [rows]

    def _starts_again(self, block: list[_Row], following: list[_Row]) -> bool:
        """Whether the next block is more like this one's top than like its bottom."""

        def distance(one: _Row, other: _Row) -> float:
            pairs = zip(
                one.values[self._start + 1 :], other.values[self._start + 1 :], strict=False
            )
            return sum(gap for a, b in pairs if math.isfinite(gap := abs(float(a) - float(b))))

        titled = any(map(any, self._lines[block[-1].line : following[0].line - 1]))
        return titled or distance(block[0], following[0]) < distance(block[-1], following[0])

    def _without_column_numbers(self, block: list[_Row]) -> list[_Row]:
        top = block[0].cells[block[0].start : block[0].end]
        if len(block) > 1 and (
            _counts_up(top, from_anywhere=self._decimals)
            or (len(top) > 3 and _counts_up(top[1:], from_anywhere=False))
        ):
            return block[1:]
        return block

    def _check_shape(self) -> None:
        width = self._end - self._start
        if min(width, self.height) < 2 or self.height > _MOST_ROWS_A_COLUMN * width:
            raise self._error(
                f"{self.height} row(s) of {width} number(s) are not a picture; "
                "export one row of temperatures for each row of pixels"
            )

    def _check_marks(self) -> None:
        """Refuse `1,234` beside `999.5`, where a mark would be read as decimal but is not."""
        texts = [" ".join(row.cells[self._start : self._end]) for row in self._rows]
        if not (any("," in text for text in texts) and any("." in text for text in texts)):
            return
        rarer = min(",.", key=lambda mark: sum(text.count(mark) for text in texts))
        for row in self._rows:
            for cell in row.cells[self._start : self._end]:
                if rarer in cell and _THOUSANDS.fullmatch(cell):
                    raise self._error(
                        f"line {row.line}: {cell!r} is ambiguous, since the table has both points "
                        "and commas; save it without thousands separators"
                    )

    def _matrix(self, block: list[_Row]) -> np.ndarray:
        start, end = self._start, self._end
        for row in block:
            if len(row.cells) < end or row.end > end:
                raise self._error(
                    f"line {row.line} has {row.end - start} values, and the others {end - start}"
                )
            for column in np.flatnonzero(np.isnan(row.values[start:end])) + start:
                cell = row.cells[column]
                if _value(cell) is None and not _NO_VALUE.fullmatch(cell):
                    raise self._error(f"line {row.line}: {cell[:40]!r} is not a number")
        matrix = np.array([row.values[start:end] for row in block])
        cells = (cell for row in block for cell in row.cells[start:end])
        if self._decimals or any("." in cell or "," in cell for cell in cells):
            return matrix
        self._check_split_decimals(matrix)
        self._decimals = False
        whole = bool((np.abs(matrix) < 2**31).all())
        return matrix.astype(np.int32) if whole else matrix

    def _check_split_decimals(self, matrix: np.ndarray) -> None:
        """`21,5,21,7` with commas between the cells too reads as twice as many whole numbers."""
        if matrix.shape[1] % 2 or matrix.shape[1] < 6 or not np.isfinite(matrix).all():
            return
        wholes, fractions = matrix[:, ::2], matrix[:, 1::2]
        jump = np.abs(wholes - fractions).mean()
        if 0 <= fractions.min() <= fractions.max() < 1000 and jump > 5 * (
            np.abs(np.diff(wholes)).mean() + 0.2
        ):
            raise self._error(
                "commas seem to mark both decimals and cells; export with semicolons or points"
            )

    def _check_size_row(self, above: list[_Row]) -> None:
        width = self._end - self._start
        for row in above:
            size = [value for value in row.values if not math.isnan(value)]
            if len(size) == 2 and width in size and all(value % 1 == 0 for value in size):
                promised = int(sum(size)) - width
                if promised > self.height:
                    self.notes.append(
                        f"the table is cut short: line {row.line} promises {promised} rows, "
                        f"and there are {self.height}"
                    )

    def unit(self) -> str | None:
        """What the text around the matrix, or in its cells, says that the values are."""
        inside = {row.line for row in self._rows}
        text = [cells for line, cells in enumerate(self._lines, 1) if line not in inside]
        text += [row.cells[: self._start] for row in self._rows[:1]]
        marks = (_DECORATED.fullmatch(cell) for row in self._rows[:3] for cell in row.cells)
        in_cells = {
            found[3] or f"°{found[2]}" for found in marks if found and any(found.groups()[1:])
        }
        units = stated_units([mark] for mark in in_cells) or stated_units(filter(any, text))
        if len(units) > 1:
            raise self._error(f"mentions {' and '.join(sorted(units))}; say which with --unit")
        if not units:
            return None if self._decimals or self.matrices[0].dtype.kind == "i" else self._plain()
        if units == {"kelvin"} and not (self.matrices[0] > 150).any():
            raise self._error("mentions kelvin, but its values are too low for that; give --unit")
        return units.pop()

    def _plain(self) -> str | None:
        """Whole numbers are counts even where a missing one has made them floats."""
        marked = any("." in cell or "," in cell for cell in self._rows[0].cells[self._start :])
        return None if marked else "counts"
