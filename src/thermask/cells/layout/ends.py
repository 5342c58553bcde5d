"""End a cell where its lugs do. Its last electrodes may lie in the open, beyond the cloth."""

from collections import Counter
from dataclasses import replace

import cv2
import numpy as np

from thermask.cells.classes import ELECTROLYTE
from thermask.cells.layout.grid import STATIONS, CellGrid

_LANES = np.array([-0.14, -0.1, -0.06, 1.06, 1.1, 1.14, 0.5])  # lugs, and last the middle
_INSIDE, _OUTSIDE, _STEPS = 14, 8, 6  # electrodes on each side of an end, and samples to each
_PATTERN = 9  # the innermost of them show what a lug looks like
_STRENGTHS, _MOST_DRIFT = (0.55, 1.9), 0.9  # of a lug against that, and in radians against the last
_MOST_STEP = 3.0  # of the level, in halves of the lugs' amplitude
_FEWEST = 2  # one lug alone may be an anode's, or the busbar's own end
_LEAST_STEP = 0.4  # in electrodes; ends that differ by less are in line already
_OUT_OF_LINE = 2.5
_MOST_BULGE, _LEAST_BULGE_PX = 0.12, 5.0  # by which its width varies more than a neighbour's
_RAMP = np.linspace(-1, 1, _STEPS)
_WAVE = np.exp(-2j * np.pi * np.arange(_STEPS) / _STEPS)
_WAVE -= 0.5 * _RAMP * (_WAVE @ _RAMP) / (_RAMP @ _RAMP)  # less of a step's edge leaks in
_PARTS = np.column_stack([_WAVE.real, _WAVE.imag, np.ones(_STEPS)]).astype(np.float32)
_REACH = (np.arange(-_INSIDE * _STEPS, _OUTSIDE * _STEPS) + 0.5) / _STEPS
_END, _OUTWARD = np.repeat([0, 1], len(_REACH)), np.r_[-_REACH, _REACH]


def ended_by_lugs(picture: np.ndarray, labels: np.ndarray, grids: list[CellGrid]) -> list[CellGrid]:
    """The grids, with the counted ones lengthened over pools that have lugs beside them."""
    where = np.concatenate(
        [grid.points(_END + _OUTWARD / max(grid.electrodes, _INSIDE), _LANES) for grid in grids]
    )
    lugs = cv2.remap(picture, where, None, cv2.INTER_LINEAR, borderValue=np.nan)
    slots = lugs.reshape(len(grids), len(_LANES), 2, -1, _STEPS)[:, :-1].transpose(0, 2, 1, 3, 4)
    middles = where[len(_LANES) - 1 :: len(_LANES), _STEPS // 2 :: _STEPS]
    in_pool = cv2.remap(labels, middles, None, cv2.INTER_NEAREST) == ELECTROLYTE
    further = _further(slots, in_pool.reshape(len(grids), 2, -1))
    return [
        _lengthened(grid, first * grid.ends_in_view[0], last * grid.ends_in_view[1], in_pool=True)
        if grid.counted and grid.electrodes >= _INSIDE
        else grid
        for grid, first, last in zip(grids, further[::2], further[1::2], strict=True)
    ]


def in_line(grids: list[CellGrid]) -> list[CellGrid]:
    """Bring each cell's ends into line with its neighbours', where its count differs from theirs.

    A hot last electrode looks like more of the pool, and a cold one like the wall.
    """
    whole = [grid for grid in grids if grid.counted and all(grid.ends_in_view)]
    usual = usual_count(grids)
    models = [grid for grid in whole if grid.electrodes == usual]
    lined = []
    for grid in grids:
        lacking = (usual or 0) - grid.electrodes
        if lacking and abs(lacking) <= _OUTSIDE and grid in whole:
            model = min(models, key=lambda other: abs(other.centre - grid.centre))
            first, last = overhangs(grid, model)
            if abs(first + last - lacking) < 1.5 and abs(first + last) > _LEAST_STEP:
                more = int(
                    np.clip(round((lacking + first - last) / 2), min(lacking, 0), max(lacking, 0))
                )
                grid = _lengthened(grid, more, lacking - more)
        lined.append(grid)
    return [grid if _is_in_line(grid, lined) else replace(grid, counted=False) for grid in lined]


def _is_in_line(grid: CellGrid, grids: list[CellGrid]) -> bool:
    """False if no neighbour shares its ends and shape, so that its count fits only by chance."""
    others = [one for one in grids if one is not grid and one.counted and all(one.ends_in_view)]
    if not grid.counted or not all(grid.ends_in_view):
        return True
    nearest = sorted(others, key=lambda other: abs(other.centre - grid.centre))[:2]
    steps = [(max(map(abs, overhangs(grid, other))), other) for other in nearest]
    fits = [
        step < _OUT_OF_LINE and not _bulges(grid, other)
        for step, other in steps
        if step < grid.electrodes / 2  # further off, it is in another row
    ]
    return any(fits) or not fits


def _bulges(grid: CellGrid, other: CellGrid) -> bool:
    """An outline swells where it takes something that covers its busbars for more cloth."""
    if not all(grid.sides_in_view + other.sides_in_view):
        return False
    own, usual = ([abs(span) for span in one.spans] for one in (grid, other))
    shares = [a / b for a, b in zip(own, usual, strict=True)]
    swollen = max(shares) / min(shares) - 1 > max(_MOST_BULGE, _LEAST_BULGE_PX / grid.width)
    return swollen and max(own) - min(own) > max(usual) - min(usual)


def between_anodes(grid: CellGrid) -> CellGrid:
    """The grid of the cathodes, from one that counts the anodes on both sides of them."""
    count = grid.electrodes - 1
    shares = (STATIONS * count + 0.5) / grid.electrodes
    return (
        replace(grid.restationed(np.array([shares, shares])), electrodes=count)
        if count > 3
        else grid
    )


def in_pairs(grid: CellGrid) -> CellGrid:
    """The grid of the cathodes, from one that counts them and the anodes."""
    grid = between_anodes(grid) if grid.electrodes % 2 else grid
    return replace(grid, electrodes=max(grid.electrodes // 2, 4), in_pools=(0, 0))


def usual_count(grids: list[CellGrid]) -> int | None:
    """The commonest count among the cells that are in view from end to end; of two, the larger."""
    counts = Counter(grid.electrodes for grid in grids if grid.counted and all(grid.ends_in_view))
    return max(counts, key=lambda count: (counts[count], count), default=None)


def overhangs(grid: CellGrid, other: CellGrid) -> tuple[float, float]:
    """By how many electrodes another cell of the row reaches past each end of this one."""
    further = []
    for end, inner in ((0, 1), (-1, -2)):
        outward = (grid.middle[end] - grid.middle[inner]) * (len(STATIONS) - 1) / grid.electrodes
        # Cross products with the ends' own line leave what lies along the cell.
        line = (grid.spans[end] + other.spans[end]).conjugate()
        step = other.middle[end] - grid.middle[end]
        further.append((step * line).imag / ((outward * line).imag or 1e-9))
    return further[0], further[1]


def _lengthened(grid: CellGrid, first: int, last: int, *, in_pool: bool = False) -> CellGrid:
    if not first and not last:
        return grid
    count = grid.electrodes + first + last
    shares = (STATIONS * count - first) / grid.electrodes
    before, after = grid.in_pools
    in_pools = before + first * (in_pool or before > 0), after + last * (in_pool or after > 0)
    return replace(
        grid.restationed(np.array([shares, shares])), electrodes=count, in_pools=in_pools
    )


def _further(slots: np.ndarray, in_pool: np.ndarray) -> list[int]:
    """How many electrodes to add at each end, from (cells, 2, lanes, electrodes, steps)."""
    real, imaginary, level = np.moveaxis(slots @ _PARTS, -1, 0)
    parts = np.stack([real, imaginary])
    parts[np.isnan(parts)] = 0
    usual = np.sort(parts[..., :_PATTERN])[..., _PATTERN // 2, None]
    likeness = ((parts[0] + 1j * parts[1]) * (usual[0] - 1j * usual[1])).sum(axis=2)
    power = np.square(usual).sum(axis=(0, 3)) + 1e-12
    likeness /= power
    lug = (np.abs(likeness) > _STRENGTHS[0]) & (np.abs(likeness) < _STRENGTHS[1])
    before = likeness[..., 1:-1] + likeness[..., :-2]
    lug[..., 2:] &= np.abs(np.angle(likeness[..., 2:] * before.conj())) < _MOST_DRIFT
    level = level.sum(axis=2) / np.sqrt(power * level.shape[2])
    ends = (one.reshape(-1, lug.shape[-1]).tolist() for one in (lug, level, in_pool))
    return [_lugs_beyond(*end) for end in zip(*ends, strict=True)]


def _lugs_beyond(lug: list[bool], level: list[float], in_pool: list[bool]) -> int:
    """Each list runs outwards, over the electrodes on both sides of one end."""
    if sum(lug[:_PATTERN]) < 0.6 * _PATTERN:
        return 0
    beyond = [*lug[_INSIDE:], False].index(False)
    at = _INSIDE + beyond
    # The edge of a launder looks like one more lug, but there the busbar's level does not go on.
    if beyond == 1 and abs(level[_INSIDE] - level[_INSIDE - 2]) > _MOST_STEP:
        return 0
    # The last lug is lost in the edge where its busbar ends.
    if beyond and at + 1 < len(level) and in_pool[at]:
        beyond += abs(level[at] - level[at - 1]) < abs(level[at + 1] - level[at])
    return beyond if beyond >= _FEWEST and any(in_pool[_INSIDE - 1 : _INSIDE + 2]) else 0
