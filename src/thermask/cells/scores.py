"""The paper's measures of a region map. Count first and divide last."""

from dataclasses import dataclass

import cv2
import numpy as np

from thermask.metrics import Overlap


def confusion_matrix(predicted: np.ndarray, truth: np.ndarray, classes: int) -> np.ndarray:
    """(true class, predicted class) counts. True labels beyond the classes are left out."""
    known = truth < classes
    pairs = truth[known].astype(np.int64) * classes + predicted[known]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def touches_boundary(truth: np.ndarray) -> np.ndarray:
    """The pixels that have one of another class among their eight neighbours."""
    return (
        cv2.morphologyEx(truth.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    )


def class_overlap(confusion: np.ndarray, label: int) -> Overlap:
    """One class against the rest, for precision, recall, F1 and IoU."""
    hits = int(confusion[label, label])
    return Overlap(hits, int(confusion[:, label].sum()) - hits, int(confusion[label].sum()) - hits)


def region_error(confusion: np.ndarray, label: int) -> float | None:
    """False and missed pixels over the true region's. None if there is no such region."""
    overlap = class_overlap(confusion, label)
    area = overlap.hits + overlap.missed
    return (overlap.false + overlap.missed) / area if area else None


@dataclass(frozen=True, eq=False)
class PixelCounts:
    """Confusion matrices over all pixels, and over those that touch no true boundary."""

    everywhere: np.ndarray
    interior: np.ndarray

    @classmethod
    def of(cls, predicted: np.ndarray, truth: np.ndarray, classes: int) -> "PixelCounts":
        inner = ~touches_boundary(truth)
        return cls(
            confusion_matrix(predicted, truth, classes),
            confusion_matrix(predicted[inner], truth[inner], classes),
        )

    def __add__(self, other: "PixelCounts") -> "PixelCounts":
        return PixelCounts(self.everywhere + other.everywhere, self.interior + other.interior)
