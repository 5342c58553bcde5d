"""The electrodes of a cell: the periods of its busbars' texture, from end to end."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thermask.cells.layout.busbars import Busbar
from thermask.cells.layout.gaps import Gap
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
        if cloth == cloth:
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
    """Place a cell's electrodes by the more regular of its busbars. None if neither has teeth."""
    bands = [band for band in (gap.above, gap.below) if band and band.teeth]
    if not bands:
        return None
    best = max(
        bands,
        key=lambda band: (
            band.teeth.regularity * (band.teeth.depth > 0.3).sum() if band.teeth else 0
        ),
    )
    assert best.teeth
    u = gap.shear.u(best.teeth.x, best.teeth_row)
    limits, in_view = [], []
    for end, outermost in enumerate((min, max)):
        places = [
            (gap.shear.u(ends[band][end].x, (band.top + band.bottom) / 2), ends[band][end].in_view)
            for band in bands
        ]
        seen = [place for place, visible in places if visible]
        in_view.append(bool(seen))
        agreed = len(seen) == 2 and abs(seen[0] - seen[1]) < pitch
        limits.append(sum(seen) / 2 if agreed else outermost(seen or [at for at, _ in places]))
    # A tooth that the frame's edge hides on this busbar still counts.
    before, after = u[1] - u[0], u[-1] - u[-2]
    extra = np.arange(1, 4)
    u = np.concatenate([u[0] - before * extra[::-1], u, u[-1] + after * extra])
    u = u[(u > limits[0] + 0.05 * pitch) & (u < limits[1] - 0.05 * pitch)]
    if len(u) < 8:
        return None
    clarity = np.zeros(len(u))
    for band in bands:
        assert band.teeth
        depth = np.interp(u, gap.shear.u(band.teeth.x, band.teeth_row), band.teeth.depth)
        clarity = np.maximum(clarity, depth)
    return Electrodes(u, clarity, (in_view[0], in_view[1]))
