"""What a scan is expected to show: which cells each frame holds, by a manifest or by file names."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Literal

Side = Literal["left", "right", "top", "bottom"]
MAX_CELLS_IN_FRAME = 20
_LONGEST_GAP = 100  # a wider jump in the numbers is another bank, not missing frames
_NAME = re.compile(r"([^\W\d_]*)(\d{1,6})")
_LISTED = re.compile(r"(?:^|[\W_])(cells?)[\s_-]*(.+)$", re.IGNORECASE)
_RANGE = re.compile(r"(?:^|[\s_])(([^\W\d_]+)\d+-\2\d+)$")


@dataclass(frozen=True)
class PlannedCell:
    """A named cell. Sides are as its frames show them.

    Attributes:
        count_from: The end at which electrode 1 lies; None for the left or top.
    """

    name: str
    row: str = ""
    count_from: Side | None = None
    inlet: Side | None = None
    electrodes: int | None = None


@dataclass
class Plan:
    """`frames` lists each file's cells from the top (or left); `cells` holds all that are due."""

    frames: dict[str, list[str]] = field(default_factory=dict)
    cells: dict[str, PlannedCell] = field(default_factory=dict)
    from_manifest: bool = False

    def match(self, files: list[Path]) -> tuple[dict[Path, list[str]], list[str]]:
        """The names for each file that is listed, and the listed files that are absent."""
        present = {plain_spelling(key): file for file in files for key in (file.stem, file.name)}
        names, absent = {}, []
        for listed, cells in self.frames.items():
            file = present.get(plain_spelling(PureWindowsPath(listed).name))
            if file:
                names[file] = cells
            else:
                absent.append(listed)
        return names, absent


def plain_spelling(text: str) -> str:
    """The form in which two spellings of one name are equal, whatever their case and encoding."""
    return unicodedata.normalize("NFKC", text).casefold()


def name_range(first: str, last: str) -> list[str]:
    """A7 to A9 as A7, A8, A9, in either direction. Empty if the two make no range."""
    start, end = _NAME.fullmatch(first), _NAME.fullmatch(last)
    if not start or not end or end[1] not in ("", start[1]):
        return []
    low, high = int(start[2]), int(end[2])
    digits = min(len(start[2]), len(end[2]))
    step = 1 if high >= low else -1
    if abs(high - low) > _LONGEST_GAP:
        return []
    return [f"{start[1]}{number:0{digits}d}" for number in range(low, high + step, step)]


def names_in_file_name(stem: str) -> list[str]:
    """The cells of `A12-A14`, `cells_12-14`, `cells_A1_A2_A3` or `cell_B7`; else none."""
    listed, plain = _LISTED.search(stem), _RANGE.search(stem)
    text = listed[2] if listed else plain[1] if plain else ""
    names = name_range(*text.split("-")) if text.count("-") == 1 else re.split(r"[\s_,+-]+", text)
    if not all(map(_NAME.fullmatch, names)) or len(set(names)) != len(names):
        return []
    # The number in `cells_0007` counts frames.
    counts_frames = listed and listed[1].lower() == "cells" and len(names) == 1
    return [] if counts_frames or len(names) > MAX_CELLS_IN_FRAME else names


def plan_from_file_names(files: list[Path]) -> Plan:
    """Letters name the row. A number skipped within a row is a cell that was not seen."""
    plan = Plan({file.name: names for file in files if (names := names_in_file_name(file.stem))})
    rows: dict[str, dict[int, str]] = {}
    for names in plan.frames.values():
        for parts in filter(None, map(_NAME.fullmatch, names)):
            rows.setdefault(parts[1], {})[int(parts[2])] = parts[0]
            plan.cells[parts[0]] = PlannedCell(parts[0], parts[1])
    for row, known in rows.items():
        ordered = [known[number] for number in sorted(known)]
        for first, last in pairwise(ordered):
            plan.cells |= {name: PlannedCell(name, row) for name in name_range(first, last)[1:-1]}
    return plan
