"""Maps between pictures, as 3x3 arrays on (x, y, 1). Pixel centres lie on whole numbers."""

import cv2
import numpy as np

Size = tuple[int, int]  # width, height


def size_of(picture: np.ndarray) -> Size:
    return picture.shape[1], picture.shape[0]


def scaling(x: float, y: float) -> np.ndarray:
    """What resizing a picture by these factors does to its pixels."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def stretch(source: Size, target: Size) -> np.ndarray:
    return scaling(target[0] / source[0], target[1] / source[1])


def shift(x: float, y: float) -> np.ndarray:
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def moved(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(np.asarray(points, float)[None], homography)[0]


def spread_over(size: Size, across: int = 8, down: int = 6) -> np.ndarray:
    """The centres of a grid of cells on a picture, row by row, as (x, y)."""
    cells = np.mgrid[:down, :across][::-1].reshape(2, -1).T
    return moved(cells, stretch((across, down), size))


def distance_px(first: np.ndarray, second: np.ndarray, size: Size) -> float:
    """How far apart two maps onto a view of `size` put things: the mean, in px at 320x240."""
    points = spread_over(size)
    apart = moved(points, first @ np.linalg.inv(second)) - points
    return float(np.hypot(*apart.T).mean() * np.sqrt(320 * 240 / (size[0] * size[1])))


def halved(picture: np.ndarray) -> np.ndarray:
    """Means of 2x2 pixels, for which OpenCV is several times quicker than for other factors."""
    width, height = picture.shape[1] // 2, picture.shape[0] // 2
    even = picture[: 2 * height, : 2 * width]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)


class Warp:
    """Applies one map to many pictures of one size, without aliasing.

    Attributes:
        seen: uint8 of the target's size; 255 where the source has something to show.
    """

    def __init__(self, homography: np.ndarray, source: Size, target: Size) -> None:
        self._target = target
        self.seen = cv2.warpPerspective(
            np.full(source[::-1], 255, np.uint8), homography, target, flags=cv2.INTER_NEAREST
        )
        self._sees_all = bool(self.seen.all())
        left, top, width, height = cv2.boundingRect(self.seen)
        box = np.add([(0, 0), (width, 0), (width, height), (0, height)], (left - 0.5, top - 0.5))
        corners = moved(box, np.linalg.inv(homography))
        across, down = np.hypot(*(corners[2] - corners[[3, 1]]).T) / (width or 1, height or 1)
        # The last halving comes after the warp, so that bilinear sampling skips no pixel.
        shrink = min(max(across, down), 2 * min(across, down), min(source) / 4)
        self._halves_after = shrink > 1.2
        self._halvings = max(0, int(np.log2(max(shrink, 1) / 1.2)))
        if abs(np.log2(max(shrink, 0.5)) - self._halvings - 1) < 0.01:  # halving does it all
            self._halves_after, self._halvings = False, self._halvings + 1
        step = 2**self._halvings
        low = np.clip(np.floor(corners.min(0) / step - 1) * step, 0, np.subtract(source, step))
        high = np.clip(corners.max(0) + 2 * step, low + step, source)
        self._crop = np.s_[int(low[1]) : int(high[1]), int(low[0]) : int(high[0])]
        self._map = homography @ shift(*low) @ scaling(step, step)
        if self._halves_after:
            self._map, self._target = scaling(2, 2) @ self._map, (2 * target[0], 2 * target[1])
        self._map /= self._map[2, 2]

    def __call__(self, picture: np.ndarray, *, blacken: bool = True) -> np.ndarray:
        """What lies outside the source is black, or else a smear of its rim."""
        picture = picture[self._crop]
        for _ in range(self._halvings):
            picture = halved(picture)
        rim = cv2.BORDER_REPLICATE
        if self._map[2, :2].any():
            picture = cv2.warpPerspective(picture, self._map, self._target, borderMode=rim)
        else:
            picture = cv2.warpAffine(picture, self._map[:2], self._target, borderMode=rim)
        if self._halves_after:
            picture = halved(picture)
        return cv2.copyTo(picture, self.seen) if blacken and not self._sees_all else picture
