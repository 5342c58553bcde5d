import cv2
import numpy as np
import pytest

import thermask


@pytest.fixture(scope="session")
def segmenter():
    return thermask.PlumeSegmenter.load(threads=1)


@pytest.fixture(scope="session")
def backdrop():
    """A 400x300 float picture with corners everywhere, made without the simulator."""
    rng = np.random.default_rng(0)
    picture = np.full((300, 400), 60, np.float32)
    for _ in range(150):
        corner = rng.integers((400, 300))
        far = corner + rng.integers(8, 40, 2)
        cv2.rectangle(picture, corner.tolist(), far.tolist(), 40 + 160 * rng.random() ** 3, -1)
    return cv2.GaussianBlur(picture, (0, 0), 1.2)


@pytest.fixture(scope="session")
def film(backdrop):
    """Noisy 320x240 frames of the backdrop, from a camera at each (x, y) offset in turn."""

    def frames(offsets, fps=15, start_s=0):
        rng = np.random.default_rng(1)
        for index, (x, y) in enumerate(offsets):
            view = cv2.getRectSubPix(backdrop, (320, 240), (200.0 + x, 150.0 + y))
            pixels = np.clip(view + rng.normal(0, 1, view.shape), 0, 255).round().astype(np.uint8)
            yield thermask.Frame(pixels, "grey", start_s + index / fps)

    return frames
