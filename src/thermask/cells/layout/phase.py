"""The phase of a wave whose period drifts, as tilt and the lens make a busbar's do."""

import numpy as np
from numba import njit

from thermask.cells.profiles import select


@njit(cache=True)
def follow_phase(ripple: np.ndarray, pitch: float) -> np.ndarray:
    """Periods counted up to each sample: whole numbers at the crests. Empty if there is no wave."""
    width = len(ripple)
    angle, target, weight = np.empty(width), np.zeros(width), np.zeros(width)
    for x in range(width):
        angle[x] = 2 * np.pi * x / pitch

    # First the local frequency, which needs no unwrapping across places that lack the wave.
    wave = _demodulate(ripple, angle, 0.8 * pitch)
    for x in range(1, width):
        change = wave[x] * wave[x - 1].conjugate()
        target[x], weight[x] = np.arctan2(change.imag, change.real), abs(change)
    drift = _fit(target, weight, 3)
    for x in range(1, width):
        angle[x] = angle[x - 1] + 2 * np.pi / pitch + drift[x]

    # What is left of the phase now changes slowly enough to unwrap.
    wave = _demodulate(ripple, angle, 1.5 * pitch)
    phase, before = 0.0, 1 + 0j
    for x in range(width):
        weight[x] = abs(wave[x])
        if weight[x] > 0:
            change = wave[x] * before.conjugate()
            phase, before = phase + np.arctan2(change.imag, change.real), wave[x]
        target[x] = phase
    rest = _fit(target, weight, 4)
    for x in range(width):
        angle[x] = (angle[x] + rest[x]) / (2 * np.pi)
        if x and not 0.5 < (angle[x] - angle[x - 1]) * pitch < 2:
            return angle[:0]
    return angle


@njit(cache=True, fastmath=True)
def _demodulate(ripple: np.ndarray, angle: np.ndarray, sigma: float) -> np.ndarray:
    """The wave's complex amplitude relative to `angle`; zero where it is weak."""
    width = len(ripple)
    wave, sizes = np.empty(width, np.complex128), np.empty(width, np.float32)
    for x in range(width):
        wave[x] = ripple[x] * complex(np.cos(angle[x]), -np.sin(angle[x]))
    keep = 1 + (1 - np.sqrt(1 + sigma * sigma)) * 2 / (sigma * sigma)
    for _ in range(2):  # running means there and back: nearly a Gaussian of this sigma
        mean = 0j
        for x in range(width):
            wave[x] = mean = keep * mean + (1 - keep) * wave[x]
        for x in range(width - 1, -1, -1):
            wave[x] = mean = keep * mean + (1 - keep) * wave[x]
    for x in range(width):
        sizes[x] = wave[x].real ** 2 + wave[x].imag ** 2
    least = 0.25 * select(sizes, width, 0.85)
    for x in range(width):
        if wave[x].real ** 2 + wave[x].imag ** 2 < least:
            wave[x] = 0
    return wave


@njit(cache=True)
def _fit(target: np.ndarray, weight: np.ndarray, terms: int) -> np.ndarray:
    """A weighted least-squares polynomial at every sample, held level beyond the weighted ones."""
    width = len(target)
    first, last = width, 0
    for x in range(width):
        if weight[x] > 0:
            first, last = min(first, x), x
    # Gram-Schmidt on the powers of x gives the fit with no matrix to invert.
    fitted, basis = np.zeros(width), np.ones((terms, width))
    for term in range(terms if last - first > 2 * terms else 0):
        for x in range(width if term else 0):
            basis[term, x] = basis[term - 1, x] * (min(max(x, first), last) - first) / width
        for earlier in range(term):
            overlap = 0.0
            for x in range(width):
                overlap += weight[x] * basis[term, x] * basis[earlier, x]
            for x in range(width):
                basis[term, x] -= overlap * basis[earlier, x]
        norm, overlap = 1e-30, 0.0
        for x in range(width):
            norm += weight[x] * basis[term, x] ** 2
            overlap += weight[x] * basis[term, x] * target[x]
        scale = 1 / np.sqrt(norm)
        for x in range(width):
            basis[term, x] *= scale
            fitted[x] += overlap * scale * basis[term, x]
    return fitted
