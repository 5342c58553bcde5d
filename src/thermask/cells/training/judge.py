"""Examples and the loss for the electrodes' judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn import functional

from thermask.cells.faults import strip as flat
from thermask.cells.faults.strip import BODY, CONTACTS, INSIDE, MARGIN, STEPS, FrameLevels
from thermask.cells.layout.grid import STATIONS, CellGrid
from thermask.cells.networks.judge import JudgeNetwork
from thermask.cells.picture import working_picture
from thermask.cells.simulate.bank import PlanCell
from thermask.cells.simulate.camera import Scene, simulate_scene
from thermask.cells.simulate.plant import Plant, draw_plant
from thermask.cells.training.loop import mixed_precision

_WINDOW, _BATCH = 36 * STEPS, 16
_LEAST_PITCH_PX, _LEAST_IN_VIEW, _MOST_CELLS = 2.0, 0.45, 7
_ALL_OFF_EVERY = 61  # in one frame of so many, the whole section is switched off
_WEIGHTS = np.array([[8], [8], [4], [1], [0.3], [0.3]], np.float32)


@dataclass(frozen=True, eq=False)
class JudgeExample:
    """A cell laid flat, and the (2, answers, samples) truth with the weight that each carries."""

    strip: np.ndarray
    levels: FrameLevels
    truth: np.ndarray


def training_scene(seed: int) -> Scene:
    """A frame with many faults. In most, those that are hard to tell are commoner too."""
    dead = (1.0, 0.0) if seed % _ALL_OFF_EVERY == 0 else (0.07, 0.05)
    plant = _harder_plant(seed) if seed % 3 else None
    return simulate_scene(seed, plant=plant, faulty_share=0.65, dead_shares=dead)


def judge_examples(scene: Scene, seed: int) -> list[JudgeExample]:
    """The cells of one frame, each laid flat with errors like those of the layout."""
    rng, picture = np.random.default_rng(seed), working_picture(scene.frame.thermal)
    cells = [
        scene.bank.cells[one.number - 1] for one in scene.cells if one.in_view > _LEAST_IN_VIEW
    ]
    grids = [_rough_grid(scene, cell, rng) for cell in cells]
    strips = [flat.lay_flat(picture, grid) for grid, _ in grids]
    if not cells:
        return []
    levels = FrameLevels.of(picture, strips, scene.frame.unit == "celsius")
    # Working cells differ by a few kelvin, which must not pass for one being off.
    shifts = rng.uniform(-0.03, 0.08, len(cells))
    return [
        JudgeExample(
            strips[n],
            replace(levels, body=levels.body + float(shifts[n]) * levels.contrast),
            _truth(scene, cells[n], *grids[n]),
        )
        for n in rng.permutation(len(cells))[:_MOST_CELLS]
        if grids[n][0].pitch >= _LEAST_PITCH_PX
    ]


def _harder_plant(seed: int) -> Plant:
    rng = np.random.default_rng([seed, 1])
    plant = draw_plant(
        rng,
        loose_cloth=rng.uniform(0.05, 0.35),
        short_k=rng.uniform(6, 28) * (rng.random() < 0.3),
        cooled_lugs=rng.random() < 0.25,
        stripped=rng.choice([0.03, 0.35], p=[0.8, 0.2]),
        by_sections=rng.uniform(0, 0.7),
        puddles_k=rng.uniform(-5, 5) * (rng.random() < 0.5),
    )
    if rng.random() < 0.15:  # narrow busbars, apart; a wider gap would pass for a drained cell
        busbar, gap = plant.width * rng.uniform((0.05, 0.1), (0.14, 0.45))
        plant = replace(plant, busbar=max(busbar, 0.6), pair_gap=gap)
    if rng.random() < 0.6:
        plant = replace(plant, point_contact=rng.uniform(0.12, 0.8 if plant.pair_gap else 0.48))
    if plant.covered and rng.random() < 0.25:
        plant = replace(plant, spread=rng.uniform(0.45, 0.85))
    return plant


def _rough_grid(
    scene: Scene, cell: PlanCell, rng: np.random.Generator
) -> tuple[CellGrid, np.ndarray]:
    """A cell's grid, and where its stations truly lie, in electrodes."""
    plant, error = scene.bank.plant, rng.choice([0.3, 0.5, 0.8, 1.5])
    start, stop = np.round(rng.normal(0, 0.36 * error, 2)) + rng.normal(0, 0.2 * error)
    if rng.random() < 0.12:  # its anodes were counted
        start, stop = start - 0.5, stop + 0.5
    count = plant.electrodes + round(stop - start)
    if rng.random() < 0.15:  # the electrodes' phase was not followed
        start, stop = np.add((start, stop), rng.normal(0, 0.4, 2))

    def bend(size: float) -> np.ndarray:
        return np.polynomial.legendre.legval(
            2 * STATIONS - 1, rng.normal(0, size, 3) * (1, 0.5, 0.3)
        )

    along = start + STATIONS * (plant.electrodes + stop - start) + bend(0.06 * error)
    lean = bend(0.16 * error)
    sides = [
        np.column_stack([along + sign * lean, (side + bend(0.013 * error)) * plant.width])
        for side, sign in enumerate((-1, 1))
    ]
    return CellGrid(scene.camera.to_frame(np.add(sides, (cell.left, cell.top))), count), along


def _truth(scene: Scene, cell: PlanCell, grid: CellGrid, along: np.ndarray) -> np.ndarray:
    lost = flat.lay_flat(scene.lost, grid)
    truth = np.zeros((2, flat.EMPTY + 1, lost.shape[1]), np.float32)
    answers, weights = truth
    weights[:] = np.isfinite(lost[BODY]).mean(axis=0) > 0.3
    seen = np.nan_to_num(lost)
    worst = np.max(
        [seen[BODY].mean(axis=0), *(0.7 * seen[lanes].mean(axis=0) for lanes in CONTACTS)], 0
    )
    answers[flat.HIDDEN] = np.clip((worst - 0.25) / 0.3, 0, 1)
    answers[flat.OFF], answers[flat.EMPTY] = cell.state == "off", cell.state == "empty"
    weights[flat.CONTACT_ONLY] = 0
    lost = np.nan_to_num(lost, nan=1)
    for fault in cell.faults:
        share = np.interp(fault.index + 0.5, along, STATIONS, -1, -1)
        if share < 0:
            weights[
                : flat.HIDDEN, slice(INSIDE.start) if fault.index < 5 else slice(INSIDE.stop, None)
            ] = 0
            continue
        at = (share * grid.electrodes + MARGIN) * STEPS - 0.5
        apart = np.abs(np.arange(lost.shape[1]) - at)
        lanes = CONTACTS[not cell.contact_on_top] if fault.kind == "contact" else BODY
        if lost[lanes, round(at)].mean() > 0.6:
            weights[: flat.HIDDEN, apart < STEPS] = 0
            continue
        answers[flat.COLD if fault.kind == "cold" else flat.HOT] += np.maximum(1 - apart, 0)
        if fault.kind != "cold":
            answers[flat.CONTACT_ONLY, apart < 1.5] = fault.kind == "contact"
            weights[flat.CONTACT_ONLY, apart < 1.5] = 1
    return truth.clip(0, 1).astype(np.float16)


def judge_loss(
    network: JudgeNetwork, pool: Sequence[JudgeExample], rng: np.random.Generator
) -> torch.Tensor:
    windows = [_window(pool[index], rng) for index in rng.integers(len(pool), size=_BATCH)]
    inputs, truth = (torch.from_numpy(np.stack(part)) for part in zip(*windows, strict=True))
    with mixed_precision():
        logits = network(inputs.contiguous(memory_format=torch.channels_last)).float()
    weights = truth[:, 1] * torch.from_numpy(_WEIGHTS)
    return 6 * functional.binary_cross_entropy_with_logits(logits, truth[:, 0], weights)


def _window(example: JudgeExample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    strip, levels, truth = example.strip, example.levels, example.truth
    if rng.random() < 0.5:
        strip = strip[::-1]
    if rng.random() < 0.5:
        strip, truth = strip[:, ::-1], truth[..., ::-1]
    gain = rng.uniform(0.85, 1.2)
    levels = replace(
        levels,
        body=gain * levels.body,
        contrast=gain * levels.contrast * rng.uniform(0.85, 1.15),
        calibrated=levels.calibrated and rng.random() < 0.9,
    )
    strip = gain * strip
    parts = flat.planes(strip, flat.excess(strip), levels), truth.astype(np.float32)
    spare = strip.shape[1] - _WINDOW
    if spare < 0:
        parts = tuple(np.pad(part, ((0, 0), (0, 0), (0, -spare))) for part in parts)  # type: ignore[assignment]
    start = round(np.clip(rng.uniform(-0.4, 1.4), 0, 1) * max(spare, 0))
    return parts[0][..., start : start + _WINDOW], parts[1][..., start : start + _WINDOW]
