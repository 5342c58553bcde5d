"""From masks to leaks: one event for each source."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from thermask.plume.registration import resample, rescaled
from thermask.plume.result import PlumeResult
from thermask.plume.track import Track

MIN_DURATION_S = 1.5
END_AFTER_S = 10.0  # faint leaks come and go with the wind
_MIN_AREA = 5  # working px: 20 px at 320x240
_MIN_FRAMES = 4
_DROP_AFTER_S = 1.2
_UPDATE_EVERY_S = 10.0
_SAME_SOURCE_PX = 11.0
_OUTLET_S, _OUTLET_BELIEF = 2.0, 0.3
_MOST_TRACKS = 32
_NEARBY = cv2.getStructuringElement(cv2.MORPH_RECT, (7, 7))


@dataclass(frozen=True)
class LeakEvent:
    """One leak. Positions and areas are in the input's pixels.

    Attributes:
        end_s: When its gas was last seen.
        source_xy: Where the gas comes out, in the frame at `end_s`.
        drift_deg: Where the gas goes, clockwise from up in the picture; None if nowhere.
        peak_s: When the area was largest.
        confidence: From 0 to 1. It ranks events; it is not a calibrated probability.
    """

    id: int
    start_s: float
    end_s: float
    source_xy: tuple[float, float]
    drift_deg: float | None
    peak_area_px: int
    peak_s: float
    confidence: float


@dataclass(frozen=True)
class EventChange:
    kind: Literal["start", "update", "end"]
    event: LeakEvent


class LeakTracker:
    """Push one camera's results in order, and call `finish` at the end.

    Args:
        min_area_px: Gas in a smaller area does not count. By default 20 px at 320x240.
        min_duration_s: How long gas must cover one spot to be a leak. By default 1.5 s.
        ignored: True where gas does not count; the input's size. It may be replaced at any time.
    """

    def __init__(
        self,
        min_area_px: float | None = None,
        min_duration_s: float | None = None,
        ignored: np.ndarray | None = None,
    ) -> None:
        self.ignored, self._min_area_px = ignored, min_area_px
        self._min_duration_s = MIN_DURATION_S if min_duration_s is None else min_duration_s
        self._tracks: list[Track] = []
        self._open: dict[int, LeakEvent] = {}
        self._ended: list[LeakEvent] = []
        self._shape: tuple[int, ...] = ()
        self._time_s, self._last_id = 0.0, 0

    @property
    def open_events(self) -> list[LeakEvent]:
        return list(self._open.values())

    @property
    def events(self) -> list[LeakEvent]:
        """Open and ended, oldest first."""
        return sorted([*self._ended, *self._open.values()], key=lambda event: event.id)

    def forget_ended(self) -> None:
        """Drop ended events from `events`, for a camera that runs for months."""
        self._ended.clear()

    def push(self, result: PlumeResult) -> list[EventChange]:
        changes = []
        if result.mask.shape != self._shape:
            changes = self.finish()
            self._shape, self._time_s = result.mask.shape, result.time_s
            self._scale = np.divide(self._shape, result.probability.shape)[::-1]
            self._outlets = np.zeros(result.probability.shape, np.float32)
        elapsed_s, self._time_s = min(result.time_s - self._time_s, 2.0), result.time_s
        self._follow_camera(result.motion)
        # Time in which nothing could be seen neither confirms a leak nor ends one.
        if not result.assessed or elapsed_s <= 0:
            return changes
        for track in self._tracks:
            track.unseen_s += elapsed_s
        self._gather(result, elapsed_s)
        return changes + [c for track in list(self._tracks) if (c := self._review(track))]

    def finish(self) -> list[EventChange]:
        """End every open event."""
        ended = self.open_events
        self._ended += ended
        self._tracks, self._open = [], {}
        return [EventChange("end", event) for event in ended]

    def _follow_camera(self, motion: np.ndarray | None) -> None:
        if motion is None:
            self._tracks = [track for track in self._tracks if track.id]
            self._outlets[:] = 0
        elif self._tracks and not np.array_equal(motion, np.eye(2, 3)):
            working = rescaled(np.vstack([motion, (0, 0, 1)]), 1 / self._scale)
            self._outlets = resample(self._outlets, np.linalg.inv(working))
            for track in self._tracks:
                track.move(working)

    def _gather(self, result: PlumeResult, elapsed_s: float) -> None:
        """Share the frame's gas out among the tracks."""
        rate = float(-np.expm1(-elapsed_s / _OUTLET_S))
        self._outlets *= 1 - rate
        mask = result.mask if self.ignored is None else result.mask & ~self.ignored
        if not mask.any():
            return
        size = result.probability.shape[::-1]
        gas = cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
        around = cv2.dilate(gas, _NEARBY)
        votes = np.zeros_like(self._outlets)
        if result.source_probability is not None:
            votes = result.source_probability * around
        self._outlets += rate * votes
        least = _MIN_AREA if self._min_area_px is None else self._min_area_px / self._scale.prod()
        _, patches, boxes, _ = cv2.connectedComponentsWithStats(around)
        shares: dict[Track, np.ndarray] = {}
        for label in np.argsort(-boxes[1:, cv2.CC_STAT_AREA])[:_MOST_TRACKS] + 1:
            patch = patches == label
            for track, share in self._claims(patch):
                shares[track] = shares.get(track, False) | share
        for track, share in shares.items():
            own = gas & share
            if cv2.countNonZero(own) >= max(least, 1):
                track.see(own, result.probability, votes * share, result.time_s, elapsed_s)

    def _claims(self, patch: np.ndarray) -> list[tuple[Track, np.ndarray]]:
        """Which tracks a patch of gas belongs to, and which part of it to each."""
        inside = patch.view(np.uint8)
        overlap = {t: cv2.mean(t.footprint, inside)[0] / (t.gas_s + 1e-6) for t in self._tracks}
        rooted = [t for t in self._tracks if t.frames and _touches(patch, t.source)]
        leaks = [t for t in rooted if t.id]
        _, belief, _, outlet = cv2.minMaxLoc(self._outlets, self._unexplained(inside, leaks))
        if belief > _OUTLET_BELIEF and leaks and len(self._tracks) < _MOST_TRACKS:
            # A second source inside a leak's plume. The track outlives this moment if confirmed.
            near = [t for t in rooted if np.hypot(*(t.source - outlet)) < _SAME_SOURCE_PX]
            leaks.append(near[0] if near else self._new_track(patch.shape, outlet))
        if len(leaks) > 1:
            y, x = np.indices(patch.shape, sparse=True)
            distances = [(x - t.source[0]) ** 2 + (y - t.source[1]) ** 2 for t in leaks]
            nearest = np.argmin(distances, axis=0)
            return [(track, patch & (nearest == i)) for i, track in enumerate(leaks)]
        if leaks:
            return [(leaks[0], patch)]
        # Gas that has come loose from its source still belongs to the leak whose path it lies in.
        upwind = [t for t in self._tracks if overlap[t] > (1e-4 if t.id else 0)]
        if belief > _OUTLET_BELIEF:
            upwind = [
                t for t in upwind if not t.id or np.hypot(*(t.source - outlet)) < _SAME_SOURCE_PX
            ]
        if upwind:
            return [(max(upwind, key=lambda t: (t.id > 0, overlap[t] * t.gas_s)), patch)]
        if len(self._tracks) < _MOST_TRACKS:
            return [(self._new_track(patch.shape, outlet), patch)]
        return []

    @staticmethod
    def _unexplained(inside: np.ndarray, leaks: list[Track]) -> np.ndarray:
        rest = inside.copy()
        for leak in leaks:
            cv2.circle(rest, leak.source.astype(int).tolist(), int(_SAME_SOURCE_PX), 0, -1)
        return rest

    def _new_track(self, shape: tuple[int, ...], source: object) -> Track:
        track = Track(shape, self._time_s)
        track.source = np.array(source, float)
        self._tracks.append(track)
        return track

    def _review(self, track: Track) -> EventChange | None:
        if not track.id:
            anchored = track.anchored_s >= 0.85 * min(self._min_duration_s, MIN_DURATION_S)
            ready = anchored and track.frames >= _MIN_FRAMES
            leaks = [t for t in self._tracks if t.id]
            twin = any(np.hypot(*(t.source - track.source)) < _SAME_SOURCE_PX for t in leaks)
            if track.unseen_s > _DROP_AFTER_S or not track.frames or (ready and twin):
                self._tracks.remove(track)
            elif ready and track.gas_s >= self._min_duration_s:
                track.id = self._last_id = self._last_id + 1
                track.reported_s = self._time_s
                return EventChange("start", self._describe(track))
        elif track.unseen_s > END_AFTER_S:
            self._tracks.remove(track)
            self._ended.append(self._open.pop(track.id))
            return EventChange("end", self._ended[-1])
        elif not track.unseen_s:
            event = self._describe(track)
            if self._time_s - track.reported_s >= _UPDATE_EVERY_S:
                track.reported_s = self._time_s
                return EventChange("update", event)
        return None

    def _describe(self, track: Track) -> LeakEvent:
        x, y = ((track.source + 0.5) * self._scale - 0.5).round(1).tolist()
        drift = track.drift_deg
        self._open[track.id] = LeakEvent(
            id=track.id,
            start_s=track.start_s,
            end_s=track.seen_s,
            source_xy=(x, y),
            drift_deg=None if drift is None else float(round(drift) % 360),
            peak_area_px=round(track.peak_area * self._scale.prod()),
            peak_s=track.peak_s,
            confidence=round(track.confidence, 2),
        )
        return self._open[track.id]


def _touches(patch: np.ndarray, point: np.ndarray) -> bool:
    x, y = point.astype(int)
    return bool(patch[max(y - 3, 0) : max(y + 4, 0), max(x - 3, 0) : max(x + 4, 0)].any())
