"""Step 2 of the paper: SLIC on (grey, x, y), and the procedure that chooses K."""

from collections.abc import Sequence

import cv2
import numpy as np
from numba import njit


def slic(
    grey: np.ndarray,
    count: int = 600,
    compactness: float = 2.0,
    *,
    iterations: int = 10,
    zones: np.ndarray | None = None,
) -> np.ndarray:
    """Divide a picture into about `count` connected superpixels, numbered from 0.

    Args:
        grey: (height, width), on the scale for which `compactness` is meant (0-100 here).
        count: The paper's K.
        compactness: The paper's m: the grey difference that counts as much as one grid step.
        zones: An integer map of the same size. No superpixel crosses from one zone to another.
    """
    height, width = grey.shape
    step = max(np.sqrt(grey.size / count), 1.0)
    grid = max(round(height / step), 1), max(round(width / step), 1)
    clusters = _cluster(
        np.ascontiguousarray(grey, np.float32), *grid, compactness / step, iterations
    )
    zones = np.zeros(grey.shape, np.int32) if zones is None else zones
    return connected_parts(clusters, np.ascontiguousarray(zones, np.int32), int(step * step / 4))


@njit(cache=True, fastmath=True)
def _cluster(
    grey: np.ndarray, rows: int, columns: int, weight: float, iterations: int
) -> np.ndarray:
    height, width = grey.shape
    tall, wide = height / rows, width / columns
    sums = np.zeros((rows * columns, 4))  # pixels, grey, y and x of each cluster
    labels, nearest = np.empty(grey.shape, np.int32), np.empty(grey.shape, np.float32)
    for y in range(height):
        first = int(y / tall) * columns
        for x in range(width):
            labels[y, x] = first + x * columns // width
    spatial = np.float32(weight * weight)
    for _ in range(iterations):
        sums[:] = 0
        for y in range(height):
            for x in range(width):
                cluster = np.uint32(labels[y, x])
                sums[cluster, 0] += 1
                sums[cluster, 1] += grey[y, x]
                sums[cluster, 2] += y
                sums[cluster, 3] += x
        nearest[:] = 1e30
        for index in range(len(sums)):
            size = sums[index, 0]
            if size == 0:
                continue
            value = np.float32(sums[index, 1] / size)
            at_y, at_x = np.float32(sums[index, 2] / size), np.float32(sums[index, 3] / size)
            left, right = max(int(at_x - wide + 1), 0), min(int(at_x + wide + 1), width)
            for y in range(
                np.uint32(max(at_y - tall + 1, 0)), np.uint32(min(at_y + tall + 1, height))
            ):
                down = (np.float32(y) - at_y) ** 2
                for x in range(np.uint32(left), np.uint32(right)):
                    distance = (grey[y, x] - value) ** 2 + spatial * (
                        down + (np.float32(x) - at_x) ** 2
                    )
                    closer = distance < nearest[y, x]
                    labels[y, x] = index if closer else labels[y, x]
                    nearest[y, x] = min(distance, nearest[y, x])
    return labels


@njit(cache=True)
def find_root(parents: np.ndarray, node: int) -> int:
    """The representative of a node's set in a union-find forest."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@njit(cache=True)
def connected_parts(labels: np.ndarray, zones: np.ndarray, smallest: int) -> np.ndarray:
    """Number the 4-connected parts of equal label and zone, from 0.

    A part of under `smallest` pixels joins a neighbour in its zone, if it has one.
    """
    height, width = labels.shape
    parts = np.empty(labels.shape, np.int32)
    parents, sizes = np.empty(labels.size, np.int32), np.zeros(labels.size, np.int32)
    count = 0
    for y in range(height):
        for x in range(width):
            label, zone, part = labels[y, x], zones[y, x], -1
            if x and labels[y, x - 1] == label and zones[y, x - 1] == zone:
                part = parts[y, x - 1]
            if y and labels[y - 1, x] == label and zones[y - 1, x] == zone:
                above = parts[y - 1, x]
                if part < 0:
                    part = above
                elif part != above:
                    _join(parents, sizes, part, above)
            if part < 0:
                parents[count] = part = count
                count += 1
            parts[y, x] = part
            sizes[find_root(parents, part)] += 1
    for y in range(height):
        for x in range(width):
            for near_y, near_x in ((y, max(x - 1, 0)), (max(y - 1, 0), x)):
                if parts[near_y, near_x] != parts[y, x] and zones[near_y, near_x] == zones[y, x]:
                    own, other = (
                        find_root(parents, parts[y, x]),
                        find_root(parents, parts[near_y, near_x]),
                    )
                    if min(sizes[own], sizes[other]) < smallest:
                        _join(parents, sizes, own, other)
    numbers, total = np.empty(count, np.int32), 0
    for part in range(count):  # a root always comes before the rest of its set
        numbers[part] = total if parents[part] == part else numbers[parents[part]]
        total += parents[part] == part
    for y in range(height):
        for x in range(width):
            parts[y, x] = numbers[parts[y, x]]
    return parts


@njit(cache=True)
def _join(parents: np.ndarray, sizes: np.ndarray, first: int, second: int) -> None:
    first, second = find_root(parents, first), find_root(parents, second)
    if first != second:
        low, high = min(first, second), max(first, second)
        parents[high] = low
        sizes[low] += sizes[high]


def boundary_error(superpixels: np.ndarray, mask: np.ndarray) -> float:
    """The share of the mask's boundary pixels that lie in superpixels straddling that boundary."""
    inside = mask.astype(bool)
    boundary = inside & (cv2.erode(inside.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    within = np.bincount(superpixels.ravel(), inside.ravel())
    straddles = (within > 0) & (within < np.bincount(superpixels.ravel()))
    return float(straddles[superpixels[boundary]].mean()) if boundary.any() else 0.0


def choose_superpixel_count(
    greys: Sequence[np.ndarray],
    masks: Sequence[np.ndarray],
    candidates: Sequence[int] = range(100, 1300, 100),
    *,
    compactness: float = 2.0,
    tolerance: float = 0.1,
) -> tuple[int, np.ndarray]:
    """The K at which the boundary error stops falling, and the mean error of every candidate.

    That is the first K with no more than `tolerance` of the error's whole fall still to come.
    """
    errors = np.array(
        [
            np.mean(
                [
                    boundary_error(slic(grey, count, compactness), mask)
                    for grey, mask in zip(greys, masks, strict=True)
                ]
            )
            for count in candidates
        ]
    )
    settled = errors <= errors.min() + tolerance * np.ptp(errors)
    return candidates[int(settled.argmax())], errors
