"""Undo rotation, tilt and barrel distortion by lining up strips of the picture.

A bend (a, b, c, d) says that what belongs at `position` lies, in the strip at s, at
position + (a + b p) s + (c + d p) s^2. Both s and p (the position) are scaled to -1..1, so the
coefficients are in pixels: a is rotation, b tilt, and c and d are the lens.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

MAX_ROTATION_DEG = 12
_STRIPS = 16


@dataclass(frozen=True, eq=False)
class Straightened:
    """A picture whose columns are shifted until the busbars are level.

    Attributes:
        pixels: Taller than the picture. Parts out of view repeat the nearest pixel.
        seen: The same, with NaN out of view.
        origin, stretch: For each column, row r came from y = origin + stretch * r.
    """

    pixels: np.ndarray
    seen: np.ndarray
    origin: np.ndarray
    stretch: np.ndarray
    bend: np.ndarray

    def picture_y(self, x: float, row: float) -> float:
        column = min(max(round(x), 0), len(self.origin) - 1)
        return float(self.origin[column] + self.stretch[column] * row)


def straighten(picture: np.ndarray) -> Straightened:
    """Level the long horizontal edges of a float32 picture."""
    height, width = picture.shape
    strips = cv2.resize(picture, (_STRIPS, height), interpolation=cv2.INTER_AREA).T
    slopes, places = edge_strength(strips, 1.2), strip_places(_STRIPS)
    # Start from the middle strips, where only rotation matters, and work outwards.
    outwards = np.argsort(np.abs(places))
    used = outwards[:6]
    reach = np.tan(np.radians(MAX_ROTATION_DEG)) * width / 2
    middle = slopes[used], places[used]
    trials = [np.array([a, 0, 0, 0]) for a in np.linspace(-reach, reach, 17)]
    bend = max(trials, key=lambda trial: _agreement(*middle, trial))
    limits, step = (
        np.array([0.1 * width, 0.12 * height, 0.005 * height, 0.06 * height]),
        width / 320,
    )
    bend = improve_bend(*middle, bend, limits[:2], 2 * step, step)
    for count, finest in ((10, step), (_STRIPS, 0.2)):
        # Strips over the pools or the floor have other edges, which must not pull on the fit.
        likeness = _likeness(slopes, places, bend, used)
        used = np.array(
            [strip for strip in outwards[:count] if strip in used or likeness[strip] > 0.55]
        )
        bend = improve_bend(slopes[used], places[used], bend, limits, step, finest)

    s = np.linspace(-1, 1, width)
    stretch = 1 + (bend[1] * s + bend[3] * s * s) * 2 / (height - 1)
    origin = (bend[0] - bend[1]) * s + (bend[2] - bend[3]) * s * s
    first, last = np.floor((-origin / stretch).min()), ((height - 1 - origin) / stretch).max()
    origin, stretch = (origin + stretch * first).astype(np.float32), stretch.astype(np.float32)
    pixels, seen = _shift_columns(picture, origin, stretch, int(last - first) + 2)
    return Straightened(pixels, seen, origin, stretch, bend)


def strip_places(count: int) -> np.ndarray:
    """The centres of `count` equal strips, from -1 to 1."""
    return (np.arange(count) * 2 + 1) / count - 1


def edge_strength(strips: np.ndarray, sigma: float) -> np.ndarray:
    """The smoothed slope along each row; zero where it is out of view."""
    offsets = np.arange(-3, 4, dtype=np.float32)[None]
    kernel = offsets * np.exp(-0.5 * (offsets / sigma) ** 2)
    slopes = cv2.filter2D(strips, -1, kernel, borderType=cv2.BORDER_REPLICATE)
    return cv2.patchNaNs(slopes, 0)


def _likeness(
    slopes: np.ndarray, places: np.ndarray, bend: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """Each strip's correlation with the sum of the `known` ones, once all are unbent."""
    unbent = np.zeros(slopes.shape, np.float32)
    for strip, total in enumerate(unbent):
        _add_unbent(total, slopes[strip], places[strip], bend)
    model = unbent[known].sum(axis=0)
    return unbent @ model / (np.sqrt((unbent * unbent).sum(axis=1) * (model @ model)) + 1e-30)


@njit(cache=True, fastmath=True)
def _add_unbent(total: np.ndarray, strip: np.ndarray, s: float, bend: np.ndarray) -> None:
    length = len(strip)
    origin = np.float32((bend[0] - bend[1]) * s + (bend[2] - bend[3]) * s * s)
    stretch = np.float32(1 + (bend[1] * s + bend[3] * s * s) * 2 / (length - 1))
    first, stop = int(-origin / stretch) + 1, int((length - 1.01 - origin) / stretch)
    for position in range(np.uint32(max(first, 0)), np.uint32(min(max(stop, 0), length))):
        source = origin + stretch * np.float32(position)
        below = np.uint32(source)
        low = strip[below]
        total[position] += low + (source - np.float32(below)) * (strip[below + np.uint32(1)] - low)


@njit(cache=True, fastmath=True)
def _agreement(slopes: np.ndarray, places: np.ndarray, bend: np.ndarray) -> float:
    """The energy of the strips' sum once they are unbent: highest when their edges coincide."""
    total = np.zeros(slopes.shape[1], np.float32)
    for strip in range(len(slopes)):
        _add_unbent(total, slopes[strip], places[strip], bend)
    energy = np.float32(0)
    for value in total:
        energy += value * value
    return float(energy)


@njit(cache=True)
def improve_bend(
    slopes: np.ndarray,
    places: np.ndarray,
    start: np.ndarray,
    limits: np.ndarray,
    step: float,
    finest: float,
) -> np.ndarray:
    """Climb from `start`, moving each of the first len(limits) coefficients within its limit."""
    bend, best = start.copy(), _agreement(slopes, places, start)
    # The way that last helped is tried first; a coefficient rests until another has moved.
    ways = np.ones(len(limits))
    while step >= finest:
        index = rested = 0
        while rested < len(limits):
            rested += 1
            for _ in range(2):
                before = bend[index]
                bend[index] += ways[index] * step
                if abs(bend[index] - start[index]) <= limits[index]:
                    score = _agreement(slopes, places, bend)
                    if score > best * 1.0002:
                        best, rested = score, 0
                        break
                bend[index], ways[index] = before, -ways[index]
            index = (index + 1) % len(limits)
        step /= 2
    return bend


@njit(cache=True)
def _shift_columns(
    picture: np.ndarray, origin: np.ndarray, stretch: np.ndarray, rows: int
) -> tuple[np.ndarray, np.ndarray]:
    height, width = picture.shape
    pixels, seen = np.empty((rows, width), np.float32), np.empty((rows, width), np.float32)
    for row in range(rows):
        for x in range(width):
            y = origin[x] + stretch[x] * np.float32(row)
            inside = min(max(y, np.float32(0)), np.float32(height - 1.001))
            above = np.uint32(inside)
            value = picture[above, x]
            value += (inside - np.float32(above)) * (picture[above + np.uint32(1), x] - value)
            pixels[row, x] = value
            seen[row, x] = value if abs(y - inside) <= 0.5 else np.nan
    return pixels, seen
