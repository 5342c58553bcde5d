"""Frames in, gas masks out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from thermask.errors import InputError
from thermask.frame import Frame
from thermask.io.model_file import read_model
from thermask.plume.masking import Masker
from thermask.plume.memory import CONTEXT, PLANES
from thermask.plume.preprocess import REPEATED, Preprocessor
from thermask.plume.registration import STILL, rescaled
from thermask.plume.result import PlumeResult
from thermask.plume.runtime import GRAPH, INPUTS, Runtime


class PlumeStream:
    """One camera. Push its frames in time order; each result comes back at once.

    A gap of over five seconds, time that runs backwards, or a new frame size starts it afresh.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._preprocessor = runtime, Preprocessor()

    def push(self, frame: Frame) -> PlumeResult:
        preprocessor, shape = self._preprocessor, frame.thermal.shape
        seen = preprocessor.observe(frame)
        if seen.reason == REPEATED:
            return replace(
                self._last, frame=frame, mask=self._last.mask.copy(), motion=np.eye(2, 3)
            )
        working = preprocessor.size[::-1]
        if seen.motion is None:
            self._masker, motion = Masker(working, frame.time_s), None
        elif seen.motion is STILL:
            motion = np.eye(2, 3)
        else:
            motion = rescaled(seen.motion, np.divide(shape, working)[::-1])[:2]
        if seen.planes is None or seen.context is None or seen.motion is None:
            nothing = np.zeros(working, np.float32)
            self._last = PlumeResult(frame, np.zeros(shape, bool), seen.reason, nothing, motion)
            return self._last
        on_grid = self._runtime(seen.planes, seen.context)
        preprocessor.learn(on_grid[0])
        gas, source = map(preprocessor.to_frame, on_grid)
        mask = self._masker.mask(gas, seen.motion, frame.time_s, shape)
        self._last = PlumeResult(frame, mask, None, gas, motion, source)
        return self._last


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
