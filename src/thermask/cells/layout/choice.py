"""Which of the gaps between busbars are cells."""

import numpy as np

from thermask.cells.layout.busbars import Busbars
from thermask.cells.layout.ends import Pool
from thermask.cells.layout.gaps import LANES, Gap
from thermask.cells.layout.teeth import split_texture
from thermask.cells.profiles import quantile, row_quantiles, span


def choose_cells(gaps: list[Gap], busbars: Busbars) -> list[Gap]:
    """The gaps that hold a cell, from top to bottom: not walkways, nor the space in a pair."""
    pitch, contrast = busbars.pitch, busbars.contrast
    widest = max((gap.height for gap in gaps if gap.between_busbars), default=1)

    def closed(gap: Gap) -> bool:
        """Each end shows electrolyte or runs out of the frame."""
        return all(pool or out for pool, out in zip(gap.pools, _cut_ends(gap, pitch), strict=True))

    plain = [gap for gap in gaps if _could_be_cloth(gap, busbars)]
    sure = [gap for gap in plain if gap.between_busbars and closed(gap) and any(gap.pools)]
    sure = sure or [gap for gap in plain if gap.between_busbars and (closed(gap) or any(gap.pools))]
    sure = sure or [gap for gap in plain if all(gap.pools) and gap.height > 5 * pitch]
    if not any(band.teeth for band in busbars.bands):
        sure = _alike_and_plain(gaps, contrast)
    if not sure:
        return []
    # Where a launder passes the ends of walkways too, the cells are the warmer and wider gaps.
    model = max(sure, key=lambda gap: gap.level / contrast + 2 * gap.height / widest)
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


def _alike_and_plain(gaps: list[Gap], contrast: float) -> list[Gap]:
    """With no teeth to go by, it takes two long, even gaps of one size, with pools at both ends."""

    def is_plain(pool: Pool, gap: Gap) -> bool:
        length = gap.lanes.shape[1]
        bounded = 0 < pool.outer < length - 1 and abs(pool.outer - pool.inner) > length / 70
        return bounded and pool.level - max(gap.level, pool.floor) > 0.2 * contrast

    plain = [
        gap
        for gap in gaps
        if gap.above
        and gap.below
        and all(pool and is_plain(pool, gap) for pool in gap.pools)
        and gap.roughness < 0.1 * contrast
        and gap.stop - gap.start > 2.2 * gap.height
        and all(0 < band.bottom - band.top < 0.5 * gap.height for band in (gap.above, gap.below))
    ]
    heights = sorted(gap.height for gap in plain)
    return plain if len(plain) > 1 and heights[0] > 0.8 * heights[-1] else []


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
