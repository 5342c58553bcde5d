"""Decoded video frames as thermal frames."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import av
from av.video.reformatter import VideoReformatter

from thermask.frame import Frame


class FrameConverter:
    """Turns one stream's `av.VideoFrame`s into frames."""

    def __init__(
        self, source: str | Path, warn: Callable[[str], None] | None = None, **options: Any
    ) -> None:
        self._reformatter = VideoReformatter()

    def convert(self, frame: av.VideoFrame, time_s: float) -> Frame:
        if frame.format.name.startswith("gray1"):
            return Frame(frame.to_ndarray(), "counts", time_s)
        grey = self._reformatter.reformat(frame, format="gray", threads=1).to_ndarray()
        return Frame(grey.copy(), "grey", time_s)
