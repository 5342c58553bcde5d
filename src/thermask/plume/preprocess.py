"""The one path from frames to network inputs, for files, live cameras and training alike."""

from dataclasses import dataclass

import cv2
import numpy as np

from thermask.errors import ThermaskError
from thermask.frame import Frame
from thermask.plume.registration import STILL, reach, resample
from thermask.plume.view import View

REPEATED = "repeated"  # the picture before, again: its result still holds

_WORKING_AREA = 160 * 120
_WARM_UP_S = 0.25
_FROZEN_S = 0.25
_LONGEST_GAP_S = 5.0
_FURTHEST = 0.2  # of the picture's longer side, in one frame
_WORST_MISMATCH = 7.0  # grey levels between frames, over most of the picture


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

    Args:
        size: A working size to use in place of `working_size`.
    """

    def __init__(self, size: tuple[int, int] | None = None) -> None:
        self._fixed_size, self.size = size, size or (0, 0)
        self._kind: tuple[object, ...] = ()
        self._time_s, self._waiting = -np.inf, "starting"
        self._view: View | None = None

    def observe(self, frame: Frame) -> Observation:
        thermal, time_s = frame.thermal, frame.time_s
        if thermal.ndim != 2 or not thermal.size:
            raise ThermaskError(f"a thermal frame must be 2-D, not of shape {thermal.shape}")
        kind, elapsed_s = (thermal.shape, frame.unit), time_s - self._time_s
        if kind != self._kind or not 0 <= elapsed_s <= _LONGEST_GAP_S:
            self._view, self.size = None, self._fixed_size or working_size(thermal.shape)
        self._kind, self._time_s = kind, time_s
        if thermal.dtype.kind == "f" and not np.isfinite(thermal).all():
            return self._go_blank()
        if (view := self._view) is None:
            return self._begin(frame, "starting")
        is_new = view.advance(frame)
        if view.is_blank:
            return self._go_blank()
        if not is_new:
            return Observation("frozen" if time_s - view.changed_s > _FROZEN_S else REPEATED, STILL)
        return self._compare(view, frame)

    def _compare(self, view: View, frame: Frame) -> Observation:
        memory, motion = view.memory, view.motion()
        travel = 0.0 if motion is STILL else reach(motion, self.size[::-1])
        if travel > _FURTHEST * max(self.size):
            return self._begin(frame, "motion")
        usual, (picture, known) = memory.noise, view.on_grid(motion)
        planes, context = memory.compare(picture, frame.time_s, travel, known)
        limit = max(3.0, 4 * usual) if usual else _WORST_MISMATCH
        if memory.mismatch > limit or usual > _WORST_MISMATCH:
            return self._begin(frame, "motion")
        if memory.age_s < _WARM_UP_S:
            memory.learn(np.zeros_like(picture))
            return Observation(self._waiting, motion)
        return Observation(None, motion, planes, context)

    def _begin(self, frame: Frame, reason: str) -> Observation:
        self._view, self._waiting = View(frame, self.size), reason
        return self._go_blank() if self._view.is_blank else Observation(reason, None)

    def _go_blank(self) -> Observation:
        self._view = None
        return Observation("blank", None)

    def learn(self, gas: np.ndarray) -> None:
        """Say where the last observation held gas (0 to 1, on the grid of its planes)."""
        assert self._view is not None
        self._view.memory.learn(gas)

    def to_frame(self, on_grid: np.ndarray) -> np.ndarray:
        """Move a map from the grid of the last planes to the frame's own, both at working size."""
        assert self._view is not None
        pose = self._view.pose
        return on_grid if pose is STILL else resample(on_grid, np.linalg.inv(pose))

    def to_grid(self, on_frame: np.ndarray) -> np.ndarray:
        """Bring a map of any size that covers the frame onto the grid of the last planes."""
        assert self._view is not None
        small = cv2.resize(on_frame.astype(np.float32), self.size, interpolation=cv2.INTER_AREA)
        return small if self._view.pose is STILL else resample(small, self._view.pose)
