"""Whether faults are listed under the right cell: `python -m benchmarks.cells.names FOLDER`.

FOLDER is as for `benchmarks.cells.plants`. The command gets the calibrated frames that show one
row, and a manifest that names each one's whole cells in order, those that are off or empty too.
"""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np


def row_of(truth):
    """Its cells' centres from the top or left, their line, and which are whole. None if no row."""
    centres = np.array([(cell["x"], cell["y"]) for cell in truth["cells"]])
    _, (_, *aside), (axis, *_) = np.linalg.svd(centres - centres.mean(0))
    if len(centres) < 2 or aside[0] > 10 * np.sqrt(len(centres)):
        return None
    order = np.argsort(centres @ axis * np.sign(axis[np.abs(axis).argmax()]))
    return centres[order], axis, [truth["cells"][index]["whole"] for index in order]


def main(folder):
    truths = json.loads((folder / "truth.json").read_text())
    rows = {
        name: row
        for name, truth in truths.items()
        if not name.startswith("jpeg") and (row := row_of(truth)) and any(row[2])
    }
    with tempfile.TemporaryDirectory() as scratch:
        (scan := Path(scratch, "scan")).mkdir()
        lines = ["file,cells"]
        for name, (*_, whole) in rows.items():
            shutil.copy(folder / f"{name}.png", scan)
            lines.append(f"{name}.png," + " ".join(f"{name}:{n}" for n in np.flatnonzero(whole)))
        (scan / "manifest.csv").write_text("\n".join(lines))
        options = "--scale", "0.04", "--offset", "-273.15", "--out", f"{scratch}/run"
        subprocess.run(
            [sys.executable, "-m", "thermask", "cells", scan, *options],
            check=True,
            capture_output=True,
        )
        with Path(scratch, "run/faults.csv").open(encoding="utf-8-sig") as file:
            faults = list(csv.DictReader(file))
    counts = Counter()
    for fault in faults:
        name, is_named, number = fault["cell"].partition(":")
        if not is_named:
            counts["listed by frame and place"] += 1
            continue
        centres, axis, _ = rows[name]
        apart = np.abs((centres - (float(fault["x"]), float(fault["y"]))) @ axis)
        # A contact lies on the busbar, about half-way to the next cell.
        is_right = apart[int(number)] <= apart.min() * (1 + (fault["kind"] == "contact"))
        counts["under the right name" if is_right else "under a wrong name"] += 1
        if not is_right:
            print(fault["cell"], "is not where its", fault["kind"], "is")
    print(f"Faults in {len(rows)} frames:", ", ".join(f"{n} {what}" for what, n in counts.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
