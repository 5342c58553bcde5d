"""Small robust statistics on rows of samples, where NaN means "out of view".

NumPy's own take longer to call than to compute at these sizes, and a frame needs hundreds.
"""

import numpy as np
from numba import njit


@njit(cache=True)
def select(values: np.ndarray, count: int, share: float) -> float:
    """The nearest-rank quantile of `values[:count]`, which it reorders."""
    if count == 0:
        return np.nan
    rank, low, high = int(share * (count - 1) + 0.5), 0, count - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < rank:
            low = left
        if left > rank:
            high = right
    return values[rank]


@njit(cache=True)
def _row_quantiles(rows: np.ndarray, share: float) -> np.ndarray:
    result, kept = np.empty(len(rows), np.float32), np.empty(rows.shape[1], np.float32)
    for row in range(len(rows)):
        count = 0
        for value in rows[row]:
            kept[count] = value
            count += value == value
        result[row] = select(kept, count, share)
    return result


def row_quantiles(rows: np.ndarray, share: float = 0.5) -> np.ndarray:
    """Each row's quantile (by default its median), leaving out NaN."""
    return _row_quantiles(np.array(rows, np.float32, order="C"), share)


def quantile(values: np.ndarray | list[float], share: float = 0.5) -> float:
    """The quantile (by default the median) of any array, leaving out NaN. NaN if none is left."""
    return float(_row_quantiles(np.array(values, np.float32).reshape(1, -1), share)[0])


def span(values: np.ndarray, start: float, stop: float) -> np.ndarray:
    """The samples from position `start` to `stop`, as far as they exist."""
    return values[max(round(start), 0) : max(round(stop) + 1, 0)]


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """The (start, stop) slices over which a 1-D mask is true."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    changes = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))


def fill_gaps(values: np.ndarray) -> np.ndarray:
    """Replace NaN by interpolation. All zeros if nothing is known."""
    known = (values == values).nonzero()[0]
    if len(known) == len(values):
        return values
    if not len(known):
        return np.zeros_like(values)
    return np.interp(np.arange(len(values)), known, values[known]).astype(np.float32)


def humps(values: list[float], least: float) -> list[tuple[int, int, int]]:
    """(valley, peak, valley) for every peak that the profile falls from by at least `least`."""
    turns, rising, extreme, lowest = [], True, 0, 0
    for index, value in enumerate(values):
        if not turns and value < values[lowest] and values[extreme] - value < least:
            lowest = extreme = index
        if value > values[extreme] if rising else value < values[extreme]:
            extreme = index
        elif abs(value - values[extreme]) >= least:
            turns.append(extreme)
            rising, extreme = not rising, index
    turns = [lowest, *turns, extreme]
    return [(turns[at - 1], turns[at], turns[at + 1]) for at in range(1, len(turns) - 1, 2)]


def crossing(values: np.ndarray, peak: int, valley: int, level: float) -> float:
    """Where the profile first falls to `level` on its way from a peak to a valley."""
    step = 1 if valley > peak else -1
    for index in range(peak + step, valley + step, step):
        if values[index] <= level:
            fall = values[index - step] - values[index]
            return float(index - step * (level - values[index]) / fall)
    return float(valley)
