"""The outliner's training loop, for the U-Net and MPPS alike: make samples, learn, save, again."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import torch
from joblib import Parallel, delayed

from thermask.errors import ThermaskError
from thermask.io.model_file import ModelFile
from thermask.io.writers.quantising import quantised
from thermask.plume.inference.mpps_design import design_of
from thermask.plume.inference.runtime import GRAPH, in_8_bits
from thermask.plume.simulate.excerpts import Backgrounds
from thermask.plume.training.checkpoint import Checkpoint, Trained
from thermask.plume.training.data.batches import Pool, plain_batch
from thermask.plume.training.data.footage import footage_lesson
from thermask.plume.training.data.lessons import Maker, OwnData, UnusableData
from thermask.plume.training.data.samples import Needs, make_samples
from thermask.plume.training.data.simulated import paper_lesson, simulated_lesson, still_lesson
from thermask.plume.training.default_learner import DefaultLearner
from thermask.plume.training.export import as_arrays, faithful_export
from thermask.plume.training.learner import Learner
from thermask.plume.training.mpps_learner import (
    MppsLearner,
    backbone_file,
    new_network,
    stored_network,
)
from thermask.plume.training.recipe import Recipe
from thermask.plume.training.steps import best_device, learn_round, score

_LESSONS_A_TASK, _ONE_REAL_IN = 5, 4
_ONE_LONG_IN = 11  # for MPPS; the rest are short clips of its paper's kind
_MOST_SCORED = 400  # samples a round
_SIMULATED, _OWN, _HELD_OUT = "simulated", "own", "held-out"


def _learner(recipe: Recipe, parent: ModelFile | None, device: torch.device) -> Learner:
    if not (design := recipe.mpps):
        return DefaultLearner(parent, device)
    if parent is None:
        return MppsLearner(new_network(design, backbone_file(recipe.backbone)), design, device)
    if not design_of(parent):
        raise ThermaskError(f"{parent.path}: another kind of network cannot be started from this")
    return MppsLearner(stored_network(design, parent), design, device)


def start_samples(
    lessons: dict[str, Sequence[Maker]],
    seed: Sequence[int],
    needs: Needs,
    judge: bytes | None,
    jobs: int,
) -> Iterator[tuple[str, Iterator[np.ndarray]]]:
    """Start on the lessons of each kind in the background. Take each kind's parts in turn."""
    tasks = {
        kind: [makers[i : i + _LESSONS_A_TASK] for i in range(0, len(makers), _LESSONS_A_TASK)]
        for kind, makers in lessons.items()
    }
    workers = Parallel(jobs, return_as="generator", pre_dispatch="all", batch_size=1)
    parts = workers(
        delayed(make_samples)(task, [*seed, number], needs, judge)
        for number, task in enumerate(task for kind in tasks.values() for task in kind)
    )

    def by_kind() -> Iterator[tuple[str, Iterator[np.ndarray]]]:
        for kind, own in tasks.items():
            yield kind, islice(parts, len(own))
        next(parts, None)  # lets the workers go

    return by_kind()


def _maker(
    recipe: Recipe, seed: tuple[int, int, int], twin_share: float, backgrounds: Backgrounds
) -> Maker:
    _, round_, clip = seed
    if clip >= recipe.clips:
        return partial(still_lesson, seed, backgrounds, twin_share)
    if recipe.mpps and (not recipe.mpps.memory or clip % _ONE_LONG_IN):
        return partial(paper_lesson, seed, backgrounds, twin_share)
    if backgrounds and clip % _ONE_REAL_IN == 0:
        return partial(footage_lesson, backgrounds, seed)
    tricky = round_ >= recipe.tricky_from and (not recipe.mpps or clip % 2 == 0)
    return partial(simulated_lesson, seed, tricky, twin_share, recipe.more_gas)


def _lessons(
    recipe: Recipe, round_: int, learner: Learner, own: OwnData | None, backgrounds: Backgrounds
) -> dict[str, Sequence[Maker]]:
    count = recipe.clips + recipe.stills * bool(backgrounds)
    seeds = [(recipe.seed, round_, clip) for clip in range(count)]
    simulated = [_maker(recipe, seed, learner.twin_share, backgrounds) for seed in seeds]
    if own is None:
        return {_SIMULATED: simulated}
    held_out = own.held_out if round_ == 0 else ()
    if round_ == recipe.rounds:  # nothing more is learnt; new clips serve only for the last score
        return {} if own.held_out else {_SIMULATED: simulated}
    return {_SIMULATED: simulated, _OWN: own.lessons(round_), _HELD_OUT: held_out}


def _pools(recipe: Recipe, round_: int, checkpoint: Checkpoint) -> list[Pool]:
    """Where each sample of a batch comes from."""
    simulated, own = (checkpoint.recent_samples(kind, round_) for kind in (_SIMULATED, _OWN))
    if recipe.tricky_from and round_ >= recipe.tricky_from:
        simulated = simulated[recipe.tricky_from - round_ - 3 :]  # or plain scenes would drown them
    theirs = round(recipe.own_share * recipe.batch) if simulated else recipe.batch
    return [own if own and place < theirs else simulated for place in range(recipe.batch)]


def _unseen(round_: int, checkpoint: Checkpoint) -> np.ndarray:
    kinds = (checkpoint.recent_samples(kind, round_) for kind in (_HELD_OUT, _SIMULATED, _OWN))
    return _some(next(filter(None, kinds))[-1], _MOST_SCORED)


def _some(samples: np.ndarray, most: int) -> np.ndarray:
    return samples[:: -(-len(samples) // most)]


def train_outliner(
    recipe: Recipe,
    parent: ModelFile | None,
    own: OwnData | None,
    backgrounds: Backgrounds,
    checkpoint: Checkpoint,
    jobs: int,
    report: Callable[..., None],
) -> Trained:
    torch.manual_seed(recipe.seed)
    device = best_device()
    learner = _learner(recipe, parent, device)
    state = learner.network.state_dict() | learner.moments
    finished, history = checkpoint.load(state)
    total = recipe.rounds * recipe.steps

    def start(round_: int) -> Iterator[tuple[str, Iterator[np.ndarray]]]:
        judge = learner.judge() if round_ > 1 or parent or recipe.mpps else None
        lessons = _lessons(recipe, round_, learner, own, backgrounds)
        return start_samples(lessons, (recipe.seed, round_), learner.needs, judge, jobs)

    def record(step: int, scores: dict[str, float]) -> dict[str, float]:
        for name, value in scores.items():
            history.setdefault(name, []).append((step, value))
        return scores

    if not finished:
        report(0, total, "preparing samples")
        for kind, parts in start(0):
            checkpoint.add_samples(kind, 0, parts)
        needed = [_OWN, _HELD_OUT] if own and own.held_out else [_OWN]
        if own and not all(checkpoint.recent_samples(kind, 0) for kind in needed):
            raise UnusableData(f"{own.description}: {own.if_unusable}")
    for round_ in range(finished, recipe.rounds):
        coming, first, losses = start(round_ + 1), round_ * recipe.steps, []
        scores = record(first, score(learner, _unseen(round_, checkpoint), device))
        for loss in learn_round(
            learner, recipe, round_, _pools(recipe, round_, checkpoint), device
        ):
            losses.append(loss)
            report(first + len(losses), total, f"IoU on unseen clips {scores['IoU/unseen']:.2f}")
        record(first + recipe.steps, {"loss/train": float(np.mean(losses))})
        for kind, parts in coming:
            checkpoint.add_samples(kind, round_ + 1, parts)
        checkpoint.save(state, round_ + 1, history)

    unseen = _unseen(recipe.rounds, checkpoint)
    scores = record(total, score(learner, unseen, device))
    graphs, parity = _exported(learner, _some(unseen, 8))
    if GRAPH in graphs:
        pools = _pools(recipe, recipe.rounds, checkpoint)
        typical = np.concatenate([_some(pool[-1], 64) for pool in (pools[0], pools[-1])])
        examples = (as_arrays(example[GRAPH]) for example in _examples(learner, typical))
        graphs[in_8_bits(GRAPH)] = quantised(graphs[GRAPH], examples)
    return Trained(
        graphs, learner.manifest | {"scores": scores | {"export parity": parity}}, history
    )


def _examples(learner: Learner, samples: np.ndarray) -> list[dict[str, dict[str, torch.Tensor]]]:
    cpu = torch.device("cpu")
    return [learner.examples(plain_batch(samples[[i]], cpu)) for i in range(len(samples))]


def _exported(learner: Learner, samples: np.ndarray) -> tuple[dict[str, bytes], float]:
    """Each part's graph, and the worst parity over `samples`."""
    examples = _examples(learner, samples)
    parts = {
        name: faithful_export(part, [example[name] for example in examples])
        for name, part in learner.parts.items()
    }
    return {name: graph for name, (graph, _) in parts.items()}, max(g for _, g in parts.values())
