"""The MPPS paper's experiments: `python -m benchmarks.mpps.experiments --out DIR [--data LABELS]`.

The baselines, all eight combinations of the modules, and K in training and at test. Every network
sees pictures alone, and the same samples for the same steps. Without --data they are of the paper's
kind, over the "learn" footage of THERMASK_DATA for training and its "held" footage for testing.
Repeat the command to go on after a stop.
"""

import argparse
import json
import os
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_model, save_model

from benchmarks.mpps.baselines import Differenced, Segmenter, UNet
from benchmarks.mpps.features import draw_features
from benchmarks.mpps.measures import frames_a_second, header, iou, print_causes, row
from recipes.plume import footage
from thermask.io.atomic import new_file
from thermask.io.labels import read_dataset
from thermask.io.model_file import read_model
from thermask.plume.inference.mpps_design import Design
from thermask.plume.training import mpps_learner
from thermask.plume.training.data.samples import Needs
from thermask.plume.training.data.simulated import paper_lesson
from thermask.plume.training.labelled import labelled_lessons
from thermask.plume.training.outliner import start_samples
from thermask.plume.training.recipe import Recipe
from thermask.plume.training.steps import best_device, learn_round, score
from thermask.report.curves import draw_curves

PUBLISHED, MODULES = Design(memory=False), ("maee", "ivif", "rpss")
REFERENCES, WINDOWS = (1, 2, 4), (1, 3, 5, 9, 19)
FULL, BASE = "MAEE + IVIF + RPSS", "Segmenter"  # the main rows, which get every seed
CONTROL = "Segmenter on frame differences"
COMBINATIONS = {
    " + ".join(name.upper() for name, is_on in parts.items() if is_on) or BASE: parts
    for parts in (dict(zip(MODULES, on, strict=True)) for on in product((False, True), repeat=3))
}
RUNS = {
    **{name: replace(PUBLISHED, **parts) for name, parts in COMBINATIONS.items()},
    "U-Net": replace(PUBLISHED, **COMBINATIONS[BASE]),
    CONTROL: replace(PUBLISHED, ivif=False, rpss=False, window=3),
    "All, summing warped features": replace(PUBLISHED, sums_warped=True),
    **{f"All, K = {k} in training": replace(PUBLISHED, references=k) for k in REFERENCES if k != 2},
}
ROUNDS = 5  # points on a learning curve
DEVICE = best_device()


def network_for(name, backbone):
    """As in the paper, RPSS takes the place of Segmenter's mask transformer."""
    if name == "U-Net":
        return UNet()
    network = mpps_learner.new_network(RUNS[name], backbone)
    network = network if RUNS[name].rpss else Segmenter.around(network)
    return Differenced(network) if name == CONTROL else network


def lesson_sets(options):
    if options.data:
        dataset = read_dataset(options.data, fps=options.fps)
        dataset.check()
        learn, test = dataset.split()
        return labelled_lessons(learn, 2 * options.clips, "same", [0]), labelled_lessons(
            test, options.clips // 4, "same", [0]
        )
    folder = Path(os.environ["THERMASK_DATA"], "train")
    learn, held = (list(footage(folder, part).values()) for part in ("learn", "held"))
    return (
        [partial(paper_lesson, (7, n), learn, 1.0) for n in range(options.clips)],
        [
            partial(paper_lesson, (8, n), held, 1.0, max(WINDOWS))
            for n in range(options.clips // 10)
        ],
    )


def sample_sets(options):
    widest = max(WINDOWS) - 1
    needs = Needs(max(REFERENCES), 4, pictures=True), Needs(widest, widest // 2, pictures=True)
    for name, makers, need in zip(("train", "test"), lesson_sets(options), needs, strict=True):
        if not (path := options.out / f"{name}.npy").exists():
            for _, parts in start_samples({name: makers}, [0], need, None, options.jobs):
                with new_file(path) as staged:
                    np.save(staged, np.concatenate(list(parts)))
        yield np.load(path, mmap_mode="r")


def run(name, seed, train, test, options):
    """Train one network, and return its record."""
    torch.manual_seed(seed)
    network, design = network_for(name, options.backbone), RUNS[name]
    learner = mpps_learner.MppsLearner(network, design, DEVICE)
    rate = options.rate * (15 if name == "U-Net" else 1)  # it starts from nothing
    recipe, curve = Recipe(seed, ROUNDS, steps=max(1, options.steps // ROUNDS), rate=rate), []
    for round_ in range(ROUNDS):
        done = len(list(learn_round(learner, recipe, round_, [[train]] * 8, DEVICE)))
        curve.append((done * (round_ + 1), score(learner, test[::8], DEVICE)["IoU/unseen"]))
    if name == FULL and not seed:
        save_model(network, options.out / "mpps.safetensors")
    return {"iou": iou(network, test, window_of(name)), "curve": curve}


def window_of(name):
    return RUNS[name].window if RUNS[name].maee else 1


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="keeps samples and results")
    parser.add_argument("--data", type=Path, help="labelled clips; any twins must be aligned")
    parser.add_argument("--fps", type=float, help="of labelled stills")
    parser.add_argument("--steps", type=int, default=1200, help="of 8 samples, for each network")
    parser.add_argument("--clips", type=int, default=1500, help="of 2 samples, to train on")
    parser.add_argument("--seeds", type=int, default=2, help="for the main rows")
    parser.add_argument("--rate", type=float, default=2e-4)
    parser.add_argument("--runs", nargs="*", choices=list(RUNS), default=RUNS, metavar="NAME")
    parser.add_argument("--backbone", help="ViT-T/16's model.safetensors; else it is downloaded")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    options.backbone = mpps_learner.backbone_file(options.backbone)
    return options


def main():
    options = parse()
    options.out.mkdir(parents=True, exist_ok=True)
    (train, test), curves = sample_sets(options), {}
    print(f"{len(train)} samples to train on, and {len(test)} to test on")
    header("Network", "Held-out IoU", "Parameters, M", "Frames/s")
    for name in options.runs:
        records = []
        for seed in range(options.seeds if name in (FULL, BASE) else 1):
            path = options.out / f"{name}, {options.steps} steps at {options.rate:g}, {seed}.json"
            if not path.exists():
                path.write_text(json.dumps(run(name, seed, train, test, options)))
            records.append(json.loads(path.read_text()))
        network = network_for(name, options.backbone).to(DEVICE)
        row(
            name,
            ", ".join(f"{record['iou']:.3f}" for record in records),
            f"{sum(weight.numel() for weight in network.parameters()) / 1e6:.2f}",
            f"{frames_a_second(network, test[:1], window_of(name)):.1f}",
        )
        curves[f"Held-out IoU/{name}"] = records[0]["curve"]
    if not options.data:
        bundled = mpps_learner.stored_network(Design(), read_model("mpps", "plume")).to(DEVICE)
        row("The bundled model, with no history", f"{iou(bundled, test, PUBLISHED.window):.3f}")
    draw_curves(curves, options.out / "curves.png")
    if (weights := options.out / "mpps.safetensors").exists():
        load_model(network := network_for(FULL, options.backbone), weights)
        header("K at test", *WINDOWS)
        network.to(DEVICE)
        row("Held-out IoU", *(f"{iou(network, test, window):.3f}" for window in WINDOWS))
        print_causes(network, test)
        draw_features(network.cpu(), test, options.out / "features.png")


if __name__ == "__main__":
    main()
