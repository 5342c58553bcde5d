"""Put a frame's cells in order, and give each its position along its row."""

import cmath
from bisect import insort
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from statistics import median

from thermask.cells.layout.grid import CellGrid

_USUAL_SPACING = 1.2  # from one cell's middle to the next, in widths
_EVEN = 0.03  # by which that may differ from one pair of cells to the next
_STUB = 0.5  # of the longest cell


@dataclass(frozen=True, eq=False)
class PlacedCell:
    """A cell's grid, its row, and its position in that row, where a gap counts as cells."""

    grid: CellGrid
    row: int
    position: int


def oriented(grids: list[CellGrid]) -> tuple[list[CellGrid], bool]:
    """The grids, all running from the left or all from the top, and whether it is from the top.

    Their first sides are then the upper ones, or those at the left.
    """
    angle = cmath.phase(sum((grid.middle[-1] - grid.middle[0]) ** 2 for grid in grids)) / 2
    upright = abs(angle) > cmath.pi / 4
    along = cmath.rect(-1 if upright and angle < 0 else 1, angle)
    across = along * (-1j if upright else 1j)
    turned = []
    for grid in grids:
        if ((grid.middle[-1] - grid.middle[0]) / along).real < 0:
            grid = replace(grid, sides=grid.sides[:, ::-1], ends_in_view=grid.ends_in_view[::-1])
        if (sum(grid.spans) / across).real < 0:
            grid = replace(grid, sides=grid.sides[::-1], sides_in_view=grid.sides_in_view[::-1])
        turned.append(grid)
    return turned, upright


def in_order(grids: list[CellGrid]) -> list[PlacedCell]:
    """Row by row from the end where counting starts, and within a row from the first busbar on."""
    if not grids:
        return []
    along = sum(grid.middle[-1] - grid.middle[0] for grid in grids)
    across = 1j * along * (1 if (sum(sum(grid.spans) for grid in grids) / along).imag > 0 else -1)

    def overlap(first: CellGrid, second: CellGrid) -> float:
        """The share of the shorter cell that the other runs beside."""
        (a, b), (c, d) = (
            [(one.middle[end] / along).real for end in (0, -1)] for one in (first, second)
        )
        return (min(b, d) - max(a, c)) / max(min(b - a, d - c), 1e-9)

    def place(grid: CellGrid) -> float:
        return (grid.centre / across).real

    # Stubs come last, or the two parts of one cell would each start a row.
    rows, longest = list[list[CellGrid]](), max(grid.length for grid in grids)
    for grid in sorted(grids, key=lambda grid: (grid.length < _STUB * longest, place(grid))):
        nearest = (sorted(row, key=lambda one: abs(place(one) - place(grid))) for row in rows)
        shared = [max(overlap(grid, other) for other in row[:2]) for row in nearest]
        if max(shared, default=0) > 0.4:
            insort(rows[shared.index(max(shared))], grid, key=place)
        else:
            rows.append([grid])
    rows.sort(key=lambda row: (sum(grid.centre for grid in row) / len(row) / along).real)

    def apart(first: CellGrid, second: CellGrid) -> float:
        """In widths, measured beside the shorter cell, since the other may be cut off."""
        short, long = sorted((first, second), key=lambda grid: grid.length)
        distances = [abs(point - short.centre) for point in long.middle]
        at = distances.index(min(distances))
        steps = short.centre - long.middle[at], short.spans[len(distances) // 2], long.spans[at]
        step, own, other = (abs((one / across).real) for one in steps)
        return float(step / (own * other + 1e-18) ** 0.5)

    steps = [[apart(*pair) for pair in pairwise(row)] for row in rows]
    neighbours = [step for row in steps for step in row if step < 1.6 * _USUAL_SPACING]
    spacing = median(neighbours) if neighbours else _USUAL_SPACING
    placed = []
    for number, (row, between) in enumerate(zip(rows, steps, strict=True), 1):
        moves = (max(int(step / spacing + 0.15), step > spacing / 3) for step in between)
        positions = accumulate(moves, initial=1)
        placed += [PlacedCell(grid, number, at) for grid, at in zip(row, positions, strict=True)]
    return placed


def in_gaps(cells: list[PlacedCell]) -> list[CellGrid]:
    """Where a cell would lie, for each gap that has just the room for one between two like it."""
    at, found = {(cell.row, cell.position): cell.grid for cell in cells}, []
    for (row, position), first in at.items():
        before, between, second, after = (at.get((row, position + n)) for n in (-1, 1, 2, 3))
        if between or not second or first.electrodes != second.electrodes:
            continue
        beside = ((before, first), (after, second))
        steps = [
            abs(one.centre - other.centre) for one, other in beside if one and all(one.ends_in_view)
        ]
        step = abs(second.centre - first.centre) / 2
        is_walkway = steps and abs(step / median(steps) - 1) > _EVEN
        if not is_walkway and all(first.ends_in_view + second.ends_in_view):
            sides = (first.sides + second.sides) / 2
            found.append(replace(first, sides=sides, sides_in_view=(True, True)))
    return found
