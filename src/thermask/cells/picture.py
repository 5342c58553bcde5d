"""The one path from a frame to the picture that training and inference work on."""

import cv2
import numpy as np

from thermask.cells.profiles import quantile
from thermask.errors import ThermaskError

MAX_WORKING_PIXELS = 1024 * 768


def working_picture(thermal: np.ndarray) -> np.ndarray:
    """Float32 with no missing or stuck pixels, and shrunk if it is very large."""
    if thermal.ndim != 2 or not thermal.size:
        raise ThermaskError(f"a frame must be a 2-D array, not one of shape {thermal.shape}")
    picture = np.array(thermal, np.float32, order="C")
    if not cv2.checkRange(picture, minVal=-1e9, maxVal=1e9)[0]:
        known = np.abs(picture) < 1e9
        if not known.any():
            return np.zeros(picture.shape, np.float32)
        # A dead pixel takes its neighbours' value; a larger hole reads as cold, and so as hidden.
        picture[~known] = picture[known].min()
        picture = np.where(known, picture, cv2.medianBlur(picture, 3))
    return _without_stuck_pixels(shrink(picture, MAX_WORKING_PIXELS))


def _without_stuck_pixels(picture: np.ndarray) -> np.ndarray:
    """Hold each pixel near the range of its eight neighbours, which spares lines and edges."""
    sample = picture.ravel()[:: max(picture.size // 500, 1) | 1]
    slack = 0.02 * (quantile(sample, 0.98) - quantile(sample, 0.02))
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
    np.minimum(picture, cv2.dilate(picture, ring) + np.float32(slack), out=picture)
    return np.maximum(picture, cv2.erode(picture, ring) - np.float32(slack), out=picture)


def shrink(picture: np.ndarray, pixels: int) -> np.ndarray:
    """Average whole blocks of pixels until the area is about `pixels` or less."""
    factor = min(round(np.sqrt(picture.size / pixels) + 0.25), *picture.shape)
    if factor <= 1:
        return picture
    return cv2.resize(picture, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def resize_map(numbers: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A map of labels or regions at another size."""
    if numbers.shape == shape:
        return numbers
    return cv2.resize(numbers, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)


def to_grey(picture: np.ndarray) -> np.ndarray:
    """0 to 100 between the picture's 1st and 99th percentiles, whatever its unit."""
    sample = picture.ravel()[:: max(picture.size // 2000, 1) | 1]
    low, high = quantile(sample, 0.01), quantile(sample, 0.99)
    grey = (picture - np.float32(low)) * np.float32(100 / (high - low) if high > low else 0)
    return np.minimum(np.maximum(grey, -25, out=grey), 125, out=grey)
