"""Lessons from the simulator."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from thermask.plume.simulate import Scene, SimulatedFrame
from thermask.plume.simulate.excerpts import Backgrounds
from thermask.plume.simulate.paper import busy_still, paper_clip
from thermask.plume.simulate.randomness import log_uniform
from thermask.plume.training.data.lessons import Lesson
from thermask.plume.training.data.samples import FINE_SIZE, SIZE

_RATES = {1: 0.07, 3: 0.03, 5: 0.02, 9: 0.05, 15: 0.42, 20: 0.08, 25: 0.2, 30: 0.09, 60: 0.04}
_STEAM_IF_TWIN = 0.55


def _schedule(rng: Generator, tricky: bool) -> tuple[np.ndarray, np.ndarray]:
    """Frame times, and how much each frame is worth as a sample.

    Memory works in seconds, so a long past can be drawn cheaply with few frames. The steps
    shorten to the camera's own before each stretch that is sampled.
    """
    step = 1 / rng.choice(list(_RATES), p=list(_RATES.values()))
    if step > 0.2 or rng.random() < 0.2:
        count = 24 if step > 0.2 else 44
        return np.arange(count) * step, np.ones(count)
    if tricky and rng.random() < 0.4:  # short steps throughout, so that trails are smooth
        past = np.geomspace(log_uniform(rng, 0.15, 0.6), step, 36)
        return np.cumsum([0, *past, *[step] * 7]), np.linspace(0.1, 1, 44) ** 2
    steps: list[float] = [0.0]
    worth = [0.0]
    for longest_s in (4.8, 2.5):
        past = np.geomspace(log_uniform(rng, 0.4, longest_s), 1.4 * step, rng.integers(8, 14))
        steps += [*past, *[step] * 9]
        worth += [*[0.05] * len(past), *np.linspace(0.2, 1.5, 9)]
    return np.cumsum(steps), np.array(worth)


def simulated_lesson(
    seed: Sequence[int], tricky: bool, twin_share: float, more_gas: bool = False
) -> Lesson:
    """Steam comes only with a visible twin, though that may be too dark to show it."""
    rng = np.random.default_rng([*seed, 1])
    tricky = tricky and rng.random() < (0.75 if more_gas else 0.85)
    times, worth = _schedule(rng, tricky)
    visible = rng.random() < twin_share
    steam = visible and rng.random() < _STEAM_IF_TWIN
    scene = Scene(
        seed,
        FINE_SIZE,
        float(times[-1]),
        tricky=tricky,
        more_gas=more_gas,
        steam=steam,
        visible=visible,
    )
    return Lesson(scene.render(times), worth, 12, SIZE)


def paper_lesson(
    seed: Sequence[int], backgrounds: Backgrounds, twin_share: float, frames: int = 6
) -> Lesson:
    """A few frames of the MPPS paper's kind. The middle ones are worth most."""
    rng = np.random.default_rng([*seed, 4])
    times = np.arange(frames) / rng.choice([9, 15, 25])
    truths = list(paper_clip(seed, FINE_SIZE, times, backgrounds))
    if rng.random() > twin_share:
        truths = list(map(_without_twin, truths))
    worth = np.hanning(len(truths) + 2)[1:-1] ** 2
    return Lesson(truths, worth, 2, SIZE, has_past=False)


def still_lesson(seed: Sequence[int], backgrounds: Backgrounds, twin_share: float) -> Lesson:
    truth = busy_still(seed, FINE_SIZE, backgrounds)
    if np.random.default_rng([*seed, 6]).random() > twin_share:
        truth = _without_twin(truth)
    return Lesson([truth], np.ones(1), 1, SIZE, has_past=False)


def _without_twin(truth: SimulatedFrame) -> SimulatedFrame:
    return replace(truth, frame=replace(truth.frame, visible=None))
