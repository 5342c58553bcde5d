"""The gaps between busbars: their lean, their level and the pools at their ends."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from thermask.cells.layout.bend import Straightened, edge_strength, improve_bend, strip_places
from thermask.cells.layout.busbars import Busbar, Busbars
from thermask.cells.layout.ends import Pool, find_pools
from thermask.cells.profiles import quantile, resample_rows, row_quantiles, span

LANES = 10
_PLACES = strip_places(LANES)


@dataclass(frozen=True)
class Shear:
    """How electrodes lean in one gap. `u` is the x at which an electrode crosses `middle`."""

    middle: float
    lean: float
    fan: float

    def x(self, u: Any, row: Any) -> Any:
        return u + (self.lean + self.fan * u) * (row - self.middle)

    def u(self, x: Any, row: Any) -> Any:
        return (x - self.lean * (row - self.middle)) / (1 + self.fan * (row - self.middle))


@dataclass(frozen=True, eq=False)
class Gap:
    """The rows between two busbars, or between one and the frame's edge.

    Attributes:
        lanes: (LANES, width). Lengthwise strips of the gap, shifted so that each electrode is one
            column. NaN out of view.
        start, stop: The u at which the busbars' teeth begin and end.
        level: The usual value between them.
        roughness: How far values stray from that level.
    """

    above: Busbar | None
    below: Busbar | None
    top: float
    bottom: float
    shear: Shear
    lanes: np.ndarray
    start: float
    stop: float
    level: float
    roughness: float
    pools: tuple[Pool | None, Pool | None]

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def between_busbars(self) -> bool:
        return self.above is not None and self.below is not None


def find_gaps(view: Straightened, busbars: Busbars) -> list[Gap]:
    """Every gap that is wide enough to matter, from top to bottom."""
    bands, pitch = busbars.bands, busbars.pitch
    widest = max((below.top - above.bottom for above, below in pairwise(bands)), default=0)
    gaps = []
    for above, below in pairwise([None, *bands, None]):
        top = above.bottom if above else -0.5
        bottom = below.top if below else len(view.pixels) - 0.5
        if above and below and bottom - top < max(3 * pitch, 0.15 * widest):
            continue
        if widest > 3 * pitch:  # no cell is wider than the whole ones, whatever lies beyond
            top = top if above else max(top, bottom - 1.15 * widest)
            bottom = bottom if below else min(bottom, top + 1.15 * widest)
        if bottom - top >= 3:
            gaps.append(_describe(view, busbars, above, below, top, bottom))
    gaps = [gap for gap in gaps if gap.level == gap.level]
    return [_with_pools_in_line(gap, gaps, busbars) for gap in gaps]


def _with_pools_in_line(gap: Gap, gaps: list[Gap], busbars: Busbars) -> Gap:
    """Look again, for something fainter, where the other cells have a pool and this has none."""
    pools, pitch = list(gap.pools), busbars.pitch
    others = [
        other for other in gaps if other is not gap and other.between_busbars and all(other.pools)
    ]
    if not others or not gap.between_busbars:
        return gap
    others.sort(key=lambda other: abs(other.shear.middle - gap.shear.middle))
    due = [
        [
            other.shear.x(pool.inner, gap.shear.middle)
            for other in others[:2]
            if (pool := other.pools[end])
        ]
        for end in (0, 1)
    ]
    for end, own in enumerate(gap.pools):
        if own is None or min(abs(own.inner - place) for place in due[end]) > 2.5 * pitch:
            profile = row_quantiles(gap.lanes.T)
            again = find_pools(profile, due[0][0], due[1][0], pitch, 0.35 * busbars.contrast)[end]
            if again and abs(again.inner - due[end][0]) < 1.5 * pitch:
                pools[end] = again
    return replace(gap, pools=(pools[0], pools[1]))


def _describe(
    view: Straightened,
    busbars: Busbars,
    above: Busbar | None,
    below: Busbar | None,
    top: float,
    bottom: float,
) -> Gap:
    rows, width = view.pixels.shape
    inset = min(1.5 + 0.04 * (bottom - top), 0.3 * (bottom - top))
    first, stop = round(top + 0.5 + inset), round(bottom + 0.5 - inset)
    strips = cv2.resize(view.seen[first:stop], (width, LANES), interpolation=cv2.INTER_AREA)
    middle, half = (first + stop - 1) / 2, (stop - first) / 2

    # Rotation and the lens predict the lean; the gap's own edges and texture correct it.
    scale = half / (width / 2)
    bend = np.array([-view.bend[0], 2 * view.bend[3] * (2 * middle / rows - 1), 0, 0]) * scale
    if above and below:
        slopes = edge_strength(strips, 0.9)
        slopes /= np.sqrt(np.abs(slopes) + np.float32(0.05 * busbars.contrast))
        bend = improve_bend(slopes, _PLACES, bend, np.array([0.06, 0.12]) * half, 0.5, 0.2)
    lean, fan = bend[:2].tolist()
    shear = Shear(middle, (lean - fan) / half, 2 * fan / (width - 1) / half)
    x = shear.x(np.arange(width), middle + half * _PLACES[:, None])
    lanes = resample_rows(strips, x)

    sides = [band for band in (above, below) if band]
    toothed = [band for band in sides if band.teeth] or [
        band for band in busbars.bands if band.teeth
    ]
    extents = [[shear.u(x, band.teeth_row) for x in band.extent] for band in toothed or sides]
    start, end = min(extent[0] for extent in extents), max(extent[1] for extent in extents)
    profile = row_quantiles(lanes.T)
    inner = span(lanes.T, start + 0.12 * (end - start), end - 0.12 * (end - start))[::5]
    level = quantile(inner)
    roughness = quantile(np.abs(inner - level))
    pools = find_pools(profile, start, end, busbars.pitch, busbars.contrast)
    return Gap(above, below, top, bottom, shear, lanes, start, end, level, roughness, pools)
