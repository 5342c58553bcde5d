"""Decoded video frames as thermal frames."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from thermask.frame import Frame
from thermask.io.false_colour.palettes import GREY
from thermask.io.notes import Notes
from thermask.io.options import ReadOptions
from thermask.io.pixels import PixelConverter

_FULL_RANGE = np.round((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)
# swscale's quick way to RGB is about two levels off, and leaves colour in blocks.
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_PLANAR_OF = {"yuyv422": "yuv422p", "uyvy422": "yuv422p", "nv12": "yuv420p", "nv21": "yuv420p"}
_FRAMES_BETWEEN_RANGE_CHECKS = 30


class FrameConverter:
    """Turns the `av.VideoFrame`s of one stream into frames: upright, at full depth and range.

    Args:
        source: The stream's name in messages.
        warn: Called once with each message; by default they are issued as `ThermaskWarning`.
        options: See `ReadOptions`.
    """

    def __init__(
        self, source: str | Path, warn: Callable[[str], None] | None = None, **options: Any
    ) -> None:
        self.pixels = PixelConverter(ReadOptions(**options), Notes(source, warn))
        self._reformatter = VideoReformatter()  # kept, since setting one up costs more than a frame
        self._unpacker = VideoReformatter()
        self._count = 0
        self._fills_range = False

    def convert(self, frame: av.VideoFrame, time_s: float) -> Frame:
        turns = round(frame.rotation / 90) % 4
        if frame.format.name in _PLANAR_OF:
            frame = self._unpacker.reformat(frame, format=_PLANAR_OF[frame.format.name], threads=1)
        kind, bits = _layout(frame.format.name)

        def upright(pixels: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(np.rot90(pixels, turns)) if turns else pixels

        def converted(layout: str = "rgb24") -> np.ndarray:
            source_range = ColorRange.JPEG if self._fills_range else frame.color_range
            result = self._reformatter.reformat(
                frame,
                format=layout,
                src_color_range=source_range,
                interpolation=None if self.pixels.photo else _EXACT,
                threads=1,
            )
            return upright(np.array(result.to_ndarray()))

        if self.pixels.photo:
            return self.pixels.convert(converted(), time_s)
        if kind == "other" or frame.planes[0].line_size < 0:  # or stored bottom-up
            return self.pixels.convert(converted("rgb48le" if bits > 8 else "rgb24"), time_s)
        luma = _plane(frame, 0)
        if kind == "grey":
            return self.pixels.convert(upright(luma.copy()), time_s)
        neutral = self.pixels.heat.palette is GREY and _is_neutral(frame, bits)
        if bits > 8:
            return self.pixels.convert(upright(luma.copy()) if neutral else converted(), time_s)
        full = self._is_full_range(frame, luma)
        brightness = upright(luma.copy() if full else cv2.LUT(luma, _FULL_RANGE))
        if neutral:
            return self.pixels.convert(brightness, time_s)
        return self.pixels.convert_colour(brightness, converted, time_s)

    def _is_full_range(self, frame: av.VideoFrame, luma: np.ndarray) -> bool:
        if frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj"):
            return True
        # Some cameras use 0-255 without saying so. Stretching that would clip the cold sky away.
        if not self._fills_range and self._count % _FRAMES_BETWEEN_RANGE_CHECKS == 0:
            sample = luma[::5, ::5]
            outside = ((sample > 0) & (sample < 8)) | ((sample > 243) & (sample < 255))
            self._fills_range = bool(outside.mean() > 0.02)
        self._count += 1
        return self._fills_range


@cache
def _layout(name: str) -> tuple[str, int]:
    """Whether a pixel format is "grey", planar "yuv" or "other", and its depth."""
    kind = "grey" if name.startswith("gray") else "yuv" if name.startswith("yuv") else "other"
    return kind, av.VideoFormat(name).components[0].bits


def _plane(frame: av.VideoFrame, index: int) -> np.ndarray:
    """A view of the decoder's own memory. Going through swscale would take several times longer."""
    name = frame.format.name
    bits = _layout(name)[1]
    order = ">" if name.endswith("be") else "<"
    kind = np.dtype(f"{order}{'f' if name.startswith('grayf') else 'u'}{(bits + 7) // 8}")
    plane = frame.planes[index]
    return np.ndarray((plane.height, plane.width), kind, plane, 0, (plane.line_size, kind.itemsize))


def _is_neutral(frame: av.VideoFrame, bits: int) -> bool:
    middle, slack = 2 ** (bits - 1), 8 * 2 ** (bits - 8)
    for index in (1, 2):
        sample = _plane(frame, index)[::4]
        if sample.min() < middle - slack or sample.max() > middle + slack:
            return False
    return True
