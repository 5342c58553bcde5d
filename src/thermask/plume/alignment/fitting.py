"""Refines a map between two small pictures, and weighs the evidence for it."""

from dataclasses import dataclass

import cv2
import numpy as np

from thermask.plume.alignment.edges import (
    agreement,
    edge_field,
    padded_size,
    spectrum,
    uncaptioned,
    whitened,
)
from thermask.plume.alignment.geometry import Warp, size_of, spread_over

CELL = 16  # px
_REACH = 24  # px; a fit is compared with itself shifted by up to this
_AWAY = np.hypot(*np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1])
_STEPS = 12


@dataclass(frozen=True, eq=False)
class Fit:
    """A map from the visible picture to the thermal one, and the evidence for it.

    Attributes:
        lead: How much better the edges agree than at the best other shift, in standard deviations
            over all shifts. A lone horizon, or a fence, has none.
        support: About the number of cells in which they agree. A shared caption has few.
        doubt_px: The map's standard error over the view, in px at 320x240.
    """

    homography: np.ndarray
    lead: float
    support: float
    doubt_px: float


class Fitter:
    """For one pair of grey float32 pictures, of which `thermal` is about 160x120."""

    def __init__(self, thermal: np.ndarray, visible: np.ndarray) -> None:
        self._visible, self._size = visible, size_of(thermal)
        width, height = self._size
        alike = cv2.resize(visible, self._size, interpolation=cv2.INTER_AREA)
        self._field = edge_field(thermal, uncaptioned(thermal, alike))
        self._padded = padded_size(width + _REACH, height + _REACH)
        self._spectrum = spectrum(whitened(self._field), self._padded)
        self._slopes = _with_slopes(self._field)
        self._cells = round(width / CELL), round(height / CELL)
        # A step is six numbers: how far it moves a point along x and y, for each of these terms.
        self._to_terms = np.array([[1 / width, 0, -0.5], [0, 1 / height, -0.5], [0, 0, 1]])
        centres = spread_over(self._size, *self._cells)
        terms = np.column_stack([centres, np.ones(len(centres))]) @ self._to_terms.T
        self._jacobian = np.einsum("ab,ck->cabk", np.eye(2), terms).reshape(-1, 2, 6)
        # Two cameras differ by a shift, a scale and a turn; squeezing and shearing are resisted.
        odd = np.array([[1 / width, 0, 0, 0, -1 / height, 0], [0, 1 / height, 0, 1 / width, 0, 0]])
        self._resistance = 1e-4 * np.eye(6) + 100 * odd.T @ odd

    def judged(self, homography: np.ndarray) -> Fit:
        return self._fit(homography, self._laid(homography), 0.0)

    def refined(self, homography: np.ndarray) -> Fit:
        """Newton's method on the agreement of edges, by affine steps."""
        for _ in range(_STEPS):
            field = self._laid(homography)
            wishes = self._wishes(field)
            step = wishes.sum(1)
            longest = np.abs(self._jacobian @ step).max()
            step *= min(1.3, 2 / (longest + 1e-9))  # bold, yet within the width of an edge
            homography = (
                homography + np.eye(3, 2) @ step.reshape(2, 3) @ self._to_terms @ homography
            )
            if longest < 0.15:
                break
        doubt_px = 2 * np.sqrt(np.square(self._jacobian @ wishes).sum((1, 2)).mean())
        return self._fit(homography, field, float(doubt_px))

    def _laid(self, homography: np.ndarray) -> np.ndarray:
        warp = Warp(homography, size_of(self._visible), self._size)
        return edge_field(warp(self._visible, blacken=False), warp.seen)

    def _pooled(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Two fields' product in each cell."""
        return cv2.resize(first * second, self._cells, interpolation=cv2.INTER_AREA).sum(2).ravel()

    def _wishes(self, field: np.ndarray) -> np.ndarray:
        """(6, cells): each cell's share of the next step. How they disagree measures the doubt."""
        (ours, *our_slopes), (theirs, *their_slopes) = self._slopes, _with_slopes(field)
        pull = [
            (self._pooled(our, theirs) - self._pooled(ours, their)) / 2
            for our, their in zip(our_slopes, their_slopes, strict=True)
        ]
        bend = np.array([[self._pooled(a, b) for a in our_slopes] for b in their_slopes]).T
        values, axes = np.linalg.eigh((bend + bend.mT) / 2)
        bend = axes * np.maximum(values, 0)[:, None] @ axes.mT  # cells that clash count for nothing
        hessian = (self._jacobian.mT @ bend @ self._jacobian).sum(0)
        hessian += (np.trace(hessian) + 1e-9) * self._resistance
        return np.linalg.solve(hessian, np.einsum("cai,ac->ic", self._jacobian, pull))

    def _fit(self, homography: np.ndarray, field: np.ndarray, doubt_px: float) -> Fit:
        shifts = agreement(spectrum(field, self._padded), self._spectrum)
        shifts = np.roll(shifts, (_REACH, _REACH), (0, 1))[: len(_AWAY), : len(_AWAY)]
        peak, others = shifts[_AWAY < 1.5].max(), shifts[_AWAY > 3]
        cells = self._pooled(self._field, field)
        support = max(cells.sum(), 0) ** 2 / (np.square(cells).sum() + 1e-12)
        lead = (peak - others.max()) / (others.std() + 1e-6)
        return Fit(homography, float(lead), float(support), doubt_px)


def _with_slopes(field: np.ndarray) -> tuple[np.ndarray, ...]:
    smooth = cv2.GaussianBlur(field, (5, 5), 0.8)
    return smooth, *(cv2.Sobel(smooth, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0))
