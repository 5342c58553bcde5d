import cv2
import numpy as np
import pytest

from thermask.cells.faults.strip import BODY, INSIDE, STEPS, excess, lay_flat
from thermask.cells.layout.electrodes import count_electrodes
from thermask.cells.layout.ends import ended_by_lugs
from thermask.cells.layout.grid import CellGrid
from thermask.cells.layout.order import in_order, oriented
from thermask.cells.layout.outlines import find_outlines


def box(left, top, wide, tall, electrodes=0):
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (wide, tall) + (left - 0.5, top - 0.5)
    return CellGrid.from_corners(corners, electrodes)


def maps_of(boxes, gap=None):
    """The network's maps for (left, top, right, bottom) cells, at the picture's own size."""
    maps = np.full((8, 120, 200), -6, np.float32)
    maps[2], maps[3], maps[5] = 1, 0, 6
    for left, top, right, bottom in boxes:
        inset = round(0.22 * (bottom - top))
        maps[0, top:bottom, left:right] = maps[
            1, top + inset : bottom - inset, left + 2 : right - 2
        ] = 6
    if gap:
        maps[:2, gap[0], gap[1]] = -6
    return maps


def test_outlines_are_found_to_a_fraction_of_a_pixel_and_across_a_cut():
    boxes = [(20, 20, 150, 48), (20, 54, 150, 82), (20, 104, 150, 132)]
    grids, upright = oriented(
        find_outlines(maps_of(boxes, (slice(54, 82), slice(80, 84))), (120, 200))
    )
    assert not upright and [grid.sides_in_view for grid in grids] == [(True, True)] * 2 + [
        (True, False)
    ]
    for grid, (left, top, right, bottom) in zip(grids, boxes, strict=True):
        assert grid.corners == pytest.approx(
            box(left, top, right - left, bottom - top).corners, abs=0.6
        )


@pytest.mark.parametrize("pitch", [2.6, 4.0, 7.3])
@pytest.mark.parametrize("anodes", [0, 1.3])
def test_electrodes_are_counted_by_their_period(pitch, anodes):
    turns = (np.arange(round(60 * pitch)) + 0.5) / pitch
    teeth = np.cos(2 * np.pi * turns) + anodes * (pitch > 5) * np.cos(4 * np.pi * turns)
    picture = (teeth + np.random.default_rng(0).normal(0, 0.5, (150, len(turns)))).astype("f4")
    outline = CellGrid(box(5 * pitch, 30, 47 * pitch, 11 * pitch).sides)
    assert count_electrodes(picture, [outline])[0].electrodes == 47
    noise = cv2.GaussianBlur(picture - teeth.astype("f4"), (0, 0), 1.5)
    assert not count_electrodes(noise, [outline])[0].counted


def test_a_cell_ends_where_its_lugs_do(draw_cells):
    celsius, labels = draw_cells()
    labels[90:150, 28:46] = 3
    long, short = box(46, 90, 246, 60, 41), box(46, 90, 120, 60, 20)
    assert [grid.electrodes for grid in ended_by_lugs(celsius, labels, [long, short])] == [44, 23]


def test_a_gap_takes_up_a_position_and_cells_end_to_end_make_rows():
    tops = [(300, 120), (0, 60), (0, 240), (300, 60), (0, 0), (0, 120)]
    placed = in_order([box(left, top, 250, 50) for left, top in tops])
    assert [(one.row, one.position) for one in placed] == [
        (1, 1),
        (1, 2),
        (1, 3),
        (1, 5),
        (2, 1),
        (2, 2),
    ]


def test_the_baseline_survives_a_cluster_at_the_end(draw_cells):
    celsius, _ = draw_cells({(2, electrode): 10 for electrode in range(1, 8)})
    over = excess(lay_flat(celsius, box(28, 90, 264, 60, 44)))
    rises = over[BODY, INSIDE].mean(axis=0)[1::STEPS]
    assert rises == pytest.approx([10] * 7 + [0] * 37, abs=0.6)


def test_the_two_parts_of_a_cell_share_its_position():
    parts = [box(0, 0, 100, 50), box(140, 0, 110, 50)]
    placed = in_order([*parts, *(box(0, top, 250, 50) for top in (60, 120, 180))])
    assert [(one.row, one.position) for one in placed] == [(1, 1), (1, 1), (1, 2), (1, 3), (1, 4)]
