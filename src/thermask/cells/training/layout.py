"""Examples and the loss for the layout network."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.nn import functional

from thermask.cells.layout.planes import CORE, COS, FIELD, FIRST_REGION, SIN, normalise, planes
from thermask.cells.networks.layout import LayoutNetwork
from thermask.cells.simulate.camera import Scene
from thermask.cells.simulate.floor import behind_a_grille, paint_floor
from thermask.cells.training.loop import mixed_precision

# Long crops show how far a cell runs, and wide ones how its neighbours repeat it.
_CROPS, _BATCH = np.array([(160, 160), (112, 240), (240, 112)]), 6
_FIELD_AND_CORE = torch.tensor([1.5, 0.7]).view(2, 1, 1)  # their weights in the loss


@dataclass(frozen=True, eq=False)
class LayoutExample:
    """A normalised picture, and the network's maps for it in int8, with 100 for 1.

    A pixel with no region is not trained on, and neither is a direction of zero length.
    """

    picture: np.ndarray
    maps: np.ndarray

    @classmethod
    def of(
        cls, picture: np.ndarray, maps: list[np.ndarray], size: tuple[int, int]
    ) -> "LayoutExample":
        half = size[0] // 2, size[1] // 2
        small = [
            cv2.resize(one.astype(np.float32), half, interpolation=cv2.INTER_AREA) for one in maps
        ]
        picture = normalise(picture.astype(np.float32), size)
        return cls(picture.astype(np.float16), np.round(100 * np.stack(small)).astype(np.int8))


def floor_example(seed: int, classes: int = 4) -> LayoutExample:
    """A picture that holds no cell."""
    rng = np.random.default_rng(seed)
    side = rng.integers(50, 190)
    floor = paint_floor(rng, 25, int(rng.integers(3, 60)))[:side, :side].astype(np.float32)
    if seed % 3 == 0:
        floor = behind_a_grille(cv2.resize(floor, (320, 240)), rng)
    nothing = np.zeros(floor.shape)
    return LayoutExample.of(
        floor, [*[nothing] * 4, nothing + 1, *[nothing] * (classes - 1)], (320, 240)
    )


def layout_example(scene: Scene, classes: int = 4) -> LayoutExample:
    # A cell runs along the lines on which the plan's y is constant.
    down, across = np.gradient(scene.camera.to_plan()[1][2::4, 2::4])
    angle = 2 * np.arctan2(-across, down)
    direction = [cv2.resize(part, (160, 120)) for part in (np.cos(angle), np.sin(angle))]
    maps = [
        scene.fields > 0,
        scene.fields > 1,
        *direction,
        *(scene.labels == n for n in range(classes)),
    ]
    return LayoutExample.of(scene.frame.thermal, maps, scene.camera.size)


def layout_loss(
    network: LayoutNetwork, pools: Sequence[Sequence[LayoutExample]], rng: np.random.Generator
) -> torch.Tensor:
    """The loss on a batch of crops, taken from each of the pools in turn."""
    chosen, size = [pools[index % len(pools)] for index in range(_BATCH)], rng.choice(_CROPS)
    crops = [_crop(pool[int(rng.integers(len(pool)))], size, rng) for pool in chosen]
    inputs, truth, at_end = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
    with mixed_precision():
        maps = network(inputs.contiguous(memory_format=torch.channels_last))
    cells, turn, scores = maps.float().contiguous().split([2, 2, maps.shape[1] - FIRST_REGION], 1)
    regions, direction = truth[:, FIRST_REGION:], truth[:, COS:FIRST_REGION]
    # A cell's ends are few pixels, but every electrode's number hangs on them.
    at_end = at_end[:, None]
    weights = regions.sum(dim=1, keepdim=True) * (1 + 40 * at_end) * _FIELD_AND_CORE
    known = truth[:, FIELD:CORE] * direction.square().sum(dim=1, keepdim=True)
    return (
        functional.binary_cross_entropy_with_logits(cells, truth[:, :COS], weights, reduction="sum")
        - (regions * (1.5 + 15 * at_end) * scores.log_softmax(dim=1)).sum()
        + ((turn - direction).square() * (0.3 * known)).sum()
    ) / at_end.numel()


def _crop(
    example: LayoutExample, size: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The planes and maps of a part of this (height, width), and where cells end in it."""
    transposed = rng.random() < 0.3
    half = (size[::-1] if transposed else size) // 2
    zoom = rng.uniform(1, 1.5) if rng.random() < 0.25 else 1
    tall, wide = np.minimum(half / zoom, example.maps.shape[1:]).astype(int).tolist()
    # Crops favour the frame's edges, where cells end.
    top, left = (
        int(min(max(rng.uniform(-0.15, 1.15), 0), 1) * spare)
        for spare in np.subtract(example.maps.shape[1:], (tall, wide))
    )
    picture = example.picture[2 * top : 2 * (top + tall), 2 * left : 2 * (left + wide)]
    picture = cv2.resize(picture.astype(np.float32), 2 * half[::-1])
    maps = example.maps[:, top : top + tall, left : left + wide] * np.float32(0.01)
    if (tall, wide) != tuple(half):
        maps = np.stack([cv2.resize(one, half[::-1]) for one in maps])
    for axis in (-1, -2):
        if rng.random() < 0.5:
            maps[SIN] *= -1
            picture, maps = np.flip(picture, axis), np.flip(maps, axis)
    if transposed:
        picture, maps = picture.T, maps.transpose(0, 2, 1)
        maps[COS] *= -1
    picture, maps = np.ascontiguousarray(picture), np.ascontiguousarray(maps)
    if rng.random() < 0.15:  # a small frame, enlarged
        share = rng.uniform(0.5, 0.8)
        picture = cv2.resize(cv2.resize(picture, None, fx=share, fy=share), picture.shape[::-1])
    clipped = picture.clip(0, 1)
    picture = picture + rng.uniform(-0.4, 0.4) * clipped * (1 - clipped)
    return planes(rng.uniform(0.8, 1.15) * picture + rng.uniform(-0.1, 0.1)), maps, _ends(maps)


def _ends(maps: np.ndarray) -> np.ndarray:
    """How steeply the field falls along the cells' direction, squared."""
    across, down = (
        cv2.Sobel(maps[FIELD], -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))
    )
    along = across**2 * (1 + maps[COS]) + down**2 * (1 - maps[COS]) + 2 * maps[SIN] * across * down
    return cv2.blur(along, (5, 5))
