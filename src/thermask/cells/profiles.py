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
    rank, low, high = int(share * (count - 1) + 0.5), 0, count
    while high - low > 1:
        a, b, c = values[low], values[(low + high) // 2], values[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        split = _partition(values, low, high, pivot, False)
        if rank < split:
            high = split
        elif split > low:
            low = split
        else:  # the pivot is the lowest, so step over its equals
            low = _partition(values, low, high, pivot, True)
            if rank < low:
                return pivot
    return values[rank]


@njit(cache=True)
def _partition(values: np.ndarray, low: int, high: int, pivot: float, or_equal: bool) -> int:
    """Move smaller values to the front without branching: noise would defeat the prediction."""
    split = np.uint64(low)
    for index in range(np.uint64(low), np.uint64(high)):
        value = values[index]
        values[index], values[split] = values[split], value
        split += np.uint64((value < pivot) | (or_equal & (value == pivot)))
    return np.int64(split)  # type: ignore[return-value]


@njit(cache=True)
def _quantile(values: np.ndarray, share: float) -> float:
    count = 0
    for value in values:
        values[count] = value
        count += value == value
    return select(values, count, share)


@njit(cache=True)
def _row_quantiles(rows: np.ndarray, share: float) -> np.ndarray:
    result = np.empty(len(rows), np.float32)
    for row in range(len(rows)):
        result[row] = _quantile(rows[row], share)
    return result


def row_quantiles(rows: np.ndarray, share: float = 0.5) -> np.ndarray:
    """Each row's quantile (by default its median), leaving out NaN."""
    return _row_quantiles(np.array(rows, np.float32, order="C"), float(share))


def quantile(values: np.ndarray | list[float], share: float = 0.5) -> float:
    """The quantile (by default the median) of any array, leaving out NaN. NaN if none is left."""
    return _quantile(np.array(values, np.float32).ravel(), float(share))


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


def humps(values: np.ndarray | list[float], least: float) -> list[list[int]]:
    """[valley, peak, valley] for every peak that the profile falls from by at least `least`."""
    turns = _turning_points(np.array(values, np.float32), float(least)).tolist()
    return [turns[at - 1 : at + 2] for at in range(1, len(turns) - 1, 2)]


@njit(cache=True)
def _turning_points(values: np.ndarray, least: float) -> np.ndarray:
    """Valleys and peaks in turn, from a valley on."""
    turns, count, extreme = np.zeros(len(values) + 2, np.int64), 1, 0
    for index in range(len(values)):
        value = values[index]
        if count == 1 and value < values[turns[0]] and values[extreme] - value < least:
            turns[0] = extreme = index
        if value > values[extreme] if count % 2 else value < values[extreme]:
            extreme = index
        elif abs(value - values[extreme]) >= least:
            turns[count], count, extreme = extreme, count + 1, index
    turns[count] = extreme
    return turns[: count + 1]


def crossing(values: list[float], peak: int, valley: int, level: float) -> float:
    """Where the profile first falls to `level` on its way from a peak to a valley."""
    step = 1 if valley > peak else -1
    for index in range(peak + step, valley + step, step):
        if values[index] <= level < values[index - step]:
            return index - step * (level - values[index]) / (values[index - step] - values[index])
    return float(valley)


@njit(cache=True)
def resample_rows(rows: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Each row at its own positions, linearly. Unlike `cv2.remap`, NaN stays within its row."""
    result = np.empty(x.shape, np.float32)
    for row in range(len(rows)):
        for index in range(x.shape[1]):
            at = min(max(x[row, index], 0.0), rows.shape[1] - 1.001)
            low = rows[row, int(at)]
            result[row, index] = low + (at - int(at)) * (rows[row, int(at) + 1] - low)
    return result
