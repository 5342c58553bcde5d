"""Stored samples as tensors, plain or varied at random."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from thermask.plume.memory import amplified
from thermask.plume.training.samples import SIZE

Batch = tuple[Tensor, Tensor, Tensor]  # planes, context, targets
Example = tuple[np.ndarray, np.ndarray, np.ndarray]

# Sides that halve evenly and sides that do not, because users' frames come in both.
_CROPS = ((112, 88), (104, 88), (120, 80), (112, 80))


def _decoded(sample: np.void) -> Example:
    return (
        sample["planes"] / np.float32(127),
        sample["context"],
        sample["targets"] / np.float32(255),
    )


def _stacked(examples: Iterable[Example], device: torch.device) -> Batch:
    parts = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*examples, strict=True))
    planes, context, targets = parts
    return planes.contiguous(memory_format=torch.channels_last), context, targets


def _varied(sample: np.void, crop: tuple[int, int], rng: Generator) -> Example:
    planes, context, targets = _decoded(sample)
    left, top = rng.integers(np.subtract(SIZE, crop) + 1)
    window = np.s_[:, top : top + crop[1], left : left + crop[0]]
    mirror = np.s_[:, :: -1 if rng.random() < 0.2 else 1, :: -1 if rng.random() < 0.5 else 1]
    gain = np.exp(rng.uniform(-0.25, 0.35)) * (-1 if rng.random() < 0.25 else 1)
    planes, context = amplified(planes[window], context, float(gain))
    return planes[mirror], context, targets[window][mirror]


def plain_batch(samples: np.ndarray, device: torch.device) -> Batch:
    return _stacked(map(_decoded, samples), device)


def random_batch(pool: list[np.ndarray], count: int, rng: Generator, device: torch.device) -> Batch:
    """Samples drawn from `pool`, each cropped, mirrored and changed in contrast."""
    crop = _CROPS[rng.integers(len(_CROPS))]
    shards = [pool[index] for index in rng.integers(len(pool), size=count)]
    return _stacked((_varied(s[rng.integers(len(s))], crop, rng) for s in shards), device)
