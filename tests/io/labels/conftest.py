import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def save(tmp_path):
    """Write an array, a picture or text under the data set's folder."""

    def write(name, content=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            content = np.random.default_rng(0).integers(0, 256, (24, 32), np.uint8)
        if isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            (Image.fromarray(content) if isinstance(content, np.ndarray) else content).save(path)
        return path

    return write


@pytest.fixture
def truth():
    labels = np.zeros((24, 32), np.uint8)
    labels[2:10, 3:12] = 1
    labels[12:20, 16:30] = 2
    return labels
