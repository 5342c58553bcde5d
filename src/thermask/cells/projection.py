"""Step 1 of the paper: cut a frame into single cells at the peaks of its grey-value sums."""

from itertools import pairwise

import numpy as np

from thermask.cells.profiles import humps


def projection_peaks(grey: np.ndarray, axis: int, prominence: float = 0.2) -> np.ndarray:
    """The peaks of the sums along `axis` that stand out by `prominence` of the sums' range."""
    sums = grey.sum(axis=axis, dtype=np.float64)
    if not np.ptp(sums):
        return np.zeros(0, int)
    # A running mean of seven pixels removes the electrodes' own ripple.
    sums = np.convolve(np.pad(sums, 3, mode="edge"), np.ones(7) / 7, mode="valid")
    padded = np.pad(sums, 1, constant_values=sums.min())
    return np.array([peak - 1 for _, peak, _ in humps(padded, prominence * np.ptp(sums))], int)


def extract_cells(grey: np.ndarray, padding: float = 0.15) -> np.ndarray:
    """The (top, bottom, left, right) slices of each cell of a picture whose cells run along x.

    Row peaks are busbars, and the outermost column peaks are the electrolyte zones. A cut through
    a peak would halve those zones, so each box grows by `padding` of the cell's width.
    """
    height, width = grey.shape
    busbars, ends = projection_peaks(grey, 1), projection_peaks(grey, 0, 0.1)
    left, right = (ends[0], ends[-1]) if len(ends) > 1 else (0, width)
    if right - left < width / 3:
        left, right = 0, width
    widest = np.diff(busbars).max(initial=0)
    margin = round(padding * widest)
    boxes = [
        (top - margin, bottom + margin + 1, left - 2 * margin, right + 2 * margin + 1)
        for top, bottom in pairwise(busbars)
        if bottom - top > widest / 2
    ]
    return np.clip(np.array(boxes, int).reshape(-1, 4), 0, (height, height, width, width))
