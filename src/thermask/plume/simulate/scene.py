"""A whole simulated clip: scenery, weather, movers, steam and leaks, seen through one camera."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from thermask.errors import ThermaskError
from thermask.frame import Frame
from thermask.plume.simulate.camera import Camera
from thermask.plume.simulate.chance import (
    Size,
    either_sign,
    log_uniform,
    pixel_grid,
    shrunk,
    sometimes,
)
from thermask.plume.simulate.codec import Codec
from thermask.plume.simulate.gas import Plume, veil
from thermask.plume.simulate.movers import obstruction, populate, walkers
from thermask.plume.simulate.scenery import Scenery
from thermask.plume.simulate.sensor import Sensor
from thermask.plume.simulate.weather import Breeze, Clouds, Sunshine

_FRINGE = 0.1  # gas under this share of its plume's peak contrast is not labelled
_FAINTEST, _ALWAYS_SEEN = 1.5, 4.5  # grey levels
_PIPE = np.ones((17, 17), np.uint8)


@dataclass(frozen=True)
class Leak:
    """A leak to simulate. What is left as None is drawn at random.

    Attributes:
        source_xy: In px of the picture, with the camera at rest.
        contrast: Of the plume's body against what lies behind it, in grey levels.
        speed: In px/s.
        length: In px.
    """

    start_s: float = -np.inf
    end_s: float = np.inf
    source_xy: tuple[float, float] | None = None
    contrast: float | None = None
    speed: float | None = None
    length: float | None = None


@dataclass(frozen=True, eq=False)
class SimulatedFrame:
    """A picture and its truth.

    Attributes:
        visibility: The gas's contrast over the least that counts as seen, at each pixel.
        sources: Where gas is coming out in plain view, as (x, y).
    """

    frame: Frame
    visibility: np.ndarray
    sources: list[tuple[float, float]]

    @property
    def mask(self) -> np.ndarray:
        return self.visibility > 1


@dataclass
class _Vapour:
    plume: Plume
    radiance: float
    depth: float  # optical, at a density of 1
    is_steam: bool = False


def _contrast(behind: np.ndarray, radiance: float, depth: np.ndarray) -> np.ndarray:
    """How much gas stands out. A pipe at the gas's own temperature does not cut a plume in two."""
    unclipped = (behind > -15) & (behind < 270)
    apart = cv2.morphologyEx(np.abs(radiance - behind) * unclipped, cv2.MORPH_CLOSE, _PIPE)
    return apart * (1 - np.exp(-depth))


class Scene:
    """Everything about a clip follows from `seed`. Render it once.

    Args:
        size: Width and height; both even.
        leaks: None draws none, one or two at random.
        calm: A fixed, quiet camera, and no steam.
        tricky: More of what is hardest: dense gas, haze and distant walkers. It has no steam,
            because infrared alone cannot tell that from dense gas.
        visible: Also render the visible twin, which shows steam and no gas.
    """

    def __init__(
        self,
        seed: int | Sequence[int],
        size: Size = (320, 240),
        duration_s: float = 12.0,
        *,
        leaks: Sequence[Leak] | None = None,
        calm: bool = False,
        tricky: bool = False,
        visible: bool = False,
    ) -> None:
        if size[0] % 2 or size[1] % 2:
            raise ThermaskError(f"the width and height must be even, not {size[0]}x{size[1]}")
        # Gas draws from a stream of its own, so a scene is the same with and without it.
        rng, self._gas_rng = np.random.default_rng(seed).spawn(2)
        self._size, self._duration_s, self._tricky = size, duration_s, tricky
        # Surveys put equipment against the sky from a tripod, where cloud is the main rival.
        survey = rng.random() < 0.33
        self._camera = Camera(
            rng, size, moves=not calm and rng.random() < (0.1 if survey else 0.42)
        )
        scenery = Scenery(rng, self._camera.scenery_size, skyward=survey, visible=visible)
        self._scenery = scenery
        self._sunlit = scenery.sunlit_share()
        layers = rng.choice(3, p=[0.15, 0.55, 0.3]) if scenery.sky.mean() > 0.05 else 0
        self._clouds = [Clouds(rng, size, duration_s) for _ in range(layers)]
        self._breeze, self._sunshine = Breeze(rng), Sunshine(rng, size)
        crowd = populate(rng, self._camera.scenery_size, duration_s, scenery.ambient)
        self._movers = crowd if rng.random() < (0.25 if survey else 0.75) else []
        if not calm and not survey and rng.random() < 0.15:
            self._movers.append(obstruction(rng, size, duration_s, scenery.ambient))
        self._vapours = [self._steam(rng)] if not (calm or tricky) and rng.random() < 0.04 else []
        self._sensor = Sensor(
            rng, size, duration_s, harsh=not calm and (not survey or rng.random() < 0.4)
        )
        self._codec = Codec(rng, size)
        if tricky and rng.random() < (0.15 if survey else 0.55):
            self._movers += walkers(rng, self._camera.scenery_size, duration_s, scenery.ambient)
        if tricky and layers and rng.random() < 0.4:
            self._clouds[0].thin_to_haze(rng, duration_s)
        self._vapours += map(self._gas, self._random_leaks() if leaks is None else leaks)

    def _random_leaks(self) -> list[Leak]:
        rng, leaks = self._gas_rng, []
        for _ in range(rng.choice(3, p=[0.3, 0.58, 0.12])):
            start_s = rng.uniform(0, 0.6) * self._duration_s if rng.random() < 0.6 else -np.inf
            lasts_s = sometimes(rng, 0.12, 0.2, 0.7) * self._duration_s or np.inf
            leaks.append(Leak(start_s, max(start_s, 0) + lasts_s))
        return leaks

    def _outlet(self, rng: np.random.Generator) -> np.ndarray:
        low, high = self._camera.margin, self._camera.margin + self._size
        seen = [p for p in self._scenery.outlets if (p > low).all() and (p < high).all()]
        if seen and rng.random() < 0.65:
            return seen[rng.integers(len(seen))]
        return low + rng.uniform((-0.03, 0.15), 1.03) * self._size

    def _steam(self, rng: np.random.Generator) -> _Vapour:
        """Droplets are opaque and hotter than the air, which is all that infrared can tell."""
        speed, length = log_uniform(rng, 20, 200), log_uniform(rng, 25, 120)
        plume = Plume(
            rng, self._outlet(rng), (-np.inf, np.inf), rng.normal(-1.6, 1), speed, length, 0.12
        )
        return _Vapour(plume, self._scenery.ambient + rng.uniform(60, 160), rng.uniform(3, 8), True)

    def _gas(self, leak: Leak) -> _Vapour:
        rng, scale = self._gas_rng, max(1.0, self._size[0] / 320)
        source = (
            self._outlet(rng) if leak.source_xy is None else self._camera.margin + leak.source_xy
        )
        # A large release far away fills much of the picture, yet crosses it slowly.
        large = rng.random() < 0.25
        speed = leak.speed or log_uniform(rng, 5, 50 if large else 450) * scale
        extent = rng.uniform(9 if large else 4.5, 21) ** 2 * scale
        length = leak.length or min(extent, 20 * speed)
        spread = rng.uniform(0.3 if large else 0.15, 0.58) ** 2
        inward = self._camera.margin + np.array([0.5, 0.25]) * self._size - source
        bearing = np.arctan2(inward[1], inward[0]) + rng.normal(0, 0.9)
        plume = Plume(rng, source, (leak.start_s, leak.end_s), bearing, speed, length, spread)
        # Slow gas changes little from frame to frame, so it has to be denser to be seen at all.
        faintest = max(4.0 if self._tricky else 2.8, 42 / speed**0.6, 1.5 * self._sensor.noise)
        contrast = leak.contrast or faintest * (65 / faintest) ** (rng.random() ** 0.8)
        middle = plume.middle(max(leak.start_s, 0.0)).astype(np.float32).tolist()
        behind = float(cv2.getRectSubPix(self._scenery.thermal, (25, 25), middle).mean())
        radiance = self._scenery.ambient + rng.normal(0, 20)
        if rng.random() < 0.25:  # hot exhaust, or gas chilled as it expands
            radiance += either_sign(rng) * rng.uniform(40, 200)
        if abs(radiance - behind) < 2.2 * contrast:
            sign = -1 if behind > 190 else 1 if behind < 65 else either_sign(rng)
            radiance = behind + sign * contrast * rng.uniform(2.2, 5)
        if self._tricky and not leak.contrast and speed > 30 and rng.random() < 0.4:
            plume.billow(rng)
            radiance = behind + np.sign(radiance - behind) * rng.uniform(45, 160)
            return _Vapour(plume, float(radiance), log_uniform(rng, 0.3, 2.5))
        return _Vapour(plume, radiance, float(-np.log1p(-contrast / abs(radiance - behind))))

    def render(self, times: Iterable[float]) -> Iterator[SimulatedFrame]:
        """One frame for each time, in seconds and rising."""
        shown = None
        for time in map(float, times):
            if shown is None or not self._sensor.is_frozen(time):
                shown = self._shoot(time)
            pixels = self._codec.round_trip(shown.frame.thermal)
            yield replace(shown, frame=replace(shown.frame, thermal=pixels, time_s=time))

    def _backdrop(self, time: float, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        scenery, shift = self._scenery, self._camera.lookup(time)

        def view(layer: np.ndarray) -> np.ndarray:
            return cv2.remap(layer, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

        x, y = (4 * pixel_grid(shrunk(self._size, 4))[i] + 1.5 + shift[..., i] for i in (0, 1))
        foliage = view(scenery.foliage)
        shift += self._breeze.displacement(time, offset, foliage)
        x, y = (cv2.resize(shift[..., i], self._size) + pixel_grid(self._size)[i] for i in (0, 1))
        thermal = view(cv2.scaleAdd(self._sunlit, self._sunshine.warmth(time), scenery.thermal))
        colour = None if scenery.colour is None else view(scenery.colour)
        self._sunshine.glitter(thermal, time, offset)
        self._breeze.flutter(thermal, time, offset, foliage)
        for clouds in self._clouds:
            cloud = view(scenery.sky) * clouds.cover(self._size, time, offset)
            thermal += clouds.strength * cloud
            if colour is not None:
                colour += cloud[..., None] * (245 - colour)
        return thermal, colour

    def _shoot(self, time: float) -> SimulatedFrame:
        offset = self._camera.offset(time)
        thermal, colour = self._backdrop(time, offset)
        gases = []
        for vapour in self._vapours:
            density = vapour.plume.density(self._size, time, offset)
            if density is None:
                continue
            depth = cv2.resize(density * vapour.depth, self._size)
            change = veil(thermal, vapour.radiance, depth)
            if not vapour.is_steam:
                gases.append((vapour.plume, _contrast(thermal, vapour.radiance, depth)))
            elif colour is not None:
                colour += veil(colour, 240, depth[..., None])
            thermal += change
        clear = np.ones_like(thermal)
        for mover in self._movers:
            mover.draw(time, offset, thermal, clear, colour)
        pixels = self._sensor.expose(thermal, time, clear)
        visibility, sources = np.zeros_like(thermal), []
        for plume, contrast in gases:
            own = self._visibility(contrast * clear * self._sensor.gain)
            x, y = (plume.source - offset).tolist()
            inside = 0 <= x < self._size[0] and 0 <= y < self._size[1]
            near = own[max(int(y) - 6, 0) : int(y) + 7, max(int(x) - 6, 0) : int(x) + 7]
            if inside and plume.is_flowing(time) and near.max() > 1:
                sources.append((x, y))
            visibility += own
        twin = None if colour is None else cv2.convertScaleAbs(np.maximum(colour, 0))
        return SimulatedFrame(Frame(pixels, "grey", time, twin), visibility, sources)

    def _visibility(self, contrast: np.ndarray) -> np.ndarray:
        contrast = cv2.blur(contrast, (3, 3))
        least = max(
            _FAINTEST, 0.9 * self._sensor.noise, min(_FRINGE * contrast.max(), _ALWAYS_SEEN)
        )
        return contrast / float(least)
