"""Give the cells of each still their names. A name follows a position, never a count of finds."""

from collections import defaultdict, deque
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from thermask.cells.scan.evidence import Evidence, Sighting
from thermask.cells.scan.likeness import are_alike, pattern

_FRAMES_COMPARED = 3
_CENTRED = 0.3  # of a cell's spacing: how near the frame's middle the named cells' must be
_SLANTED = 0.15  # of that: cells so unevenly spaced are not seen from above


class Namer:
    """Takes a scan's stills in order, and gathers each cell's evidence under its name."""

    def __init__(self) -> None:
        self._evidence: dict[str, Evidence] = defaultdict(Evidence)
        self._recent: deque[list[tuple[str, np.ndarray]]] = deque(maxlen=_FRAMES_COMPARED)
        self._beside: tuple[dict[str, str], dict[str, str]] = {}, {}
        # Cells at a frame's edge, with their neighbour and on which side of it they lie.
        self._waiting: deque[list[tuple[Sighting, str | None, bool, bool]]] = deque()
        self._faults: deque[set[int]] = deque(maxlen=_FRAMES_COMPARED)
        self._gaps: dict[str, str] = {}
        self._frames = 0

    def add(self, sightings: list[Sighting], names: list[str | None]) -> list[str | None]:
        """Take a frame with the names that are known, and give the rest; None is at the edge."""
        named, names = any(names), list(names)
        patterns = [pattern(one.cell) if one.cell.full_width else None for one in sightings]
        for index, (one, grain) in enumerate(zip(sightings, patterns, strict=True)):
            if names[index] is None and grain is not None:
                alike = {
                    name
                    for frame in self._recent
                    for name, other in frame
                    if are_alike(grain, other)
                }
                again = alike.pop() if len(alike) == 1 else None
                names[index] = again if again and again not in names else one.place
        self._recent.append(
            [
                (name, grain)
                for name, grain in zip(names, patterns, strict=True)
                if name and grain is not None
            ]
        )
        at = {
            (one.cell.row, one.cell.position): name
            for one, name in zip(sightings, names, strict=True)
        }
        for (first, earlier), (second, later) in pairwise(zip(sightings, names, strict=True)):
            if earlier and later and first.cell.row == second.cell.row:
                if second.cell.position == first.cell.position + 1:
                    self._beside[True][earlier], self._beside[False][later] = later, earlier
                elif not named and (number := first.place.rpartition("/"))[2].isdigit():
                    self._gaps[earlier] = f"{number[0]}/{int(number[2]) + 1}"
        edges = []
        for name, one in zip(names, sightings, strict=True):
            if name:
                self._evidence[name].add(one)
                continue
            after = one.off_centre > 0
            neighbour = at.get((one.cell.row, one.cell.position + (-1 if after else 1)))
            pictures = {fault: one.picture(fault) for fault in one.cell.faults}
            edges.append((replace(one, picture=pictures.__getitem__), neighbour, after, named))
        self._faults.append(
            {
                fault.electrode
                for name, one in zip(names, sightings, strict=True)
                if name
                for fault in one.cell.faults
            }
        )
        self._waiting.append(edges)
        self._frames += 1
        if len(self._waiting) > 1:
            self._settle(at_an_end=self._frames == 2)
        return names

    def finish(self) -> dict[str, Evidence]:
        """Every cell's evidence. A gap in a row that no frame filled is a cell with none."""
        while self._waiting:
            self._settle(at_an_end=True)
        for neighbour, place in self._gaps.items():
            if neighbour not in self._beside[True]:
                self._evidence.setdefault(place, Evidence())
        return self._evidence

    def _settle(self, *, at_an_end: bool) -> None:
        """Place the oldest frame's edge cells, now that the frame after it is known."""
        known = {
            electrode + slip for frame in self._faults for electrode in frame for slip in (-1, 0, 1)
        }
        for one, neighbour, after, named in self._waiting.popleft():
            faults = one.cell.faults
            if neighbour in self._beside[after]:
                self._evidence[self._beside[after][neighbour]].add(one)
            # Mid-scan, a cell at the edge is another frame's: it matters only for a new fault.
            elif any(fault.electrode not in known for fault in faults) or (
                at_an_end and not named and not faults
            ):
                self._evidence[one.place].add(one)


def planned_names(sightings: list[Sighting], planned: list[str]) -> list[str | None] | None:
    """Each cell's name from those planned for its frame. None if that would be a guess."""
    rows = [list(row) for _, row in groupby(sightings, key=lambda one: one.cell.row)]
    # A row that runs out of the frame is named only if no other is in view from end to end.
    complete = [row for row in rows if any(all(one.cell.ends_in_view) for one in row)] or rows
    spans = [_whole_positions(row) for row in complete]
    if len(complete) > 1 and sum(map(len, spans)) != len(planned):
        if len(planned) % len(complete):
            return None
        spans = [range(len(planned) // len(complete))] * len(complete)
    names: dict[Sighting, str] = {}
    for row, span in zip(complete, spans, strict=True):
        count = len(planned) if len(complete) == 1 else len(span)
        own, planned = planned[:count], planned[count:]
        if (first := _first_planned(row, count)) is None:
            return None
        names |= {
            one: own[index] for one in row if 0 <= (index := one.cell.position - first) < count
        }
    return [names.get(one) for one in sightings]


def _whole_positions(row: list[Sighting]) -> range:
    whole = [one.cell.position for one in row if one.cell.full_width]
    return range(whole[0], whole[-1] + 1) if whole else range(0)


def _first_planned(row: list[Sighting], count: int) -> int | None:
    """The position of the first of so many planned cells. None if that would be a guess."""
    whole, positions = _whole_positions(row), [one.cell.position for one in row]
    if len(whole) == count:
        return whole.start
    if positions[-1] - positions[0] + 1 == count:
        return positions[0]
    inside = [
        one.cell.position for one in row if one.cell.full_width and one.cell.obstacle != "cut off"
    ]
    if len(inside) == count:  # with a gap, either that is a walkway, or one of these has no name
        return inside[0] if inside[-1] - inside[0] + 1 == count else None
    if len(row) < 2:
        return None
    # Otherwise the named ones are those that the frame is plainly centred on, if they fit in it.
    spacing, offset = np.polyfit(positions, [one.off_centre for one in row], 1)
    is_slanted = (
        np.ptp([one.off_centre - spacing * one.cell.position for one in row]) > _SLANTED * spacing
    )
    if spacing <= 0 or (count - 1) * spacing > 2 or is_slanted:
        return None
    first = -offset / spacing - (count - 1) / 2
    return round(first) if abs(first - round(first)) < _CENTRED else None
