"""The one path from frames to network inputs, for files, live cameras and training alike."""

from dataclasses import dataclass

import cv2
import numpy as np

from thermask.errors import ThermaskError
from thermask.frame import Frame
from thermask.plume.exposure import levelling
from thermask.plume.memory import SceneMemory
from thermask.plume.registration import STILL, Registration, reach, resample, rescaled

REPEATED = "repeated"  # the picture before, again: its result still holds

_WORKING_AREA = 160 * 120
_WARM_UP_S = 0.25
_FROZEN_S = 0.25
_LONGEST_GAP_S = 5.0
_GRID_SLACK_PX = 2.5
_FLATTEST = 0.6  # grey levels of spread under which a picture shows nothing


def working_size(shape: tuple[int, ...]) -> tuple[int, int]:
    """The width and height at which a frame is analysed.

    160x120 for 320x240 and below. Above, the area grows with the root of the frame's: a larger
    sensor resolves smaller plumes, yet costs less than in proportion.
    """
    area = shape[0] * shape[1]
    scale = np.sqrt(_WORKING_AREA * max(1.0, np.sqrt(area / (4 * _WORKING_AREA))) / area)
    width, height = (int(np.clip(round(side * scale / 8) * 8, 32, 1024)) for side in shape[::-1])
    return width, height


@dataclass(frozen=True, eq=False)
class Observation:
    """Network inputs, or the reason why there are none.

    Attributes:
        motion: 3x3, from the previous frame to this one in working px; None for a new view.
    """

    reason: str | None
    motion: np.ndarray | None
    planes: np.ndarray | None = None
    context: np.ndarray | None = None


class Preprocessor:
    """One camera's state. After an observation that has planes, call `learn`.

    The memory's grid trails the camera by up to a few pixels. Each frame is resampled onto it
    once, whereas resampling the memory at every frame would blur it away.

    Args:
        size: A working size to use in place of `working_size`.
    """

    def __init__(self, size: tuple[int, int] | None = None) -> None:
        self._fixed_size = size
        self._kind: tuple[object, ...] = ()
        self._time_s = -np.inf
        self._memory: SceneMemory | None = None

    def observe(self, frame: Frame) -> Observation:
        thermal, time_s = frame.thermal, frame.time_s
        if thermal.ndim != 2 or not thermal.size:
            raise ThermaskError(
                f"a thermal frame must be a 2-D array, not of shape {thermal.shape}"
            )
        kind, elapsed_s = (thermal.shape, frame.unit), time_s - self._time_s
        if kind != self._kind or not 0 <= elapsed_s <= _LONGEST_GAP_S:
            self._memory = None
            self.size = self._fixed_size or working_size(thermal.shape)
        self._kind, self._time_s = kind, time_s
        if thermal.dtype.kind == "f" and not np.isfinite(thermal).all():
            return self._lose("blank")
        if self._memory is None:
            return self._begin(frame, "starting")
        fine, picture = self._shrink(thermal)
        if cv2.meanStdDev(picture)[1][0, 0] < _FLATTEST:
            return self._lose("blank")
        if time_s == self._changed_s or self._is_repeat(picture):
            return Observation(
                "frozen" if time_s - self._changed_s > _FROZEN_S else REPEATED, STILL
            )
        self._changed_s = time_s
        motion = self._registration.step(picture, time_s)
        travel = 0.0 if motion is STILL else reach(motion, picture.shape)
        if travel > 0.2 * max(self.size):
            return self._begin(frame, "motion")
        usual = self._memory.noise
        picture, known = self._onto_grid(self._memory, fine, picture, motion)
        planes, context = self._memory.compare(picture, time_s, travel, known)
        if self._memory.mismatch > (max(3.0, 4 * usual) if usual else 7.0) or usual > 7:
            return self._begin(frame, "motion")
        if self._memory.age_s < _WARM_UP_S:
            self._memory.learn(np.zeros_like(picture))
            return Observation(self._waiting, motion)
        return Observation(None, motion, planes, context)

    def learn(self, gas: np.ndarray) -> None:
        """Say where the last observation held gas (0 to 1, on the grid of its planes)."""
        assert self._memory is not None
        self._memory.learn(gas)

    def to_frame(self, on_grid: np.ndarray) -> np.ndarray:
        """Move a map from the grid of the last planes to the frame's own, both at working size."""
        return on_grid if self._pose is STILL else resample(on_grid, np.linalg.inv(self._pose))

    def to_grid(self, on_frame: np.ndarray) -> np.ndarray:
        """Bring a map of any size that covers the frame onto the grid of the last planes."""
        small = cv2.resize(on_frame.astype(np.float32), self.size, interpolation=cv2.INTER_AREA)
        return small if self._pose is STILL else resample(small, self._pose)

    def _lose(self, reason: str) -> Observation:
        self._memory = None
        return Observation(reason, None)

    def _begin(self, frame: Frame, reason: str) -> Observation:
        self._gain, self._offset = levelling(frame)
        picture = self._shrink(frame.thermal)[1]
        if cv2.meanStdDev(picture)[1][0, 0] < _FLATTEST:
            return self._lose("blank")
        self._memory = SceneMemory(picture, frame.time_s)
        self._registration, self._pose = Registration(picture, frame.time_s), STILL
        self._last, self._usual_change, self._changed_s = picture, 0.0, frame.time_s
        self._waiting = reason
        return Observation(reason, None)

    def _shrink(self, thermal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The levelled frame at twice the working size, and at the working size."""
        fine, double = thermal.astype(np.float32), (2 * self.size[0], 2 * self.size[1])
        if fine.shape[::-1] != double:
            larger = fine.shape[1] > 1.2 * double[0]
            fine = cv2.resize(
                fine, double, interpolation=cv2.INTER_AREA if larger else cv2.INTER_LINEAR
            )
        fine *= self._gain
        fine += self._offset
        return fine, cv2.resize(fine, self.size, interpolation=cv2.INTER_AREA)

    def _is_repeat(self, picture: np.ndarray) -> bool:
        """A repeated frame is not bit-identical after compression, only far quieter than usual."""
        step, self._last = cv2.absdiff(picture, self._last), picture
        change = cv2.mean(step)[0]
        if change <= max(0.004, 0.2 * self._usual_change) and cv2.blur(step, (5, 5)).max() < 1:
            return True
        # Capped, so that coming to rest after a pan is not taken for a freeze.
        self._usual_change += 0.2 * (min(change, 0.25) - self._usual_change)
        return False

    def _onto_grid(
        self, memory: SceneMemory, fine: np.ndarray, picture: np.ndarray, motion: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The picture on the memory's grid, and where both hold real pixels."""
        if motion is STILL and self._pose is STILL:
            return picture, None
        self._pose = pose = motion @ self._pose
        known = np.ones(picture.shape, np.uint8)
        if reach(pose, picture.shape) > _GRID_SLACK_PX:
            centre = np.append(np.array(self.size) / 2, 1)
            jump = np.eye(3)
            jump[:, 2] += np.round(pose @ centre - centre)
            # A whole-pixel jump loses nothing; only roll and zoom need real resampling.
            whole = reach(pose @ np.linalg.inv(jump), picture.shape) < 0.8 * _GRID_SLACK_PX
            back = np.linalg.inv(jump if whole else pose)
            memory.move(back, cv2.INTER_NEAREST if whole else cv2.INTER_CUBIC)
            self._pose, known = pose @ back, _covered(known, back)
        fine = resample(fine, rescaled(self._pose, np.array([2.0, 2.0])))
        known = known & _covered(np.ones_like(known), self._pose)
        # Pixels that were out of the last frame were made up then, so they start afresh too.
        known &= _covered(np.ones_like(known), np.linalg.inv(motion) @ self._pose)
        return cv2.resize(fine, self.size, interpolation=cv2.INTER_AREA), known > 0


def _covered(valid: np.ndarray, lookup: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(valid, lookup[:2], valid.shape[::-1], flags=flags)
