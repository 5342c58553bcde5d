"""A video as the looks that it is made of."""

from dataclasses import dataclass

import numpy as np

from thermask.plume.leaks.scene import zoom_of
from thermask.plume.result import PlumeResult
from thermask.plume.survey.places import Location

_BETWEEN_VIEWS = ("starting", "motion")
_LONGEST_START_S = 0.5
_LONGEST_HICCUP_S = 2.0
_SAME_FRAMING = 0.06  # of the picture, by which its corners may have moved
_ZOOMED, _ZOOMING, _RESTED_S = np.log(1.4), np.log(1.03), 0.3
_CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])


@dataclass(eq=False)
class ViewSpan:
    """One look, from a cut, swing or zoom to the next.

    Attributes:
        steady_s: When the camera had settled, and frames could first be judged.
        end_s: The time of its last frame.
        place: As `Places` numbers it. None if no frame was assessed.
    """

    start_s: float
    steady_s: float
    end_s: float
    place: int | None = None


class _Zoom:
    """A smooth zoom, which the stream follows and so does not start afresh for."""

    def __init__(self) -> None:
        self._total = self._noted = self._noted_s = 0.0

    def has_ended(self, result: PlumeResult) -> bool:
        if result.motion is not None:
            self._total += np.log(zoom_of(result.motion[:, :2]))
        if abs(self._total - self._noted) > _ZOOMING:
            self._noted, self._noted_s = self._total, result.time_s
        return abs(self._total) > _ZOOMED and result.time_s - self._noted_s > _RESTED_S


class ViewSplitter:
    """Push each result of a video with its location. Swings belong to no view.

    A stream also starts afresh when the camera recalibrates or drops a frame. If the framing is
    then the same, the view goes on.
    """

    def __init__(self) -> None:
        self._view: ViewSpan | None = None
        self._last: Location | None = None
        self._restarted_s: float | None = None
        self._zoom = _Zoom()

    def push(self, result: PlumeResult, location: Location | None) -> ViewSpan | None:
        """The view that this frame is in, which grows with later frames. None between views."""
        time_s, view = result.time_s, self._view
        if result.starts_view:
            self._restarted_s = time_s
        if result.reason in _BETWEEN_VIEWS or (result.starts_view and not result.assessed):
            return None
        is_elsewhere = self._restarted_s is not None and not self._goes_on(time_s, location)
        if view is None or is_elsewhere or self._zoom.has_ended(result):
            self._zoom = _Zoom()
            began_s = time_s if self._restarted_s is None else self._restarted_s
            view = self._view = ViewSpan(max(began_s, time_s - _LONGEST_START_S), time_s, time_s)
        if location and (view.place is None or time_s - view.steady_s < _LONGEST_HICCUP_S):
            view.place = location.place
        view.end_s, self._last, self._restarted_s = time_s, location, None
        return view

    def _goes_on(self, time_s: float, location: Location | None) -> bool:
        last, view = self._last, self._view
        if not (view and last and location and last.place == location.place):
            return False
        moved = np.abs(location.to_frame(last.to_place(_CORNERS)) - _CORNERS).max()
        return bool(moved < _SAME_FRAMING) and time_s - view.end_s < _LONGEST_HICCUP_S
