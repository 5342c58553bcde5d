"""What the scene has looked like, over spans from one frame to a minute."""

import cv2
import numpy as np

from thermask.plume.exposure import drift
from thermask.plume.registration import resample

PLANES, CONTEXT = 11, 4  # what the network is given: pictures, and numbers about the whole frame

_PREVIOUS, _NEXT_PREVIOUS, _FAST, _SLOW, _BACKGROUND, _LOW, _HIGH = range(7)
_PICTURES = 7  # planes below this hold brightness; the rest hold amounts
_FLICKER, _UNREST, _HELD = range(7, 10)

_LAG_S = 0.05  # the previous frame is at least this old, so fast cameras see gas move too
_FAST_S, _SLOW_S, _BACKGROUND_S, _UNDER_GAS_S, _EXTREMES_S = 0.25, 1.5, 5.0, 90.0, 20.0
_FLICKER_S, _UNREST_S, _HELD_S = 0.35, 5.0, 1.2
_KNEE = 8.0  # grey levels: planes are linear below about this, and never leave -1 to 1
_NOISE_FLOOR = 0.2
_SETTLED = 7.0  # grey levels from the slow mean
_NEIGHBOURS = np.ones((5, 5), np.uint8)


def blend_rate(elapsed_s: float, time_constant_s: float) -> float:
    """The weight of the newest value in a running mean, whatever the frame rate."""
    return float(-np.expm1(-elapsed_s / time_constant_s))


def amplified(
    planes: np.ndarray, context: np.ndarray, gain: float
) -> tuple[np.ndarray, np.ndarray]:
    """The inputs that the same scene would give with `gain` times the contrast, of either sign."""
    size = abs(gain)
    planes = planes.copy()
    planes[:-1] *= size / (1 + (size - 1) * np.abs(planes[:-1]))
    if gain < 0:
        planes[[4, 5]] = planes[[5, 4]]  # the darkest becomes the brightest
        planes[:6] *= -1
        planes[8:] *= -1
    noise = (np.exp(context[2]) - _NOISE_FLOOR) * size + _NOISE_FLOOR
    return planes, np.array([*context[:2], np.log(noise), context[3]], np.float32)


def last_change(planes: np.ndarray, context: np.ndarray) -> tuple[np.ndarray, float]:
    """The change since the previous frame, and its noise, in grey levels."""
    return _KNEE * planes[0] / (1 - np.abs(planes[0])), float(np.exp(context[2]) - _NOISE_FLOOR) / 2


class SceneMemory:
    """Running pictures on one pixel grid, all kept at the newest frame's exposure."""

    def __init__(self, picture: np.ndarray, time_s: float) -> None:
        self._planes = self._fresh(picture)
        self._born_s = self._time_s = self._previous_s = self._next_previous_s = time_s
        self._picture, self._elapsed_s, self._travel = picture, 0.0, 0.0
        self._speed, self.frames = 0.0, 1
        self.noise = self.mismatch = 0.0

    @staticmethod
    def _fresh(picture: np.ndarray) -> np.ndarray:
        planes = np.zeros((_HELD + 1, *picture.shape), np.float32)
        planes[:_PICTURES] = picture
        return planes

    @property
    def age_s(self) -> float:
        return self._time_s - self._born_s

    def move(self, lookup: np.ndarray, quality: int) -> None:
        """Resample onto a new grid, whose pixels lie at `lookup` in the old one."""
        for plane in self._planes:
            plane[:] = resample(plane, lookup, quality)

    def compare(
        self, picture: np.ndarray, time_s: float, travel: float, known: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The network's planes and context for a new picture. Follow with `learn`.

        Args:
            travel: How far the camera moved since the last picture, in px.
            known: Where both the picture and the memory hold real pixels; None for everywhere.
        """
        planes = self._planes
        self._elapsed_s, self._time_s = time_s - self._time_s, time_s
        self._picture, self._travel = picture, travel
        self.frames += 1
        trust = 1 - planes[_HELD] if known is None else (1 - planes[_HELD]) * known
        planes[:_PICTURES] += drift(picture, planes[_BACKGROUND], trust)
        if known is not None:
            planes[:, ~known] = self._fresh(picture[~known])
        if time_s - self._next_previous_s >= _LAG_S:
            planes[_PREVIOUS], self._previous_s = planes[_NEXT_PREVIOUS], self._next_previous_s
            planes[_NEXT_PREVIOUS], self._next_previous_s = picture, time_s

        inputs = np.empty((PLANES, *picture.shape), np.float32)
        np.subtract(picture, planes[_PREVIOUS], out=inputs[0])
        np.subtract(picture, planes[_FAST:_PICTURES], out=inputs[1:6])
        lag_s = time_s - self._previous_s
        for plane, change, span_s in (
            (_FLICKER, inputs[0] * (0.1 / max(lag_s, 0.1)), _FLICKER_S),
            (_UNREST, inputs[2], _UNREST_S),
        ):
            amount = np.abs(cv2.GaussianBlur(change, (3, 3), 0))
            cv2.accumulateWeighted(amount, planes[plane], self._rate(span_s, self.frames - 1))
        inputs[6], inputs[7] = 4 * planes[_FLICKER], 3 * planes[_UNREST]
        inputs[8] = picture - cv2.blur(picture, (3, 3))
        inputs[9] = 0.5 * (picture - cv2.blur(picture, (15, 15)))
        mean, spread = (float(v[0, 0]) for v in cv2.meanStdDev(picture))
        inputs[10] = (picture - mean) * (6 / (spread + 4))

        step = np.abs(inputs[0, 1::3, 1::3]).ravel()
        self.mismatch = float(np.partition(step, len(step) * 6 // 10)[len(step) * 6 // 10])
        self.noise += (self.mismatch - self.noise) * self._rate(1.0, self.frames - 1)
        self._speed += (travel / self._elapsed_s - self._speed) * self._rate(1.0, self.frames - 1)
        facts = [
            min(self.age_s, 8) / 2,
            min(lag_s, 1.5) * 8,
            self.noise * 2 + _NOISE_FLOOR,
            self._speed / 2 + 0.5,
        ]
        for one in inputs:  # plane by plane, because large temporaries cost more than the sums
            one /= np.abs(one) + _KNEE
        return inputs, np.log(np.maximum(facts, 0.02), dtype=np.float32)

    def _rate(self, span_s: float, count: int) -> float:
        """A plain mean while the memory is young, an exponential one after."""
        return max(blend_rate(self._elapsed_s, span_s), 1 / count)

    def learn(self, gas: np.ndarray) -> None:
        """Take in the last picture, but keep the background that lies under `gas` (0 to 1)."""
        planes, picture, elapsed_s = self._planes, self._picture, self._elapsed_s
        held = planes[_HELD]
        held *= 1 - blend_rate(elapsed_s, _HELD_S)
        np.maximum(held, cv2.dilate(np.clip(3.5 * gas - 0.25, 0, 1), _NEIGHBOURS), out=held)
        # Only what has settled is background: a passer-by would leave a smear much like gas.
        settled = 1 / (1 + np.square((picture - planes[_SLOW]) / _SETTLED))
        cv2.accumulateWeighted(picture, planes[_FAST], self._rate(_FAST_S, self.frames))
        cv2.accumulateWeighted(picture, planes[_SLOW], self._rate(_SLOW_S, self.frames))
        # Registration errors grow with travel, so a moving camera forgets sooner.
        wear = blend_rate(self._travel, 50.0)
        clear, seepage = np.square(1 - held), settled * (blend_rate(elapsed_s, _UNDER_GAS_S) + wear)

        def fade(plane: np.ndarray, towards: np.ndarray, rate: np.ndarray | float) -> None:
            plane += np.minimum(clear * rate + seepage, 1) * (towards - plane)

        fade(planes[_BACKGROUND], picture, settled * self._rate(_BACKGROUND_S, self.frames))
        recent = 0.5 * (picture + planes[_FAST])
        for plane, extreme in ((planes[_LOW], np.minimum), (planes[_HIGH], np.maximum)):
            fade(plane, recent, blend_rate(elapsed_s, _EXTREMES_S))
            extreme(plane, recent, out=plane)
