import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from thermask import InputError
from thermask.cells.scan.evidence import Sighting
from thermask.cells.scan.naming import planned_names
from thermask.cells.simulate.bank import lay_out, paint_bank
from thermask.cells.simulate.camera import scan_plant, simulate_scan, travel
from thermask.io.writers.video import VideoWriter
from thermask.runs.cells import run_cells


def listed(faults):
    return [(fault["cell"], fault["electrode"], fault["kind"]) for fault in faults]


def without(*names):
    return lambda frames: {name: pixels for name, pixels in frames.items() if name not in names}


def statuses(result):
    return {cell["name"]: cell["status"] for cell in result["cells"]}


def test_overlapping_frames_give_each_cell_and_fault_once(run, truth, scenes):
    result, out = run()
    assert listed(result["faults"]) == truth and {"A3", "A5", "A7"} & {cell for cell, *_ in truth}
    assert list(statuses(result)) == [f"A{n}" for n in range(1, 10)]
    assert (result["summary"]["status"], result["summary"]["not_judged"]) == ("fault", 0)
    with (out / "faults.csv").open(encoding="utf-8-sig") as file:
        assert [(r["cell"], int(r["electrode"]), r["kind"]) for r in csv.DictReader(file)] == truth
    assert np.mean(np.array(Image.open(out / "regions/f1.png")) == scenes[1].labels) > 0.97


def test_without_names_overlaps_are_found_by_the_cloths_pattern(run, truth):
    result, _ = run(manifest=None)
    names = ["f0/1", "f0/2", "f0/3", "f1/2", "f1/3", "f2/2", "f2/3", "f3/2", "f3/3"]
    assert list(statuses(result)) == names
    assert listed(result["faults"]) == [(names[int(cell[1]) - 1], *rest) for cell, *rest in truth]


def test_a_missing_frame_renumbers_nothing(run, truth):
    def named(frames):
        return {f"A{n + 1}-A{n + 3}.tif": frames[f"f{n // 2}.tif"] for n in (0, 4, 6)}

    for result, _ in (run(frames=without("f1.tif")), run(None, named)):
        assert statuses(result)["A4"] == "not seen"
        assert listed(result["faults"]) == [fault for fault in truth if fault[0] != "A4"]


def test_counting_from_the_other_end_and_walking_back_down_the_second_row(run, truth):
    manifest = "file,cells,row,count_from\nf0.tif,A1..A3,N,right\nf3.tif,A7..A9,S,left\n"
    result, _ = run(manifest, without("f1.tif", "f2.tif"))
    north = sorted((cell, 47 - electrode, kind) for cell, electrode, kind in truth if cell <= "A3")
    south = sorted((f for f in truth if f[0] >= "A7"), key=lambda f: (-int(f[0][1]), f[1]))
    assert len({cell for cell, *_ in south}) > 1
    assert listed(result["faults"]) == north + south


def test_two_halves_of_a_cell_make_a_whole_if_its_electrodes_are_known(run, truth):
    def halves(frames):
        return {"l.tif": frames["f0.tif"][:, :210], "r.tif": frames["f0.tif"][:, 110:]}

    result, _ = run("file,cells,electrodes\nl.tif,A1..A3,46\nr.tif,A1..A3,46\n", halves)
    assert listed(result["faults"]) == [fault for fault in truth if fault[0] <= "A3"]
    assert result["summary"]["not_judged"] == 0
    result, _ = run("file,cells\nr.tif,A1..A3\n", lambda frames: without("l.tif")(halves(frames)))
    assert {fault["counted_from"] for fault in result["faults"]} == {"edge of the frame"}
    assert result["summary"]["not_judged"] == 3


def test_names_that_do_not_fit_a_frame_are_not_guessed(run):
    result, _ = run("file,cells\nf0.tif,A1 A2\n", without("f1.tif", "f2.tif", "f3.tif"))
    assert statuses(result)["A1"] == statuses(result)["A2"] == "not seen"
    assert "shows 3 cells, not 2" in result["frames"][0]["problem"]


def test_faults_are_new_persistent_cleared_or_not_rechecked(run, truth, mended):
    _, first = run(frames=without("f0.tif"))
    second, out = run(frames=without("f3.tif"), previous=first)
    expected = ["new" if cell < "A3" else "persistent" for cell, *_ in truth if cell <= "A7"]
    assert [fault["history"] for fault in second["faults"]] == expected and "new" in expected
    assert listed(second["not_rechecked"]) == [f for f in truth if f[0] > "A7"] != []
    third, _ = run(frames=lambda _: mended, previous=out)
    assert listed(third["cleared"]) == truth and third["summary"]["status"] == "clear"


def test_bad_and_empty_frames_never_read_as_clear(run, mended):
    sound = mended["f0.tif"][:224]  # without the sliver of a fourth cell, which is not judged
    result, _ = run(None, lambda _: {"a.tif": sound, "b.tif": b"broken", "c.tif": sound * 0})
    assert result["summary"]["status"] == "not_assessed" and result["summary"]["healthy"] == 3
    assert result["summary"]["detail"] == "1 frame could not be read. 1 frame showed no cells."
    result, _ = run(None, lambda _: {"c.tif": sound * 0})
    assert result["summary"]["headline"] == "No cells found"
    with pytest.raises(InputError, match=r"b\.tif"):
        run(None, lambda _: {"b.tif": b"broken"})


def test_uncalibrated_frames_show_no_degrees(run):
    _, out = run(frames=lambda frames: {n: (p * 300).astype(np.uint16) for n, p in frames.items()})
    text = (out / "report.html").read_text() + (out / "faults.csv").read_text()
    assert "°C" not in text and " K<" not in text and "relative" in text


def test_a_drained_cell_shifts_no_name(run):
    rng = np.random.default_rng(5)
    plant = scan_plant(rng)
    cells = lay_out(plant, 5, rng, faulty_share=1, nuisances=False)
    cells[1] = replace(cells[1], state="empty", faults=[])
    scenes = list(travel(paint_bank(plant, cells, rng, nuisances=False), 2, 2, rng))
    frames = {f"f{n}.tif": scene.frame.thermal for n, scene in enumerate(scenes)}
    result, _ = run("file,cells\nf0.tif,A1..A3\nf1.tif,A3..A5\n", lambda _: frames)
    assert statuses(result)["A2"] == "empty" and "1 cell is empty" in result["summary"]["detail"]
    assert listed(result["faults"]) == sorted(
        {(f"A{f.cell}", f.electrode, f.kind) for s in scenes for f in s.faults}
    )


@pytest.mark.parametrize("lost", range(3))
def test_a_cell_that_is_not_found_shifts_no_name(segmenter, scenes, lost):
    result = segmenter.segment(scenes[0].frame)
    sightings = [one for one in Sighting.all_of("f", "f", result, str) if one.cell.full_width]
    names = ["A1", "A2", "A3"]
    del sightings[lost]
    assert planned_names(sightings, names) == names[:lost] + names[lost + 1 :]
    assert planned_names(sightings[:1], names) is None


def test_corners_in_a_manifest_name_and_place_a_fixed_cameras_cells(run, truth, scenes):
    scene, lines = scenes[0], ["file,cell,electrodes,corners"]
    for number, cell in enumerate(scene.bank.cells[:3], 1):
        corners = np.array([(0, 0), (46, 0), (46, 1), (0, 1)]) * (1, scene.bank.plant.width)
        pixels = scene.camera.to_frame(corners + np.array([cell.left, cell.top])).ravel()
        lines.append(f"*.tif,A{number},46," + " ".join(f"{one:.0f}" for one in pixels))
    result, _ = run("\n".join(lines), lambda frames: {"cam_20270102_060000.tif": frames["f0.tif"]})
    assert listed(result["faults"]) == [fault for fault in truth if fault[0] <= "A3"]
    assert result["taken_at"] == "2027-01-02T06:00:00" and result["summary"]["not_judged"] == 0


@pytest.mark.filterwarnings("ignore:.*no names")
def test_time_stamped_names_do_not_double_the_faults(run, truth, mended):
    def stamped(day, others=None):
        return lambda frames: {
            f"2027010{day}_06000{n}.tif": one for n, one in enumerate((others or frames).values())
        }

    _, first = run(None, stamped(1))
    second, out = run(None, stamped(2), previous=first)
    assert second["summary"]["detail"] == f"0 new, {len(truth)} persistent, 0 cleared."
    third, out = run(None, stamped(3, mended), previous=out)
    assert third["summary"]["detail"] == f"0 new, 0 persistent, {len(truth)} cleared."
    fourth, _ = run(None, stamped(4), previous=out)
    assert {(f["first_seen"], f["scans"], f["returns"]) for f in fourth["faults"]} == {
        ("2027-01-01T06:00:00", 3, 1)
    }
    assert fourth["scans"] == 4 and fourth["worst_cells"][0]["returns"] >= 1 and not fourth["past"]


def table(pixels, delimiter):
    text = io.BytesIO()
    np.savetxt(text, pixels, "%.2f", delimiter)
    return text.getvalue()


def test_frames_in_subfolders_and_tables_are_judged_and_logs_are_not(run, truth):
    def mixed(frames):
        return {
            "north/f0.tif": frames["f0.tif"],
            "f1.csv": table(frames["f1.tif"], ","),
            "south/deep/f2.txt": table(frames["f2.tif"], "\t"),
            "f3.tif": frames["f3.tif"],
            "log.csv": b"time,x,y\n1,2,3\n4,5,6\n",
            "truth/faults.csv": b"file,cell\nf0.tif,1\n",
            "notes.txt": b"Crane 2, second shift",
        }

    result, _ = run("file,cells\nf0,A1..A3\nf1,A3..A5\nf2,A5..A7\nf3,A7..A9\n", mixed)
    assert listed(result["faults"]) == truth and result["summary"]["frames"] == 4
    assert not any(frame["problem"] for frame in result["frames"])


def test_a_folder_that_cannot_be_read_is_a_gap_unless_it_is_the_systems(run, mended, monkeypatch):
    def listing(folder, iterdir=Path.iterdir):
        if folder.name in ("lost+found", "locked"):
            raise PermissionError(13, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", listing)
    result, _ = run(frames=lambda _: mended | {"lost+found/x": b""})
    assert result["summary"]["status"] == "clear"
    with pytest.warns(match="locked: the folder cannot be read"):
        result, _ = run(frames=lambda _: mended | {"locked/x": b""})
    assert result["summary"]["detail"] == "1 folder could not be read."


def test_every_page_of_a_tiff_is_judged(run, truth):
    def stack(frames):
        file = io.BytesIO()
        tifffile.imwrite(file, np.array(list(frames.values())), photometric="minisblack")
        return {"pass.tif": file.getvalue()}

    result, _ = run("file,cells\npass.tif,A1..A9\n", stack)
    assert listed(result["faults"]) == truth and result["summary"]["not_judged"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("way", [1, -1])
def test_a_cranes_video_is_a_scan(tmp_path, segmenter, way):
    scenes = list(simulate_scan(7, 25, step=1 / 6, faulty_share=0.7))
    with VideoWriter(tmp_path / "A1-A7.mp4", 10, crf=20) as writer:
        for index, scene in enumerate(scenes[::way]):
            grey = np.clip((scene.frame.thermal - 15) * 3.5, 0, 255).astype(np.uint8)
            writer.write(grey * (index != 9))
    result = run_cells(tmp_path / "A1-A7.mp4", tmp_path / "run", model=segmenter)
    truth = {
        (f"A{f.cell if way > 0 else 8 - f.cell}", f.electrode, f.kind)
        for s in scenes
        for f in s.faults
    }
    assert listed(result["faults"]) == sorted(truth) and len(truth) > 3
    assert (
        result["summary"]["frames"],
        result["summary"]["cells"],
        result["summary"]["not_judged"],
    ) == (25, 7, 0)
    assert len(result["frames"]) <= 7
    assert {f"faults/{path.name}" for path in (tmp_path / "run/faults").iterdir()} == {
        f["picture"] for f in result["faults"]
    }


@pytest.mark.slow
def test_no_fault_is_cleared_and_no_cell_is_healthy_where_it_was_hidden_or_dropped(
    run, scenes, truth
):
    """The faults are all still there. Each trial covers one of them, and drops frames."""
    first, earlier = run()
    rng, bank = np.random.default_rng(0), scenes[0].bank
    for trial in range(12):
        name, electrode, _ = truth[rng.integers(len(truth))]
        cell, reach = bank.cells[int(name[1:]) - 1], rng.uniform(1.5, 7)
        dropped = set(rng.choice(4, rng.integers(3), replace=False).tolist())
        level, opacity = [(22, 1), (bank.plant.cloth_c, 1), (np.nan, 1), (45, 0.85)][trial % 4]
        frames = {}
        for index, scene in enumerate(scenes):
            x, y = scene.camera.to_plan()
            over = np.abs(x - cell.left - electrode + 0.5) < reach
            over &= np.abs(y - cell.top - bank.plant.width / 2) < bank.plant.spacing / 2
            seen = scene.frame.thermal
            if index not in dropped:
                frames[f"f{index}.tif"] = np.where(
                    over, seen + opacity * (level - seen), seen
                ).astype("f4")
        result, _ = run(frames=lambda _, frames=frames: frames, previous=earlier)
        shown = {f"A{2 * index + step}" for index in set(range(4)) - dropped for step in (1, 2, 3)}
        healthy = {cell for cell, status in statuses(result).items() if status == "healthy"}
        assert not result["cleared"] and healthy <= shown - {name}, trial
        assert len(result["not_rechecked"]) + len(result["faults"]) >= len(first["faults"])


def test_as_many_cells_as_names_but_with_a_gap_are_not_named(segmenter, scenes):
    result = segmenter.segment(scenes[0].frame)
    first, _, last = (one for one in Sighting.all_of("f", "f", result, str) if one.cell.full_width)
    assert planned_names([first, last], ["A1", "A2"]) is None
