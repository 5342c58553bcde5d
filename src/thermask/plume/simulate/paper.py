"""The MPPS paper's kind of data: plumes that show in one frame, with an aligned visible picture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from thermask.frame import Frame
from thermask.io.video import read_video
from thermask.plume.simulate.composite import lay_plumes
from thermask.plume.simulate.excerpts import (
    Backgrounds,
    any_video,
    excerpt,
    length_s,
    stills_of,
    twin_of,
)
from thermask.plume.simulate.levels import Levels
from thermask.plume.simulate.randomness import Size, log_uniform
from thermask.plume.simulate.scene import Scene, SimulatedFrame
from thermask.plume.simulate.vapour import Leak, curling

_FAINTEST = 10.0  # grey levels: thinner gas cannot be told from the scene in one frame
_REAL_SHARE, _REAL_PAIR_SHARE, _STEAM_SHARE, _LATEST_START_S = 0.7, 0.12, 0.2, 4.0


def paper_clip(
    seed: Sequence[int], size: Size, times: np.ndarray, backgrounds: Backgrounds = ()
) -> Iterator[SimulatedFrame]:
    """A frame for each of the rising `times`, or fewer over a slow or short video.

    Most clips lie over one of the `backgrounds`, if there are any. Some have steam, which is drawn
    as gas is and shows in the visible picture too.
    """
    rng = np.random.default_rng([*seed, 3])
    leaks = [_plain_leak(rng) for _ in range(rng.choice(3, p=[0.1, 0.8, 0.1]))]
    steam = bool(rng.random() < _STEAM_SHARE)
    if not backgrounds or rng.random() > _REAL_SHARE:
        scene = Scene(seed, size, times[-1] + 1, leaks=leaks, steam=steam, visible=True)
        return scene.render(times)
    laid = lay_plumes(_pairs(backgrounds, times, size, rng), seed, leaks, steam=steam)
    return (replace(truth, twinned=truth.steam) for truth in laid)


def busy_still(seed: Sequence[int], size: Size, backgrounds: Backgrounds) -> SimulatedFrame:
    """One real picture, enhanced as many cameras do it, under gas that is often broad and sheer."""
    rng = np.random.default_rng([*seed, 5])
    drawn = (stills_of(any_video(backgrounds, rng)) for _ in range(2))
    pictures = [
        next(excerpt([some[rng.integers(len(some))]], np.zeros(1), size, rng)) for some in drawn
    ]
    frame = max(pictures, key=lambda one: cv2.Laplacian(_grey(one), -1, ksize=5).clip(0, 30).mean())
    frame = Frame(_enhanced(_grey(frame), rng), "grey", 0.0, frame.visible)
    if frame.visible is None:
        frame = replace(frame, visible=_MadeUpTwin(frame, rng).of(frame))
    leak = Leak(contrast=log_uniform(rng, 36, 115), faintest=_FAINTEST, sheer=rng.random() < 0.7)
    broad = replace(leak, length=log_uniform(rng, 110, 600), spread=log_uniform(rng, 0.15, 0.55))
    leaks = [curling(leak, rng) if rng.random() < 0.35 else replace(broad, speed=100)]
    return next(lay_plumes([frame], seed, leaks * (rng.random() < 0.88)))


def _grey(frame: Frame) -> np.ndarray:
    return cv2.convertScaleAbs(Levels(frame).of(frame.thermal).clip(0))


def _enhanced(grey: np.ndarray, rng: Generator) -> np.ndarray:
    """Equalised, locally or as a whole, and sharpened."""
    tiles = (int(rng.integers(1, 7)),) * 2
    even = cv2.createCLAHE(log_uniform(rng, 1, 8), tiles).apply(grey).astype(np.float32)
    even += rng.uniform(0, 1) * (even - cv2.GaussianBlur(even, (0, 0), rng.uniform(1, 4)))
    even = 255 - even if rng.random() < 0.3 else even
    return cv2.convertScaleAbs(np.interp(even, (0, 255), rng.uniform((3, 200), (60, 252))))


def _plain_leak(rng: Generator) -> Leak:
    leak = Leak(contrast=log_uniform(rng, 30, 130), faintest=_FAINTEST)
    if rng.random() < 0.5:
        return curling(leak, rng)
    speed, length = log_uniform(rng, 30, 300), log_uniform(rng, 70, 420)
    return replace(leak, speed=speed, length=length, spread=log_uniform(rng, 0.08, 0.36))


def _pairs(sources: Backgrounds, times: np.ndarray, size: Size, rng: Generator) -> Iterator[Frame]:
    paired = [path for clips in sources for path in clips if twin_of(path)]
    path = any_video([paired] if paired and rng.random() < _REAL_PAIR_SHARE else sources, rng)
    video, twin = read_video(path, twin_of(path)), None
    start_s = rng.uniform(0, np.clip(0.9 * length_s(video) - times[-1], 0, _LATEST_START_S))
    for frame in excerpt(video, start_s + times, size, rng):
        if frame.visible is None:
            twin = twin or _MadeUpTwin(frame, rng)
            frame = replace(frame, visible=twin.of(frame))
        yield frame


class _MadeUpTwin:
    """For video from one camera: a colour picture with the same edges, and other tones."""

    def __init__(self, first: Frame, rng: Generator) -> None:
        self._levels, self._size = Levels(first), first.thermal.shape[::-1]
        self._tones = cv2.resize(rng.normal(0, 35, (rng.integers(3, 8), 1)), (1, 256)).astype("f4")
        self._detail = rng.uniform(0.3, 1.5) * rng.choice([-1, 1])
        light = rng.normal(rng.uniform(60, 170), 30, (3, 4, 1)) + rng.normal(0, 9, (3, 4, 3))
        grain = cv2.resize(rng.normal(0, 5, (60, 80)), self._size)[..., None]
        self._light = cv2.resize(light, self._size, interpolation=cv2.INTER_CUBIC) + grain
        self._light = self._light.astype(np.float32)

    def of(self, frame: Frame) -> np.ndarray:
        grey = self._levels.of(frame.thermal)
        detail = grey - cv2.blur(grey, (15, 15))
        shades = self._tones.take(grey.clip(0, 255).astype(int)) + self._detail * detail
        return (self._light + shades[..., None]).clip(0, 255).astype(np.uint8)
