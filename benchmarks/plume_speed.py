"""Decode to mask, beside one eager ViT-T/16 pass: `python benchmarks/plume_speed.py [VIDEO...]`.

That pass is the least a Segmenter needs for a frame. Needs torch. Without a video, it times
simulated clips of three sizes.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch import nn

import thermask
from thermask.plume.simulate import write_dataset

ROUNDS = 3


class VitTiny(nn.Module):
    """Random weights cost the same as trained ones."""

    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, 192, 16, 16)
        options = {"activation": "gelu", "batch_first": True, "norm_first": True}
        self.blocks = nn.Sequential(
            *(nn.TransformerEncoderLayer(192, 3, 768, 0.0, **options) for _ in range(12))
        )

    def forward(self, picture):
        return self.blocks(self.patches(picture).flatten(2).transpose(1, 2))


@torch.inference_mode()
def peer_ms(network, shape):
    picture, times = torch.rand(1, 3, *shape), []
    for _ in range(12):
        began = time.perf_counter()
        network(picture)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def our_ms(segmenter, path):
    began = time.perf_counter()
    count = sum(1 for _ in segmenter.segment(thermask.read_video(path)))
    return 1000 * (time.perf_counter() - began) / count


def compare(paths):
    segmenter, network = thermask.PlumeSegmenter.load(), VitTiny().eval()
    print(
        "| Video | Size | thermask, frames/s | ViT-T/16, frames/s | Ratio |\n|---|---|---|---|---|"
    )
    for path in paths:
        shape = next(iter(thermask.read_video(path))).thermal.shape
        rounds = [(our_ms(segmenter, path), peer_ms(network, shape)) for _ in range(ROUNDS)]
        ours, peer = map(statistics.median, zip(*rounds, strict=True))
        rates = f"{1000 / ours:.0f} | {1000 / peer:.1f} | {peer / ours:.1f}x"
        print(f"| {path.name} | {shape[1]}x{shape[0]} | {rates} |", flush=True)


def main():
    if sys.argv[1:]:
        return compare(map(Path, sys.argv[1:]))
    with tempfile.TemporaryDirectory() as scratch:
        folders = {
            Path(scratch, str(size[0])): size for size in ((160, 120), (320, 240), (640, 512))
        }
        for folder, size in folders.items():
            write_dataset(folder, clips=1, seconds=10, size=size, seed=1)
        compare(folder / "images/clip000.mp4" for folder in folders)


if __name__ == "__main__":
    main()
