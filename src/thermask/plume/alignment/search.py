"""The coarse search: every shift, at each of many fields of view and a few turns."""

from functools import cache

import cv2
import numpy as np

from thermask.plume.alignment.edges import agreement, edge_field, padded_size, spectrum, whitened
from thermask.plume.alignment.geometry import Size, distance_px, halved, shift, size_of, stretch

_WIDER = np.geomspace(0.7, 2.9, 30)  # the visible view's side over the infrared one's
_TURNS = (-6, -3, 0, 3, 6)  # degrees
_OVERHANG = 0.25  # of the infrared view, beyond any one side of the visible one
_DISTINCT_PX = 10


def guesses(
    thermal: np.ndarray, visible: np.ndarray, aspect: float, count: int
) -> list[np.ndarray]:
    """The likeliest distinct maps from `visible` to `thermal`, which is about 160x120.

    Args:
        aspect: The width over the height of what `visible` shows, in the infrared's pixels.
    """
    small = halved(thermal)
    width, height = size_of(small)
    turns = [_turn((width, height), degrees) for degrees in _TURNS]
    fields = [whitened(_turned_field(small, turn)) for turn in turns]
    enlarged = np.linalg.inv(stretch((2, 2), (1, 1)))
    # Between the two pictures' shapes, "wider" may be meant of the width or of the height.
    side = np.sqrt(width * height / aspect)

    @cache
    def spectra(size: Size) -> list[np.ndarray]:
        return [spectrum(field, size) for field in fields]

    found, source = [], visible
    for wider in _WIDER[::-1]:
        size = round(wider * side * aspect), round(wider * side)
        if source.shape[1] >= 2.4 * size[0]:
            source = cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        field = edge_field(cv2.resize(source, size, interpolation=cv2.INTER_AREA))
        left, top = (
            round(max(own - other, 0) / 2 + _OVERHANG * own)
            for own, other in zip((width, height), size, strict=True)
        )
        padded = padded_size(max(size[0] + left, width), max(size[1] + top, height))
        field = cv2.copyMakeBorder(field, top, 0, left, 0, cv2.BORDER_CONSTANT)
        places = np.s_[: size[1] + 2 * top - height + 1, : size[0] + 2 * left - width + 1]
        energy = cv2.boxFilter(
            cv2.copyMakeBorder(np.square(field) @ np.ones(2, np.float32), 0, top, 0, left, 0),
            -1,
            (width, height),
            anchor=(0, 0),
            normalize=False,
        )[places]
        weight = 1 / np.sqrt(energy + 0.1 * energy.max() + 1e-3)
        whole = spectrum(field, padded)
        for turn, part in zip(turns, spectra(padded), strict=True):
            _, score, _, (x, y) = cv2.minMaxLoc(agreement(whole, part)[places] * weight)
            placed = shift(left - x, top - y) @ stretch(size_of(visible), size)
            found.append((score, enlarged @ np.linalg.inv(turn) @ placed))

    best: list[np.ndarray] = []
    for _, guess in sorted(found, key=lambda scored: -scored[0]):
        if all(distance_px(guess, other, size_of(thermal)) > _DISTINCT_PX for other in best):
            best.append(guess)
        if len(best) == count:
            break
    return best


def _turn(size: Size, degrees: float) -> np.ndarray:
    return np.vstack([cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, 1), (0, 0, 1)])


def _turned_field(picture: np.ndarray, turn: np.ndarray) -> np.ndarray:
    size, rim = size_of(picture), cv2.BORDER_REPLICATE
    return edge_field(cv2.warpAffine(picture, turn[:2], size, None, cv2.INTER_CUBIC, rim))
