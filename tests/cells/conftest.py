import cv2
import numpy as np
import pytest

from thermask import CellSegmenter


@pytest.fixture(scope="session")
def segmenter():
    return CellSegmenter.load()


@pytest.fixture(scope="session")
def draw_cells():
    """Three plain cells whose every number is known, drawn without the product's simulator.

    Each has 44 electrodes 6 pixels apart from x = 28, cloth at 42 C, busbars at 58 C, and pools
    at 62 and 59 C. `faults` maps (cell, electrode) to a rise.
    """

    def draw(faults=None, seed=0):
        rng = np.random.default_rng(seed)
        celsius, labels = np.full((240, 320), 27, np.float32), np.zeros((240, 320), np.uint8)
        wave = -np.cos(2 * np.pi * (np.arange(264) + 0.5) / 6)
        for top in (10, 80, 150, 220):
            celsius[top : top + 10, 28:292], labels[top : top + 10, 28:292] = 58 + 4 * wave, 2
        for top in (20, 90, 160):
            rows = slice(top, top + 60)
            grain = cv2.GaussianBlur(rng.normal(0, 1.5, (60, 264)), (0, 0), 1)
            celsius[rows, 12:28], celsius[rows, 292:308], labels[rows, 12:308] = 62, 59, 3
            celsius[rows, 28:292], labels[rows, 28:292] = 42 + 0.5 * wave + grain, 1
        for (cell, electrode), rise in (faults or {}).items():
            celsius[70 * cell - 50 : 70 * cell + 10, 22 + 6 * electrode : 28 + 6 * electrode] += (
                rise
            )
        blurred = cv2.GaussianBlur(celsius, (0, 0), 0.7)
        return blurred + rng.normal(0, 0.08, labels.shape).astype(np.float32), labels

    return draw
