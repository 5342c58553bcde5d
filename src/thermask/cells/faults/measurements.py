"""Turn a layout into the cells of a result: positions, faults and temperature figures."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from statistics import median

import cv2
import numpy as np

from thermask.cells.classes import BUSBAR, CLASS_NAMES, CLOTH, ELECTROLYTE
from thermask.cells.faults import strip as flat
from thermask.cells.faults.findings import Finding
from thermask.cells.faults.judge import Verdict, judge_cells
from thermask.cells.faults.readings import Reading, read_cells
from thermask.cells.faults.strip import FrameLevels
from thermask.cells.layout.ends import between_anodes, in_pairs
from thermask.cells.layout.find import Layout
from thermask.cells.layout.grid import CellGrid
from thermask.cells.layout.order import PlacedCell
from thermask.cells.picture import with_holes
from thermask.cells.result import Cell, Fault, RegionStatistics, Severity
from thermask.frame import Frame
from thermask.io.onnx_runtime import Runtime

# The rises from which a fault is "medium" and "high". Bare metal runs hotter than the body.
_BODY_K, _CONTACT_K = (8.0, 15.0), (15.0, 30.0)
_USUAL_YARDSTICK_K = 18.0  # the electrolyte less the cloth, by which other frames are graded
_BETWEEN = 0.5  # 1 if every fault is half a pitch from an electrode, and -1 if each is on one
_FEWEST_OF_BOTH, _ALTERNATE = 36, 0.7  # of the steps between electrodes, less those out of turn
_COARSE_PITCH_PX = 8  # beyond this, sampling a strip would skip pixels
# How far around its electrodes a cell's busbars and pools are looked for, as shares of its size.
_ALONG, _ACROSS = np.linspace(-0.14, 1.14, 128), np.linspace(-0.16, 1.16, 34)
_BETWEEN_BUSBARS = np.abs(_ACROSS[:, None] - 0.5) <= 0.5


@dataclass(frozen=True)
class _Scale:
    """What the working picture's values and pixels are in the frame."""

    calibrated: bool
    yardstick: float
    zoom: float

    def difference(self, value: float) -> float:
        return float(value if self.calibrated else value / self.yardstick)

    def severity(self, finding: Finding) -> Severity:
        to_kelvin = 1 if self.calibrated else _USUAL_YARDSTICK_K / self.yardstick
        body = bisect_left(_BODY_K, abs(finding.body_rise) * to_kelvin)
        contact = bisect_left(_CONTACT_K, finding.contact_rise * to_kelvin)
        return ("low", "medium", "high")[max(body, contact)]

    def in_frame(self, point: tuple[float, float]) -> tuple[float, float]:
        return float((point[0] + 0.5) * self.zoom - 0.5), float((point[1] + 0.5) * self.zoom - 0.5)


def measure_cells(frame: Frame, picture: np.ndarray, layout: Layout, judge: Runtime) -> list[Cell]:
    """The judged cells of a frame, from its working picture and that picture's layout."""
    grids = [cell.grid for cell in layout.cells]
    pitch = min(grid.pitch for grid in grids)
    smooth = cv2.GaussianBlur(picture, (0, 0), pitch / 10) if pitch > _COARSE_PITCH_PX else picture
    seen = with_holes(smooth, frame.thermal)
    readings, levels, verdicts = _judged(picture, seen, grids, frame.unit == "celsius", judge)
    if not layout.told and _count_both(readings):
        grids = [in_pairs(grid) for grid in grids]
        readings, levels, verdicts = _judged(picture, seen, grids, levels.calibrated, judge)
    if not layout.told and _count_anodes(verdicts):
        shifted = [between_anodes(grid) for grid in grids]
        again = _judged(picture, seen, shifted, levels.calibrated, judge)
        if sum(len(one.findings) for one in again[2]) >= sum(len(one.findings) for one in verdicts):
            grids, (readings, levels, verdicts) = shifted, again
    inner = _without_rims(layout.labels)
    figures = [_region_figures(picture, inner, grid) for grid in grids]
    scale = _Scale(
        levels.calibrated, _yardstick(figures, levels), frame.thermal.shape[1] / picture.shape[1]
    )
    parts = zip(layout.cells, readings, verdicts, figures, strict=True)
    return [
        _cell(number, placed, reading, verdict, scale, *found)
        for number, (placed, reading, verdict, found) in enumerate(parts, 1)
    ]


def _judged(
    picture: np.ndarray, seen: np.ndarray, grids: list[CellGrid], calibrated: bool, judge: Runtime
) -> tuple[list[Reading], FrameLevels, list[Verdict]]:
    strips = [flat.lay_flat(seen, grid) for grid in grids]
    levels = FrameLevels.of(picture, strips, calibrated)
    readings = read_cells(grids, strips, levels, judge)
    return readings, levels, judge_cells(readings, levels)


def _count_both(readings: list[Reading]) -> bool:
    """Whether every other electrode is of another kind: anodes and cathodes were both counted."""
    longest = max(readings, key=lambda one: (one.in_view.sum(), one.grid.counted))
    if longest.grid.electrodes < _FEWEST_OF_BOTH:
        return False
    # In the body, since sharp lugs can beat with the pixels.
    steps = np.sign(np.diff(flat.by_electrode(longest.strip[flat.BODY])))
    in_turn = np.abs(np.nan_to_num(steps) @ (-1.0) ** np.arange(steps.shape[1])) / steps.shape[1]
    return bool(np.median(in_turn) > _ALTERNATE)


def _count_anodes(verdicts: list[Verdict]) -> bool:
    """Whether the faults lie between the electrodes that were counted: the anodes, then."""
    places = [
        one.along * len(verdict.judged)
        for verdict in verdicts
        if any(verdict.ends_in_view)
        for one in verdict.findings
    ]
    return bool(places) and float(np.cos(2 * np.pi * np.array(places)).mean()) > _BETWEEN


def _cell(
    number: int,
    placed: PlacedCell,
    reading: Reading,
    verdict: Verdict,
    scale: _Scale,
    regions: dict[str, RegionStatistics],
    end_difference: float | None,
) -> Cell:
    grid, strip, unevenness = reading.grid, reading.strip, reading.unevenness
    faults = tuple(
        Fault(
            finding.kind,
            number,
            finding.index + 1,
            *scale.in_frame(grid.point(finding.along, finding.across)),
            scale.severity(finding),
            scale.difference(
                finding.contact_rise if finding.kind == "contact" else finding.body_rise
            ),
            "K" if scale.calibrated else "relative",
            scale.difference(finding.contact_rise),
        )
        for finding in verdict.findings
    )
    x, y = scale.in_frame((grid.centre.real, grid.centre.imag))
    return Cell(
        number=number,
        row=placed.row,
        position=placed.position,
        x=x,
        y=y,
        outline=tuple(scale.in_frame(corner) for corner in grid.corners.tolist()),
        electrodes=grid.electrodes,
        state=verdict.state,
        faults=faults,
        obstacle=verdict.obstacle,
        reason=verdict.reason,
        judged=verdict.judged,
        sound=verdict.sound,
        full_width=all(grid.sides_in_view)
        and bool(np.isfinite(strip[flat.BODY, strip.shape[1] // 2]).all()),
        ends_in_view=verdict.ends_in_view,
        regions=regions,
        busbar_unevenness=None if math.isnan(unevenness) else scale.difference(unevenness),
        end_difference=None if end_difference is None else scale.difference(end_difference),
        fingerprint=flat.by_electrode(reading.over),
    )


def _without_rims(labels: np.ndarray) -> np.ndarray:
    """Labels with 0 where regions meet, since the optics mix their temperatures there."""
    mixed = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return labels * (mixed == 0)


def _region_figures(
    picture: np.ndarray, labels: np.ndarray, grid: CellGrid
) -> tuple[dict[str, RegionStatistics], float | None]:
    """A cell's statistics by region, and the electrolyte at its first end less that at its last."""
    where = grid.points(_ALONG, _ACROSS)
    values, classes = (cv2.remap(one, where, None, cv2.INTER_NEAREST) for one in (picture, labels))
    classes *= _BETWEEN_BUSBARS | (classes == BUSBAR)  # beyond its busbars lies the next cell
    regions = {}
    for label, name in enumerate(CLASS_NAMES[1:], 1):
        if cv2.countNonZero(own := (classes == label).view(np.uint8)):
            mean, deviation = (one.item() for one in cv2.meanStdDev(values, mask=own))
            regions[name] = RegionStatistics(mean, deviation, *cv2.minMaxLoc(values, own)[:2])
    pools, half = classes == ELECTROLYTE, len(_ALONG) // 2
    first, last = (values[:, end][pools[:, end]] for end in (slice(half), slice(half, None)))
    return regions, float(first.mean() - last.mean()) if len(first) and len(last) else None


def _yardstick(
    figures: list[tuple[dict[str, RegionStatistics], float | None]], levels: FrameLevels
) -> float:
    """The electrolyte less the cloth or, where they are much alike, half the frame's contrast."""
    pool, cloth = CLASS_NAMES[ELECTROLYTE], CLASS_NAMES[CLOTH]
    steps = [one[pool].mean - one[cloth].mean for one, _ in figures if {pool, cloth} <= set(one)]
    step = median(steps) if steps else 0
    return step if step > 0.25 * levels.contrast else 0.5 * levels.contrast
