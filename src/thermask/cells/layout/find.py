"""From a picture to its regions and its cells' grids."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import cv2
import numpy as np

from thermask.cells.classes import BACKGROUND, BUSBAR, ELECTROLYTE
from thermask.cells.layout.electrodes import count_electrodes, has_ripple, with_count
from thermask.cells.layout.ends import ended_by_lugs, in_line
from thermask.cells.layout.grid import STATIONS, CellGrid
from thermask.cells.layout.order import PlacedCell, in_gaps, in_order, oriented
from thermask.cells.layout.outlines import find_outlines
from thermask.cells.layout.planes import (
    FIELD,
    FIRST_REGION,
    WORKING_PIXELS,
    normalise,
    planes,
    working_size,
)
from thermask.cells.picture import value_range
from thermask.cells.result import CellOutline
from thermask.io.onnx_runtime import Runtime

_SMALLEST_SIDE = 16
# The widths of cell that the network has learnt, in its own pixels, and one well within them.
_NARROWEST, _WIDEST, _COMFORTABLE = 20, 110, 45
_LEAST_ELECTRODES, _LEAST_BUSBAR_SHARE = 12, 0.7
_FAINTEST_EDGE = 0.1  # of the picture's range, for a region's border to follow it
_LEAST_FIELD = 0.2  # of a gap in a row, for it to hold a cell
_STUBBY = 3.0  # in widths; few cells are so short
_ODD_PITCH = 1.6  # times the usual, or that share of it; perspective does less
# Where a cell is probed: over each busbar and thrice between, from the floor through the pools.
_ACROSS = np.array([-0.045, 0.2, 0.5, 0.8, 1.045])
_ALONG = np.r_[-0.14, -0.02, np.linspace(0.05, 0.95, 12), 1.02, 1.14]


@dataclass(frozen=True, eq=False)
class Layout:
    """A picture's regions, as the network numbers them, and its cells, found or `told`."""

    labels: np.ndarray
    cells: list[PlacedCell]
    upright: bool
    told: bool = False


def find_layout(picture: np.ndarray, network: Runtime) -> Layout | None:
    """None if the picture shows no cells."""
    if min(picture.shape) < _SMALLEST_SIDE:
        return None
    maps = layout_maps(picture, network)
    grids = find_outlines(maps, picture.shape)
    if zoom := _better_zoom(picture, grids):
        again = layout_maps(picture, network, zoom)
        if found := find_outlines(again, picture.shape):
            maps, grids = again, found
    elif _are_stubby(grids):
        # A whole row of very small cells can pass for one cell, and their busbars for its bars.
        again = layout_maps(picture, network, 2.0)
        found = find_outlines(again, picture.shape)
        if len(found) > 2 * len(grids) and not _are_stubby(found):
            maps, grids = again, found
    labels = region_labels(maps, picture)
    grids = [grid for grid in grids if not _is_floor(labels, grid)]
    if not grids:
        return None
    grids, upright = oriented(grids)
    grids = _agreed(grids, count_electrodes(picture, grids))
    grids = ended_by_lugs(picture, labels, grids)
    if not _is_tankhouse(picture, labels, grids):
        return None
    grids = in_line(grids)
    counted = [grid for grid in grids if grid.counted]
    grids = [grid if grid.counted else with_count(grid, counted) for grid in grids]
    cells = in_order(grids)
    if lacking := [grid for grid in in_gaps(cells) if _may_be_a_cell(grid, maps, picture)]:
        cells = in_order(grids + lacking)
    return Layout(labels, cells, upright)


def layout_maps(picture: np.ndarray, network: Runtime, zoom: float = 1.0) -> np.ndarray:
    """The network's maps, which `layout.planes` lists."""
    return network(planes=planes(normalise(picture, working_size(picture.shape, zoom)))[None])[0][0]


def region_labels(maps: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """The class with the highest score at each pixel of the picture.

    The maps are coarse, so a guided filter (He and Sun, 2015) enlarges them: around each place,
    a score is taken to be linear in the picture, and so it has the picture's own edges.
    """

    def around(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (3, 3))

    size, (low, high) = picture.shape[::-1], value_range(picture, 0.02)
    guide = (picture - np.float32(low)) * np.float32(1 / max(high - low, 1e-9))
    small = cv2.resize(guide, maps.shape[:0:-1], interpolation=cv2.INTER_AREA)
    mean = around(small)
    variance = np.maximum(around(small * small) - mean * mean, 0) + _FAINTEST_EDGE**2
    labels, best = np.zeros(picture.shape, np.uint8), np.zeros_like(guide)
    for label, score in enumerate(maps[FIRST_REGION + 1 :] - maps[FIRST_REGION], 1):
        level = around(score)
        shared = around(small * score) - mean * level
        slope = shared / variance
        # The picture guides only as far as it explains the score. A short's edges do not.
        slope *= np.minimum(slope * shared / (around(np.square(score)) - level * level + 0.01), 1)
        score = cv2.resize(slope, size) * guide + cv2.resize(score - slope * small, size)
        np.maximum(labels, (score > best) * np.uint8(label), out=labels)
        np.maximum(best, score, out=best)
    return labels


def _is_floor(labels: np.ndarray, grid: CellGrid) -> bool:
    """A drained cell looks like the floor beside a row, but for a busbar on its other side too."""
    where = grid.points(STATIONS[2:-2], _ACROSS)
    first, *body, second = cv2.remap(labels, where, None, cv2.INTER_NEAREST).tolist()
    lugs = min(first.count(BUSBAR), second.count(BUSBAR)) / len(first)
    filled = sum(len(lane) - lane.count(BACKGROUND) for lane in body) / len(first)
    return not (all(grid.sides_in_view) and lugs > 0.3) and filled <= 0.5


def _may_be_a_cell(grid: CellGrid, maps: np.ndarray, picture: np.ndarray) -> bool:
    """A drained cell shows little of itself, so the network's doubt is enough where one is due."""
    where = grid.points(STATIONS[1:-1], _ACROSS[1:-1]) * (maps.shape[2] / picture.shape[1])
    field = cv2.remap(maps[FIELD], where, None, cv2.INTER_NEAREST, borderValue=-1)
    return bool((field > 0).mean() > _LEAST_FIELD)


def _agreed(outlines: list[CellGrid], grids: list[CellGrid]) -> list[CellGrid]:
    """Cells are built alike, so an odd period is of something other than electrodes."""
    widths = {one: one.width / one.pitch for one in grids if one.counted and all(one.sides_in_view)}
    if len(widths) < 3:
        return grids
    usual = median(widths.values())
    return [
        grid if 1 / _ODD_PITCH <= widths.get(grid, usual) / usual <= _ODD_PITCH else outline
        for outline, grid in zip(outlines, grids, strict=True)
    ]


def _better_zoom(picture: np.ndarray, grids: list[CellGrid]) -> float | None:
    shrunk = np.sqrt(WORKING_PIXELS / picture.size)
    widths = sorted(grid.width * shrunk for grid in grids if all(grid.sides_in_view))
    if not widths:
        return 2.0 if shrunk < 0.7 else None
    if widths[0] < _NARROWEST and shrunk < 0.7:
        return 2.0
    usual = widths[len(widths) // 2]
    return None if 1.3 * _NARROWEST < usual < _WIDEST else min(_COMFORTABLE / usual, 2.0)


def _are_stubby(grids: list[CellGrid]) -> bool:
    whole = [grid.length / grid.width for grid in grids if all(grid.ends_in_view)]
    return bool(whole) and median(whole) < _STUBBY


def _is_tankhouse(picture: np.ndarray, labels: np.ndarray, grids: list[CellGrid]) -> bool:
    """Fences and facades can look like cells, and so can cells in a black-hot picture."""
    where = np.concatenate([grid.points(_ALONG, _ACROSS) for grid in grids])
    classes = cv2.remap(labels, where, None, cv2.INTER_NEAREST, borderValue=BUSBAR)
    classes = classes.reshape(len(grids), len(_ACROSS), -1)
    busbars = (classes[:, [0, -1], 2:-2] == BUSBAR).mean(axis=2)
    pooled = (classes[:, 1:-1][..., [1, -2]] == ELECTROLYTE).all(axis=1).tolist()
    with_busbars, with_pools = [], 0
    for grid, shares, ends in zip(grids, busbars, pooled, strict=True):
        if not all(grid.sides_in_view):
            continue
        if shares.mean() > _LEAST_BUSBAR_SHARE:
            with_pools += all(ends)
            if any(ends) or all(grid.ends_in_view) or (grid.counted and has_ripple(picture, grid)):
                with_busbars.append(grid)
        elif (
            shares.max() > _LEAST_BUSBAR_SHARE
            and all(ends)
            and grid.counted
            and has_ripple(picture, grid)
        ):
            with_busbars.append(grid)  # the bars' idle ends may rest on nothing warm
    middles = where[len(_ACROSS) // 2 :: len(_ACROSS)]
    lanes = cv2.remap(picture, middles, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    low, high = value_range(picture, 0.02)
    levels = ((lanes - low) / (high - low + 1e-9)).tolist()
    pools = median(max(lane[1], lane[-2]) - median(lane[2:-2]) for lane in levels)
    floor = median(min(lane[0], lane[-1]) - median(lane[2:-2]) for lane in levels)
    black_hot = pools < -0.1 and floor > 0.1
    counted = any(grid.counted and grid.electrodes >= _LEAST_ELECTRODES for grid in with_busbars)
    return not black_hot and (counted or with_pools > 1)


def told_layout(
    picture: np.ndarray, network: Runtime, outlines: Sequence[CellOutline], zoom: float
) -> Layout:
    """The layout of cells with known outlines. `zoom` is the frame's size over the picture's."""
    grids = []
    for outline in outlines:
        hull = cv2.convexHull(np.array(outline.corners, np.float32))[:, 0]
        lengths = np.hypot(*(np.roll(hull, -1, axis=0) - hull).T)
        hull = np.roll(
            hull, int(lengths[::2].sum() < lengths[1::2].sum()), axis=0
        )  # long side first
        grid = CellGrid.from_corners((hull + 0.5) / zoom - 0.5, outline.electrodes)
        # The texture's phase follows a lens's distortion, which four corners cannot give.
        [followed] = count_electrodes(picture, [grid])
        grids.append(followed if followed.electrodes == grid.electrodes else grid)
    grids, upright = oriented(grids)
    labels = region_labels(layout_maps(picture, network), picture)
    return Layout(labels, in_order(grids), upright, told=True)
