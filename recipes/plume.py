"""Makes a bundled plume model from nothing: `python recipes/plume.py FOOTAGE OUT.tmk [--mpps]`.

FOOTAGE holds the clips that plume-footage.csv lists, by their `file`. Only those whose `part` is
"learn" are used. Repeat the command to resume.
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from thermask.cli.progress import progress_bar
from thermask.plume.inference.mpps_design import Design
from thermask.plume.training.recipe import DetectorRecipe, Recipe, usual_recipe
from thermask.plume.training.trainer import train


def footage(folder, part):
    """The clips of one part, by repository and kind of light."""
    sources = defaultdict(list)
    with Path(__file__).with_name("plume-footage.csv").open(newline="") as file:
        for clip in csv.DictReader(file):
            if clip["part"] == part:
                sources[clip["repository"], Path(clip["file"]).parent].append(folder / clip["file"])
    return sources


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--mpps", action="store_true")
    options = parser.parse_args()
    sources = footage(options.footage, "learn")
    credit = "gas-free video from " + ", ".join(sorted({name for name, _ in sources}))
    with progress_bar("training") as progress:
        learn = partial(train, backgrounds=list(sources.values()), credit=credit, progress=progress)
        if not options.mpps:
            learn(options.out, Recipe(detector=DetectorRecipe()))
            return
        # MPPS learns plain clips first, and then busy stills beside them.
        if not (plain := options.out.with_suffix(".plain.tmk")).exists():
            learn(plain, replace(usual_recipe(None, is_mpps=True, has_data=False), mpps=Design()))
        learn(options.out, usual_recipe(str(plain), is_mpps=True, has_data=False))


if __name__ == "__main__":
    main()
