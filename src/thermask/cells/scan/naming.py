"""Give the cells of each frame their names. A name never depends on a count of frames."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from thermask.cells.profiles import quantile
from thermask.cells.result import Cell, CellResult
from thermask.frame import Unit

_LEAST_LIKENESS = 0.35
_FRAMES_COMPARED = 3


@dataclass(frozen=True, eq=False)
class Sighting:
    """One cell in one frame.

    Attributes:
        place: A name made of the frame's and the cell's place in it, such as "f07/2".
        off_centre: From -1 at the top (or left) of the frame to 1 at the other edge.
    """

    file: str
    place: str
    cell: Cell
    upright: bool
    unit: Unit
    off_centre: float


class Namer:
    """Takes a scan's frames in order, and gathers each cell's sightings under its name."""

    def __init__(self) -> None:
        self._sightings: dict[str, list[Sighting]] = {}
        self._recent: deque[list[tuple[str, np.ndarray]]] = deque(maxlen=_FRAMES_COMPARED)
        self._beside: dict[tuple[str, int], str] = {}
        self._cut_off: list[tuple[Sighting, tuple[str, int] | None, bool]] = []
        self._files: list[str] = []

    def add(
        self, file: str, stem: str, result: CellResult, planned: list[str]
    ) -> tuple[list[str | None], bool]:
        """Each cell's name (None for one at the edge), and whether the planned names fitted."""
        sightings = _sightings(file, stem, result)
        self._files.append(file)
        first = _first_planned(sightings, len(planned)) if planned else None
        names: list[str | None] = [None] * len(sightings)
        if first is not None:
            names[first : first + len(planned)] = planned
        patterns = [_pattern(one.cell) if one.cell.full_width else None for one in sightings]
        for index, (one, pattern) in enumerate(zip(sightings, patterns, strict=True)):
            if names[index] is None and pattern is not None:
                again = self._seen_before(pattern)
                names[index] = again if again and again not in names else one.place
        self._recent.append(
            [
                (name, pattern)
                for name, pattern in zip(names, patterns, strict=True)
                if name and pattern is not None
            ]
        )
        for earlier, later in pairwise(names):
            if earlier and later:
                self._beside[earlier, 1], self._beside[later, -1] = later, earlier
        for index, (name, one) in enumerate(zip(names, sightings, strict=True)):
            if name:
                self._sightings.setdefault(name, []).append(one)
            else:
                side = 1 if index else -1
                neighbour = names[index - side] if len(names) > 1 else None
                self._cut_off.append(
                    (one, (neighbour, side) if neighbour else None, first is not None)
                )
        return names, first is not None or not planned

    def finish(self) -> dict[str, list[Sighting]]:
        """Every cell's sightings, with the cells at the frames' edges placed where they can be."""
        found = {name: list(sightings) for name, sightings in self._sightings.items()}
        order = {file: index for index, file in enumerate(self._files)}
        known = {
            (order[one.file] + step, fault.kind, fault.electrode + slip)
            for sightings in found.values()
            for one in sightings
            for fault in one.cell.faults
            for step in (-1, 1)
            for slip in (-1, 0, 1)
        }
        for one, position, frame_is_named in self._cut_off:
            index, faults = order[one.file], one.cell.faults
            # Mid-scan, a cell at the edge is another frame's: it matters only for a new fault.
            at_an_end = index in (0, len(order) - 1) and not frame_is_named
            if position in self._beside:
                found[self._beside[position]].append(one)
            elif any((index, fault.kind, fault.electrode) not in known for fault in faults) or (
                at_an_end and not faults
            ):
                found[one.place] = [one]
        return found

    def _seen_before(self, pattern: np.ndarray) -> str | None:
        """The recent cell whose cloth has this pattern, if exactly one has."""
        alike = {
            name
            for frame in self._recent
            for name, other in frame
            if other.shape == pattern.shape and other @ pattern > _LEAST_LIKENESS
        }
        return alike.pop() if len(alike) == 1 else None


def _sightings(file: str, stem: str, result: CellResult) -> list[Sighting]:
    extent = result.labels.shape[1 if result.upright else 0]
    sightings, whole = [], 0
    for index, cell in enumerate(result.cells):
        whole += cell.full_width
        place = whole if cell.full_width else "after" if index else "before"
        off_centre = (cell.x if result.upright else cell.y) / extent * 2 - 1
        sightings.append(
            Sighting(file, f"{stem}/{place}", cell, result.upright, result.frame.unit, off_centre)
        )
    return sightings


def _first_planned(sightings: list[Sighting], planned: int) -> int | None:
    """Which of a frame's cells is the first of those planned. None if that would be a guess."""
    whole = [index for index, one in enumerate(sightings) if one.cell.full_width]
    if len(whole) == planned:
        return whole[0]
    if len(sightings) <= planned:
        return 0 if len(sightings) == planned else None
    # More cells than names: the named ones are those that the frame is plainly centred on.
    places = [one.off_centre for one in sightings]
    spacing = quantile(np.diff(places), 1)
    for first in range(len(places) - planned + 1):
        if abs(places[first] + places[first + planned - 1]) / 2 < 0.25 * spacing:
            return first
    return None


def _pattern(cell: Cell) -> np.ndarray:
    """The cloth's fine grain as a unit vector, without what different cells could share."""
    grain = np.diff(cell.fingerprint, axis=1)
    # Whatever runs along a whole electrode may be a fault, or the sensor's own column pattern.
    grain = grain - grain.mean(axis=0)
    limit = 2 * quantile(np.abs(grain))
    grain = np.nan_to_num(np.clip(grain, -limit, limit)).ravel()
    return grain / (np.linalg.norm(grain) or 1)
