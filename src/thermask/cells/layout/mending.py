"""Mend a layout, once it is known what its cells hold."""

from dataclasses import replace
from statistics import median

import cv2
import numpy as np

from thermask.cells.classes import BACKGROUND, CLASS_NAMES, CLOTH, ELECTROLYTE
from thermask.cells.layout.find import Layout
from thermask.cells.layout.grid import CellGrid
from thermask.cells.layout.order import in_gaps, in_order
from thermask.cells.picture import value_range
from thermask.cells.result import Cell

_LIKE_A_POOL = 1 / 3  # of the way from the pools down to the floor
_NARROWEST = 0.88  # of the width of the cells beside it
_EMPTY, _RIM = 255, np.ones((5, 5), np.uint8)


def without_walkways(layout: Layout, cells: list[Cell]) -> Layout | None:
    """The floor between two sections passes for an empty cell. None if there is no such thing."""
    grids = [one.grid for one in layout.cells]
    empty = [grid for grid, cell in zip(grids, cells, strict=True) if cell.state == "empty"]
    full = [grid for grid in grids if grid not in empty and all(grid.sides_in_view)]

    def is_walkway(grid: CellGrid) -> bool:
        nearest = sorted(full, key=lambda other: abs(other.centre - grid.centre))[:2]
        slots = in_gaps(in_order([other for other in grids if other is not grid]))
        is_due = any(abs(slot.centre - grid.centre) < grid.width / 2 for slot in slots)
        return not is_due and grid.width < _NARROWEST * min(
            (one.width for one in nearest), default=0
        )

    walkways = list(filter(is_walkway, empty))
    kept = [grid for grid in grids if grid not in walkways]
    return replace(layout, cells=in_order(kept)) if walkways else None


def mended(layout: Layout, picture: np.ndarray, cells: list[Cell]) -> Layout:
    """A cell in plain view has no floor in it, and an empty one no cloth.

    The latter is electrolyte where it is as warm as the working cells' pools.
    """
    inside = np.zeros(picture.shape, np.uint8)
    for one, cell in zip(layout.cells, cells, strict=True):
        if cell.state == "empty" or cell.obstacle in (None, "unclear"):
            outline = np.concatenate([one.grid.sides[0], one.grid.sides[1, ::-1]])
            fill = _EMPTY if cell.state == "empty" else CLOTH
            cv2.fillPoly(inside, [outline.round().astype(np.int32)], (fill,))
    holes = cv2.erode(inside, _RIM) == CLOTH
    layout = replace(
        layout, labels=np.maximum(layout.labels, holes.view(np.uint8) * np.uint8(CLOTH))
    )
    if all(cell.state != "empty" for cell in cells):
        return layout
    doubted = (inside == _EMPTY) & np.isin(layout.labels, (BACKGROUND, CLOTH))
    labels = np.where(doubted, np.uint8(BACKGROUND), layout.labels)
    pools = [cell.regions.get(CLASS_NAMES[ELECTROLYTE]) for cell in cells if cell.state == "live"]
    if means := [pool.mean for pool in pools if pool]:
        floor, level = value_range(picture, 0.02)[0], median(means)
        warm = np.abs(cv2.blur(picture, (5, 5)) - level) < _LIKE_A_POOL * (level - floor)
        labels[doubted & warm] = ELECTROLYTE
    return replace(layout, labels=labels)
