"""The electrodes of a cell: the periods of its busbars' texture, from end to end."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thermask.cells.layout.busbars import Busbar
from thermask.cells.layout.gaps import Gap
from thermask.cells.layout.teeth import Teeth
from thermask.cells.profiles import quantile, span


@dataclass(frozen=True)
class BusbarEnd:
    """Where a busbar's toothed stretch ends. If that is not in view, where it leaves the frame."""

    x: float
    in_view: bool


@dataclass(frozen=True, eq=False)
class Electrodes:
    """A cell's electrodes from left to right.

    Attributes:
        u: Their positions along the cell.
        clarity: The depth of each one's tooth on the clearer busbar, as a share of the usual.
        ends_in_view: Whether the first and the last are known to be the cell's own.
    """

    u: np.ndarray
    clarity: np.ndarray
    ends_in_view: tuple[bool, bool]


Ends = dict[Busbar, tuple[BusbarEnd, BusbarEnd]]


def gaps_beside(band: Busbar, gaps: list[Gap]) -> list[Gap]:
    """The cells that a busbar serves (the whole ones, if any) or, failing that, the nearest."""
    touching = [gap for gap in gaps if band in (gap.above, gap.below)]
    whole = [gap for gap in touching if gap.between_busbars]
    return whole or touching or [min(gaps, key=lambda gap: abs(gap.shear.middle - band.top))]


def busbar_ends(bands: list[Busbar], gaps: list[Gap], pitch: float) -> Ends:
    """Settle each busbar's ends to a fraction of a period, from what lies there."""
    starts, stops = (_ends_at(end, bands, gaps, pitch) for end in (0, 1))
    return dict(zip(bands, zip(starts, stops, strict=True), strict=True))


def _ends_at(end: int, bands: list[Busbar], gaps: list[Gap], pitch: float) -> list[BusbarEnd]:
    last = len(bands[0].profile) - 1

    def inward(x: Any) -> Any:
        """Positions counted from this end's side of the frame, or back."""
        return last - x if end else x

    places, overhangs = [], []
    for band in bands:
        row, beside = (band.top + band.bottom) / 2, gaps_beside(band, gaps)
        teeth = min(inward(gap.shear.x((gap.start, gap.stop)[end], row)) for gap in beside)
        if (
            band.teeth
            and abs((own := inward((band.teeth.start, band.teeth.stop)[end])) - teeth) < 1.5 * pitch
        ):
            teeth = own
        cloth = quantile(
            [inward(gap.shear.x(pool.cloth, row)) for gap in beside if (pool := gap.pools[end])], 0
        )
        if band.teeth and cloth == cloth:
            x = inward(band.teeth.x)
            depths = band.teeth.depth[(x > teeth) & (x < cloth)]
            overhangs.append(cloth - teeth if len(depths) and depths.mean() > 0.6 else 0)
        places.append((teeth, cloth, beside[0].level))
    # Teeth lie all along the cloth. Beyond it, an edge or noise can pass for one or two, so they
    # count only if most busbars show them.
    overhang = quantile(overhangs, 0.49)
    ends = []
    for band, (teeth, cloth, level) in zip(bands, places, strict=True):
        if cloth == cloth and not (band.teeth and cloth - teeth > max(overhang, 0) + 4 * pitch):
            expected = cloth - overhang if overhang > 0.5 * pitch else cloth
            teeth = teeth if expected < cloth and abs(teeth - expected) < 1.2 * pitch else expected
        profile = band.profile[::-1] if end else band.profile
        x = _drop_to_floor(profile, teeth, level, pitch)
        at_pool = teeth > (0.9 if teeth == cloth else 2.5) * pitch and any(
            gap.pools[end] for gap in gaps
        )
        in_view = x is not None or (at_pool and np.isfinite(span(profile, teeth - 1, teeth)).any())
        ends.append(BusbarEnd(inward(teeth if x is None else x), bool(in_view)))
    return ends


def _drop_to_floor(
    profile: np.ndarray, near: float, cloth_level: float, pitch: float
) -> float | None:
    """Where a busbar gives way to something cool, if it does so within about a period of `near`."""
    inside = span(profile, near + pitch, near + 9 * pitch)
    trough, mean = quantile(inside, 0.2), quantile(inside)
    floor = quantile(span(profile, near - 2.5 * pitch, near + 0.5 * pitch), 0.15)
    if not floor < min(trough - 0.25 * (mean - cloth_level), (mean + cloth_level) / 2):
        return None
    half = (floor + (trough + mean) / 2) / 2
    for index in range(
        min(round(near + 0.8 * pitch), len(profile) - 2), max(round(near - 1.2 * pitch), 0) - 1, -1
    ):
        if profile[index] < half <= profile[index + 1]:
            return float(index + (half - profile[index]) / (profile[index + 1] - profile[index]))
    return None


def count_electrodes(gap: Gap, ends: Ends, pitch: float) -> Electrodes | None:
    """Place a cell's electrodes by the teeth of one of its busbars. None if neither has any."""
    bands = [(band, band.teeth) for band in (gap.above, gap.below) if band and band.teeth]
    if not bands:
        return None
    (start, start_seen), (stop, stop_seen) = (
        _limit(gap, end, [(band, ends[band][end]) for band, _ in bands], pitch) for end in (0, 1)
    )
    rows = [(gap.shear.u(teeth.x, band.teeth_row), teeth) for band, teeth in bands]

    def merit(row: tuple[np.ndarray, Teeth]) -> float:
        """Clear teeth that fit the cell: the other busbar's may lie half a period over."""
        places, teeth = row
        misfit = sum(abs(np.abs(places - at).min() / pitch - 0.5) for at in (start, stop))
        return float(teeth.regularity * np.count_nonzero(teeth.depth > 0.3) * (1 - 0.3 * misfit))

    u = max(rows, key=merit)[0]
    # A tooth that the frame's edge hides on this busbar still counts.
    extra = np.arange(1, 4)
    u = np.concatenate([u[0] - (u[1] - u[0]) * extra[::-1], u, u[-1] + (u[-1] - u[-2]) * extra])
    u = u[(u > start - 0.1 * pitch) & (u < stop + 0.1 * pitch)]
    if len(u) < 8:
        return None
    # Teeth that lie on both limits bound one period fewer than their number.
    slack = (u[0] - start) / (u[1] - u[0]), (stop - u[-1]) / (u[-1] - u[-2])
    if sum(slack) < 0.45:
        u = u[1:] if slack[0] < slack[1] else u[:-1]
    clarity = np.max([np.interp(u, places, teeth.depth) for places, teeth in rows], axis=0)
    return Electrodes(u, clarity, (start_seen, stop_seen))


def _limit(
    gap: Gap, end: int, tips: list[tuple[Busbar, BusbarEnd]], pitch: float
) -> tuple[float, bool]:
    """The u at which a cell's electrodes begin or end, and whether that is in view."""
    places = [(gap.shear.u(tip.x, (band.top + band.bottom) / 2), tip.in_view) for band, tip in tips]
    seen = [place for place, in_view in places if in_view]
    limit = (max if end else min)(seen or [place for place, _ in places])
    if len(seen) == 2 and abs(seen[0] - seen[1]) < pitch:
        limit = sum(seen) / 2
    pool = gap.pools[end]
    if pool and (limit - pool.outer) * (1 if end else -1) > 2 * pitch:
        return pool.cloth, True  # the busbar goes on, far past its cell
    return limit, bool(seen)
