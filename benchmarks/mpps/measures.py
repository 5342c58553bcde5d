"""Scores of a network on stored samples, and what its modules have to work with."""

import time

import numpy as np
import torch
from torch.nn.functional import avg_pool2d

from thermask.plume.training.data.batches import plain_batch
from thermask.plume.training.data.samples import GAS, TWINNED
from thermask.plume.training.learner import mixed_precision
from thermask.plume.training.steps import best_device, overlap_of

_NOISE = 20  # grey levels


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


@torch.no_grad()
def masks(network, samples, window, change=lambda batch: batch):
    batches = (plain_batch(samples[n : n + 4], best_device()) for n in range(0, len(samples), 4))
    logits = (network.eval()(*change(batch).window(window))[0] for batch in batches)
    with mixed_precision(best_device()):
        return torch.cat([(avg_pool2d(one, 2)[:, 0] > 0).cpu() for one in logits])


def iou(network, samples, window, change=lambda batch: batch):
    """Pooled. Steam counts against a network only where the twin shows it."""
    return overlap_of(masks(network, samples, window, change), samples).iou


@torch.no_grad()
def frames_a_second(network, sample, window):
    """On the plain schedule, which encodes every frame of every window, at the samples' size."""
    batch, times = plain_batch(sample, best_device()), []
    for _ in range(7):
        began = time.perf_counter()
        network.eval()(*batch.window(window))[0].cpu()
        times.append(time.perf_counter() - began)
    return 1 / np.median(times)


def print_causes(network, samples):
    """MAEE can only average frames, and IVIF can only play down what both cameras see."""

    def noisy(batch):
        torch.manual_seed(0)
        noise = _NOISE / 127 * torch.randn_like(batch.pictures)
        return batch._replace(pictures=batch.pictures + noise)

    def alone(batch):
        return batch._replace(present=0 * batch.present)

    truth = samples["targets"] > 127
    steamy = samples[truth[:, TWINNED].any(axis=(1, 2))]
    header("IoU", "Without", "With")
    row(
        "Eight more frames, in heavy noise",
        *(f"{iou(network, samples, k, noisy):.3f}" for k in (1, 9)),
    )
    if len(steamy):
        scores = iou(network, steamy, 1, alone), iou(network, steamy, 1)
        row("The twin, where there is steam", *(f"{score:.3f}" for score in scores))
    wrong = masks(network, samples, 1, alone).numpy() != truth[:, GAS]
    share = (wrong & truth[:, TWINNED]).sum() / wrong.sum()
    print(f"\nWithout the twin, {share:.0%} of the wrong pixels are steam.")
