"""Scores for masks. Count first and divide last, so that counts can be pooled."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Overlap:
    """How a prediction meets the truth. A ratio with nothing to count is 1."""

    hits: int = 0
    false: int = 0
    missed: int = 0

    @classmethod
    def of(cls, predicted: np.ndarray, truth: np.ndarray) -> "Overlap":
        """Count two boolean arrays of one shape."""
        hits = int(np.count_nonzero(predicted & truth))
        false = int(np.count_nonzero(predicted)) - hits
        return cls(hits, false, int(np.count_nonzero(truth)) - hits)

    def __add__(self, other: "Overlap") -> "Overlap":
        return Overlap(self.hits + other.hits, self.false + other.false, self.missed + other.missed)

    @property
    def iou(self) -> float:
        return _share(self.hits, self.false + self.missed)

    @property
    def precision(self) -> float:
        return _share(self.hits, self.false)

    @property
    def recall(self) -> float:
        return _share(self.hits, self.missed)

    @property
    def f1(self) -> float:
        return _share(2 * self.hits, self.false + self.missed)


def _share(right: int, wrong: int) -> float:
    return right / (right + wrong) if right + wrong else 1.0
