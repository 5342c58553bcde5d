"""The gaps between busbars, and which of them are cells."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from thermask.cells.layout.bend import Straightened, edge_strength, improve_bend, strip_places
from thermask.cells.layout.busbars import Busbar, Busbars
from thermask.cells.layout.ends import Pool, find_pools
from thermask.cells.layout.teeth import split_texture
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


def find_cell_gaps(view: Straightened, busbars: Busbars) -> list[Gap]:
    """The gaps that hold a cell, from top to bottom: not walkways, nor the space in a pair."""
    bands, pitch, contrast = busbars.bands, busbars.pitch, busbars.contrast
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
    gaps = [_with_pools_in_line(gap, gaps, busbars) for gap in gaps]

    def closed(gap: Gap) -> bool:
        """Each end shows electrolyte or runs out of the frame."""
        return all(pool or out for pool, out in zip(gap.pools, _cut_ends(gap, pitch), strict=True))

    plain = [gap for gap in gaps if _could_be_cloth(gap, busbars)]
    sure = [gap for gap in plain if gap.between_busbars and closed(gap) and any(gap.pools)]
    sure = sure or [gap for gap in plain if gap.between_busbars and (closed(gap) or any(gap.pools))]
    sure = sure or [gap for gap in plain if all(gap.pools) and gap.height > 5 * pitch]
    if not sure:
        return []
    # Where a launder passes the ends of walkways too, the cells are the warmer and wider gaps.
    model = max(sure, key=lambda gap: gap.level / contrast + 2 * gap.height / max(widest, 1))
    level = quantile([gap.level for gap in sure if gap.height > 0.7 * model.height], 0.3)

    def like_cloth(gap: Gap) -> bool:
        """A floor has no electrodes under it."""
        return _ripple(gap, pitch) > 0.4 * _ripple(model, pitch)

    def is_cell(gap: Gap) -> bool:
        offset = (gap.level - level) / contrast
        if gap.between_busbars:
            size = gap.height / model.height
            if any(gap.pools):
                return size > 0.6 and (offset > -0.6 or (abs(size - 1) < 0.2 and like_cloth(gap)))
            return abs(size - 1) < 0.2 and offset > -0.5 and like_cloth(gap)
        if any(_matches(gap, model, end, pitch) for end in (0, 1)):
            return offset > -0.6
        if abs(offset) > 0.3 or any(_end_in_view(gap, model, end) for end in (0, 1)):
            return False
        return like_cloth(gap)

    return [gap for gap in gaps if gap is model or is_cell(gap)]


def _cut_ends(gap: Gap, pitch: float) -> tuple[bool, bool]:
    return gap.start < 2 * pitch, gap.stop > gap.lanes.shape[1] - 1 - 2 * pitch


def _could_be_cloth(gap: Gap, busbars: Busbars) -> bool:
    """Whether a gap is proof of a cell by itself. Fences, meshes and facades must fail this."""
    pitch, rows = busbars.pitch, len(busbars.row_depths)
    sides = [band for band in (gap.above, gap.below) if band]
    toothed = [band for band in sides if band.teeth]
    at_edge = [band for band in sides if min(band.top, rows - band.bottom) < 0.08 * rows]
    plain = all(gap.pools) and gap.roughness < 0.12 * busbars.contrast
    if not toothed or not (plain or all(band in toothed or band in at_edge for band in sides)):
        return False
    regularity = max(band.teeth.regularity for band in toothed if band.teeth)
    widest = max(band.bottom - band.top for band in sides)
    # Only clear busbars make up for rough cloth, such as an equalised histogram gives.
    clear = regularity > 0.85 and min(band.bottom - band.top for band in sides) > 0.9 * pitch
    if gap.roughness > (0.4 if clear else 0.2 if regularity > 0.85 else 0.12) * busbars.contrast:
        return False
    stubby = gap.stop - gap.start < 1.2 * gap.height and not any(_cut_ends(gap, pitch))
    if widest > min(0.8 * gap.height, 9 * pitch) or stubby:
        return False
    # Teeth inside it that are deeper than the busbars': another scene, or hot is black.
    inside = span(busbars.row_depths, gap.top + 1, gap.bottom - 1)
    deepest = max(
        span(busbars.row_depths, band.top, band.bottom).max(initial=0) for band in toothed
    )
    if np.count_nonzero(inside > max(1.2 * deepest, 2.5 * quantile(inside))) > 1:
        return False
    around = gap.top - widest - pitch, gap.bottom + widest + pitch
    level = span(busbars.row_levels, *around)[span(busbars.row_depths, *around).argmax()]
    if (
        deepest < 0.005 * busbars.contrast
        or level < gap.level - gap.roughness - 0.12 * busbars.contrast
    ):
        return False
    return any(gap.pools) or _ripple(gap, pitch) > 1.8 * _ripple(gap, 1.5 * pitch)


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


def _matches(gap: Gap, model: Gap, end: int, pitch: float) -> bool:
    """Whether a gap has a pool at this end, where and as bright as the model cell's."""
    pool, known = gap.pools[end], model.pools[end]
    if pool is None or known is None:
        return pool is not None
    teeth = (gap.start, gap.stop)[end], (model.start, model.stop)[end]
    in_line = abs((pool.inner - teeth[0]) - (known.inner - teeth[1])) < 3 * pitch
    widths = abs(pool.outer - pool.inner), abs(known.outer - known.inner)
    in_line &= widths[0] < widths[1] + 2.5 * pitch
    return in_line and pool.level - gap.level > 0.35 * (known.level - model.level)


def _ripple(gap: Gap, pitch: float) -> float:
    """The depth of the cloth's own periodic texture."""
    return quantile(split_texture(row_quantiles(gap.lanes.T)[None], pitch)[1])


def _end_in_view(gap: Gap, model: Gap, end: int) -> bool:
    known = model.pools[end]
    if known is None:
        return False
    u = model.shear.x((known.inner + known.outer) / 2, gap.shear.middle)
    samples = span(gap.lanes.T, u, u)
    return bool((samples == samples).sum() * gap.height / LANES > 5)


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

    toothed = [band for band in (above, below) if band and band.teeth]
    toothed = toothed or [band for band in busbars.bands if band.teeth]
    extents = [
        (shear.u(band.teeth.start, band.teeth_row), shear.u(band.teeth.stop, band.teeth_row))
        for band in toothed
        if band.teeth
    ]
    start, end = min(extent[0] for extent in extents), max(extent[1] for extent in extents)
    profile = row_quantiles(lanes.T)
    inner = span(lanes.T, start + 0.12 * (end - start), end - 0.12 * (end - start))[::5]
    level = quantile(inner)
    roughness = quantile(np.abs(inner - level))
    pools = find_pools(profile, start, end, busbars.pitch, busbars.contrast)
    return Gap(above, below, top, bottom, shear, lanes, start, end, level, roughness, pools)
