"""Whether a picture shows another scene than the one before, after a cut or a smeared swing."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from thermask.plume.alignment.geometry import halved
from thermask.plume.preprocess.registration import inverse, reach, resample

_LEAST_CUT, _LEAST_FIRST_CUT = 1.5, 7.0  # grey levels of median change in the coarse picture
_INNER = np.s_[4:-4, 4:-4]
_GLANCE_EVERY_S, _GLANCES = 0.19, 5
_UNDER_WAY = 0.07  # of the picture's width, over those glances
_SHARP, _LOST = 0.55, 0.25  # likeness to the oldest of them: as usual, and once the scene has gone


class Glance(NamedTuple):
    """A picture at a quarter of its size, and `Registration.detail`."""

    coarse: np.ndarray
    detail: np.ndarray


class Cuts:
    """A large plume or a step in exposure changes the coarse picture, and noise the fine one.

    Only another scene changes both at once.
    """

    def __init__(self) -> None:
        self._usual_likeness, self._usual_mismatch, self._compared = 0.6, 0.0, 0

    def is_cut(self, before: Glance, now: Glance, motion: np.ndarray | None) -> bool:
        """Call it for each frame of a view."""
        detail = now.detail if motion is None else resample(now.detail, motion)
        likeness = _correlation(halved(detail)[_INNER], halved(before.detail)[_INNER])
        mismatch = _mismatch(now.coarse, before.coarse, motion)
        least = max(_LEAST_CUT, 3 * self._usual_mismatch)
        if self._compared < 2:  # it is not yet known how much this scene changes
            least = max(least, _LEAST_FIRST_CUT, 0.3 * spread(before.coarse))
        is_unlike = likeness < min(
            0.62 * self._usual_likeness, max(0.15, self._usual_likeness - 0.3)
        )
        if is_unlike and mismatch > min(least, 0.6 * spread(before.coarse) + 6):
            return True
        self._compared += 1
        rate = max(0.2, 1 / self._compared)
        self._usual_likeness += rate * (likeness - self._usual_likeness)
        self._usual_mismatch += rate * (mismatch - self._usual_mismatch)
        return False


class Smears:
    """A swing along a horizon or a pipe leaves only bands, so each frame is like the last.

    It shows as a camera that sets off, after which nothing but the bands is as it was.
    """

    def __init__(self) -> None:
        self._earlier: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_GLANCES)
        self._usual_likeness, self._due_s = 0.0, -np.inf

    def is_lost(self, detail: np.ndarray, pose: np.ndarray, time_s: float) -> bool:
        """Call it for each frame of a view."""
        if time_s < self._due_s:
            return False
        self._due_s = time_s + _GLANCE_EVERY_S
        self._earlier.append((detail, pose))
        if len(self._earlier) == 1:
            return False
        before, earlier_pose = self._earlier[0]
        motion, usual = pose @ inverse(earlier_pose), self._usual_likeness
        likeness = _likeness(before, detail, motion)
        self._usual_likeness += 0.2 * (likeness - usual)
        has_set_off = reach(motion, detail.shape) > _UNDER_WAY * detail.shape[1]
        return has_set_off and likeness < _LOST and usual > _SHARP


def is_sharp(before: Glance, now: Glance, motion: np.ndarray) -> bool:
    """Whether two frames in a row share more than the bands that a swing leaves."""
    return _likeness(before.detail, now.detail, motion) > _SHARP


def _likeness(before: np.ndarray, detail: np.ndarray, motion: np.ndarray) -> float:
    return _correlation(_unbanded(resample(detail, motion)), _unbanded(before))


def spread(picture: np.ndarray) -> float:
    return cv2.norm(picture - cv2.mean(picture)[0], cv2.NORM_L1) / picture.size


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED).item())


def _unbanded(detail: np.ndarray) -> np.ndarray:
    small = halved(detail)[_INNER].astype(np.float32)
    small -= small.mean(1, keepdims=True)
    return small - small.mean(0)


def _mismatch(now: np.ndarray, before: np.ndarray, motion: np.ndarray | None) -> float:
    """The median change between two coarse pictures, but for their common level."""
    if motion is not None:
        now = resample(now, motion * [[1, 1, 0.25], [1, 1, 0.25], [1, 1, 1]])
    values = (now - before)[2:-2, 2:-2].ravel()
    middle = values.size // 2
    return float(
        np.partition(np.abs(values - np.partition(values, middle)[middle]), middle)[middle]
    )
