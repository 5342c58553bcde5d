"""The ends of a cell: where the cloth stops, and the pool of electrolyte beyond it."""

from dataclasses import dataclass, replace

import numpy as np

from thermask.cells.profiles import crossing, humps, quantile, span


@dataclass(frozen=True)
class Pool:
    """An electrolyte zone, by positions along its cell.

    Attributes:
        outer, inner: Its edges away from the cloth and towards it.
        cloth: Where the cloth begins: `inner`, unless a cool wall lies between.
        level, floor: Its own value, and the value just outside it.
    """

    outer: float
    inner: float
    cloth: float
    level: float
    floor: float


def find_pools(
    profile: np.ndarray, start: float, stop: float, pitch: float, contrast: float
) -> tuple[Pool | None, Pool | None]:
    """The pools at both ends of a cell's profile, given where its busbars' teeth start and stop."""
    last = len(profile) - 1
    before = _first_pool(profile, start, stop - start, pitch, contrast)
    after = _first_pool(profile[::-1], last - stop, stop - start, pitch, contrast)
    if after:
        after = replace(
            after, outer=last - after.outer, inner=last - after.inner, cloth=last - after.cloth
        )
    return before, after


def wall_width(inward: np.ndarray, cloth: float, contrast: float, widest: float) -> float:
    """The width of a cool strip at the start of a profile that runs from an edge into the cloth."""
    near = inward[: round(widest) + 1].tolist()
    lowest = min(near, default=cloth)
    if not lowest < cloth - 0.25 * contrast:
        return 0.0
    half = (lowest + cloth) / 2
    for index in range(near.index(lowest) + 1, len(near)):
        if near[index] > half:
            return index - (near[index] - half) / (near[index] - near[index - 1]) + 0.5
    return 0.0


def _first_pool(
    profile: np.ndarray, start: float, length: float, pitch: float, contrast: float
) -> Pool | None:
    cloth = quantile(span(profile, start + 0.1 * length, start + 0.8 * length), 0.3)
    in_view = (profile == profile).nonzero()[0]
    if not len(in_view) or cloth != cloth:
        return None
    first = int(in_view[0])
    near = span(profile, first, start + 0.3 * length)
    values = near.tolist()
    start -= first
    pools, streaks = [], []
    for before, peak, after in humps(near, 0.08 * contrast):
        height = values[peak] - cloth
        if height < 0.14 * contrast or values[peak] - values[after] < 0.2 * height:
            continue
        inner = crossing(values, peak, after, (values[peak] + max(values[after], cloth)) / 2)
        if not -0.2 * length < inner - start < 0.22 * length:
            continue
        at_border = values[peak] - values[before] < 0.25 * height
        outer, floor = -0.5, cloth
        if not at_border:
            outer = crossing(values, peak, before, (values[peak] + values[before]) / 2)
            floor = quantile(span(near, max(outer - 4, before), max(outer - 2, before)))
        level = quantile(span(near, outer + 0.5, inner - 0.5), 0.6)
        if level != level:
            continue
        pool = Pool(outer, inner, inner, level, floor)
        like_cloth_outside = abs(floor - cloth) < 0.3 * height or floor > cloth
        among_teeth = outer > start + 1.2 * pitch
        if not at_border and among_teeth and like_cloth_outside:
            streaks.append(pool)
        else:
            pools.append(pool)
    # Further out than the teeth are pipes and launders; further in than the first pool, shorts.
    beside_teeth = [pool for pool in pools if pool.inner > start - 2 * pitch]
    cut_off = start < 1.5 * pitch
    choice = beside_teeth[:1] or pools[-1:] or ([] if cut_off else streaks[:1])
    if not choice:
        return None
    pool = choice[0]
    inward = near[round(pool.inner + 0.5) :]
    wall = wall_width(inward, cloth, contrast, 1.5 * pitch)
    if start + 0.5 * pitch < pool.inner + wall and pool.inner < start + pitch:
        wall = 0  # where the teeth begin, a cool strip is a cold first plate
    cloth_start = round(pool.inner + 0.5) - 0.5 + wall if wall else pool.inner
    return Pool(pool.outer + first, pool.inner + first, cloth_start + first, pool.level, pool.floor)
