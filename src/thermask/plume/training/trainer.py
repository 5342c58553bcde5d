"""The training loop: simulate, learn, save, and round again."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, cpu_count, delayed

from thermask.io.atomic import refuse_existing
from thermask.io.model_file import read_model, write_model
from thermask.metrics import Overlap
from thermask.plume.network import PlumeNetwork
from thermask.plume.recipe import Recipe
from thermask.plume.runtime import GRAPH, INPUTS
from thermask.plume.training.batches import plain_batch, random_batch
from thermask.plume.training.checkpoint import Checkpoint, History
from thermask.plume.training.export import check_parity, export, restore
from thermask.plume.training.loss import plume_loss
from thermask.plume.training.optimiser import Optimiser
from thermask.plume.training.samples import make_samples

_CLIPS_A_TASK = 10
_WARM_UP_STEPS = 40


@torch.no_grad()
def _score(network: PlumeNetwork, samples: np.ndarray, device: torch.device) -> dict[str, float]:
    network.eval()
    overlap, losses = Overlap(), []
    for chunk in np.array_split(samples, -(-len(samples) // 32)):
        planes, context, targets = plain_batch(chunk, device)
        logits = network(planes, context)
        losses.append(float(plume_loss(logits, targets)))
        overlap += Overlap.of(logits[:, 0].cpu().numpy() > 0, chunk["targets"][:, 0] > 127)
    return {"loss/unseen": float(np.mean(losses)), "IoU/unseen": overlap.iou}


def _simulate(recipe: Recipe, round_: int, graph: bytes | None, jobs: int) -> Iterable[np.ndarray]:
    """Start making a round's samples in the background."""
    seeds = [(recipe.seed, round_, clip) for clip in range(recipe.clips)]
    tasks = (seeds[i : i + _CLIPS_A_TASK] for i in range(0, len(seeds), _CLIPS_A_TASK))
    workers = Parallel(jobs, return_as="generator", pre_dispatch="all", batch_size=1)
    return workers(
        delayed(make_samples)(task, graph, round_ >= recipe.tricky_from) for task in tasks
    )


def train(
    out: Path, recipe: Recipe, *, jobs: int = -1, progress: Callable[..., None] | None = None
) -> History:
    """Train on the simulator and write the model file `out`.

    Call again with the same recipe to resume after an interruption; the result is the same.

    Args:
        jobs: Processes that simulate; -1 is one for each core. It does not affect the result.
    """
    refuse_existing(out)
    torch.manual_seed(recipe.seed)
    torch.set_num_threads(max(1, cpu_count() // 2))  # the other half simulates
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    parent = read_model(recipe.start_from, "plume") if recipe.start_from else None
    network = (restore(parent.members[GRAPH]) if parent else PlumeNetwork()).to(device)
    optimiser, checkpoint = Optimiser(network), Checkpoint(out, recipe)
    state = network.state_dict() | optimiser.state
    finished, history = checkpoint.load(state)
    total = recipe.rounds * recipe.steps
    report = progress or (lambda *_: None)

    if not checkpoint.has_samples(finished):
        report(0, total, "simulating")
        checkpoint.add_samples(0, _simulate(recipe, 0, export(network) if parent else None, jobs))
    for round_ in range(finished, recipe.rounds):
        first = round_ * recipe.steps
        # The next round's clips are simulated while this one learns.
        coming = _simulate(recipe, round_ + 1, export(network) if round_ or parent else None, jobs)
        pool, losses = checkpoint.recent_samples(round_), []
        if round_ >= recipe.tricky_from:  # or the many plain scenes would drown the tricky ones
            pool = pool[recipe.tricky_from - round_ - 3 :]
        scores = _score(network, pool[-1][::4], device)
        rng = np.random.default_rng([recipe.seed, round_])
        network.train()
        for step in range(first, first + recipe.steps):
            planes, context, targets = random_batch(pool, recipe.batch, rng, device)
            loss = plume_loss(network(planes, context), targets)
            network.zero_grad()
            loss.backward()
            optimiser.step(
                recipe.rate * min((step + 1) / _WARM_UP_STEPS, 1, 1.4 * (1 - step / total))
            )
            losses.append(loss.item())
            report(step + 1, total, f"IoU on unseen clips {scores['IoU/unseen']:.2f}")
        for name, value in scores.items():
            history.setdefault(name, []).append((first, value))
        history.setdefault("loss/train", []).append((first + recipe.steps, float(np.mean(losses))))
        checkpoint.add_samples(round_ + 1, coming)
        checkpoint.save(state, round_ + 1, history)

    graph = export(network)
    unseen = checkpoint.recent_samples(recipe.rounds)[-1]
    parity = check_parity(network, graph, *plain_batch(unseen[:32], torch.device("cpu"))[:2])
    manifest = {
        "name": out.stem.removeprefix("plume-"),
        "classes": ["background", "gas"],
        "inputs": INPUTS,
        "trained_on": "the thermask plume simulator",
        "recipe": asdict(recipe) | {"start_from": parent.identity if parent else None},
        "scores": _score(network, unseen, device) | {"export parity": parity},
    }
    write_model(out, "plume", manifest, {GRAPH: graph})
    checkpoint.discard()
    return history
