"""Busbars: the bright bands with a deep periodic texture."""

from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from thermask.cells.layout.bend import Straightened
from thermask.cells.layout.edges import mean_along, trace_edge
from thermask.cells.layout.teeth import Teeth, find_pitch, find_teeth, period_mean, split_texture
from thermask.cells.profiles import crossing, fill_gaps, humps, quantile, row_quantiles, runs, span

_MIN_REGULARITY = 0.5


@dataclass(frozen=True, eq=False)
class Busbar:
    """One band, in straightened rows.

    Attributes:
        top, bottom: Its mean edges.
        top_edge, bottom_edge: The same in every column.
        profile: Its value in every column, with NaN out of view.
        teeth: None where too little of the band shows a texture.
        teeth_row: The row along which the teeth were found.
        extent: Where its teeth begin and end or, without any, where it is bright.
    """

    top: float
    bottom: float
    top_edge: np.ndarray
    bottom_edge: np.ndarray
    profile: np.ndarray
    teeth: Teeth | None
    teeth_row: float
    extent: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Busbars:
    """A frame's busbars from top to bottom.

    Attributes:
        contrast: How far they stand above the cloth: the yardstick for every other threshold.
        row_levels, row_depths: Each straightened row's median value and depth of texture.
    """

    bands: list[Busbar]
    pitch: float
    contrast: float
    row_levels: np.ndarray
    row_depths: np.ndarray


def find_busbars(view: Straightened) -> Busbars | None:
    """The busbars of a straightened picture, or None if it has no band with a regular texture."""
    candidates = _bright_rows(view.seen)
    pitch = find_pitch(view.pixels[candidates]) if len(candidates) else None
    if pitch is None:
        return None
    smooth, depth = split_texture(view.seen, pitch)
    columns = _toothed_columns(cv2.patchNaNs(depth[candidates], 0))
    levels, depths = (fill_gaps(row_quantiles(part[:, columns])) for part in (smooth, depth))
    # A row that only clips a corner of the frame has too few samples to set the standard.
    well_seen = np.isnan(smooth[:, columns]).mean(axis=1) < 0.6
    depths = np.minimum(depths, depths[well_seen].max(initial=0))
    found = _band_rows(levels + depths, depths, pitch)
    if found is None:
        return None
    extents, cloth, contrast = found
    # The tops of the teeth make a clean edge even where the troughs are as cool as the cloth.
    crests = np.add(smooth, np.minimum(depth, depths.max(), out=depth), out=smooth)
    bands = [
        _follow(view, crests, levels + depths, depths, rows, pitch, columns, cloth)
        for rows in extents
    ]
    if not any(band.teeth for band in bands):
        return None
    bands = _without_strays(bands, pitch)
    if sum(band.teeth is not None for band in bands) < len(bands) / 3:
        return None
    return Busbars(bands, pitch, contrast, levels, depths)


def find_bare_bands(view: Straightened) -> Busbars | None:
    """Bright bands that may be busbars whose teeth are too fine or too blurred to follow."""
    width = view.pixels.shape[1]
    pitch = width / 64  # only a unit of length here
    smooth = period_mean(view.seen, pitch)
    columns = slice(width // 5, width - width // 5, max(width // 60, 1))
    levels = fill_gaps(row_quantiles(smooth[:, columns]))
    depths = np.full_like(levels, 0.01 * np.ptp(levels))
    found = _band_rows(levels, depths, pitch)
    if found is None:
        return None
    extents, cloth, contrast = found
    bands = [_follow(view, smooth, levels, depths, rows, pitch, columns, cloth) for rows in extents]
    return Busbars([replace(band, teeth=None) for band in bands], pitch, contrast, levels, depths)


def _bright_rows(seen: np.ndarray) -> np.ndarray:
    """Some rows that stand above those around them, and so may be a busbar's."""
    rows, width = seen.shape
    middle = seen[:, width // 5 : -width // 5 : max(width // 40, 1)]
    levels = row_quantiles(middle)
    levels[np.isnan(middle).sum(axis=1) > 0.5 * middle.shape[1]] = np.nan
    levels = fill_gaps(levels)
    bright = _above_surroundings(levels, rows / 4)
    # A sharp edge that crosses the pixel rows has a period of its own, so keep off edges.
    level = np.abs(levels[2:] - levels[:-2]) < 0.5 * bright[1:-1]
    found = ((bright[1:-1] > 0.3 * quantile(bright, 0.98)) & level).nonzero()[0] + 1
    return found[:: 1 + len(found) // 80]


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
) -> tuple[list[tuple[int, int]], float, float] | None:
    """The (first, stop) rows of each bright, textured band; the cloth's level; and the contrast."""
    levels = _levels(crests, depths, pitch)
    if levels is None:
        return None
    cloth, contrast, deepest = levels
    padded = [cloth - contrast, *crests.tolist(), cloth - contrast]
    bands = []
    for before, peak, after in humps(padded, 0.3 * contrast):
        if padded[peak] < cloth + 0.25 * contrast:
            continue
        first, last = (_steepest(padded, peak, valley, cloth) for valley in (before, after))
        rows = max(int(first), 0), min(int(last), len(crests))
        at_edge = rows[0] < 3 or rows[1] > len(crests) - 3
        bright = padded[peak] > cloth + 0.55 * contrast
        least = 0.15 if at_edge and bright else 0.2 if bright else 0.35
        plausible = bright or rows[1] - rows[0] < 7 * pitch
        if rows[1] > rows[0] and plausible and depths[rows[0] : rows[1]].max() > least * deepest:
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
    return parts, cloth, contrast


def _levels(
    crests: np.ndarray, depths: np.ndarray, pitch: float
) -> tuple[float, float, float] | None:
    """The cloth's level, how far the plainest busbars stand above it, and their texture's depth."""
    lowest = float(crests.min())
    least, padded = 0.07 * (float(crests.max()) - lowest), [lowest, *crests.tolist(), lowest]
    narrow = []
    for before, peak, after in humps(padded, least) if least > 0 else []:
        half = (padded[peak] + max(padded[before], padded[after])) / 2
        if padded[peak] > half:
            first, stop = (int(crossing(padded, peak, valley, half)) for valley in (before, after))
            if 0 < stop - first < max(7 * pitch, len(crests) / 6):
                narrow.append((peak - 1, float(padded[peak]), float(depths[first:stop].max())))
    deepest = max((depth for _, _, depth in narrow), default=0)
    textured = [band for band in narrow if band[2] > 0.2 * deepest]
    if not textured:
        return None
    brightest = max(
        quantile([level for _, level, depth in textured if depth > share * deepest], 0.85)
        for share in (0.2, 0.55)
    )
    among = crests[textured[0][0] : textured[-1][0]]
    if len(among) < 6 * pitch:
        among = span(crests, textured[0][0] - 8 * pitch, textured[-1][0] + 8 * pitch)
    # Walls and walkways lie below the cloth, so take a level above the middle of what is left.
    cloth = quantile(among[among < brightest - 2 * least], 0.6)
    clear = [band for band in textured if band[1] > cloth + 0.45 * (brightest - cloth)]
    if not clear:
        return None
    _, levels, depths_of = zip(*clear, strict=True)
    return cloth, quantile(list(levels)) - cloth, quantile(list(depths_of), 0.7)


def _steepest(profile: list[float], peak: int, valley: int, cloth: float) -> float:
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
    cloth: float,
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
            edge[: inner.start] = quantile(edge[inner][:ends])
            edge[inner.stop :] = quantile(edge[inner][-ends:])
        edges.append(edge)
    top, bottom = (quantile(edge[columns]) for edge in edges)

    # Two rows of teeth may be out of step, so follow only the deepest.
    row = first + int(depths[first:stop].argmax())
    centre, half_width = (edges[0] + edges[1]) / 2, (bottom - top) / 2
    reach = max(half_width - 2, 0)
    offset = min(max(row - (top + bottom) / 2, -reach), reach)
    teeth = find_teeth(
        mean_along(view.seen, centre + offset, min(half_width / 2, 1.0)), pitch, cloth
    )
    profile = mean_along(view.seen, centre, max(half_width * 0.6 - 0.5, 0))
    if not teeth or teeth.regularity < 0.85:  # faint teeth need more rows to rise above the noise
        wider = find_teeth(profile, pitch, cloth)
        if wider and (not teeth or wider.regularity > teeth.regularity):
            teeth, offset = wider, 0
    if teeth and teeth.regularity < _MIN_REGULARITY:
        teeth = None
    bright = runs(profile > (cloth + quantile(profile, 0.7)) / 2) or [(0, width)]
    longest = max(bright, key=lambda run: run[1] - run[0])
    extent = (teeth.start, teeth.stop) if teeth else (longest[0] - 0.5, longest[1] - 0.5)
    row_of_teeth = (top + bottom) / 2 + offset
    return Busbar(top, bottom, edges[0], edges[1], profile, teeth, row_of_teeth, extent)
