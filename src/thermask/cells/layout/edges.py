"""Follow an edge that is roughly known, through places where a hot streak wipes it out."""

import numpy as np
from numba import njit


def trace_edge(
    picture: np.ndarray, guide: np.ndarray, reach: float, step: float, smoothing: float
) -> np.ndarray:
    """The row of an edge in every column, within `reach` rows of `guide`.

    Args:
        picture: (rows, columns), with NaN out of view.
        guide: The expected row in each column.
        step: The expected change of value going down across the edge, with its sign.
        smoothing: The length in columns over which the result is averaged.
    """
    guide = np.asarray(guide, np.float64)
    return _trace(picture[:, :], guide, max(round(reach), 2), float(step), round(smoothing / 2))


@njit("f8[::1](f4[:, :], f8[::1], i8, f8, i8)", cache=True)
def _trace(
    picture: np.ndarray, guide: np.ndarray, reach: int, step: float, half_window: int
) -> np.ndarray:
    rows, columns = picture.shape
    choices = 2 * reach + 1
    bend_cost, drift_cost = 0.9, 0.04 / reach
    gain, total = np.zeros((columns, choices)), np.zeros((columns + 1, choices))
    for column in range(columns):
        nearest = int(np.floor(guide[column] + 0.5))
        for choice in range(choices):
            row = nearest + choice - reach
            if 1 <= row < rows - 1:
                slope = (picture[row + 1, column] - picture[row - 1, column]) / step
                if slope == slope:
                    gain[column, choice] = min(max(slope, -0.3), 1.5)
            best = total[column, choice]
            if choice > 0:
                best = max(best, total[column, choice - 1] - bend_cost)
            if choice < choices - 1:
                best = max(best, total[column, choice + 1] - bend_cost)
            drift = drift_cost * abs(choice - reach)
            total[column + 1, choice] = best + gain[column, choice] - drift

    choice = reach
    for other in range(choices):
        if total[columns, other] > total[columns, choice]:
            choice = other
    sums = np.zeros(columns + 1)
    for column in range(columns - 1, -1, -1):
        # The centroid of the slope places the edge between rows.
        above = max(gain[column, choice - 1], 0.0) if choice > 0 else 0.0
        below = max(gain[column, choice + 1], 0.0) if choice < choices - 1 else 0.0
        weight = above + below + max(gain[column, choice], 0.0)
        offset = choice - reach + np.floor(guide[column] + 0.5) - guide[column]
        sums[column] = sums[column + 1] + offset + 1.5 * (below - above) / (weight + 0.05)
        came_from, best = choice, total[column, choice]
        for other in (choice - 1, choice + 1):
            if 0 <= other < choices and total[column, other] - bend_cost > best:
                came_from, best = other, total[column, other] - bend_cost
        choice = came_from

    edge = np.empty(columns)
    for column in range(columns):
        first, stop = max(column - half_window, 0), min(column + half_window + 1, columns)
        edge[column] = guide[column] + (sums[first] - sums[stop]) / (stop - first)
    return edge


@njit(cache=True)
def mean_along(picture: np.ndarray, centre: np.ndarray, half_width: float) -> np.ndarray:
    """In each column, the mean of the rows in view within `half_width` of `centre`, else NaN."""
    rows, columns = picture.shape
    means = np.empty(columns, np.float32)
    for column in range(columns):
        total, count = 0.0, 0
        first, last = centre[column] - half_width, centre[column] + half_width
        for row in range(max(int(first + 0.5), 0), min(int(last + 1.5), rows)):
            if picture[row, column] == picture[row, column]:
                total, count = total + picture[row, column], count + 1
        means[column] = total / count if count else np.nan
    return means
