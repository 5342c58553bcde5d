"""The floor around the cells, with what stands and lies on it."""

import cv2
import numpy as np

_SAMPLES = 2  # of the tile, to a pitch


def smooth_noise(
    rng: np.random.Generator, shape: tuple[int, ...], grain: float | tuple[float, float]
) -> np.ndarray:
    """A random field of about unit variance, with features `grain` samples tall and wide."""
    grains = grain if isinstance(grain, tuple) else (grain, grain)
    coarse = [int(side / max(size, 1)) + 2 for side, size in zip(shape, grains, strict=True)]
    field = rng.standard_normal(coarse, dtype=np.float32)
    return cv2.resize(field, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def paint_floor(rng: np.random.Generator, ambient_c: float, clutter: int) -> np.ndarray:
    """A tile of floor in Celsius, with so many pipes, gratings, machines and puddles."""
    uniform, side = rng.uniform, 192
    floor = ambient_c + uniform(-2, rng.choice([5, 5, 18]))
    floor = floor + uniform(0.2, 2.5) * smooth_noise(rng, (side, side), 30)
    if clutter and rng.random() < 0.35:  # walkways of grating or planks
        waves = np.sin(np.arange(side) * uniform(0.5, 3)) * uniform(0.2, 2.5)
        floor += waves if rng.random() < 0.5 else waves[:, None]
    for _ in range(clutter):
        celsius = ambient_c + rng.choice([uniform(-5, 10), uniform(0, 35)])
        (x, y), (wide, tall) = rng.integers(side, size=2), rng.integers(3, 60, 2)
        patch, thing = floor[y : y + tall, x : x + wide], rng.integers(5)
        if thing == 0:
            end = rng.choice(np.array([(x, y + side), (x + side, y), rng.integers(side, size=2)]))
            cv2.line(floor, (x, y), tuple(end), celsius, int(rng.integers(1, 5)))
        elif thing == 1:
            patch[:] = celsius
        elif thing == 2:
            (patch if rng.random() < 0.5 else patch.T)[:: rng.integers(2, 6)] = celsius
        elif thing == 3:
            cv2.ellipse(floor, (x, y), (wide // 3, tall // 3), uniform(0, 180), 0, 360, celsius, -1)
        else:
            puddles = smooth_noise(rng, floor.shape, (uniform(4, 30), uniform(4, 30))) > 0.8
            floor[puddles] += uniform(-4, 4)
    return floor + uniform(0, 0.8) * smooth_noise(rng, floor.shape, uniform(1, 5))


def behind_a_grille(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A fence or a grating over all of it: bars or a mesh, on plain rails."""
    y, x = np.indices(picture.shape, np.float32)
    turn, period = rng.choice([0, np.pi / 2]) + rng.normal(0, 0.05), rng.uniform(3, 10)

    def lines(angle: float, apart: float, share: float) -> np.ndarray:
        return np.asarray(
            ((x * np.cos(angle) + y * np.sin(angle)) / apart + rng.random()) % 1 < share
        )

    slant, share = rng.choice([0, rng.uniform(0.3, 1)]), rng.uniform(0.15, 0.5)
    mesh = lines(turn + slant, period, share) | (lines(turn - slant, period, share) & (slant > 0))
    rails = lines(turn + np.pi / 2, rng.uniform(30, 100), rng.uniform(0.05, 0.2))
    level = picture.mean() + rng.choice([-1, 1]) * rng.uniform(4, 25)
    picture = picture.mean() + (picture - picture.mean()) * rng.choice([0, 1, 1])
    picture = np.where(rails, level + rng.uniform(-3, 3), np.where(mesh, level, picture))
    return cv2.GaussianBlur(picture.astype(np.float32), (0, 0), rng.uniform(0.2, 1))


def floor_at(floor: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The tile, mirrored without end, at points of the plan."""
    x, y = (np.asarray(one * _SAMPLES, np.float32) for one in (x, y))
    return cv2.remap(floor, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
