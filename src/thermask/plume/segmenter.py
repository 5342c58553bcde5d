"""Frames in, gas masks out."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from thermask.errors import InputError, ThermaskWarning
from thermask.frame import Frame
from thermask.io.model_file import read_model
from thermask.io.video import DEFAULT_FPS
from thermask.plume.blindness import Blindness
from thermask.plume.masking import Masker
from thermask.plume.memory import CONTEXT, PLANES, last_change
from thermask.plume.preprocess import REPEATED, Observation, Preprocessor
from thermask.plume.registration import STILL, rescaled
from thermask.plume.result import PlumeResult
from thermask.plume.runtime import GRAPH, INPUTS, Runtime
from thermask.plume.trails import Trails


class PlumeStream:
    """One camera. Push its frames in time order; each result comes back at once.

    A gap of over five seconds, time that runs backwards, or a new frame size starts it afresh.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._preprocessor = runtime, Preprocessor()
        self._masker, self._blindness, self._trails = Masker(), Blindness(), Trails()
        self._last: PlumeResult | None = None
        self._untimed = 0

    def push(self, frame: Frame) -> PlumeResult:
        frame = self._timed(frame)
        seen, last = self._preprocessor.observe(frame), self._last
        if seen.reason == REPEATED and last is not None:
            return replace(last, frame=frame, mask=last.mask.copy(), motion=np.eye(2, 3))
        self._last = self._judge(frame, seen)
        return self._last

    def _timed(self, frame: Frame) -> Frame:
        """Frames that all say 0 s, as separately read stills do, have no timing."""
        self._untimed = self._untimed + 1 if frame.time_s == 0 else 0
        if self._untimed == 2:
            message = f"these frames have no timing, so {DEFAULT_FPS:g} frames/s is assumed"
            warnings.warn(message, ThermaskWarning, stacklevel=3)
        return (
            replace(frame, time_s=(self._untimed - 1) / DEFAULT_FPS) if self._untimed > 1 else frame
        )

    def _judge(self, frame: Frame, seen: Observation) -> PlumeResult:
        shape, working, motion = frame.thermal.shape, self._preprocessor.size[::-1], None
        if seen.motion is None:
            self._masker, self._blindness, self._trails = Masker(), Blindness(), Trails()
        elif seen.motion is STILL:
            motion = np.eye(2, 3)
        else:
            motion = rescaled(seen.motion, np.divide(shape, working)[::-1])[:2]
        if seen.planes is None or seen.context is None or seen.motion is None:
            nothing = np.zeros(working, np.float32)
            return PlumeResult(frame, np.zeros(shape, bool), seen.reason, nothing, motion)
        on_grid = self._runtime(seen.planes, seen.context)
        self._preprocessor.learn(on_grid[0])
        gas, source = map(self._preprocessor.to_frame, on_grid)
        change, noise = last_change(seen.planes, seen.context)
        change = self._preprocessor.to_frame(change)
        doubted = self._trails.update(change, noise, seen.motion, frame.time_s)
        mask = self._masker.mask(gas, doubted, seen.motion, frame.time_s, shape)
        blind = self._blindness.reason(frame)  # gas that shows all the same is still reported
        return PlumeResult(frame, mask, None if mask.any() else blind, gas, motion, source)


class PlumeSegmenter:
    """A loaded model. One serves any number of cameras and threads.

    Attributes:
        identity: The model's name and SHA-256.
        provider: The ONNX Runtime provider that runs it.
        uses_visible: Whether it looks at `Frame.visible`.
    """

    uses_visible = False

    def __init__(self, runtime: Runtime, identity: dict[str, str]) -> None:
        self._runtime, self.identity, self.provider = runtime, identity, runtime.provider

    @classmethod
    def load(cls, model: str | Path = "default", *, threads: int | None = None) -> "PlumeSegmenter":
        """Load a bundled model by name, or a model file."""
        file = read_model(model, "plume")
        if file.manifest.get("inputs") != INPUTS:
            raise InputError(file.path, "this model takes inputs that need a newer thermask")
        try:
            runtime = Runtime(file.members[GRAPH], threads)
            runtime(np.zeros((PLANES, 32, 32), np.float32), np.zeros(CONTEXT, np.float32))
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise InputError(file.path, "its network is missing or damaged") from error
        return cls(runtime, file.identity)

    def stream(self) -> PlumeStream:
        return PlumeStream(self._runtime)

    def segment(self, frames: Iterable[Frame]) -> Iterator[PlumeResult]:
        """One result for each frame of a video, in order, lazily."""
        yield from map(self.stream().push, frames)
