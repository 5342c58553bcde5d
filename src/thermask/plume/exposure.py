"""Brings any camera's values to one scale, and follows its auto-gain."""

from functools import cache

import cv2
import numpy as np

from thermask.frame import Frame

_GREY_SPAN = 232.0
_NOISE_LIMITS = (0.4, 2.5)  # grey levels, as in the simulator
_STRIDE = 4


def levelling(frame: Frame) -> tuple[float, float]:
    """The gain and offset that make a frame look like 8-bit video with a mostly dark background.

    The sign follows the picture's skew, so black-hot and white-hot give the same result.
    """
    step = max(1, frame.thermal.shape[1] // 160)
    sample = frame.thermal[::step, ::step].astype(np.float64)
    low, high = np.percentile(sample, (0.2, 99.8))
    sign = 1.0 if ((np.clip(sample, low, high) - sample.mean()) ** 3).mean() >= 0 else -1.0
    gain = 1.0
    if frame.unit != "grey" and high > low:
        # A flare in view must not crush the gas, nor a blank wall blow up the noise.
        roughness = np.diff(frame.thermal[::step].astype(np.float64), 2)
        quantum = np.diff(np.unique(sample)).min()
        noise = max(np.median(np.abs(roughness)) / 1.65, 0.4 * quantum)
        gain = float(np.clip(_GREY_SPAN / (high - low), *np.divide(_NOISE_LIMITS, noise)))
    return sign * gain, -sign * gain * float(low if sign > 0 else high)


@cache
def _shading_terms(shape: tuple[int, ...]) -> np.ndarray:
    y, x = np.meshgrid(*(np.linspace(-1, 1, n, dtype=np.float32) for n in shape), indexing="ij")
    return np.stack([np.ones_like(x), x, y, x * x + y * y])


def drift(picture: np.ndarray, background: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The part of `picture - background` that a change of tone curve and shading explains.

    A robust fit of a cubic in brightness and a bowl across the picture, weighted by `trust`.
    """
    mean, spread = (float(v[0, 0]) for v in cv2.meanStdDev(background))
    tone = np.clip((background - mean) / (2 * spread + 4), -1.5, 2.5)
    terms = np.concatenate([_shading_terms(picture.shape), [tone, tone * tone, tone * tone * tone]])
    grid = np.s_[..., 1::_STRIDE, 1::_STRIDE]
    basis = terms[grid].reshape(len(terms), -1).astype(np.float64)
    change, prior = (picture[grid] - background[grid]).ravel(), trust[grid].ravel() + 0.01
    stiffness = np.diag([1e-6, 2, 2, 2, 0.05, 0.5, 2])
    middle = len(change) // 2
    residual = change - np.partition(change, middle)[middle]
    for _ in range(3):
        tolerance = 3 * np.partition(np.abs(residual), middle)[middle] + 0.2
        weighted = basis * (prior / (1 + (residual / tolerance) ** 2) ** 2)
        fit = np.linalg.solve(weighted @ basis.T + stiffness, weighted @ change)
        residual = change - fit @ basis
    return np.tensordot(fit.astype(np.float32), terms, 1)
