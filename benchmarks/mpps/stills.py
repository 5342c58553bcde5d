"""Single real pairs with real smoke on them: `python -m benchmarks.mpps.stills [MODEL]`.

Each RoadScene pair gets one frame of smoke that was filmed on black, at 100 grey levels and of the
sign that the scene leaves room for. Neither was trained on. Needs THERMASK_DATA.
"""

import os
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import thermask
from benchmarks.mpps.measures import header, row
from benchmarks.plume.smoke import SIZE, smoke_clips
from thermask.metrics import Overlap

CONTRAST = 100


def laid_pairs(data):
    """Yield each frame and its mask: what passes a tenth of the smoke's peak."""
    rng, clips = np.random.default_rng(0), [smoke for _, smoke in smoke_clips(data)]
    for number, path in enumerate(sorted((data / "pairs/roadscene/ir").iterdir())):
        scene = np.asarray(Image.open(path).convert("L").resize(SIZE), np.float32)
        photo = Image.open(path.parent.with_name("visible") / path.name).convert("RGB").resize(SIZE)
        clip = clips[number % len(clips)]
        smoke = clip[rng.integers(len(clip) // 3, len(clip))]
        sign = 1 if np.average(scene, weights=smoke + 1e-6) < 128 else -1
        thermal = cv2.convertScaleAbs(np.maximum(scene + sign * CONTRAST * smoke, 0))
        yield thermask.Frame(thermal, "grey", 0.0, np.asarray(photo)), smoke > 0.1


def main():
    warnings.simplefilter("ignore", thermask.ThermaskWarning)
    segmenter = thermask.PlumeSegmenter.load(*sys.argv[1:2] or ["mpps"])
    pairs = list(laid_pairs(data := Path(os.environ["THERMASK_DATA"])))
    names = [name for name, _ in smoke_clips(data)]
    header("Pictures", "Pooled IoU", "Mean IoU", "Precision", "Recall", *names)
    for name, change in (("Both", {}), ("Infrared alone", {"visible": None})):
        each = [
            Overlap.of(next(segmenter.segment([replace(frame, **change)], "same")).mask, truth)
            for frame, truth in pairs
        ]
        whole = sum(each, Overlap())
        scores = whole.iou, np.mean([one.iou for one in each]), whole.precision, whole.recall
        by_smoke = (np.mean([one.iou for one in each[n :: len(names)]]) for n in range(len(names)))
        row(name, *(f"{score:.3f}" for score in (*scores, *by_smoke)))
    covered = (np.mean([truth for _, truth in pairs[n :: len(names)]]) for n in range(len(names)))
    print("\nEach smoke's mask covers", ", ".join(f"{share:.0%}" for share in covered))


if __name__ == "__main__":
    main()
