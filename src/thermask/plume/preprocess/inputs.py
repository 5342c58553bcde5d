"""From screened frames to the outlining networks' inputs, in running and in training alike."""

import warnings
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from thermask.errors import ThermaskWarning
from thermask.frame import Frame
from thermask.plume.alignment.geometry import halved
from thermask.plume.preprocess.grid import Grid, Step
from thermask.plume.preprocess.memory import CONTEXT, PLANES, Comparison, SceneMemory
from thermask.plume.preprocess.registration import STILL, inverse, is_still, resample
from thermask.plume.preprocess.screening import Observation
from thermask.plume.preprocess.visible import Twin, is_copy, is_dark

_WARM_UP_S = 0.25  # a younger memory tells next to nothing


class Aligning(Protocol):
    def align(self, frame: Frame, size: tuple[int, int]) -> np.ndarray | None: ...


@dataclass(frozen=True, eq=False)
class Inputs(Comparison):
    """One frame, at working size on the memory's grid.

    Attributes:
        picture, fine: The frame itself in grey levels, at that size and at twice that size.
        pose: 3x3, from that grid to the frame's own.
        twin: The visible camera's planes, if it has a picture that is of use.
        photo: That camera's picture on the infrared view.
    """

    picture: np.ndarray
    fine: np.ndarray
    pose: np.ndarray
    has_history: bool = False
    twin: np.ndarray | None = None
    photo: np.ndarray | None = None

    @classmethod
    def first(cls, picture: np.ndarray, fine: np.ndarray) -> "Inputs":
        """Of a view's first frame."""
        planes = np.zeros((PLANES, *picture.shape), np.float32)
        return cls(planes, np.zeros(CONTEXT, np.float32), planes[:3], 0.0, picture, fine, STILL)

    def without_past(self) -> "Inputs":
        """As if it were a still."""
        twin = None if self.twin is None else np.zeros_like(self.twin)
        return replace(self, planes=np.zeros_like(self.planes), twin=twin, has_history=False)

    def to_frame(self, on_grid: np.ndarray) -> np.ndarray:
        """Move a map from the grid to the frame's own pixels, both at working size."""
        return on_grid if is_still(self.pose) else resample(on_grid, inverse(self.pose))

    def to_grid(self, on_frame: np.ndarray) -> np.ndarray:
        """Bring a map of any size that covers the frame onto the grid."""
        size = self.picture.shape[::-1]
        small = cv2.resize(on_frame.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        return small if is_still(self.pose) else resample(small, self.pose)


class Preprocessor:
    """One camera's memory of its scene. Frames may be skipped. Follow `inputs` with `learn`.

    Args:
        aligner: Without it, the visible picture is passed over.
    """

    def __init__(self, aligner: Aligning | None = None) -> None:
        self._aligner = aligner
        self._memory: SceneMemory | None = None
        self._twin: Twin | None = None
        self._grid, self._pose = Grid((0, 0)), STILL

    def forget(self) -> None:
        """Call it when a view ends."""
        self._memory = self._twin = None

    def inputs(self, seen: Observation) -> Inputs:
        motion, self._pose = seen.pose @ inverse(self._pose), seen.pose
        picture, fine = seen.picture, seen.fine
        if self._memory is None:
            self._grid, step = Grid(seen.picture.shape[::-1]), Step()
            self._memory = SceneMemory(picture, seen.time_s)
            found: Comparison = Inputs.first(picture, fine)
        else:
            step = self._grid.follow(motion)
            for memory in self._memories() if step.shift else ():
                memory.move(*step.shift)  # type: ignore[misc]
            if step.known is not None:
                picture = halved(fine := self._grid.take(fine))
            found = self._memory.compare(picture, seen.time_s, step.travel, step.known)
        photo = self._aligner.align(seen.frame, seen.fine.shape[::-1]) if self._aligner else None
        twin = self._twin_planes(seen, picture, photo, step)
        parts = found.planes, found.context, found.contrasts, found.noise
        has_history = self._memory.age_s >= _WARM_UP_S
        return Inputs(*parts, picture, fine, self._grid.pose, has_history, twin, photo)

    def _twin_planes(
        self, seen: Observation, picture: np.ndarray, photo: np.ndarray | None, step: Step
    ) -> np.ndarray | None:
        twin, self._twin = self._twin, None
        if photo is None:
            return None
        grey = halved(self._grid.take(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY).astype(np.float32)))
        if is_dark(grey):
            return None
        if is_copy(grey, picture):  # a camera's display can be switched at any time
            self._aligner = None
            message = "the visible picture is a copy of the infrared one, so it is not used"
            warnings.warn(message, ThermaskWarning, stacklevel=2)
            return None
        self._twin = twin or Twin(grey, seen.time_s)
        # The grid is within a few px of the frame, which is near enough for colour.
        return self._twin.planes(grey, photo, seen.time_s, step.travel, step.known)

    def learn(self, gas: np.ndarray) -> None:
        """Take in the last frame, but hold the background under `gas`: 0 to 1, on the grid."""
        for memory in self._memories():
            if memory.frames > 1:
                memory.learn(gas)

    def see_through(self, region: np.ndarray) -> None:
        """See `SceneMemory.see_through`."""
        assert self._memory
        self._memory.see_through(region)

    def _memories(self) -> list[SceneMemory]:
        return [memory for memory in (self._memory, self._twin and self._twin.memory) if memory]
