"""One track during one view, with the frames by which it is shown and known again."""

from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from thermask.plume.leaks.events import Doubt, LeakEvent, Still
from thermask.plume.leaks.grid import any_gas, is_inside, mapped, to_pixels
from thermask.plume.leaks.scene import Scene, zoom_of
from thermask.plume.leaks.track import Track
from thermask.plume.preprocess.registration import inverse, resample
from thermask.plume.result import PlumeResult

_STILL_SETTLES_S = 20.0  # later, the camera's summed motion is less sure than the source was
_DISTANT = 0.7  # of the size at which it was seen
_SMEARING = 0.01  # of the picture, between two frames
_NOTICED_S = 0.3  # a cut or a swing may be noticed this late
_BODY = 0.15  # of a footprint's peak


@dataclass
class _Keyframe:
    """`to_now` is 3x3, in fractions of the picture."""

    result: PlumeResult
    to_now: np.ndarray


@dataclass
class Absence:
    """An open finding that is out of view. `source` is in fractions of `scene`."""

    event: LeakEvent
    scene: Scene
    source: np.ndarray
    unseen_s: float
    since_s: float


class Sighting:
    """What is kept beside a track.

    Attributes:
        event: As last described. None until it is reported.
        steam_s: The part of the track's time for which it was taken for steam.
        contrary_s: How long its source has lately been on the other side of an ignored area's edge.
        is_distant: Its scene is back at a smaller size, and its gas has not shown there.
    """

    def __init__(self, track: Track, result: PlumeResult, earlier: Absence | None = None) -> None:
        self.track, self._earlier = track, earlier
        self.event = earlier and earlier.event
        self.steam_s = self.contrary_s = 0.0
        self.is_distant = False
        self._to_fractions = inverse(to_pixels(track.footprint.shape))
        self._to_input = to_pixels(result.mask.shape)
        self._area_px = result.mask.size / track.footprint.size
        self._latest, self._peak = _Keyframe(result, np.eye(3)), _Keyframe(result, np.eye(3))
        self._latest_source = self._peak_source = self.source
        self._steady = deque([(_Keyframe(result, np.eye(3)), self.source)], maxlen=2)
        self._is_swinging = False
        self._given: Still | None = None

    @property
    def source(self) -> np.ndarray:
        """In fractions of the present frame."""
        return mapped(self._to_fractions, self.track.source)

    def move(self, motion: np.ndarray) -> None:
        for keyframe in (self._latest, self._peak, *(frame for frame, _ in self._steady)):
            keyframe.to_now = motion @ keyframe.to_now
        self._is_swinging = np.abs(motion - np.eye(3)).max() > _SMEARING

    def see(self, result: PlumeResult) -> None:
        """Call it after the track has seen this frame."""
        self._latest, self._latest_source = _Keyframe(result, np.eye(3)), self.source
        self.is_distant = False
        # A smeared frame would not be known again, and the newest may be of the next scene.
        if not self._is_swinging and result.time_s - self._steady[-1][0].result.time_s > _NOTICED_S:
            self._steady.append((_Keyframe(result, np.eye(3)), self.source))
        if self.track.peak_s == result.time_s:
            self._peak = _Keyframe(result, np.eye(3))
        if result.time_s - self.track.peak_s < _STILL_SETTLES_S:
            self._settle_source()

    def _settle_source(self) -> None:
        self._peak_source = mapped(inverse(self._peak.to_now), self.source).clip(0, 1)

    def take_source_of(self, other: "Sighting") -> None:
        self.track.take_source_of(other.track)
        self._settle_source()

    @property
    def is_steam(self) -> bool:
        return self.steam_s > self.track.gas_s / 2

    @property
    def is_in_frame(self) -> bool:
        return is_inside(self.source)

    def could_show(self, blind: np.ndarray | None) -> bool:
        """Whether seeing no gas speaks against it: not from afar, nor if it would be hidden."""
        footprint = self.track.footprint
        is_hidden = blind is not None and 2 * footprint[blind].sum() > footprint.sum()
        return not (self.is_distant or is_hidden)

    def describe(self, doubt: Doubt | None) -> LeakEvent:
        """The finding so far, with what earlier looks showed of it."""
        track, drift = self.track, self.track.drift_deg
        event = LeakEvent(
            id=track.id,
            start_s=track.start_s,
            end_s=track.seen_s,
            source_xy=self.in_pixels(self._latest_source),
            drift_deg=None if drift is None else float(round(drift) % 360),
            peak_area_px=round(track.peak_area * self._area_px),
            peak_s=track.peak_s,
            confidence=round(track.confidence, 2),
            seen_s=track.gas_s,
            doubt=doubt,
        )
        self.event = event if self._earlier is None else _joined(self._earlier.event, event)
        return self.event

    def unreport(self) -> None:
        """Its finding has ended. If the track is reported again, that is a new one."""
        self.event = self._earlier = self._given = None

    def new_still(self) -> Still | None:
        """Its best frame, unless that was given before or an earlier look had a better one."""
        if not self.track.frames or (self.event and self.event.peak_s != self.track.peak_s):
            return None
        given, still = self._given, Still(self._peak.result, self.in_pixels(self._peak_source))
        if given and given.result is still.result and given.source_xy == still.source_xy:
            return None
        self._given = still
        return still

    def absence(self, now_s: float) -> Absence:
        """What to remember of it while the camera looks elsewhere."""
        assert self.event
        track, (latest, source) = self.track, self._steady[0]
        if self._earlier and not track.frames:
            return replace(self._earlier, unseen_s=track.unseen_s, since_s=now_s)
        on_grid = inverse(self._to_fractions) @ latest.to_now @ self._to_fractions
        body = resample(track.footprint, on_grid) > _BODY * track.footprint.max()
        scene = Scene(latest.result.frame.thermal, any_gas(latest.result) | body)
        return Absence(self.event, scene, source, track.unseen_s, now_s)

    def in_pixels(self, fractions: np.ndarray) -> tuple[float, float]:
        x, y = mapped(self._to_input, fractions).round(1).tolist()
        return x, y


def resumed(absence: Absence, mapping: np.ndarray, result: PlumeResult) -> Sighting:
    """A finding whose scene is back. `mapping` is from that scene to this frame."""
    grid = to_pixels(shape := result.probability.shape)
    track = Track(shape, mapped(grid @ mapping, absence.source), result.time_s)
    on_grid = grid @ mapping @ inverse(to_pixels(absence.scene.gas.shape))
    track.resume(cv2.warpAffine(absence.scene.gas, on_grid[:2], shape[::-1]))
    track.id, track.unseen_s = absence.event.id, absence.unseen_s
    sighting = Sighting(track, result, absence)
    sighting.is_distant = zoom_of(mapping) < _DISTANT
    return sighting


def _joined(earlier: LeakEvent, later: LeakEvent) -> LeakEvent:
    peak = max(earlier, later, key=lambda event: event.peak_area_px)
    return replace(
        later,
        start_s=earlier.start_s,
        peak_area_px=peak.peak_area_px,
        peak_s=peak.peak_s,
        confidence=max(earlier.confidence, later.confidence),
        seen_s=earlier.seen_s + later.seen_s,
    )
