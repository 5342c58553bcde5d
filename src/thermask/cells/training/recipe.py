"""The recipe of the bundled default model, from simulated frames alone.

    python -m thermask.cells.training.recipe WORK_FOLDER

It takes about half an hour on one core that has bfloat16, and resumes from the checkpoints in that
folder.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from thermask.cells.faults.strip import PLANES, STEPS
from thermask.cells.layout.planes import planes
from thermask.cells.model.networks import JUDGE_GRAPH, LAYOUT_GRAPH, LAYOUT_WEIGHTS, NetworkModel
from thermask.cells.networks.judge import JudgeNetwork
from thermask.cells.networks.layout import LayoutNetwork
from thermask.cells.training.judge import JudgeExample, judge_examples, judge_loss, training_scene
from thermask.cells.training.layout import (
    LayoutExample,
    floor_example,
    layout_example,
    layout_loss,
)
from thermask.cells.training.loop import export, fit, save_weights
from thermask.io.writers.quantising import quantised

SEEDS, FLOOR_SEEDS = range(8000), range(400)
LAYOUT_STEPS, JUDGE_STEPS = 26_000, 32_000
_CALIBRATION_FRAMES = 48
Progress = Callable[[int, float], None] | None


def layout_members(network: LayoutNetwork) -> dict[str, bytes]:
    """A layout network as a model's file holds it."""
    graph = export(network, torch.zeros(1, 2, 64, 64), free_axes=(2, 3))
    return {LAYOUT_GRAPH: graph, LAYOUT_WEIGHTS: save_weights(network)}


def simulate_examples() -> tuple[list[LayoutExample], list[JudgeExample]]:
    """Both networks learn from the same frames."""
    frames, cells = [floor_example(seed) for seed in FLOOR_SEEDS], []
    for seed in SEEDS:
        scene = training_scene(seed)
        frames.append(layout_example(scene))
        cells += judge_examples(scene, seed)
    return frames, cells


def train_layout(pool: list[LayoutExample], work: Path, progress: Progress) -> dict[str, bytes]:
    torch.manual_seed(0)
    network = LayoutNetwork()
    loss = partial(layout_loss, network, [pool])
    fit(network, loss, LAYOUT_STEPS, checkpoint=work / "layout.checkpoint", progress=progress)
    return in_integers(layout_members(network), pool[-_CALIBRATION_FRAMES:])


def in_integers(members: dict[str, bytes], examples: list[LayoutExample]) -> dict[str, bytes]:
    """The members with their layout graph quantised. A site's training needs only the weights."""
    feeds = ({"planes": planes(one.picture.astype(np.float32))[None]} for one in examples)
    return members | {LAYOUT_GRAPH: quantised(members[LAYOUT_GRAPH], feeds)}


def train_judge(pool: list[JudgeExample], work: Path, progress: Progress) -> dict[str, bytes]:
    torch.manual_seed(0)
    network = JudgeNetwork()
    loss = partial(judge_loss, network, pool)
    fit(network, loss, JUDGE_STEPS, checkpoint=work / "judge.checkpoint", progress=progress)
    example = torch.zeros(1, PLANES, len(pool[0].strip), 20 * STEPS)
    return {JUDGE_GRAPH: export(network, example, free_axes=(0, 3))}


def save_default(members: dict[str, bytes], path: Path) -> None:
    card = {
        "data": "thermask's simulator alone",
        "frames": len(SEEDS) + len(FLOOR_SEEDS),
        "steps": {"layout": LAYOUT_STEPS, "judge": JUDGE_STEPS},
    }
    NetworkModel(members, card=card).save(path, "default")


def _report(step: int, loss: float) -> None:
    if step % 500 == 0:
        print(f"step {step}: loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    layouts, judged = simulate_examples()
    trained = train_layout(layouts, folder, _report) | train_judge(judged, folder, _report)
    save_default(trained, folder / "cells-default.tmk")
