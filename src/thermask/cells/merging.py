"""Step 3 of the paper: merge superpixels on their adjacency graph until Moran's I is low."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from thermask.cells.superpixels import connected_parts, find_root


@dataclass(frozen=True, eq=False)
class Merged:
    """The outcome of merging.

    Attributes:
        regions: The region of each pixel, numbered from 0.
        moran: Moran's I before the first merge and after each one.
        distances: How unlike the two regions of each merge were.
    """

    regions: np.ndarray
    moran: np.ndarray
    distances: np.ndarray


def merge_regions(
    grey: np.ndarray,
    superpixels: np.ndarray,
    *,
    moran_threshold: float | None = None,
    min_regions: int = 2,
    zones: np.ndarray | None = None,
) -> Merged:
    """Merge the most alike adjacent pair, by mean and standard deviation, again and again.

    Args:
        superpixels: Numbered from 0 with no number left out, as `slic` returns them.
        moran_threshold: The paper's T_M. Merging stops once Moran's I is under it.
        min_regions: Merging also stops at this many regions.
        zones: An integer map. Regions in different zones never merge.
    """
    superpixels = np.ascontiguousarray(superpixels, np.int32)
    moments = region_moments(np.ascontiguousarray(grey, np.float32), superpixels)
    zone_of = np.zeros(len(moments), np.int32)
    if zones is not None:
        zone_of[superpixels] = zones
    threshold = -np.inf if moran_threshold is None else float(moran_threshold)
    edges = adjacent_pairs(superpixels)
    numbers, moran, distances = _merge(moments, edges, zone_of, threshold, min_regions)
    return Merged(numbers.take(superpixels), moran, distances)


def morans_i(grey: np.ndarray, regions: np.ndarray) -> float:
    """Moran's I of the region means, with weight 1 for adjacent regions. NaN if all are equal."""
    return float(merge_regions(grey, regions, min_regions=regions.size).moran[0])


def fit_moran_threshold(greys: Sequence[np.ndarray], truths: Sequence[np.ndarray]) -> float:
    """T_M: the mean Moran's I of pictures divided so that each true region is one superpixel."""
    values = []
    for grey, truth in zip(greys, truths, strict=True):
        labels = np.ascontiguousarray(truth, np.int32)
        values.append(morans_i(grey, connected_parts(labels, labels, 0)))
    defined = [value for value in values if np.isfinite(value)]
    return float(np.mean(defined)) if defined else 0.0


@njit(cache=True)
def region_moments(values: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """(regions, 3): the pixel count, the sum and the sum of squares."""
    flat, numbers = values.ravel(), regions.ravel()
    moments = np.zeros((_count(numbers), 3))
    for index in range(len(flat)):
        region, value = np.uint32(numbers[index]), np.float64(flat[index])
        moments[region, 0] += 1
        moments[region, 1] += value
        moments[region, 2] += value * value
    return moments


@njit(cache=True)
def _count(numbers: np.ndarray) -> int:
    highest = 0
    for number in numbers:
        highest = max(highest, number)
    return highest + 1


@njit(cache=True)
def adjacent_pairs(regions: np.ndarray) -> np.ndarray:
    """(pairs, 2): every two regions that share a side, once, the lower number first."""
    height, width = regions.shape
    newest = np.full(_count(regions.ravel()), -1, np.int32)
    pairs = np.empty((2 * regions.size, 2), np.int32)
    earlier, count = np.empty(len(pairs), np.int32), 0
    for y in range(height):
        for x in range(width):
            own = regions[y, x]
            for other in (regions[y, max(x - 1, 0)], regions[max(y - 1, 0), x]):
                if other != own:
                    low, high = min(own, other), max(own, other)
                    known = newest[high]
                    while known >= 0 and pairs[known, 0] != low:
                        known = earlier[known]
                    if known < 0:
                        pairs[count, 0], pairs[count, 1] = low, high
                        earlier[count], newest[high] = newest[high], count
                        count += 1
    return pairs[:count].copy()


@njit(cache=True)
def _merge(
    moments: np.ndarray, edges: np.ndarray, zones: np.ndarray, threshold: float, min_regions: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Moran's I follows from five running sums, so a merge costs only its own edges."""
    nodes, ends = len(moments), edges.ravel()  # edge e has its ends at 2e and 2e + 1
    mean, spread = np.empty(nodes), np.empty(nodes)
    parents, seen_at = np.arange(nodes, dtype=np.int32), np.full(nodes, -1, np.int32)
    first_end, next_end = np.full(nodes, -1, np.int32), np.empty(len(ends), np.int32)
    alive = np.ones(len(edges), np.bool_)
    # A tournament tree over the edges: `winner[1]` is the cheapest. Leaves follow the inner nodes.
    leaves = max(len(edges), 1)
    cost, winner = np.full(leaves, np.inf), np.zeros(2 * leaves, np.int32)
    total = squares = products = sums = 0.0
    for node in range(nodes):
        _summarise(moments, node, mean, spread)
        total, squares = total + mean[node], squares + mean[node] ** 2
    for end in range(len(ends)):
        next_end[end], first_end[ends[end]] = first_end[ends[end]], end
    for edge in range(len(edges)):
        a, b = ends[2 * edge], ends[2 * edge + 1]
        products, sums = products + mean[a] * mean[b], sums + mean[a] + mean[b]
        cost[edge], winner[leaves + edge] = _unlikeness(mean, spread, zones, a, b), edge
    for match in range(leaves - 1, 0, -1):
        left, right = winner[2 * match], winner[2 * match + 1]
        winner[match] = left if cost[left] <= cost[right] else right

    moran, distances = np.empty(nodes), np.empty(nodes)
    links, merges = len(edges), 0
    while True:
        count = nodes - merges
        centre = total / count
        variance = squares / count - centre * centre
        covariance = (products - centre * sums) / max(links, 1) + centre * centre
        moran[merges] = (
            covariance / variance if links and variance > 1e-10 * squares / count else np.nan
        )
        best = winner[1]
        if count <= min_regions or moran[merges] < threshold or cost[best] == np.inf:
            break
        distances[merges] = np.sqrt(cost[best])
        kept, gone = (
            min(ends[2 * best], ends[2 * best + 1]),
            max(ends[2 * best], ends[2 * best + 1]),
        )
        # Take the two regions and their edges out of the sums, keeping one edge a neighbour.
        survivors = -1
        for node in (kept, gone):
            total, squares = total - mean[node], squares - mean[node] ** 2
            end = first_end[node]
            while end >= 0:
                following, edge, other = next_end[end], end // 2, ends[end ^ 1]
                if alive[edge]:
                    products, sums = (
                        products - mean[node] * mean[other],
                        sums - mean[node] - mean[other],
                    )
                    if edge == best or seen_at[other] == merges:
                        alive[edge], links = False, links - 1
                        _reprice(cost, winner, edge, np.inf)
                    else:
                        seen_at[other], ends[end] = merges, kept
                        next_end[end], survivors = survivors, end
                end = following
        parents[gone], first_end[kept] = kept, survivors
        for moment in range(3):
            moments[kept, moment] += moments[gone, moment]
        _summarise(moments, kept, mean, spread)
        total, squares = total + mean[kept], squares + mean[kept] ** 2
        while survivors >= 0:
            other = ends[survivors ^ 1]
            products, sums = products + mean[kept] * mean[other], sums + mean[kept] + mean[other]
            _reprice(cost, winner, survivors // 2, _unlikeness(mean, spread, zones, kept, other))
            survivors = next_end[survivors]
        merges += 1

    numbers, count = np.empty(nodes, np.int32), 0
    for node in range(nodes):
        numbers[node] = count if parents[node] == node else numbers[find_root(parents, node)]
        count += parents[node] == node
    return numbers, moran[: merges + 1], distances[:merges]


@njit(cache=True)
def _summarise(moments: np.ndarray, node: int, mean: np.ndarray, spread: np.ndarray) -> None:
    size = max(moments[node, 0], 1)
    mean[node] = moments[node, 1] / size
    spread[node] = np.sqrt(max(moments[node, 2] / size - mean[node] ** 2, 0))


@njit(cache=True)
def _unlikeness(mean: np.ndarray, spread: np.ndarray, zones: np.ndarray, a: int, b: int) -> float:
    if zones[a] != zones[b]:
        return np.inf
    return (mean[a] - mean[b]) ** 2 + (spread[a] - spread[b]) ** 2


@njit(cache=True)
def _reprice(cost: np.ndarray, winner: np.ndarray, edge: int, price: float) -> None:
    cost[edge] = price
    match = (len(cost) + edge) // 2
    while match:
        left, right = winner[2 * match], winner[2 * match + 1]
        better = left if cost[left] <= cost[right] else right
        if better == winner[match] and better != edge:
            return
        winner[match] = better
        match //= 2
