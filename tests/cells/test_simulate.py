from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from thermask.cells.scores import PixelCounts, region_error
from thermask.cells.simulate.bank import lay_out, paint_bank
from thermask.cells.simulate.camera import Camera, simulate_scene, travel
from thermask.cells.simulate.plant import draw_plant
from thermask.metrics import Overlap


def test_a_seed_fixes_the_scene():
    first, again, other = (simulate_scene(seed, size=(160, 120)) for seed in (4, 4, 5))
    assert np.array_equal(first.frame.thermal, again.frame.thermal) and first.faults == again.faults
    assert not np.array_equal(first.labels, other.labels)


def test_true_faults_lie_where_the_picture_shows_them():
    kinds = Counter()
    for seed in range(12):
        rng = np.random.default_rng(seed)
        plant = draw_plant(rng, rows=1)
        cells = lay_out(plant, 3, rng, faulty_share=1, nuisances=True)
        scenes = []
        for layout in (cells, [replace(cell, faults=[]) for cell in cells]):
            bank = paint_bank(plant, layout, np.random.default_rng(seed))
            scenes += travel(bank, 1, 0, np.random.default_rng(seed), rotation_deg=8 * seed)
        added = scenes[0].frame.thermal - scenes[1].frame.thermal
        for fault in scenes[0].faults:
            if (
                sum(
                    one.cell == fault.cell and abs(one.electrode - fault.electrode) < 4
                    for one in scenes[0].faults
                )
                > 1
            ):
                continue
            rise = added[round(fault.y), round(fault.x)] / fault.rise
            assert abs(rise) < 0.15 if fault.kind == "contact" else 0.03 < rise < 1.1
            kinds[fault.kind] += 1
    assert min(kinds[kind] for kind in ("short", "cold", "contact")) >= 5


def test_the_camera_and_its_inverse_agree():
    camera = Camera(aim=(30, 20), rotation_deg=33, tilt_deg=40, heading_deg=70, barrel=0.12)
    pixels = camera.to_frame(np.stack(camera.to_plan(), axis=-1)[::40, ::40])
    assert pixels == pytest.approx(
        np.stack(np.meshgrid(range(0, 320, 40), range(0, 240, 40)), -1), abs=0.1
    )


@pytest.mark.slow
def test_the_default_model_on_every_kind_of_plant(segmenter):
    """Hidden faults count too, and so do cells whose electrodes are too fine to see."""
    counts, faults = PixelCounts(np.zeros((4, 4)), np.zeros((4, 4))), Overlap()
    for scene in (simulate_scene(seed, size=(384, 288)) for seed in range(700_000, 700_100)):
        result = segmenter.segment(scene.frame)
        counts += PixelCounts.of(result.labels, scene.labels, 4)
        for true in (cell for cell in scene.cells if cell.in_view == 1):
            near = [
                cell
                for cell in result.cells
                if np.hypot(cell.x - true.x, cell.y - true.y) < 3 * scene.pitch_px
            ]
            found = [fault.electrode for cell in near for fault in cell.faults]
            planted = [fault.electrode for fault in scene.faults if fault.cell == true.number]
            # The simulator counts from its own first end, which a turned frame may show last.
            mirrored = [scene.bank.plant.electrodes + 1 - number for number in planted]
            hits = min(
                len(found),
                max(
                    sum(any(abs(a - b) <= 2 for a in found) for b in one)
                    for one in (planted, mirrored)
                ),
            )
            faults += Overlap(hits, len(found) - hits, len(planted) - hits)
    assert np.less(
        [region_error(counts.interior, label) for label in (1, 2, 3)], [0.12, 0.22, 0.22]
    ).all()
    assert faults.hits > 100 and faults.precision > 0.88 and faults.recall > 0.68


@pytest.mark.slow
def test_the_default_model_on_plants_from_another_generator(
    segmenter, outside_data, monkeypatch, request
):
    monkeypatch.syspath_prepend(request.config.rootpath)
    from benchmarks.cells.plants import score

    tallies = score(outside_data / "tankhouse", segmenter).values()
    assert len(tallies) > 10 and np.mean([one.faults.f1 for one in tallies]) > 0.95
    assert min(one.faults.f1 for one in tallies) > 0.85
    assert sum(one.called_healthy for one in tallies) == 0
