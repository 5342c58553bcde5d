"""Gas and steam: drawing one at random, putting it on a picture, and labelling it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from thermask.plume.masks.outline import least_seen
from thermask.plume.simulate.eddies import CurlingPlume
from thermask.plume.simulate.gas import Plume, veil
from thermask.plume.simulate.randomness import Size, either_sign, log_uniform

_PIPE = np.ones((17, 17), np.uint8)


@dataclass(frozen=True)
class Leak:
    """A leak to simulate. What is left as None is drawn at random.

    Attributes:
        source_xy: In px of the picture, with the camera at rest.
        contrast: Of the plume's body against what lies behind it, in grey levels.
        speed: In px/s.
        length: In px.
        spread: How much it widens for each px that it travels.
        curls: Draw it as sheets and curls, and not as puffs. It then has no `end_s` or `spread`.
        faintest: Gas of less contrast than this, in grey levels, is never labelled.
        sheer: Far hotter or colder than the scene, yet so thin that it hides none of its detail.
    """

    start_s: float = -np.inf
    end_s: float = np.inf
    source_xy: tuple[float, float] | None = None
    contrast: float | None = None
    speed: float | None = None
    length: float | None = None
    spread: float | None = None
    curls: bool = False
    faintest: float = 0.0
    sheer: bool = False


@dataclass(frozen=True)
class Setting:
    """What a plume must suit.

    Attributes:
        scenery: Grey levels, float32. The view of `size` lies `margin` px inside it.
        ambient: The grey level of things at air temperature.
        noise: The camera's, in grey levels.
    """

    scenery: np.ndarray
    size: Size
    margin: np.ndarray
    ambient: float
    noise: float


@dataclass
class Vapour:
    """Gas, or with a `colour`, the steam or smoke that shows in visible light too."""

    plume: Plume | CurlingPlume
    radiance: float
    depth: float  # optical, at a density of 1
    colour: float | None = None
    visible_depth: float = 0.0
    faintest: float = 0.0

    def draw(
        self, time: float, offset: np.ndarray, thermal: np.ndarray, colour: np.ndarray | None
    ) -> np.ndarray | None:
        """Paint onto float32 pictures of one even size. Return how much it stands out, if any."""
        size = thermal.shape[1], thermal.shape[0]
        if (density := self.plume.density(size, time, offset)) is None:
            return None
        density = cv2.resize(density, size)
        depth = density * self.depth
        # A pipe at the gas's own temperature does not cut a plume in two.
        unclipped = (thermal > -15) & (thermal < 270)
        apart = np.abs(self.radiance - thermal) * unclipped
        contrast = cv2.morphologyEx(apart, cv2.MORPH_CLOSE, _PIPE) * (1 - np.exp(-depth))
        thermal += veil(thermal, self.radiance, depth)
        if colour is not None and self.colour is not None:
            colour += veil(colour, self.colour, density[..., None] * self.visible_depth)
        return contrast

    def source_in_view(
        self, time: float, offset: np.ndarray, visibility: np.ndarray
    ) -> list[tuple[float, float]]:
        """Its source as (x, y), if gas is seen to come out there."""
        x, y = (self.plume.source - offset).tolist()
        inside = 0 <= x < visibility.shape[1] and 0 <= y < visibility.shape[0]
        near = visibility[max(int(y) - 6, 0) : int(y) + 7, max(int(x) - 6, 0) : int(x) + 7]
        return [(x, y)] if inside and self.plume.is_flowing(time) and near.max() > 1 else []

    def visibility(self, contrast: np.ndarray, noise: float) -> np.ndarray:
        """Its contrast over the least that counts as seen."""
        contrast = cv2.blur(contrast, (3, 3))
        return contrast / max(least_seen(contrast.max(), 0.9 * noise), self.faintest)


def curling(leak: Leak, rng: Generator) -> Leak:
    """The same leak in light air: slow, curling, and at times larger than the picture."""
    length = log_uniform(rng, 90, 800)
    return replace(leak, curls=True, length=length, speed=length / log_uniform(rng, 1, 14))


def random_gas(
    rng: Generator,
    leak: Leak,
    setting: Setting,
    outlet: Callable[[Generator], np.ndarray],
    *,
    tricky: bool = False,
) -> Vapour:
    """`outlet` gives a source in scenery px, if the leak has none. `tricky` is at times dense."""
    scale = max(1.0, setting.size[0] / 320)
    source = outlet(rng) if leak.source_xy is None else setting.margin + leak.source_xy
    # A large release far away fills much of the picture, yet crosses it slowly.
    large = rng.random() < 0.25
    speed = leak.speed or log_uniform(rng, 5, 50 if large else 450) * scale
    extent = rng.uniform(9 if large else 4.5, 21) ** 2 * scale
    length = leak.length or min(extent, 20 * speed)
    spread = leak.spread or rng.uniform(0.3 if large else 0.15, 0.58) ** 2
    inward = setting.margin + np.array([0.5, 0.25]) * setting.size - source
    bearing = np.arctan2(inward[1], inward[0]) + rng.normal(0, 0.9)
    plume = (
        CurlingPlume(rng, source, leak.start_s, bearing, speed, length)
        if leak.curls
        else Plume(rng, source, (leak.start_s, leak.end_s), bearing, speed, length, spread)
    )
    # Slow gas changes little from frame to frame, so it has to be denser to be seen at all.
    faintest = max(3.5 if tricky else 2.8, 36 / speed**0.6, 1.5 * setting.noise)
    contrast = leak.contrast or faintest * (65 / faintest) ** (rng.random() ** 0.8)
    middle = plume.middle(max(leak.start_s, 0.0)).astype(np.float32).tolist()
    behind = float(cv2.getRectSubPix(setting.scenery, (25, 25), middle).mean())
    radiance = setting.ambient + rng.normal(0, 20)
    if rng.random() < 0.25:  # hot exhaust, or gas chilled as it expands
        radiance += either_sign(rng) * rng.uniform(40, 200)
    if abs(radiance - behind) < 2.2 * contrast:
        sign = -1 if behind > 190 else 1 if behind < 65 else either_sign(rng)
        radiance = behind + sign * contrast * rng.uniform(2.2, 5)
    if leak.sheer:
        radiance = behind + np.sign(rng.uniform(70, 185) - behind) * contrast * rng.uniform(5, 30)
    if (
        tricky
        and isinstance(plume, Plume)
        and not leak.contrast
        and speed > 30
        and rng.random() < 0.3
    ):
        plume.billow(rng)
        radiance = behind + np.sign(radiance - behind) * rng.uniform(45, 160)
        return Vapour(plume, float(radiance), log_uniform(rng, 0.3, 2.5))
    depth = float(-np.log1p(-contrast / abs(radiance - behind)))
    return Vapour(plume, radiance, depth, faintest=leak.faintest)


def random_steam(
    rng: Generator, setting: Setting, outlet: Callable[[Generator], np.ndarray]
) -> Vapour:
    """Steam, or now and then smoke. In infrared it is drawn as gas is: only colour tells."""
    leak = Leak(
        rng.uniform(0, 4) if rng.random() < 0.3 else -np.inf,
        speed=log_uniform(rng, 15, 200),
        length=log_uniform(rng, 40, 200),
    )
    vapour = random_gas(rng, leak, setting, outlet, tricky=True)
    vapour.colour = rng.uniform(215, 255) if rng.random() < 0.85 else rng.uniform(10, 60)
    vapour.visible_depth = max(vapour.depth, 0.3) * log_uniform(rng, 0.7, 3)
    return vapour
