"""Write simulated tankhouse frames, their region labels and truth.json to a new folder."""

import argparse
import json
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from .kinds import draw_settings, names_in
from .scene import render


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--part", choices=["study", "held"], required=True)
    parser.add_argument("--count", type=int, default=6, help="frames of each kind")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.count < 1 or args.seed < 0:
        parser.error("--count must be at least 1 and --seed at least 0")
    if args.out.exists():
        parser.error(f"{args.out} already exists")
    args.out.mkdir(parents=True)
    truth = {}
    for kind in names_in(args.part):
        for number in range(1, args.count + 1):
            rng = np.random.default_rng([args.seed, zlib.crc32(kind.encode()), number])
            name = f"{kind}_{number}"
            frame, regions, truth[name] = render(draw_settings(kind, number, rng), rng)
            Image.fromarray(frame).save(args.out / f"{name}.png", compress_level=1)
            Image.fromarray(regions).save(args.out / f"{name}_regions.png")
    (args.out / "truth.json").write_text(json.dumps(truth) + "\n")


if __name__ == "__main__":
    main()
