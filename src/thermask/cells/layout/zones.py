"""Paint the layout into a map of zones: one number for each busbar, cloth and pool."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numba import njit

from thermask.cells.classes import BACKGROUND, BUSBAR, CLOTH, ELECTROLYTE
from thermask.cells.layout.bend import Straightened
from thermask.cells.layout.busbars import Busbar, Busbars
from thermask.cells.layout.edges import trace_edge
from thermask.cells.layout.electrodes import Ends, gaps_beside
from thermask.cells.layout.ends import Pool, wall_width
from thermask.cells.layout.gaps import Gap
from thermask.cells.profiles import quantile, span


@dataclass(frozen=True)
class CellZones:
    """The zone numbers of one cell."""

    cloth: int
    busbars: list[int]
    pools: list[int]


class ZoneMap:
    """`zones` numbers every pixel (0 is the background); `classes[zone]` is its region class."""

    def __init__(self, picture: np.ndarray, view: Straightened, busbars: Busbars) -> None:
        self._picture, self._view, self._busbars = picture, view, busbars
        self._rows = np.arange(len(view.pixels), dtype=np.float64)
        self._busbar_zones: dict[Busbar | None, int] = {}
        self.zones = np.zeros(picture.shape, np.int32)
        self.classes = [BACKGROUND]

    def paint(self, gaps: list[Gap], ends: Ends) -> list[CellZones]:
        """Paint the whole frame. What is painted first stays."""
        for band, (start, stop) in ends.items():
            zone = self._busbar_zones[band] = self._new_zone(BUSBAR)
            shear = gaps_beside(band, gaps)[0].shear
            row = (band.top + band.bottom) / 2
            left, right = (shear.x(shear.u(end.x, row), self._rows) for end in (start, stop))
            self._fill(zone, band.top_edge, band.bottom_edge, left, right)
        cells = [self._paint_cell(gap) for gap in gaps]
        self._paint_corners(gaps, ends)
        return cells

    def _new_zone(self, region_class: int) -> int:
        self.classes.append(region_class)
        return len(self.classes) - 1

    def _fill(
        self,
        zone: int,
        top: np.ndarray,
        bottom: np.ndarray,
        left: np.ndarray,
        right: np.ndarray,
        brighter_than: float = -np.inf,
    ) -> None:
        view, limits = self._view, (top, bottom, left, right, float(brighter_than))
        _fill(self.zones, zone, self._picture, view.origin, view.stretch, *limits)

    def _paint_cell(self, gap: Gap) -> CellZones:
        width, pitch = self._picture.shape[1], self._busbars.pitch
        top = gap.above.bottom_edge if gap.above else np.full(width, gap.top - 1)
        bottom = gap.below.top_edge if gap.below else np.full(width, gap.bottom + 1)
        rows = slice(max(int(gap.top) - 1, 0), int(gap.bottom) + 3)
        cloth_edges, pool_edges = [], []
        for end, pool in enumerate(gap.pools):
            u = pool.inner if pool else self._open_end(gap, end)
            edge = gap.shear.x(u, self._rows)
            if pool:
                step = max(pool.level - gap.level, 0.05 * self._busbars.contrast) * (
                    1 if end else -1
                )
                across = self._view.seen[rows].T
                edge[rows] = trace_edge(across, edge[rows], 0.9 * pitch, step, 3)
            pool_edges.append(edge)
            cloth_edges.append(edge + (pool.cloth - pool.inner if pool else 0))

        levels = span(self._busbars.row_levels, gap.top + 0.5, gap.bottom - 0.5)
        walls = [
            wall_width(inward, gap.level, self._busbars.contrast, 0.2 * gap.height) if band else 0
            for inward, band in ((levels, gap.above), (levels[::-1], gap.below))
        ]
        cloth = self._new_zone(CLOTH)
        self._fill(cloth, top + walls[0], bottom - walls[1], *cloth_edges)
        pools = []
        for end, pool in enumerate(gap.pools):
            if pool:
                pools.append(self._new_zone(ELECTROLYTE))
                sides = self._pool_sides(gap, pool, end, pool_edges[end])
                self._fill(pools[-1], top, bottom, *sides, (pool.level + pool.floor) / 2)
        bands = [self._busbar_zones[band] for band in (gap.above, gap.below) if band]
        return CellZones(cloth, bands, pools)

    def _open_end(self, gap: Gap, end: int) -> float:
        """Where cloth with no pool beside it ends: with the teeth, or beyond the frame."""
        u, last = (gap.start, gap.stop)[end], self._picture.shape[1] - 1
        cut_off = min(u, last - u) < 2.5 * self._busbars.pitch
        return (2 * last if end else -last) if cut_off else u

    def _pool_sides(
        self, gap: Gap, pool: Pool, end: int, inner: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        slack = max(3.0, self._busbars.pitch)
        outer = gap.shear.x(pool.outer + (slack if end else -slack), self._rows)
        return (inner, outer) if end else (outer, inner)

    def _paint_corners(self, gaps: list[Gap], ends: Ends) -> None:
        """Beside the pools a busbar may go on without teeth, or the pools may join in a launder."""
        corners, mismatches = [], []
        for band, both in ends.items():
            row = (band.top + band.bottom) / 2
            for end, tip in enumerate(both):
                pools = [(gap, pool) for gap in gaps_beside(band, gaps) if (pool := gap.pools[end])]
                if not pools:
                    continue
                gap, pool = pools[0]
                outer = gap.shear.x(pool.outer, row)
                first, last = (tip.x, outer) if end else (outer, tip.x)
                level = quantile(span(band.profile, first + 1.5, last - 1.5))
                liquid = sum(pool.level for _, pool in pools) / len(pools)
                bright = level > max(gap.level, pool.floor) + 0.2 * self._busbars.contrast
                if bright:
                    mismatches.append(abs(level - liquid) / (liquid - gap.level))
                corners.append((band, end, gap, pool, tip, level, bright))
        launder = not quantile(mismatches, 0.4) > 0.045 and not self._pools_are_parted(gaps)
        for band, end, gap, pool, tip, level, bright in corners:
            inner = gap.shear.x(gap.shear.u(tip.x, (band.top + band.bottom) / 2), self._rows)
            sides = self._pool_sides(gap, pool, end, inner)
            if bright:
                zone = self._new_zone(ELECTROLYTE) if launder else self._busbar_zones[band]
                self._fill(zone, band.top_edge, band.bottom_edge, *sides, (level + pool.floor) / 2)

    def _pools_are_parted(self, gaps: list[Gap]) -> bool:
        """Whether something cool lies between most neighbouring pools."""
        dips = []
        for upper, lower in pairwise(gaps):
            for first, second in zip(upper.pools, lower.pools, strict=True):
                if first and second:
                    x = upper.shear.x((first.inner + first.outer) / 2, upper.bottom)
                    column = span(self._view.pixels.T, x, x).T
                    between = span(column, upper.shear.middle, lower.shear.middle)
                    level = min(first.level, second.level)
                    dips.append((level - between.min(initial=level)) / self._busbars.contrast)
        return quantile(dips) > 0.2


@njit(cache=True)
def _fill(
    zones: np.ndarray,
    zone: int,
    picture: np.ndarray,
    origin: np.ndarray,
    stretch: np.ndarray,
    top: np.ndarray,
    bottom: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    brighter_than: float,
) -> None:
    """Number the free pixels between four edges, which are given in straightened rows."""
    height, width = zones.shape
    last = len(left) - 1
    lowest, highest = np.inf, -np.inf
    for x in range(width):
        lowest, highest = min(lowest, top[x]), max(highest, bottom[x])
    leftmost, rightmost = np.inf, -np.inf
    for row in range(min(max(int(lowest), 0), last), min(max(int(highest) + 1, 0), last) + 1):
        leftmost, rightmost = min(leftmost, left[row]), max(rightmost, right[row])
    for x in range(max(int(leftmost), 0), min(int(rightmost) + 1, width)):
        first = max(int(np.ceil(origin[x] + stretch[x] * top[x])), 0)
        stop = min(max(int(np.ceil(origin[x] + stretch[x] * bottom[x])), 0), height)
        scale = 1 / stretch[x]
        for y in range(np.uint32(first), np.uint32(stop)):
            at = np.uint32(min(max(int((y - origin[x]) * scale + 0.5), 0), last))
            if left[at] <= x < right[at] and zones[y, x] == 0 and picture[y, x] > brighter_than:
                zones[y, x] = zone
