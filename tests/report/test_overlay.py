from types import SimpleNamespace

import numpy as np
import pytest

from thermask.report.overlay import draw_plume


def test_only_the_gas_is_coloured_and_the_scene_shows_through():
    grey = np.tile(np.arange(0, 240, 3, dtype=np.uint8), (60, 1))
    mask = np.zeros((60, 80), bool)
    mask[10:50, 20:80] = True
    mask[25:35, 40:50] = False
    picture = draw_plume(grey, mask).astype(int)
    assert np.array_equal(picture[..., 0] > picture[..., 2], mask)
    assert (picture[~mask] == grey[~mask, None]).all()
    assert (np.diff(picture[15, 22:78, 1]) > 0).all()


@pytest.mark.parametrize("source", [(0, 0), (79.4, 59.4), (40, 30)])
def test_a_source_is_marked_anywhere(source):
    grey = np.full((60, 80), 128, np.uint8)
    picture = draw_plume(grey, grey < 0, [SimpleNamespace(id=12, source_xy=source)])
    ys, xs = np.nonzero(picture[..., 2] > picture[..., 0])
    assert np.hypot(xs - source[0], ys - source[1]).min() < 8
    assert (grey == 128).all()
