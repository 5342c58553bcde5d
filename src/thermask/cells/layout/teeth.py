"""The busbar's periodic texture: its pitch, and the place of every period."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from thermask.cells.layout.phase import follow_phase
from thermask.cells.profiles import quantile, row_quantiles, runs

MIN_TEETH = 12
MIN_PITCH_PX = 2.1


@dataclass(frozen=True, eq=False)
class Teeth:
    """The periods along one busbar.

    Attributes:
        x: The centre of every period, carried on past the busbar's ends to the frame's.
        depth: How far each stands above the troughs beside it, as a share of the usual.
        start, stop: Where the texture begins and ends.
        regularity: The correlation of the texture with a pure wave, from 0 to 1.
    """

    x: np.ndarray
    depth: np.ndarray
    start: float
    stop: float
    regularity: float


def find_pitch(rows: np.ndarray) -> float | None:
    """The period in pixels that stands out along the roughest of these rows, or None."""
    width = rows.shape[1]
    slopes = rows[:, 1:] - rows[:, :-1]
    roughness = row_quantiles(np.abs(slopes[:, :: max(width // 64, 1)]), 0.75)
    roughest = np.argsort(roughness)[-24:]
    # The steps at the cell's ends and at shorts would drown a faint texture.
    limit = 1.5 * roughness[roughest, None]
    power = _power(np.minimum(np.maximum(slopes[roughest], -limit), limit), width)
    power /= np.sin(np.pi / width * np.maximum(np.arange(len(power)), width / 12)) ** 2
    power = _blur(power, 1.2)
    side = 14
    around = sliding_window_view(
        np.concatenate([power[side:0:-1], power, power[: -side - 1 : -1]]), 2 * side + 1
    )
    usual = row_quantiles(around[:, ::2], 0.45)
    excess = np.where(power > 3.5 * usual, power - usual, 0)
    excess[: MIN_TEETH + 2] = excess[int(width / MIN_PITCH_PX) + 1 :] = 0
    # Power that only falls from the low end is the edges of the cell, and no period.
    excess[1:-1] *= (power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:])
    peak = int(excess.argmax())
    if excess[peak] <= 0:
        return None
    halved = slice(int(peak / 2 * 0.95), int(peak / 2 * 1.05) + 2)
    if excess[halved].max() > 0.4 * excess[peak]:  # narrow contacts put power in the overtone
        peak = halved.start + int(excess[halved].argmax())
    return width / peak


def _power(rows: np.ndarray, width: int) -> np.ndarray:
    position = np.arange(rows.shape[1], dtype=np.float32)
    taper = np.minimum(np.minimum(position, position[::-1]) * np.float32(6 / width), 1)
    spectrum = np.fft.rfft(rows * taper, width)
    return (spectrum.real**2 + spectrum.imag**2).sum(axis=0)


def _blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values[None], (2 * int(2.5 * sigma) + 1, 1), sigma)[0]


def period_mean(pixels: np.ndarray, pitch: float) -> np.ndarray:
    """The running mean over exactly one period along x, which removes the texture."""
    return cv2.filter2D(
        pixels, -1, _period_kernel(round(pitch, 1))[None], borderType=cv2.BORDER_REPLICATE
    )


def split_texture(pixels: np.ndarray, pitch: float) -> tuple[np.ndarray, np.ndarray]:
    """The period mean along x, and the local amplitude of the wave that it removes."""
    offsets = np.arange(-int(1.5 * pitch), int(1.5 * pitch) + 1, dtype=np.float32)
    window = np.exp(-0.5 * (offsets / (0.8 * pitch)) ** 2)
    window *= 2 / window.sum()
    angle = offsets * np.float32(2 * np.pi / pitch)
    return _split(
        pixels, _period_kernel(round(pitch, 1)), window * np.cos(angle), window * np.sin(angle)
    )


@lru_cache(maxsize=64)
def _period_kernel(pitch: float) -> np.ndarray:
    offsets = np.arange(-int(pitch / 2 + 0.5), int(pitch / 2 + 0.5) + 1, dtype=np.float32)
    kernel = np.clip(pitch / 2 + 0.5 - np.abs(offsets), 0, 1)
    return kernel / kernel.sum()


@njit(cache=True)
def _split(
    pixels: np.ndarray, box: np.ndarray, cosine: np.ndarray, sine: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A row at a time, so that the three filters work within the processor's cache."""
    width = pixels.shape[1]
    smooth, depth = np.empty_like(pixels), np.empty_like(pixels)
    padded = np.empty(width + len(cosine), np.float32)
    ripple, real, imaginary = (
        np.empty_like(pixels[0]),
        np.empty_like(pixels[0]),
        np.empty_like(pixels[0]),
    )
    for y in range(len(pixels)):
        row, mean, amplitude = pixels[y], smooth[y], depth[y]
        _filter(row, box, padded, mean)
        for x in range(width):
            difference = row[x] - mean[x]
            ripple[x] = difference if difference == difference else 0
        _filter(ripple, cosine, padded, real)
        _filter(ripple, sine, padded, imaginary)
        for x in range(width):  # NaN where the row is out of view
            amplitude[x] = np.sqrt(real[x] * real[x] + imaginary[x] * imaginary[x]) + (
                row[x] - row[x]
            )
    return smooth, depth


@njit(cache=True, fastmath={"contract"})
def _filter(row: np.ndarray, kernel: np.ndarray, padded: np.ndarray, out: np.ndarray) -> None:
    width, half = len(row), len(kernel) // 2
    inner = padded[half:]
    for x in range(width):
        inner[x], out[x] = row[x], 0
    for x in range(half):
        padded[x], inner[width + x] = row[0], row[width - 1]
    for tap in range(len(kernel)):
        weight, shifted = kernel[tap], padded[tap:]
        for x in range(width):
            out[x] += weight * shifted[x]


def find_teeth(profile: np.ndarray, pitch: float, cloth: float) -> Teeth | None:
    """Follow the texture along a busbar's profile (NaN out of view), across places that lack it.

    Teeth are brighter than the `cloth`; a grating on the floor beyond is not.
    """
    ripple = profile - period_mean(profile[None], pitch)[0]
    # The steps at the busbar's ends and at shorts would outweigh the teeth.
    limit = 1.5 * quantile(np.abs(ripple), 0.7)
    if not limit > 0:
        return None
    ripple = cv2.patchNaNs(np.minimum(np.maximum(ripple / limit, -1), 1), 0)
    turns = follow_phase(ripple, pitch)
    if not len(turns):
        return None
    halves = np.arange(2 * math.ceil(turns[0]) - 1, 2 * math.floor(turns[-1]) + 2) / 2
    places = np.interp(halves, turns, np.arange(len(profile)))
    values = np.interp(places, np.arange(len(profile)), profile)
    before, after = values[1::2] - values[:-1:2], values[1::2] - values[2::2]
    height = before + after
    usual = quantile(height[height > 0.4 * quantile(height, 0.85)])
    if not usual > 0:
        return None
    depth = np.fmax(height / usual, 0)
    present = (depth > 0.3) & (np.minimum(before, after) > 0.05 * usual) & (values[1::2] > cloth)
    stretches = [(first, stop) for first, stop in runs(present) if stop - first >= 3]
    if sum(stop - first for first, stop in stretches) < 0.75 * MIN_TEETH:
        return None
    start, stop = float(places[2 * stretches[0][0]]), float(places[2 * stretches[-1][1]])
    inside = slice(round(start), round(stop) + 1)
    texture, pure = ripple[inside], np.cos(2 * np.pi * turns[inside])
    regularity = texture @ pure / math.sqrt((texture @ texture) * (pure @ pure))
    return Teeth(places[1::2], depth, start, stop, float(regularity))
