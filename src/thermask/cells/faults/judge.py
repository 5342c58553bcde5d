"""Each cell's verdict: its state, its faults, and what could not be judged."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from thermask.cells.faults import strip as flat
from thermask.cells.faults.findings import Finding, find_faults, hot_runs, one_owner
from thermask.cells.faults.readings import Reading
from thermask.cells.faults.strip import INSIDE, FrameLevels
from thermask.cells.layout.ends import usual_count
from thermask.cells.result import Obstacle, State

# The belief in a fault that keeps a cell from being called healthy, and the most that an electrode
# may have for an earlier fault there to be cleared.
_DOUBTED, _SOUND = 0.3, 0.1
_HIDDEN, _PLAIN_VIEW = 0.5, 0.25
_LEAST_CLARITY, _PLAIN_CLARITY = 0.3, 0.55
_SURELY_DEAD, _DEAD, _MAYBE_DEAD = 0.9, 0.6, 0.3
_LEAST_COOLING_K, _COLD_BUSBAR_K = 3.5, 8.0
# The scatter between electrodes under which a fault of 4 K would be lost.
_MOST_SCATTER_K = 1.0
_STRETCH = 3.0  # by which automatic gain can widen the cloth's scatter, and its faults with it
_GLARING_K, _COVERED_BUSBAR_K = 5.0, 8.0
_POOL_REACH = 3  # electrodes at each end
_GLARING_SCATTERS = 6.0
_UNCOUNTED = "its electrodes could not be counted, so their numbers are estimates"


@dataclass(frozen=True, eq=False)
class Verdict:
    """What was found in a cell, and for each electrode if it was judged and is plainly sound."""

    state: State
    findings: list[Finding]
    judged: np.ndarray
    sound: np.ndarray
    ends_in_view: tuple[bool, bool]
    obstacle: Obstacle | None = None
    reason: str | None = None


def judge_cells(cells: list[Reading], levels: FrameLevels) -> list[Verdict]:
    """Judge a frame's cells, each by its own reading and against the others'."""
    kelvin, grids = levels.kelvin, [cell.grid for cell in cells]
    cells = _without_pools(cells)
    findings, doubts, scatters = [], [], [_scatter(cell.rises) for cell in cells]
    for cell, scatter in zip(cells, scatters, strict=True):
        over = np.where(np.isnan(cell.over), 0, cell.over)
        found, doubted = find_faults(cell.answers, cell.strip, over, kelvin, scatter)
        if (hot := _unexplained(cell, found, kelvin, scatter) & (cell.rises > 0)).any():
            found += hot_runs(cell.strip, over, hot)
        if cell.answers[flat.EMPTY, INSIDE].mean() > _DEAD:  # a hot lug beside it is a neighbour's
            found = [one for one in found if one.kind != "contact"]
        findings.append(sorted(found, key=lambda one: one.index))
        doubts.append(doubted)
    findings = one_owner(grids, findings, findings)
    parts = zip(cells, findings, one_owner(grids, doubts, findings), scatters, strict=True)
    usual, warmest = usual_count(grids), max(cells, key=lambda cell: cell.body)
    return [_verdict(*one, levels, usual, warmest) for one in parts]


def _scatter(rises: np.ndarray) -> float:
    """The standard deviation between neighbours. Warm patches and many faults do not add to it."""
    steps = np.sort(np.abs(rises[1:] - rises[:-1]))
    return float(steps[len(steps) // 3]) / 0.61  # where a third of a normal variable's steps lie


def _around(findings: list[Finding], reach: int, count: int) -> np.ndarray:
    """The electrodes within `reach` of any of these faults."""
    near = np.zeros(count, bool)
    for one in findings:
        near[max(one.index - reach, 0) : one.index + reach + 1] = True
    return near


def _unexplained(
    cell: Reading, findings: list[Finding], kelvin: float, scatter: float
) -> np.ndarray:
    """Whatever the network makes of it, a body that stands out so far is not called sound."""
    glaring = np.abs(cell.rises) > max(_GLARING_K * kelvin, _GLARING_SCATTERS * scatter)
    return glaring & ~_around(findings, 2, len(glaring))


def _without_pools(cells: list[Reading]) -> list[Reading]:
    """The readings, with what the pools explain taken from the rises at their ends."""
    reach = min(_POOL_REACH, *(cell.grid.electrodes // 2 for cell in cells))
    ends = np.arange(-reach, reach)
    whole = [cell.rises[ends] for cell in cells if all(cell.grid.ends_in_view)]
    ordered = np.sort(whole, axis=0) if len(whole) > 1 else None
    corrected = []
    for cell in cells:
        rises = cell.rises.copy()
        rises[ends] = 0
        if ordered is not None and all(cell.grid.ends_in_view):
            own = cell.rises[ends]
            apart = own - (ordered[len(whole) // 2] + ordered[(len(whole) - 1) // 2]) / 2
            # An outline that is a little off takes in some of the pool, so heat counts for half.
            rises[ends] = np.where(apart * own > 0, np.minimum(apart, apart / 2), 0)
        for side, count in zip((rises, rises[::-1]), cell.grid.in_pools, strict=True):
            side[: max(count, 0) + (count > 0)] = 0
        corrected.append(replace(cell, rises=rises))
    return corrected


def _verdict(
    cell: Reading,
    findings: list[Finding],
    doubted: list[Finding],
    scatter: float,
    levels: FrameLevels,
    usual: int | None,
    warmest: Reading,
) -> Verdict:
    grid, answers, in_view, hidden = cell.grid, cell.answers, cell.in_view, cell.hidden
    kelvin = levels.kelvin
    # An end that is covered may not be the cell's true end.
    covered = ((answers[flat.HIDDEN] > _HIDDEN) | ~in_view).tolist()
    first, last = grid.ends_in_view
    ends = (
        first and not all(covered[INSIDE.start - 1 : INSIDE.start + 1]),
        last and not all(covered[INSIDE.stop - 1 : INSIDE.stop + 1]),
    )
    nowhere = np.zeros(grid.electrodes, bool)
    if not (seen := np.count_nonzero(in_view[INSIDE])):
        return Verdict(
            "live", [], nowhere, nowhere, ends, "cut off", "most of it is outside the frame"
        )

    off, empty = (answers[flat.OFF :, INSIDE] @ in_view[INSIDE] / seen).tolist()
    is_cooler = warmest.body - cell.body > _LEAST_COOLING_K * kelvin
    # The network sees one cell, so it cannot know how warm this plant's busbars run.
    off += _MAYBE_DEAD * (is_cooler and warmest.busbar - cell.busbar > _COLD_BUSBAR_K * kelvin)
    dead = (off + empty) * all(one.kind == "cold" for one in findings)  # heat needs current
    # A cell that looks only somewhat dead must also be cooler than another.
    dead *= dead > _SURELY_DEAD or is_cooler or empty > off
    if dead > _DEAD and (hidden > _HIDDEN).mean() < 0.5:
        return Verdict("off" if off > empty else "empty", [], nowhere, nowhere, ends)

    outside = cell.outside | (not all(grid.sides_in_view))
    everywhere, doubt = ~nowhere, np.zeros(grid.electrodes)
    for one in doubted:
        doubt[one.index] = max(doubt[one.index], one.belief)
    noisy = scatter > _MOST_SCATTER_K * kelvin * (1 if levels.calibrated else _STRETCH)
    unexplained, clarity = _unexplained(cell, findings, kelvin, scatter), cell.clarity.copy()
    clarity[cell.blank & ~unexplained] = 0
    clarity[_around(findings, 1, grid.electrodes)] = 1
    dropped = cell.drops > _COVERED_BUSBAR_K * kelvin
    cold = [one for one in findings if one.kind == "cold"]
    clarity[dropped & ~_around(cold, 1, grid.electrodes)] = 0
    # Beyond the cloth the grid is only carried on, by lugs that were seen there.
    before, after = (max(count, 0) for count in grid.in_pools)
    clarity[:before] = clarity[grid.electrodes - after :] = 1
    clarity[0], clarity[-1] = clarity[1], clarity[-2]
    miscounted = all(grid.ends_in_view) and abs(grid.electrodes - (usual or grid.electrodes)) > 2
    # The gravest comes first. Each has the electrodes that it keeps from being judged.
    checks: list[tuple[Obstacle, str, np.ndarray]] = [
        ("cut off", "part of it is outside the frame, or has no readings", outside),
        (
            "hidden",
            "steam or an object covers part of it",
            (hidden > _HIDDEN) | (clarity < _LEAST_CLARITY) | (unexplained & (cell.rises < 0)),
        ),
        ("unclear", "a stretch is hot: missing cloth, or shorts side by side", unexplained),
        ("unclear", "its count of electrodes is unlike its neighbours'", everywhere & miscounted),
        ("unclear", _UNCOUNTED, everywhere & (not grid.counted)),
        ("unclear", "it may be switched off or empty", everywhere & (dead > _MAYBE_DEAD)),
        ("unclear", "its electrodes differ too much to tell a small fault", everywhere & noisy),
        ("unclear", "an electrode may be faulty", doubt > _DOUBTED),
    ]
    failed = np.array([electrodes for _, _, electrodes in checks])
    doubts = [check[:2] for check in compress(checks, np.asarray(failed.any(axis=1)))]
    if not all(grid.ends_in_view):
        doubts.insert(0, ("cut off", "an end is outside the frame"))
    elif not all(ends):
        doubts.append(("hidden", "one of its ends cannot be seen"))
    judged = np.asarray(~failed.any(axis=0))
    sound = judged & (hidden < _PLAIN_VIEW) & (clarity > _PLAIN_CLARITY) & (doubt < _SOUND)
    sound[[finding.index for finding in findings]] = False
    obstacle, reason = doubts[0] if doubts else (None, None)
    return Verdict("live", findings, judged, sound, ends, obstacle, reason)
