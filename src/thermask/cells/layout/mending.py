"""Mend the regions within cells, once it is known what those hold."""

from dataclasses import replace
from statistics import median

import cv2
import numpy as np

from thermask.cells.classes import BACKGROUND, CLASS_NAMES, CLOTH, ELECTROLYTE
from thermask.cells.layout.find import Layout
from thermask.cells.picture import value_range
from thermask.cells.result import Cell

_LIKE_A_POOL = 1 / 3  # of the way from the pools down to the floor
_EMPTY, _RIM = 255, np.ones((5, 5), np.uint8)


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
