"""Each frame's first step: one scale and size, the camera's motion, and whether it is of use."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from thermask.errors import ThermaskError
from thermask.frame import Frame
from thermask.plume.alignment.geometry import halved
from thermask.plume.preprocess.cuts import Cuts, Glance, Smears, is_sharp, spread
from thermask.plume.preprocess.exposure import levelling
from thermask.plume.preprocess.intake import LONGEST_STEP_S
from thermask.plume.preprocess.registration import STILL, Registration, reach
from thermask.plume.preprocess.unusable import FROZEN_AFTER_S

_WORKING_AREA = 160 * 120
_FLATTEST = 0.6  # grey levels of spread, with the noise averaged out
_FURTHEST = 0.2  # of the picture's longer side, in one frame
_SWING, _UNDER_WAY = 0.55, 0.12  # of that side in a second
_SWING_S, _SETTLING_S = 0.2, 0.6
_MOST_GROWTH = np.log(20)  # of the scene within a view: by then little is left of its start
_NOISY = 0.1  # grey levels of mean change a frame, above which a repeat is plain to see
_NOISY_FROZEN_S = 0.25  # a quiet picture gets longer: an encoder may skip a still sky
_MID_GREY = range(116, 141)


def working_size(shape: tuple[int, ...]) -> tuple[int, int]:
    """The width and height at which a whole frame is analysed.

    160x120 for 320x240 and below. Above, the area grows with the root of the frame's: a larger
    sensor resolves smaller plumes, yet costs less than in proportion.
    """
    area = shape[0] * shape[1]
    scale = np.sqrt(_WORKING_AREA * max(1.0, np.sqrt(area / (4 * _WORKING_AREA))) / area)
    width, height = (int(np.clip(round(side * scale / 8) * 8, 32, 1024)) for side in shape[::-1])
    return width, height


@dataclass(frozen=True, eq=False)
class Observation:
    """One frame, screened.

    Attributes:
        fine, picture: In grey levels, at twice the working size and at that size.
        gain: From the frame's own unit to grey levels.
        motion, pose: 3x3 in working px, to this frame from the last and from the view's first.
        starts_view: Nothing that came before has any bearing on this frame.
        is_repeat: It shows the picture before, again.
        reason: Why gas could not show in it, or None.
    """

    frame: Frame
    fine: np.ndarray
    picture: np.ndarray
    gain: float
    motion: np.ndarray
    pose: np.ndarray
    starts_view: bool = False
    is_repeat: bool = False
    reason: Literal["blank", "frozen", "motion"] | None = None

    @property
    def time_s(self) -> float:
        return self.frame.time_s

    @property
    def is_fresh(self) -> bool:
        return self.reason is None and not self.is_repeat


class Screening:
    """One camera's frames, in time order. A view ends at a gap, a cut, a swing or a blank.

    Args:
        size: A working size to use in place of `working_size`.
        fineness: Multiplies the working size.
    """

    def __init__(self, size: tuple[int, int] | None = None, fineness: int = 1) -> None:
        self._fixed_size, self._fineness = size, fineness
        self._view: _View | None = None
        self._last: Frame | None = None

    def observe(self, frame: Frame) -> Observation:
        thermal, last, self._last = frame.thermal, self._last, frame
        if thermal.ndim != 2 or not thermal.size:
            raise ThermaskError(f"a thermal frame must be 2-D, not of shape {thermal.shape}")
        if thermal.dtype.kind == "f" and not np.isfinite(thermal).all():
            blank = self._begin(replace(frame, thermal=np.zeros_like(thermal)))
            return replace(blank, frame=frame)
        if (
            self._view is None
            or last is None
            or (last.thermal.shape, last.unit) != (frame.thermal.shape, frame.unit)
            or not 0 <= frame.time_s - last.time_s <= LONGEST_STEP_S
        ):
            return self._begin(frame)
        return self._view.observe(frame) or self._begin(frame)

    def _begin(self, frame: Frame) -> Observation:
        width, height = self._fixed_size or working_size(frame.thermal.shape)
        view = _View(frame, (self._fineness * width, self._fineness * height))
        self._view = None if view.first.reason else view
        return view.first


class _View:
    """One unbroken look at a scene."""

    def __init__(self, frame: Frame, size: tuple[int, int]) -> None:
        self._size, (self._gain, self._offset), self._pose = size, levelling(frame), STILL
        self._last = seen = self._levelled(frame)
        self._coarse = _coarse(seen.picture)
        self.first = replace(seen, starts_view=True, reason=_blank(self._coarse))
        self._registration = Registration(seen.picture, frame.time_s)
        self._changed_s, self._usual_change, self._speed = frame.time_s, 0.0, 0.0
        self._cuts, self._smears = Cuts(), Smears()
        self._swung_s: float | None = None

    def _levelled(self, frame: Frame) -> Observation:
        fine: np.ndarray = frame.thermal.astype(np.float32)
        double = 2 * self._size[0], 2 * self._size[1]
        while fine.shape[1] >= 1.8 * double[0]:  # by area is quick only in whole ratios
            fine = halved(fine)
        if fine.shape[::-1] != double:
            fine = cv2.resize(fine, double)
        fine *= self._gain
        fine += self._offset
        return Observation(frame, fine, halved(fine), self._gain, STILL, self._pose)

    def observe(self, frame: Frame) -> Observation | None:
        """None if the frame is of another view."""
        seen, last = self._levelled(frame), self._last
        self._last, elapsed_s = seen, frame.time_s - self._changed_s
        if not elapsed_s or self._is_repeat(cv2.absdiff(seen.picture, last.picture)):
            longest_s = _NOISY_FROZEN_S if self._usual_change > _NOISY else FROZEN_AFTER_S
            return replace(seen, is_repeat=True, reason="frozen" if elapsed_s > longest_s else None)
        self._changed_s, before, self._coarse = frame.time_s, self._coarse, _coarse(seen.picture)
        if _blank(self._coarse):
            return None
        if _shows_change_alone(frame, self._coarse, before):  # there is no scene to follow, or lose
            return seen if self._swung_s is None else None
        earlier = Glance(before, self._registration.detail)
        motion = self._registration.step(seen.picture, frame.time_s)
        travel = reach(motion, seen.picture.shape) / max(self._size)
        now = Glance(self._coarse, self._registration.detail)
        is_lost = travel > _FURTHEST or self._cuts.is_cut(earlier, now, motion if travel else None)
        if is_lost and self._speed < _UNDER_WAY and self._swung_s is None:
            return None
        if is_lost:
            self._cuts, motion = Cuts(), STILL
        elif travel:
            self._pose = motion @ self._pose
            if np.abs(np.log(np.linalg.svd(self._pose[:2, :2])[1])).max() > _MOST_GROWTH:
                return None
        seen = replace(seen, motion=motion, pose=self._pose)
        self._speed += (travel / elapsed_s - self._speed) * -np.expm1(-elapsed_s / _SWING_S)
        if is_lost or self._speed > _SWING:
            self._swung_s = frame.time_s
        elif self._swung_s is None:
            if not self._smears.is_lost(now.detail, self._pose, frame.time_s):
                return seen
            self._swung_s = frame.time_s
        elif frame.time_s - self._swung_s > _SETTLING_S or is_sharp(earlier, now, motion):
            return None  # no sooner, or the next view would take a smear for its background
        self._registration = Registration(seen.picture, frame.time_s)
        return replace(seen, reason="motion")

    def _is_repeat(self, step: np.ndarray) -> bool:
        """A repeated frame is not bit-identical after compression, only far quieter than usual."""
        change = cv2.mean(step)[0]
        if change <= 0.15 * self._usual_change and cv2.blur(step, (5, 5)).max() < 1:
            return True
        # Capped, so that coming to rest after a pan is not taken for a freeze.
        self._usual_change += 0.2 * (min(change, 0.25) - self._usual_change)
        return False


def _shows_change_alone(frame: Frame, coarse: np.ndarray, before: np.ndarray) -> bool:
    """As a gas camera's high-sensitivity mode can: mid-grey, with nothing that stays."""
    if frame.unit != "grey" or spread(coarse - before) < 0.4 * spread(coarse):
        return False
    low, middle, high = np.percentile(frame.thermal[::8, ::8], (30, 50, 70))
    return round(middle) in _MID_GREY and high - low < len(_MID_GREY)


def _coarse(picture: np.ndarray) -> np.ndarray:
    return halved(halved(picture))


def _blank(coarse: np.ndarray) -> Literal["blank"] | None:
    return "blank" if cv2.meanStdDev(coarse)[1].item() < _FLATTEST else None
