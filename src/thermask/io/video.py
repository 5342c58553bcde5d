"""Any video, folder of stills or single still as a lazy run of frames."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import av

from thermask.errors import InputError
from thermask.frame import Frame
from thermask.io.av_frames import FrameConverter
from thermask.io.image import read_image
from thermask.io.limits import check_file
from thermask.io.paths import is_still, list_stills


class Video:
    def __init__(self, path: Path, fps: float | None, options: dict[str, Any]) -> None:
        self.path, self._options = path, options
        self.warnings: list[str] = []
        self._stills = list_stills(path) if path.is_dir() else [path] if is_still(path) else None
        self.fps = fps or 15.0
        self.frame_count: int | None = len(self._stills or []) or None
        if self._stills == []:
            raise InputError(path, "the folder holds no frames")
        if self._stills is None:
            check_file(path)
            try:
                with av.open(str(path)) as file:
                    stream = file.streams.video[0]
                    self.fps = fps or float(stream.average_rate or 15)
                    self.frame_count = stream.frames or None
            except (av.FFmpegError, IndexError) as error:
                raise InputError(path, "not a video, or a damaged one") from error

    def __iter__(self) -> Iterator[Frame]:
        if self._stills:
            for i, still in enumerate(self._stills):
                yield replace(read_image(still, **self._options), time_s=i / self.fps)
            return
        converter = FrameConverter(self.path, **self._options)
        with av.open(str(self.path)) as file:
            for i, frame in enumerate(file.decode(video=0)):
                yield converter.convert(frame, i / self.fps)


def read_video(
    path: str | Path, visible: str | Path | None = None, fps: float | None = None, **options: Any
) -> Video:
    return Video(Path(path), fps, options)
