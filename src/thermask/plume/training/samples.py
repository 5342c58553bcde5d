"""Training samples: simulated clips, put through the same preprocessing as real ones."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from thermask.plume.memory import CONTEXT, PLANES
from thermask.plume.preprocess import Preprocessor
from thermask.plume.runtime import Runtime
from thermask.plume.simulate import Scene
from thermask.plume.simulate.chance import SMOOTH, Texture, log_uniform, pixel_grid

SIZE = (128, 96)
SAMPLE = np.dtype(
    [
        ("planes", np.int8, (PLANES, *SIZE[::-1])),  # 127 is 1
        ("context", np.float32, CONTEXT),
        ("targets", np.uint8, (2, *SIZE[::-1])),  # gas and source; 255 is 1
    ]
)
_PER_CLIP = 10
_SOURCE_RADIUS = 2.5


def _schedule(rng: Generator, tricky: bool) -> tuple[np.ndarray, np.ndarray]:
    """Frame times, and how much each frame is worth as a sample.

    Memory works in seconds, so a long past can be drawn cheaply with few frames. The steps
    shorten to the camera's own before each stretch that is sampled.
    """
    step = 1 / rng.choice([1, 3, 9, 15, 20, 25, 30], p=[0.08, 0.03, 0.06, 0.48, 0.07, 0.2, 0.08])
    if step > 0.2 or rng.random() < 0.2:
        count = 24 if step > 0.2 else 44
        return np.arange(count) * step, np.ones(count)
    if tricky and rng.random() < 0.45:  # short steps throughout, so that trails are smooth
        past = np.geomspace(log_uniform(rng, 0.15, 0.4), step, 36)
        return np.cumsum([0, *past, *[step] * 7]), np.linspace(0.1, 1, 44) ** 2
    steps: list[float] = [0.0]
    worth = [0.0]
    for longest_s in (4.8, 2.5):
        past = np.geomspace(log_uniform(rng, 0.4, longest_s), 1.4 * step, rng.integers(8, 14))
        steps += [*past, *[step] * 9]
        worth += [*[0.05] * len(past), *np.linspace(0.2, 1.5, 9)]
    return np.cumsum(steps), np.array(worth)


def _targets(visibility: np.ndarray, sources: np.ndarray) -> np.ndarray:
    gas = np.clip(0.5 + np.log2(visibility + 1e-3), 0, 1)  # the fringe is a matter of degree
    x, y = pixel_grid(SIZE)
    source = np.zeros_like(gas)
    for at_x, at_y in sources:
        bump = np.exp(((x - at_x) ** 2 + (y - at_y) ** 2) / (-2 * _SOURCE_RADIUS**2))
        source = np.maximum(source, bump)
    return np.stack([gas, source]).astype(np.float32)


def clip_samples(seed: Sequence[int], runtime: Runtime | None, tricky: bool) -> np.ndarray:
    """A few samples from one clip.

    The background is kept wherever gas is believed to be, so mistakes feed back. To be trained
    on those mistakes, most clips are run with the network so far (`runtime`), and some have
    patches held for no reason. Frames that fool the network are kept more often.
    """
    rng = np.random.default_rng([*seed, 1])
    times, worth = _schedule(rng, tricky)
    chosen = set(rng.choice(len(times), _PER_CLIP, replace=False, p=worth / worth.sum()).tolist())
    judge = runtime if rng.random() < 0.6 else None
    skill = rng.choice([0.0, 0.5, 1.0], p=[0.12, 0.18, 0.7])
    blunders = np.clip(Texture(rng, 30, SMOOTH).draw(SIZE) - rng.uniform(0.5, 1.8), 0, 0.3) / 0.3
    blunders *= rng.random() < (0.15 if judge else 0.4)
    scene = Scene(seed, (2 * SIZE[0], 2 * SIZE[1]), float(times[-1]), tricky=tricky)
    preprocessor = Preprocessor(SIZE)
    samples: list[tuple[np.ndarray, ...]] = []
    for index, truth in enumerate(scene.render(times[: max(chosen) + 1])):
        seen = preprocessor.observe(truth.frame)
        if seen.planes is None or seen.context is None:
            continue
        visibility = preprocessor.to_grid(truth.visibility)
        if judge:
            believed = judge(seen.planes, seen.context)[0]
        else:
            believed = np.clip(cv2.blur(visibility, (3, 3)) * skill - 0.5, 0, 1).astype(np.float32)
        cried_wolf = np.count_nonzero((believed > 0.5) & (visibility < 0.05)) > 6
        extra = cried_wolf and len(samples) < 1.5 * _PER_CLIP and rng.random() < 0.3
        if index in chosen or extra:
            gas, source = _targets(visibility, np.array(truth.sources) / 2 - 0.25)
            targets = np.stack([gas, preprocessor.to_grid(source)])
            samples.append((np.rint(seen.planes * 127), seen.context, np.rint(targets * 255)))
        preprocessor.learn(np.maximum(believed, blunders))
    return np.array(samples, SAMPLE)


def make_samples(
    seeds: Sequence[Sequence[int]], graph: bytes | None, tricky: bool = False
) -> np.ndarray:
    """Samples from one clip for each seed, with the exported network so far, if there is one."""
    cv2.setNumThreads(1)
    runtime = Runtime(graph, threads=1) if graph else None
    return np.concatenate([clip_samples(seed, runtime, tricky) for seed in seeds])
