import subprocess
import sys

import cv2
import numpy as np
import pytest

from thermask import CellSegmenter, Frame, InputError, read_image
from thermask.cells.result import CellOutline
from thermask.io.model_file import read_model, write_model

FAULTS = {(1, 7): 16, (2, 30): 5, (3, 19): -4}


def found(result):
    return {(fault.cell, fault.electrode, fault.kind) for fault in result.faults}


def test_regions_faults_and_figures_of_a_known_frame(segmenter, draw_cells):
    celsius, truth = draw_cells(FAULTS)
    result = segmenter.segment(Frame(celsius, "celsius"))
    assert result.labels.dtype == np.uint8 and np.mean(result.labels == truth) > 0.995
    assert (result.labels[21:79, 64:70] == 1).all()  # the short is as hot as the busbar
    assert [(f.cell, f.electrode, f.kind, f.severity) for f in result.faults] == [
        (1, 7, "short", "high"),
        (2, 30, "short", "low"),
        (3, 19, "cold", "low"),
    ]
    for fault, ((cell, electrode), rise) in zip(result.faults, FAULTS.items(), strict=True):
        assert (fault.x, fault.y) == pytest.approx((24.5 + 6 * electrode, 70 * cell - 20.5), abs=1)
        assert fault.rise == pytest.approx(rise, abs=0.6) and fault.rise_unit == "K"
    for cell in result.cells:
        assert cell.electrodes == 44 and cell.obstacle is None
        means = [cell.regions[name].mean for name in ("cloth", "busbar", "electrolyte")]
        assert means == pytest.approx([42, 58, 60.5], abs=0.6)
        assert cell.end_difference == pytest.approx(3, abs=0.2)
        assert cell.busbar_unevenness < 0.3


def test_an_uneven_busbar_is_measured(segmenter, draw_cells):
    celsius, _ = draw_cells()
    celsius[10:20, 160:292] += 6
    first, _, last = segmenter.segment(Frame(celsius, "celsius")).cells
    assert first.busbar_unevenness == pytest.approx(3, abs=0.3) and last.busbar_unevenness < 0.3


def turned(degrees, scale=0.9):
    matrix = cv2.getRotationMatrix2D((160, 120), degrees, scale)
    return lambda picture: cv2.warpAffine(picture, matrix, (320, 240), borderValue=27)


def slanted(picture):
    square, seen = (
        [(0, 0), (320, 0), (320, 240), (0, 240)],
        [(110, 40), (530, 40), (640, 440), (0, 440)],
    )
    warp = cv2.getPerspectiveTransform(np.float32(square), np.float32(seen))
    return cv2.warpPerspective(picture, warp, (640, 480), borderValue=27)


def with_stuck_pixels(picture):
    picture[::17, ::23], picture[5::19, 7::29], picture[40, 100] = 150, -20, np.nan
    return picture


@pytest.mark.parametrize(
    "change",
    [
        np.transpose,
        turned(5),
        turned(-9),
        turned(38, 0.75),
        slanted,
        with_stuck_pixels,
        lambda picture: cv2.resize(picture, (160, 120), interpolation=cv2.INTER_AREA),
        lambda picture: cv2.resize(picture, (1920, 1440)),
    ],
)
def test_the_same_faults_however_the_frame_was_taken(segmenter, draw_cells, change):
    thermal = change(draw_cells(FAULTS)[0])
    result = segmenter.segment(Frame(thermal, "celsius"))
    assert result.labels.shape == thermal.shape
    assert found(result) == {(1, 7, "short"), (2, 30, "short"), (3, 19, "cold")}
    assert thermal[round(result.faults[0].y), round(result.faults[0].x)] > 53


@pytest.mark.parametrize(("unit", "gain", "kind"), [("grey", 3.9, "u1"), ("counts", 310, "u2")])
def test_uncalibrated_frames_give_relative_figures(segmenter, draw_cells, unit, gain, kind):
    result = segmenter.segment(Frame((draw_cells(FAULTS)[0] * gain).astype(kind), unit))
    assert {fault.rise_unit for fault in result.faults} == {"relative"}
    assert [fault.rise for fault in result.faults] == pytest.approx([0.86, 0.27, -0.22], abs=0.07)


@pytest.mark.parametrize("electrode", [1, 2, 43, 44])
@pytest.mark.parametrize("rise", [7, 18, 28, -6])
def test_a_fault_at_the_very_end_never_reads_as_healthy(segmenter, draw_cells, electrode, rise):
    result = segmenter.segment(Frame(draw_cells({(2, electrode): rise})[0], "celsius"))
    assert [cell.status == "healthy" for cell in result.cells] == [True, False, True]
    assert all(abs(fault.electrode - electrode) <= 1 for fault in result.faults)


@pytest.mark.parametrize(
    ("rows", "columns", "value", "statuses"),
    [
        (slice(100, 140), slice(150, 175), 30, ["healthy", "hidden", "healthy"]),
        (slice(0, 240), slice(150, 162), 25, ["hidden"] * 3),
        (slice(90, 150), slice(100, 160), 57, ["healthy", "unclear", "healthy"]),
        (slice(110, 116), slice(200, 206), 65, ["healthy"] * 3),
    ],
    ids=["person", "beam", "missing cloth", "glint"],
)
def test_things_in_the_way_are_no_faults(segmenter, draw_cells, rows, columns, value, statuses):
    celsius, _ = draw_cells()
    celsius[rows, columns] = value + 0.1 * (celsius[rows, columns] - 42)
    assert [cell.status for cell in segmenter.segment(Frame(celsius, "celsius")).cells] == statuses


def test_cells_that_leave_the_frame_are_cut_off(segmenter, draw_cells):
    celsius, _ = draw_cells({(2, 30): 9})
    across = segmenter.segment(Frame(celsius[45:], "celsius"))
    assert [cell.status for cell in across.cells] == ["cut off", "faulty", "healthy"]
    along = segmenter.segment(Frame(celsius[:, 88:], "celsius"))
    assert {(cell.obstacle, cell.ends_in_view) for cell in along.cells} == {
        ("cut off", (False, True))
    }
    assert found(along) == {(2, 20, "short")}


def test_with_the_teeth_blurred_away_regions_are_mapped_but_nothing_is_healthy(
    segmenter, draw_cells
):
    celsius, truth = draw_cells()
    result = segmenter.segment(Frame(cv2.blur(cv2.blur(celsius, (6, 1)), (6, 1)), "celsius"))
    assert [cell.status for cell in result.cells] == ["unclear"] * 3
    assert np.mean(result.labels == truth) > 0.97


def test_a_noisy_cell_is_unclear(segmenter, draw_cells):
    celsius, _ = draw_cells()
    celsius[90:150, 28:292] += np.random.default_rng(1).normal(0, 1.6, 44).repeat(6)
    assert segmenter.segment(Frame(celsius, "celsius")).cells[1].obstacle == "unclear"


def test_pictures_without_cells(segmenter, draw_cells):
    rng, (y, x) = np.random.default_rng(0), np.indices((240, 320))
    facade = 10 * ((y % 60 < 12) & (x % 7 < 4)) + rng.random(x.shape)
    black_hot = -draw_cells()[0]
    for picture in (
        x * 0,
        x * np.nan,
        x[:1, :1],
        x[:1],
        rng.random(x.shape),
        np.sin(x),
        facade,
        black_hot,
        (x % 6 == 0) | (y % 40 < 3),
    ):
        result = segmenter.segment(Frame(picture, "counts"))
        assert not result.cells and not result.labels.any() and result.labels.shape == picture.shape


@pytest.mark.slow
def test_real_pictures_without_cells(segmenter, outside_data):
    paths = [*outside_data.glob("pairs/roadscene/ir/*"), *outside_data.glob("regions/*/images/*")]
    assert len(paths) > 100
    assert [path.name for path in paths if segmenter.segment(read_image(path)).cells] == []


@pytest.mark.filterwarnings("error")
def test_any_crop_with_any_hole_gives_finite_figures(segmenter, draw_cells):
    rng, whole, cells = np.random.default_rng(0), draw_cells(FAULTS)[0], 0
    for _ in range(40):
        top, left, tall, wide = rng.integers((0, 0, 20, 20), (120, 160, 300, 400))
        picture = whole[top : top + tall, left : left + wide].copy()
        y, x = rng.integers(picture.shape)
        picture[y : y + 50, x : x + 70] = rng.choice([np.nan, 20, 80])
        for cell in segmenter.segment(Frame(picture, "celsius")).cells:
            figures = [cell.x, cell.y, cell.busbar_unevenness or 0, cell.end_difference or 0]
            assert np.isfinite([*figures, *(fault.rise for fault in cell.faults)]).all()
            cells += 1
    assert cells > 30


def test_the_paper_model_maps_the_regions_and_keeps_the_short_in_the_cloth(segmenter, draw_cells):
    paper = CellSegmenter.load("paper")
    recipe = paper.model.recipe
    assert (recipe.extraction, recipe.superpixels, recipe.compactness) == ("projection", 600, 2)
    celsius, truth = draw_cells(FAULTS)
    result = paper.segment(Frame(celsius, "celsius"))
    assert found(result) == {(1, 7, "short"), (2, 30, "short"), (3, 19, "cold")}
    assert np.mean(result.labels == truth) > 0.9 and np.mean(result.labels[25:75, 64:70] == 1) > 0.8


def test_a_hot_contact_belongs_to_the_cell_on_its_side_of_the_busbar(segmenter, draw_cells):
    celsius, heat = draw_cells()[0], np.zeros((240, 320), np.float32)
    heat[86:90, 143:148], heat[150:154, 203:208] = 18, 40
    result = segmenter.segment(Frame(celsius + cv2.GaussianBlur(heat, (0, 0), 0.7), "celsius"))
    assert found(result) == {(2, 20, "contact"), (2, 30, "contact")}
    assert [fault.severity for fault in result.faults] == ["medium", "high"]
    assert [(round(fault.x), round(fault.y)) for fault in result.faults] == [
        pytest.approx(place, abs=2) for place in ((145, 88), (205, 152))
    ]


def test_a_neighbours_hotter_contact_on_the_other_busbar_hides_none(segmenter, draw_cells):
    celsius, heat = draw_cells()[0], np.zeros((240, 320), np.float32)
    heat[86:90, 143:148], heat[155:160, 143:148] = 15, 30
    result = segmenter.segment(Frame(celsius + cv2.GaussianBlur(heat, (0, 0), 0.7), "celsius"))
    assert found(result) == {(2, 20, "contact"), (3, 20, "contact")}


@pytest.mark.parametrize(
    "electrodes",
    [range(20, 23), range(2, 43, 3), [n for n in range(6, 23) if n % 3 != 2]],
    ids=["side by side", "many", "most of a stretch"],
)
def test_shorts_do_not_hide_each_other(segmenter, draw_cells, electrodes):
    result = segmenter.segment(Frame(draw_cells({(2, n): 12 for n in electrodes})[0], "celsius"))
    assert found(result) == {(2, n, "short") for n in electrodes}


def test_a_cell_that_is_off_or_drained_keeps_its_place(segmenter, draw_cells):
    off, drained = draw_cells({(3, 9): 12})[0], draw_cells({(3, 9): 12})[0]
    off[85:155] = 27 + 0.35 * (off[85:155] - 27)
    drained[90:150] = np.random.default_rng(0).normal(27, 0.08, (60, 320))
    for picture, status in ((off, "off"), (drained, "empty")):
        result = segmenter.segment(Frame(picture, "celsius"))
        assert [cell.status for cell in result.cells] == ["healthy", status, "faulty"]
        assert found(result) == {(3, 9, "short")}
    assert not result.labels[95:145, 35:285].any()  # no cloth on the drained cell


def test_two_rows_are_told_apart(segmenter, draw_cells):
    picture = np.hstack([draw_cells({(1, 7): 16})[0], draw_cells({(2, 30): 9}, seed=1)[0]])
    result = segmenter.segment(Frame(picture, "celsius"))
    assert [(cell.row, cell.position) for cell in result.cells] == [
        (row, at) for row in (1, 2) for at in (1, 2, 3)
    ]
    assert found(result) == {(1, 7, "short"), (5, 30, "short")}


def test_four_corners_and_a_count_are_enough_where_no_electrode_shows(segmenter, draw_cells):
    blurred = cv2.blur(draw_cells({(1, 7): 16, (3, 40): 10})[0], (6, 1))
    outlines = [
        CellOutline(((292, top + 59.5), (28, top - 0.5), (28, top + 59.5), (292, top - 0.5)), 44)
        for top in (160, 20, 90)
    ]
    result = segmenter.segment(Frame(blurred, "celsius"), outlines)
    assert (
        found(result) == {(1, 7, "short"), (3, 40, "short")} and result.cells[1].status == "healthy"
    )


def test_a_damaged_model_is_named(tmp_path):
    file = read_model("default", "cells")
    write_model(tmp_path / "bad.tmk", "cells", file.manifest | {"classes": ["one"]}, file.members)
    with pytest.raises(InputError, match=r"bad\.tmk: the cell model in it is damaged"):
        CellSegmenter.load(tmp_path / "bad.tmk")


@pytest.mark.slow
def test_running_a_model_loads_no_training_library():
    heavy = {"sklearn", "skimage", "matplotlib", "torch", "scipy", "numba"}
    code = f"""
import sys, thermask, thermask.runs.cells.run
from thermask.cells.simulate.camera import simulate_scan
for model in ("default", "paper"):
    assert thermask.CellSegmenter.load(model).segment(next(simulate_scan(0, 1)).frame).cells
print({heavy} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_anodes_that_look_like_cathodes_are_not_counted(segmenter, draw_cells):
    celsius, _ = draw_cells()
    celsius[:, 34:292] += 2 * np.tile(np.repeat([1, -1], 6), 22)[:258].astype(np.float32)
    celsius[20:80, 130:136] += 16
    result = segmenter.segment(Frame(celsius, "celsius"))
    assert [cell.electrodes for cell in result.cells] == pytest.approx([22] * 3, abs=1)
    assert found(result) == {(1, 9, "short")}


def test_a_cool_cell_with_cold_busbars_is_not_healthy(segmenter, draw_cells):
    celsius, _ = draw_cells()
    celsius[156:230] = 27 + 0.6 * (celsius[156:230] - 27)
    statuses = [cell.status for cell in segmenter.segment(Frame(celsius, "celsius")).cells]
    assert statuses[0] == "healthy" and statuses[2] in ("off", "unclear")


def test_a_walkway_between_two_sections_is_no_cell(segmenter, draw_cells):
    celsius = draw_cells({(3, 9): 12})[0]
    floor = np.random.default_rng(0).normal(27, 0.08, (44, 320)).astype(np.float32)
    result = segmenter.segment(Frame(np.vstack([celsius[:90], floor, celsius[80:]]), "celsius"))
    assert [cell.status for cell in result.cells] == ["healthy", "healthy", "faulty"]


def test_a_hot_hose_across_a_busbar_is_no_contact(segmenter, draw_cells):
    celsius, hose = draw_cells()[0], np.zeros((240, 320), np.float32)
    cv2.line(hose, (100, 50), (190, 120), 1.0, 3)
    celsius += cv2.GaussianBlur(hose, (0, 0), 0.7) * (85 - celsius)
    assert not segmenter.segment(Frame(celsius, "celsius")).faults
