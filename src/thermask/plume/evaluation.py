"""Scoring masks against labels."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, tee

import numpy as np

from thermask.frame import Frame
from thermask.io.labels import IGNORE, Clip
from thermask.metrics import Overlap
from thermask.plume.result import PlumeResult

Segment = Callable[[Iterable[Frame]], Iterator[PlumeResult]]


@dataclass(frozen=True)
class ClipScore:
    """Pixel counts pooled over a clip. A frame that was not assessed counts as an empty mask."""

    name: str
    overlap: Overlap
    scored: int
    not_assessed: int

    @property
    def has_gas(self) -> bool:
        return self.overlap.hits + self.overlap.missed > 0

    def as_row(self) -> dict[str, str | int | float | None]:
        ratios = {name: getattr(self.overlap, name) for name in ("iou", "precision", "recall")}
        return {
            "clip": self.name,
            "scored": self.scored,
            "not_assessed": self.not_assessed,
            "false_px": self.overlap.false,
            **{name: round(value, 4) if self.has_gas else None for name, value in ratios.items()},
        }


def score_clip(segment: Segment, clip: Clip, *, every: int = 1, skip: int = 0) -> ClipScore:
    """Run `segment` over a clip, and score labelled frames whose number `every` divides.

    Args:
        skip: Frames to withhold at the start. Numbering starts after them.
    """
    inputs, truths = tee(islice(clip.frames(), skip, None))
    overlap, scored, not_assessed = Overlap(), 0, 0
    pairs = zip(segment(frame for frame, _ in inputs), truths, strict=True)
    for result, (_, labels) in islice(pairs, 0, None, every):
        if labels is not None:
            known = labels != IGNORE
            overlap += Overlap.of(result.mask & known, (labels != 0) & known)
            scored, not_assessed = scored + 1, not_assessed + (not result.assessed)
    return ClipScore(clip.name, overlap, scored, not_assessed)


def mean_iou(scores: Iterable[ClipScore]) -> float | None:
    """Over the clips whose labels hold gas, if any do. For the others IoU says nothing."""
    values = [score.overlap.iou for score in scores if score.has_gas]
    return float(np.mean(values)) if values else None
