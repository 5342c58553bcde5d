"""From a picture to its layout."""

from dataclasses import dataclass

import cv2
import numpy as np

from thermask.cells.layout.bend import Straightened, straighten
from thermask.cells.layout.busbars import find_bare_bands, find_busbars
from thermask.cells.layout.choice import choose_cells
from thermask.cells.layout.electrodes import Electrodes, busbar_ends, count_electrodes
from thermask.cells.layout.gaps import Gap, find_gaps
from thermask.cells.layout.zones import CellZones, ZoneMap

MIN_SIDE_PX = 32
_MAX_BUSBARS = 40
_LEAST_EVIDENCE, _CONVINCING = 6, 75


@dataclass(frozen=True, eq=False)
class CellLayout:
    """One cell. `electrodes` is None if its busbars show no texture."""

    gap: Gap
    electrodes: Electrodes | None
    zones: CellZones


@dataclass(frozen=True, eq=False)
class Layout:
    """The cells of a picture, from the top or, if they stand upright, from the left.

    Attributes:
        zones: int32, the picture's size: a number for each busbar, cloth and pool, 0 elsewhere.
        zone_classes: The region class of each zone.
        pitch: Pixels from one electrode to the next.
        contrast: How far busbars stand above the cloth, in the picture's units.
    """

    cells: list[CellLayout]
    upright: bool
    zones: np.ndarray
    zone_classes: np.ndarray
    pitch: float
    contrast: float
    view: Straightened

    def point(self, gap: Gap, u: float, row: float) -> tuple[float, float]:
        """The (x, y) in the picture of position `u` along a cell, in a straightened row."""
        x = float(gap.shear.x(u, row))
        y = self.view.picture_y(x, row)
        return (y, x) if self.upright else (x, y)


def find_layout(picture: np.ndarray) -> Layout | None:
    """Find the cells in a float32 picture in which hot is bright. None if it holds none."""
    if min(picture.shape) < MIN_SIDE_PX:
        return None
    # Busbars are the strongest lines that run the whole way, so try across them first.
    profiles = [cv2.reduce(picture, axis, cv2.REDUCE_AVG).ravel() for axis in (0, 1)]
    columns, rows = (np.abs(np.diff(profile[::3])).sum() for profile in profiles)
    upright = bool(columns > 1.3 * rows)
    layout = _find_lying(picture, upright)
    if _evidence(layout) >= _CONVINCING:
        return layout
    layout = max(layout, _find_lying(picture, not upright), key=_evidence)
    evidence = _evidence(layout)
    if layout is None or evidence < _LEAST_EVIDENCE:
        # Without teeth no electrode can be judged, but the regions can still be mapped.
        return _find_lying(picture, upright, False) or _find_lying(picture, not upright, False)
    # Where hot is black, the floor at the two ends can pass for busbars.
    doubtful = (
        evidence < _CONVINCING and _evidence(_find_lying(-picture, not layout.upright)) > evidence
    )
    return None if doubtful else layout


def _evidence(layout: Layout | None) -> float:
    """The teeth that a layout rests on, each weighted by how regular they are."""
    if layout is None:
        return 0
    bands = {band for cell in layout.cells for band in (cell.gap.above, cell.gap.below) if band}
    return sum(
        np.count_nonzero(band.teeth.depth > 0.3) * band.teeth.regularity**4
        for band in bands
        if band.teeth
    )


def _find_lying(picture: np.ndarray, upright: bool, toothed: bool = True) -> Layout | None:
    picture = cv2.transpose(picture) if upright else picture
    view = straighten(picture)
    busbars = find_busbars(view) if toothed else find_bare_bands(view)
    if busbars is None or len(busbars.bands) > _MAX_BUSBARS:
        return None
    gaps = choose_cells(find_gaps(view, busbars), busbars)
    if not gaps:
        return None
    ends = busbar_ends(busbars.bands, gaps, busbars.pitch)
    zone_map = ZoneMap(picture, view, busbars)
    cells = [
        CellLayout(gap, count_electrodes(gap, ends, busbars.pitch), zones)
        for gap, zones in zip(gaps, zone_map.paint(gaps, ends), strict=True)
    ]
    zones = cv2.transpose(zone_map.zones) if upright else zone_map.zones
    classes = np.array(zone_map.classes, np.uint8)
    return Layout(cells, upright, zones, classes, busbars.pitch, busbars.contrast, view)
