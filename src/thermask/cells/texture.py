"""Step 4 of the paper: co-occurrence features inside each region's largest rectangle."""

import numpy as np
from numba import njit

TEXTURE_FEATURES = (
    "entropy",
    "dissimilarity",
    "contrast",
    "correlation",
    "energy",
    "homogeneity",
    "maximum probability",
)


def largest_rectangles(regions: np.ndarray) -> np.ndarray:
    """(regions, 4): the (top, bottom, left, right) slices of each one's largest inner rectangle."""
    return _largest_rectangles(np.ascontiguousarray(regions, np.int32), int(regions.max()) + 1)


def quantise(grey: np.ndarray, levels: int = 32) -> np.ndarray:
    """The picture's own range in `levels` equal steps, so that gain and offset do not matter."""
    low, high = float(grey.min()), float(grey.max())
    scale = levels / (high - low) if high > low else 0.0
    return np.minimum((grey - low) * scale, levels - 1).astype(np.uint8)


def cooccurrence_features(
    quantised: np.ndarray, rectangles: np.ndarray, levels: int = 32, distance: int = 2
) -> np.ndarray:
    """(rectangles, 7): `TEXTURE_FEATURES` of the symmetric co-occurrence matrix at angle 0.

    A rectangle too narrow to hold a pair is widened until it does, so thin regions get features.
    """
    if quantised.max() >= levels:
        raise ValueError(f"the picture holds more than {levels} levels")
    boxes = np.ascontiguousarray(rectangles, np.int64)
    return _features(np.ascontiguousarray(quantised, np.int16), boxes, levels, distance)


@njit(cache=True)
def _largest_rectangles(regions: np.ndarray, count: int) -> np.ndarray:
    """Each pixel tops up a column of its region; a stack finds how far that column can widen."""
    height, width = regions.shape
    boxes, areas = np.zeros((count, 4), np.int64), np.zeros(count, np.int64)
    columns = np.zeros(width + 1, np.int64)
    starts, heights = np.empty(width + 1, np.int64), np.empty(width + 1, np.int64)
    for y in range(height):
        for x in range(width):
            columns[x] = columns[x] + 1 if y and regions[y - 1, x] == regions[y, x] else 1
        depth = 0
        for x in range(width + 1):
            same = 0 < x < width and regions[y, x] == regions[y, x - 1]
            start = x
            while depth and (not same or heights[depth - 1] > columns[x]):
                depth -= 1
                region, tall = regions[y, x - 1], heights[depth]
                if tall * (x - starts[depth]) > areas[region]:
                    areas[region] = tall * (x - starts[depth])
                    boxes[region, 0], boxes[region, 1] = y + 1 - tall, y + 1
                    boxes[region, 2], boxes[region, 3] = starts[depth], x
                start = starts[depth] if same else x
            if not depth or heights[depth - 1] < columns[x]:
                starts[depth], heights[depth] = start, columns[x]
                depth += 1
    return boxes


@njit(cache=True)
def _features(signed: np.ndarray, boxes: np.ndarray, levels: int, distance: int) -> np.ndarray:
    width = signed.shape[1]
    features, counts = np.zeros((len(boxes), 7)), np.zeros((levels, levels), np.int64)
    for box in range(len(boxes)):
        left = max(min(boxes[box, 2], width - distance - 1), 0)
        right = min(max(boxes[box, 3], left + distance + 1), width)
        pairs, lowest, highest = 0, levels, 0
        for y in range(boxes[box, 0], boxes[box, 1]):
            for x in range(left, right - distance):
                a, b = signed[y, x], signed[y, x + distance]
                counts[a, b] += 1
                counts[b, a] += 1
                pairs, lowest, highest = pairs + 2, min(lowest, a, b), max(highest, a, b)
        row, mean, squares = features[box], 0.0, 0.0
        for a in range(lowest, highest + 1):
            for b in range(lowest, highest + 1):
                if counts[a, b]:
                    share, counts[a, b] = counts[a, b] / pairs, 0
                    row[0] -= share * np.log(share)
                    row[1] += share * abs(a - b)
                    row[2] += share * (a - b) ** 2
                    row[4] += share * share
                    row[5] += share / (1 + (a - b) ** 2)
                    row[6] = max(row[6], share)
                    mean, squares = mean + share * a, squares + share * a * a
        variance = squares - mean * mean
        row[3] = 1 - row[2] / (2 * variance) if variance > 1e-9 else 1.0
        row[4] = np.sqrt(row[4])
    return features
