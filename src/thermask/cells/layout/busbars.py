"""Busbars: the bright bands with a deep periodic texture."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from thermask.cells.layout.bend import Straightened
from thermask.cells.layout.edges import mean_along, trace_edge
from thermask.cells.layout.teeth import (
    Teeth,
    find_pitch,
    find_teeth,
    period_mean,
    texture_depth,
)
from thermask.cells.profiles import crossing, fill_gaps, humps, quantile, row_quantiles, span

_MIN_REGULARITY = 0.6


@dataclass(frozen=True, eq=False)
class Busbar:
    """One band, in straightened rows.

    Attributes:
        top, bottom: Its mean edges.
        top_edge, bottom_edge: The same in every column.
        profile: Its value in every column, with NaN out of view.
        teeth: None where too little of the band shows a texture.
        teeth_row: The row along which the teeth were found.
    """

    top: float
    bottom: float
    top_edge: np.ndarray
    bottom_edge: np.ndarray
    profile: np.ndarray
    teeth: Teeth | None
    teeth_row: float


@dataclass(frozen=True, eq=False)
class Busbars:
    """A frame's busbars from top to bottom.

    Attributes:
        contrast: How far they stand above the cloth: the yardstick for every other threshold.
        row_levels: Each straightened row's median value along the electrodes.
    """

    bands: list[Busbar]
    pitch: float
    contrast: float
    row_levels: np.ndarray


def find_busbars(view: Straightened) -> Busbars | None:
    """The busbars of a straightened picture, or None if it has no band with a regular texture."""
    rows, width = view.pixels.shape
    levels = fill_gaps(row_quantiles(view.seen[:, width // 5 : -width // 5 : max(width // 40, 1)]))
    bright = _above_surroundings(levels, rows / 4)
    pitch = find_pitch(view.pixels[bright > 0.3 * bright.max()]) if bright.max() > 0 else None
    if pitch is None:
        return None
    smooth = period_mean(view.pixels, pitch)
    depth = texture_depth(view.pixels - smooth, pitch)
    out_of_view = view.seen - view.pixels
    columns = _toothed_columns(depth[bright > 0.3 * bright.max()])
    levels = fill_gaps(row_quantiles(smooth[:, columns] + out_of_view[:, columns]))
    depths = fill_gaps(row_quantiles(depth[:, columns] + out_of_view[:, columns]))
    found = _band_rows(levels + depths, depths, pitch)
    if found is None:
        return None
    extents, contrast = found
    # The tops of the teeth make a clean edge even where the troughs are as cool as the cloth.
    crests = smooth + np.minimum(depth, np.float32(depths.max())) + out_of_view
    bands = [
        _follow(view, crests, levels + depths, depths, rows, pitch, columns) for rows in extents
    ]
    if not any(band.teeth for band in bands):
        return None
    return Busbars(_without_strays(bands, pitch), pitch, contrast, levels)


def _without_strays(bands: list[Busbar], pitch: float) -> list[Busbar]:
    """Keep an outermost band with no teeth only if it lies where a busbar is due."""
    toothed = [index for index, band in enumerate(bands) if band.teeth]
    gaps = [below.top - above.bottom for above, below in pairwise(bands)]
    known = gaps[toothed[0] : toothed[-1]]

    def is_due(gap: float) -> bool:
        pair = gap < 3 * pitch and not any(other < 3 * pitch for other in known) and len(known) < 2
        return pair or not known or any(abs(gap - other) < 2 + 0.12 * other for other in known)

    first, last = toothed[0], toothed[-1]
    while first > 0 and is_due(gaps[first - 1]):
        first -= 1
    while last < len(gaps) and is_due(gaps[last]):
        last += 1
    return bands[first : last + 1]


def _above_surroundings(profile: np.ndarray, window: float) -> np.ndarray:
    """The top-hat: what is left when everything wider than `window` is taken away."""
    reach = int(window) // 2
    element = np.ones((1, 2 * reach + 1), np.uint8)
    # A band at the frame's edge may go on outside it, so the outside counts as dark.
    padded = np.full((1, len(profile) + 2), profile.min(), np.float32)
    padded[0, 1:-1] = profile
    eroded = cv2.erode(padded, element)
    eroded[0, : reach + 1] = eroded[0, -reach - 1 :] = profile.min()
    return profile - cv2.dilate(eroded, element)[0, 1:-1]


def _toothed_columns(depth: np.ndarray) -> slice:
    """About 40 columns that sample the stretch where the texture is."""
    along = depth.mean(axis=0)
    total = np.cumsum(np.minimum(along, quantile(along, 0.7)) ** 2)
    first, last = np.searchsorted(total, (0.05 * total[-1], 0.95 * total[-1])).tolist()
    return slice(first, last + 1, max((last - first) // 40, 1))


def _band_rows(
    crests: np.ndarray, depths: np.ndarray, pitch: float
) -> tuple[list[tuple[int, int]], float] | None:
    """The (first, stop) rows of each band that is both bright and textured, and their contrast."""
    deepest = quantile(depths, 0.98)
    if not deepest > 0:
        return None
    # Of a busbar's two sides, the warmer is cloth; the other may be floor.
    heights = [
        (crests[peak], crests[peak] - max(crests[before], crests[after]))
        for before, peak, after in humps(crests.tolist(), 0.8 * deepest)
        if depths[max(peak - 2, 0) : peak + 3].max() > 0.4 * deepest
        and crests[peak] - crests[before] > 0.8 * deepest
    ]
    if not heights:
        return None
    contrast = max(quantile([height for _, height in heights]), 1.5 * deepest)
    cloth = quantile([peak - height for peak, height in heights])

    padded = np.concatenate([[cloth - contrast], crests, [cloth - contrast]])
    bands = []
    for before, peak, after in humps(padded.tolist(), 0.3 * contrast):
        if padded[peak] < cloth + 0.25 * contrast:
            continue
        first, last = (_steepest(padded, peak, valley, cloth) for valley in (before, after))
        rows = max(int(first), 0), min(int(last), len(crests))
        at_edge = rows[0] < 3 or rows[1] > len(crests) - 3
        bright = padded[peak] > cloth + 0.55 * contrast
        least = 0.15 if at_edge and bright else 0.2 if bright else 0.35
        if rows[1] > rows[0] and depths[rows[0] : rows[1]].max() > least * deepest:
            bands.append(rows)
    if not bands:
        return None
    # A cell with no cloth and its two busbars make one wide band.
    usual = min(quantile([stop - first for first, stop in bands], 0.4), 5 * pitch)
    widest = max(3 * usual, 8 * pitch)
    parts = []
    for first, stop in bands:
        inner = round(first + usual), round(stop - usual)
        wide = stop - first > widest
        parts += [(first, inner[0]), (inner[1], stop)] if wide else [(first, stop)]
    return parts, contrast


def _steepest(profile: np.ndarray, peak: int, valley: int, cloth: float) -> float:
    """A band's edge: half way down to the cloth, unless the profile is much steeper further in."""
    half = crossing(profile, peak, valley, (profile[peak] + max(profile[valley], cloth)) / 2)
    step = 1 if valley > peak else -1
    falls = [profile[at] - profile[at + step] for at in range(peak, int(half + (step > 0)), step)]
    steep = [at for at, fall in enumerate(falls) if fall > 0.5 * max(falls)]
    return peak + step * (steep[-1] + 0.5) if steep and steep[-1] < len(falls) - 2 else half


def _follow(
    view: Straightened,
    crests: np.ndarray,
    crest_levels: np.ndarray,
    depths: np.ndarray,
    rows: tuple[int, int],
    pitch: float,
    columns: slice,
) -> Busbar:
    first, stop = rows
    width = crests.shape[1]
    peak = float(crest_levels[first:stop].max())
    edges = []
    for row, outward in ((first - 0.5, -1), (stop - 0.5, 1)):
        outside = span(crest_levels, *sorted((row, row + 4 * outward)))
        step = max(peak - float(outside.min(initial=peak)), 0.3 * float(depths.max()))
        edge = np.full(width, row)
        if first > 0 if outward < 0 else stop < len(crests):
            edge = trace_edge(crests, edge, max(3, 0.7 * pitch), -outward * step, 1.5 * pitch)
            # Beyond the electrodes the neighbours change, and the steepest slope misleads.
            inner = slice(columns.start, columns.stop)
            ends = round(2 * pitch)
            edge[: inner.start] = edge[inner][:ends].mean()
            edge[inner.stop :] = edge[inner][-ends:].mean()
        edges.append(edge)
    top, bottom = (float(edge[columns].mean()) for edge in edges)

    # Two rows of teeth may be out of step, so follow only the deepest.
    row = first + int(depths[first:stop].argmax())
    centre, half_width = (edges[0] + edges[1]) / 2, (bottom - top) / 2
    reach = max(half_width - 2, 0)
    offset = min(max(row - (top + bottom) / 2, -reach), reach)
    teeth = find_teeth(mean_along(view.seen, centre + offset, min(half_width / 2, 1.0)), pitch)
    if teeth and teeth.regularity < _MIN_REGULARITY:
        teeth = None
    profile = mean_along(view.seen, centre, max(half_width / 2 - 0.5, 0))
    return Busbar(top, bottom, edges[0], edges[1], profile, teeth, (top + bottom) / 2 + offset)
