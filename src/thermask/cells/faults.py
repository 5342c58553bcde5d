"""Judge one cell: which electrodes are shorted or cold, and which could not be judged."""

from dataclasses import dataclass

import numpy as np

from thermask.cells.layout.electrodes import Electrodes
from thermask.cells.layout.gaps import LANES, Gap, resample_lanes
from thermask.cells.layout.teeth import period_mean
from thermask.cells.profiles import quantile, row_quantiles, runs, span
from thermask.cells.result import Obstacle, Severity
from thermask.cells.streaks import STEPS, Streak, find_streaks

# Faults of 4 K matter; blur and a narrow streak can take a third of that.
LEAST_RISE_K = 2.3
# Without degrees, the yardstick is the electrolyte less the cloth, which is some 10 to 30 K.
LEAST_RELATIVE_RISE = 0.11
_SEVERITY_K, _SEVERITY_RELATIVE = (8.0, 15.0), (0.45, 0.85)
_MARGIN = 2  # electrodes sampled beyond each end


@dataclass(frozen=True)
class Scale:
    """What a frame's values mean.

    Attributes:
        yardstick: The electrolyte less the cloth.
        lowest, highest: The frame's extremes, at which a picture with automatic gain is clipped.
    """

    calibrated: bool
    yardstick: float
    lowest: float
    highest: float

    @property
    def least_rises(self) -> tuple[float, float]:
        """In a quiet cell and in an ordinary one: without degrees, noise is a second yardstick."""
        if self.calibrated:
            return LEAST_RISE_K, LEAST_RISE_K
        return LEAST_RELATIVE_RISE * self.yardstick, 1.7 * LEAST_RELATIVE_RISE * self.yardstick

    @property
    def coarsest(self) -> float:
        """The highest threshold at which a cell still counts as judged."""
        return 3.8 if self.calibrated else 0.35 * self.yardstick

    def difference(self, value: float) -> float:
        """In kelvin where that is known, else in yardsticks."""
        return float(value if self.calibrated else value / self.yardstick)

    def severity(self, rise: float) -> Severity:
        medium, high = _SEVERITY_K if self.calibrated else _SEVERITY_RELATIVE
        size = abs(self.difference(rise))
        return "high" if size >= high else "medium" if size >= medium else "low"


@dataclass(frozen=True)
class Finding:
    """A faulty electrode by its index from 0, with its centre in the gap."""

    index: int
    rise: float
    u: float
    row: float


@dataclass(frozen=True, eq=False)
class Verdict:
    """A cell's findings, and for each electrode whether it could be judged."""

    findings: list[Finding]
    judged: np.ndarray
    obstacle: Obstacle | None
    reason: str | None
    values: np.ndarray


def judge_cell(gap: Gap, electrodes: Electrodes, width_in_view: float, scale: Scale) -> Verdict:
    """Compare every electrode with its neighbours, over the whole width between the busbars."""
    count = len(electrodes.u)
    pitch = float(electrodes.u[-1] - electrodes.u[0]) / (count - 1)
    index = np.arange(-_MARGIN * STEPS, (count - 1 + _MARGIN) * STEPS + 1) / STEPS
    inner = np.minimum(np.maximum(index, 0), count - 1)
    u = np.interp(inner, np.arange(count), electrodes.u) + (index - inner) * pitch
    samples = resample_lanes(period_mean(gap.lanes, max(pitch / 2, 1.0)), u[None].repeat(LANES, 0))
    start = gap.pools[0].cloth if gap.pools[0] else electrodes.u[0] - pitch / 2
    stop = gap.pools[1].cloth if gap.pools[1] else electrodes.u[-1] + pitch / 2
    usable = (u > max(start + 0.3 * pitch, 0)) & (
        u < min(stop - 0.3 * pitch, gap.lanes.shape[1] - 1)
    )
    usable &= np.abs(index - inner) < 0.5

    streaks, threshold = find_streaks(
        samples, usable, scale.least_rises, gap.height / LANES / pitch
    )
    on_cloth = np.where(usable, samples, np.float32(gap.level))
    findings, explained = [], np.zeros(count, bool)
    for streak in streaks:
        at = streak.position / STEPS - _MARGIN
        if _is_credible(streak, at, count, width_in_view) and not _is_bare(
            streak, on_cloth, gap, scale
        ):
            row = gap.top + (streak.lane + 0.5) / LANES * gap.height
            centre = float(np.interp(at, index, u))
            findings.append(Finding(min(max(round(at), 0), count - 1), streak.rise, centre, row))
            first, last = (round(edge / STEPS) - _MARGIN for edge in (streak.first, streak.last))
            explained[max(first - 1, 0) : last + 2] = True

    centres = slice(_MARGIN * STEPS, (_MARGIN + count) * STEPS, STEPS)
    values, covered = samples[:, centres], usable[centres]
    problems = _problems(
        values, covered, explained, electrodes, gap, width_in_view, threshold, scale
    )
    judged = np.ones(count, bool)
    for _, _, where in problems:
        judged &= ~where
    obstacle, reason = problems[0][:2] if problems else (None, None)
    return Verdict(findings, judged, obstacle, reason, np.where(covered, values, np.nan))


def _is_credible(streak: Streak, at: float, count: int, width_in_view: float) -> bool:
    if streak.rise > 0:
        return width_in_view > 0.35
    # A cool strip at the very end may be the cloth's hem or the cell's wall.
    return width_in_view > 0.6 and -0.25 < at < count - 0.75


def _is_bare(streak: Streak, samples: np.ndarray, gap: Gap, scale: Scale) -> bool:
    """Whether a streak is only one of the hanger bars in a stretch with no cloth."""
    at, reach = streak.position, 2.5 * STEPS
    if streak.rise < 0:
        return False
    peak = quantile(span(samples.T, at, at), 0.7)
    levels = [
        quantile(span(samples.T, at + shift - reach, at + shift + reach), 0.25)
        for shift in (-reach, 0, reach)
    ]
    return any(
        level - gap.level > 0.35 * scale.yardstick and peak - level < 0.5 * scale.yardstick
        for level in levels
    )


def _problems(
    values: np.ndarray,
    covered: np.ndarray,
    explained: np.ndarray,
    electrodes: Electrodes,
    gap: Gap,
    width_in_view: float,
    threshold: float,
    scale: Scale,
) -> list[tuple[Obstacle, str, np.ndarray]]:
    """What stands in the way of a verdict, and at which electrodes."""
    everywhere = np.ones(len(covered), bool)
    if width_in_view < 0.85:
        return [("cut off", "part of its width is outside the frame", everywhere)]

    def stretches(mask: np.ndarray, shortest: int) -> np.ndarray:
        kept = np.zeros(len(mask), bool)
        for first, stop in runs(mask & covered & ~explained):
            kept[first:stop] = stop - first >= shortest
        return kept

    far = max(0.45 * scale.yardstick, 2.8 * scale.least_rises[0])
    offset = values - gap.level
    inner = covered & np.append(covered[1:], False) & np.append(False, covered[:-1])
    clipped = (values <= scale.lowest) | (values >= scale.highest)
    checks: list[tuple[Obstacle, str, np.ndarray]] = [
        ("cut off", "a corner is outside the frame", (np.isnan(values).sum(axis=0) > 4) & covered),
        (
            "hidden",
            "something cool covers part of it",
            stretches(row_quantiles(offset.T, 0.35) < -far, 2),
        ),
        ("hidden", "steam or an object hides its busbars", stretches(electrodes.clarity < 0.4, 4)),
        (
            "unclear",
            "several electrodes are hot together: missing cloth, or shorts side by side",
            stretches(row_quantiles(offset.T, 0.3) > far, 3),
        ),
        (
            "unclear",
            "it has a hot patch that is no single electrode",
            stretches((row_quantiles(offset.T, 0.65) > far) & inner, 2),
        ),
        ("unclear", "the picture is clipped there", stretches(clipped.sum(axis=0) > LANES / 2, 4)),
        ("unclear", "its cloth is too uneven or noisy", everywhere & (threshold > scale.coarsest)),
    ]
    problems = [check for check in checks if check[2].any()]
    if not all(electrodes.ends_in_view):
        problems.insert(0, ("cut off", "an end is outside the frame", ~everywhere))
    return problems
