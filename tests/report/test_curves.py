import numpy as np
from PIL import Image

from thermask.report.curves import draw_curves


def test_series_with_one_prefix_share_a_panel(tmp_path):
    history = {"loss/train": [3, 2, 1], "loss/test": [[1, 3.5], [3, 2.0]], "iou": [(3, 0.5)]}
    draw_curves(history, tmp_path / "two.png")
    draw_curves({"iou": history["iou"]}, tmp_path / "one.png")
    two, one = (Image.open(tmp_path / name).convert("RGB") for name in ("two.png", "one.png"))
    assert two.width == 2 * one.width
    orange = (np.asarray(two) == (255, 127, 14)).all(axis=2)  # matplotlib's second colour
    assert orange[:, : one.width].any() and not orange[:, one.width :].any()
