"""Short stretches of real gas-free video, to lay gas on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from thermask.errors import InputError
from thermask.frame import Frame
from thermask.io.paths import VIDEO_SUFFIXES
from thermask.io.video import Video, read_video
from thermask.plume.simulate.randomness import Size

Backgrounds = Sequence[Sequence[Path]]  # gas-free videos, by source
_TWINS = "twins"
_STILLS, _STILLS_APART_S, _STILL_WIDTH = 10, 1.5, 400


def videos_by_source(folder: Path) -> Backgrounds:
    """The videos below a folder, in one list for each subfolder but `twins`."""
    videos = sorted(p for p in folder.rglob("*") if p.suffix.lower() in VIDEO_SUFFIXES)
    if not (places := sorted({path.parent for path in videos} - {folder / _TWINS})):
        raise InputError(folder, "holds no video")
    return [[path for path in videos if path.parent == place] for place in places]


def twin_of(video: Path) -> Path | None:
    """Its aligned colour video: the one of its name in `twins`, beside its own folder."""
    twin = video.parent.with_name(_TWINS) / video.name
    return twin if twin.is_file() else None


def any_video(sources: Backgrounds, rng: Generator) -> Path:
    """A source counts as the root of its number of clips."""
    weights = np.sqrt([len(clips) for clips in sources])
    clips = sources[rng.choice(len(sources), p=weights / weights.sum())]
    return clips[int(rng.integers(len(clips)))]


def length_s(video: Video) -> float:
    return (video.frame_count or np.inf) / video.fps


@lru_cache(256)
def stills_of(path: Path) -> list[Frame]:
    """A few small frames, well apart. They are kept, since decoding costs more than a plume."""
    video = read_video(path, twin_of(path))
    frames = islice(video, 0, None, max(1, round(_STILLS_APART_S * video.fps)))

    def shrunk(picture: np.ndarray) -> np.ndarray:
        share = min(1, _STILL_WIDTH / picture.shape[1])
        return cv2.resize(picture, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)

    return [_with_pictures(frame, shrunk) for frame in islice(frames, _STILLS)]


def _with_pictures(frame: Frame, change: Callable[[np.ndarray], np.ndarray]) -> Frame:
    visible = None if frame.visible is None else change(frame.visible)
    return replace(frame, thermal=change(frame.thermal), visible=visible)


def excerpt(
    video: Iterable[Frame], times: np.ndarray, size: Size, rng: Generator
) -> Iterator[Frame]:
    """The first frame from each of the rising `times` on, cut to one random part and to `size`."""
    share, (left, top) = rng.uniform(0.6, 1), rng.random(2)

    def cut(picture: np.ndarray) -> np.ndarray:
        rows, columns = picture.shape[:2]
        height = int(share * min(rows, columns * size[1] / size[0]))
        width = height * size[0] // size[1]
        part = picture[int(top * (rows - height)) :, int(left * (columns - width)) :]
        return cv2.resize(part[:height, :width], size, interpolation=cv2.INTER_AREA)

    for frame in video:
        if not len(times):
            break
        if frame.time_s >= times[0]:
            times = times[times > frame.time_s]
            yield _with_pictures(frame, cut)
