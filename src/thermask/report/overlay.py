"""Gas masks, leak sources and notes, drawn over the thermal picture."""

from collections.abc import Iterable
from typing import Protocol

import cv2
import numpy as np

_GAS = (255, 90, 30)
_SOURCE = (60, 230, 255)
_NOTE = (255, 205, 70)
_BLACK = (0, 0, 0)
_OPACITY = 0.35  # low enough that the gas itself can be judged through it
_TINT = np.array([[1 - _OPACITY, _OPACITY * channel] for channel in _GAS], np.float32)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Marked(Protocol):
    """What is drawn of a leak event."""

    @property
    def id(self) -> int: ...
    @property
    def source_xy(self) -> tuple[float, float]: ...


def draw_plume(
    grey8: np.ndarray, mask: np.ndarray, events: Iterable[Marked] = (), note: str | None = None
) -> np.ndarray:
    """The picture with its gas tinted and outlined, and a numbered ring on each source.

    Args:
        grey8: (height, width) uint8.
        mask: bool, of the same shape.
        events: The leaks to mark.
        note: ASCII text for a banner along the top, such as why the frame was not assessed.

    Returns:
        A new (height, width, 3) uint8 RGB array.
    """
    picture: np.ndarray = cv2.cvtColor(grey8, cv2.COLOR_GRAY2RGB)
    scale = max(min(grey8.shape) / 300, 1.0 if min(grey8.shape) >= 200 else 0.65)
    gas = np.ascontiguousarray(mask, bool).view(np.uint8)
    x, y, width, height = cv2.boundingRect(gas)
    if width:
        box = np.s_[y : y + height, x : x + width]
        tinted = cv2.merge(
            [cv2.convertScaleAbs(grey8[box], alpha=float(a), beta=float(b)) for a, b in _TINT]
        )
        cv2.copyTo(tinted, gas[box], picture[box])
        outlines, _ = cv2.findContours(
            gas[box], cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y)
        )
        cv2.drawContours(picture, outlines, -1, _GAS, round(scale))
    for event in events:
        _mark_source(picture, event, scale)
    if note:
        picture[: round(20 * scale)] //= 4
        origin = (round(6 * scale), round(14 * scale))
        cv2.putText(picture, note, origin, _FONT, 0.42 * scale, _NOTE, round(scale), cv2.LINE_AA)
    return picture


def _mark_source(picture: np.ndarray, event: Marked, scale: float) -> None:
    x, y = (round(value) for value in event.source_xy)
    radius, stroke, text = round(7 * scale), round(scale), str(event.id)
    (width, height), _ = cv2.getTextSize(text, _FONT, 0.45 * scale, stroke)
    fits_right = x + radius + 4 + width < picture.shape[1]
    left = x + radius + 4 if fits_right else x - radius - 4 - width
    base = min(max(y + height // 2, height + 2), picture.shape[0] - 3)
    cv2.circle(picture, (x, y), radius, _BLACK, stroke + 2, cv2.LINE_AA)
    cv2.circle(picture, (x, y), radius, _SOURCE, stroke, cv2.LINE_AA)
    cv2.rectangle(picture, (left - 1, base - height - 1), (left + width, base + 2), _BLACK, -1)
    cv2.putText(picture, text, (left, base), _FONT, 0.45 * scale, _SOURCE, stroke, cv2.LINE_AA)
