"""Faults and statuses by kind of plant, on frames from generators that were written apart.

    python -m benchmarks.cells.plants [--frames FOLDER] [--changed] [--mistakes] [KIND...]

The frames are `tankhouse/` under THERMASK_DATA, or those that `benchmarks.cells.blind_generator`
wrote. Only whole cells are scored. A find is right if it is in the true cell, within 1.5 electrodes
of the true place, and of the true kind, for which a contact may be called a short. `--changed`
scores other views of the calibrated frames instead.
"""

import argparse
import json
import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.cells.changes import CHANGES
from thermask import CellSegmenter, read_image
from thermask.cells.scores import PixelCounts, region_error
from thermask.metrics import Overlap

TOLERANCE = 1.5


@dataclass
class Tally:
    faults: Overlap = field(default_factory=Overlap)
    pixels: PixelCounts = field(default_factory=lambda: PixelCounts(*np.zeros((2, 4, 4))))
    cells: int = 0
    found: int = 0
    troubled: int = 0
    called_healthy: int = 0
    unjudged: int = 0
    wrong_state: int = 0
    mistakes: list = field(default_factory=list)

    def __str__(self):
        return (
            f"F1 {self.faults.f1:.3f} ({self.faults.hits} found, {self.faults.missed} missed, "
            f"{self.faults.false} false); cells {self.found}/{self.cells}, {self.unjudged} not "
            f"judged in full, {self.wrong_state} in a wrong state"
        )

    def add(self, name, truth, result):
        for index, true in enumerate(truth["cells"]):
            if not true["whole"]:
                continue
            cell = next((cell for cell in result.cells if _holds(cell, true)), None)
            planted = [fault for fault in truth["faults"] if fault["cell"] == index]
            finds, troubled = (
                list(cell.faults) if cell else [],
                bool(planted) or true["state"] != "live",
            )
            self.cells += 1
            self.found += cell is not None
            self.troubled += troubled
            if cell:
                self.called_healthy += troubled and cell.status == "healthy"
                self.unjudged += cell.obstacle is not None
                self.wrong_state += cell.state != true["state"]
            if not cell or cell.obstacle or cell.state != true["state"]:
                self.mistakes.append(
                    (name, index, true["state"], cell and (cell.status, cell.reason))
                )
            pairs = sorted(
                (_apart(cell, find, fault), number, find.electrode)
                for number, fault in enumerate(planted)
                for find in finds
                if find.kind == fault["kind"] or (find.kind, fault["kind"]) == ("short", "contact")
            )
            matched = {}
            for apart, number, electrode in pairs:
                if (
                    apart <= TOLERANCE
                    and number not in matched
                    and electrode not in matched.values()
                ):
                    matched[number] = electrode
            missed = [fault for number, fault in enumerate(planted) if number not in matched]
            false = [find for find in finds if find.electrode not in matched.values()]
            self.faults += Overlap(len(matched), len(false), len(missed))
            self.mistakes += [(name, "missed", fault) for fault in missed]
            self.mistakes += [
                (name, "false", find.kind, round(find.x), round(find.y), round(find.rise, 1))
                for find in false
            ]


def _holds(cell, true):
    return (
        cv2.pointPolygonTest(np.array(cell.outline, np.float32), (true["x"], true["y"]), False) > 0
    )


def _apart(cell, find, fault):
    """In electrodes, along the cell."""
    flat = np.array([(0, 0), (cell.electrodes, 0), (cell.electrodes, 1), (0, 1)], np.float32)
    warp = cv2.getPerspectiveTransform(np.array(cell.outline, np.float32), flat)
    points = cv2.perspectiveTransform(
        np.array([[(find.x, find.y), (fault["x"], fault["y"])]]), warp
    )
    return float(np.ptp(points[0, :, 0]))


def read_frame(path):
    options = {} if path.name.startswith("jpeg") else {"scale": 0.04, "offset": -273.15}
    return read_image(path, **options)


def score(folder, segmenter, kinds=()):
    """A tally for each kind of plant, or for each of `kinds`."""
    tallies = defaultdict(Tally)
    for name, truth in json.loads((folder / "truth.json").read_text()).items():
        kind = name.rpartition("_")[0]
        if not kinds or kind in kinds:
            result = segmenter.segment(read_frame(folder / f"{name}.png"))
            tallies[kind].add(name, truth, result)
            labels = np.array(Image.open(folder / f"{name}_regions.png"))
            tallies[kind].pixels += PixelCounts.of(result.labels, labels, 4)
    return tallies


def score_changed(folder, segmenter, kinds=()):
    """A tally for each change, over all kinds of plant or over `kinds`."""
    tallies = defaultdict(Tally)
    for name, truth in json.loads((folder / "truth.json").read_text()).items():
        frame = read_frame(folder / f"{name}.png")
        if frame.unit == "celsius" and (not kinds or name.rpartition("_")[0] in kinds):
            for change in CHANGES:
                changed, warp = change(frame.thermal)
                moved = {
                    key: [_moved(one, warp) for one in truth[key]] for key in ("cells", "faults")
                }
                tallies[change.__name__].add(name, moved, segmenter.segment(changed))
    return tallies


def _moved(thing, warp):
    x, y, depth = (warp @ (thing["x"], thing["y"], 1)).tolist()
    return thing | {"x": x / depth, "y": y / depth}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*")
    parser.add_argument("--frames", type=Path)
    parser.add_argument("--changed", action="store_true")
    parser.add_argument("--mistakes", action="store_true", help="list each kind and its mistakes")
    arguments = parser.parse_args()
    folder = arguments.frames or Path(os.environ["THERMASK_DATA"]) / "tankhouse"
    scoring = score_changed if arguments.changed else score
    tallies = scoring(folder, CellSegmenter.load(), arguments.kinds)
    for kind, one in tallies.items() if arguments.mistakes else ():
        print(f"{kind:20} {one}")
        for mistake in one.mistakes:
            print("   ", *mistake)

    def total(key):
        return reduce(add, (getattr(one, key) for one in tallies.values()))

    scores = [one.faults.f1 for one in tallies.values()]
    print(f"Mean F1 {np.mean(scores):.3f}, worst {min(scores):.3f}, over {len(scores)} kinds")
    print(f"{total('called_healthy')} of {total('troubled')} faulty or dead cells called healthy")
    print(
        f"{total('found')} of {total('cells')} cells found, {total('unjudged')} not judged in full"
    )
    if not arguments.changed:
        errors = (100 * region_error(total("pixels").interior, label) for label in (1, 2, 3))
        print("Region error, %:", " / ".join(f"{error:.1f}" for error in errors))


if __name__ == "__main__":
    main()
