import json
import shutil

import numpy as np
import pytest
from PIL import Image

from thermask import Frame, PlumeSegmenter
from thermask.io.labels import IGNORE, read_dataset
from thermask.io.model_file import read_model
from thermask.plume.simulate import write_dataset
from thermask.plume.training.data.samples import GAS, UNSURE, Needs, make_samples
from thermask.plume.training.detector import backgrounds
from thermask.plume.training.labelled import labelled_data

BRIEFLY = ("--rounds", 1, "--steps", 2, "--batch", 2, "--jobs", 1)


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    """Three clips of 15 frames. Frames 8 and 12 are labelled: gas left, and no label right."""
    folder = tmp_path_factory.mktemp("labels") / "site"
    write_dataset(folder, clips=3, seconds=1, size=(160, 120), seed=3)
    mask = np.zeros((120, 160), np.uint8)
    mask[:, :80], mask[:, 120:] = 1, IGNORE
    for path in folder.glob("masks/*/*.png"):
        path.unlink()
        if int(path.stem) in (8, 12):
            Image.fromarray(mask).save(path)
    return folder


@pytest.fixture(scope="module")
def gas_db(tmp_path_factory, backdrop):
    folder = tmp_path_factory.mktemp("gas_db")
    for name in ("images", "labels"):
        (folder / name).mkdir()
    for number in range(4):
        thermal = backdrop[10 * number :, :160][:128].astype(np.uint8)
        picture = np.dstack([*[thermal[::-1]] * 3, thermal])
        Image.fromarray(picture).save(folder / f"images/{number}.png")
        Image.fromarray((thermal > 90).astype(np.uint8)).save(folder / f"labels/{number}.png")
    (folder / "train.txt").write_text("0\n1\n2\n")
    (folder / "test.txt").write_text("3\n")
    return folder


def test_only_labelled_frames_become_samples_and_clips_are_not_shared(labels):
    own = labelled_data(read_dataset(labels), "same", 0)
    learnt, held = (
        {maker.args[0].name for maker in part} for part in (own.lessons(0), own.held_out)
    )
    assert (len(learnt), len(held), learnt & held) == (2, 1, set())
    assert own.lessons(1) == []
    samples = make_samples(own.held_out, [0], Needs(), None)
    assert len(samples) == 2 * 3  # crops
    windows = np.concatenate([make() for make in own.windows])
    assert len(windows) >= 8 and (windows["truth"] == backgrounds.GAS).any()
    assert not samples["sourced"].any()
    targets = samples["targets"][:, :, 48]
    assert (targets[:, GAS, 10] == 255).all()
    assert (targets[:, GAS, 90:] == 0).all()
    assert (targets[:, UNSURE, -1] == 255).all()


@pytest.mark.slow
def test_labels_fine_tune_the_bundled_model(command, labels, tmp_path):
    out = tmp_path / "site.tmk"
    done = command("train", "plume", labels, "--out", out, "--clips", 1, *BRIEFLY)
    assert done.returncode == 0, done.stderr
    assert "held-out" in done.stdout
    manifest = read_model(out, "plume").manifest
    assert manifest["recipe"]["start_from"] == PlumeSegmenter.load().identity
    assert "site (4 labelled frames" in manifest["trained_on"]
    assert PlumeSegmenter.load(out).identity["name"] == "site"
    assert (tmp_path / "site-curves.png").exists()

    def scored(folder, *options):
        done = command("evaluate", "plume", folder, "--model", out, "--json", *options)
        return json.loads(done.stdout)

    test, train = scored(labels), scored(labels, "--split", "train")
    assert (len(test["clips"]), len(train["clips"])) == (1, 2)
    assert f"after: {test['pooled_iou']:.3f}" in done.stdout
    assert scored(shutil.copytree(labels, tmp_path / "moved"))["clips"] == test["clips"]


@pytest.mark.slow
def test_the_published_network_learns_from_stills_and_judges_them(
    command, gas_db, backdrop, tmp_path
):
    out, options = tmp_path / "stills.tmk", ("--clips", 0, *BRIEFLY)
    refused = command("train", "plume", gas_db, "--out", out, *options)
    assert refused.returncode != 0
    assert "--network mpps" in refused.stderr
    assert list(tmp_path.iterdir()) == []

    options += ("--network", "mpps-published", "--without", "maee")
    done = command("train", "plume", gas_db, "--out", out, *options)
    assert done.returncode == 0, done.stderr
    segmenter = PlumeSegmenter.load(out, threads=1)
    assert (segmenter.design.memory, segmenter.design.maee) == (False, False)
    (result,) = segmenter.segment([Frame(backdrop)])
    assert result.assessed
    assert result.mask.shape == backdrop.shape
    scored = json.loads(command("evaluate", "plume", gas_db, "--model", out, "--json").stdout)
    assert [clip["not_assessed"] for clip in scored["clips"]] == [0]  # its test.txt


@pytest.mark.slow
def test_the_papers_kind_of_data_is_voc_and_is_scored_on_its_own_list(command, tmp_path):
    data, saved = tmp_path / "voc", tmp_path / "masks"
    size = "--clips", 5, "--seconds", 0.2, "--width", 160, "--height", 120
    assert command("simulate", "plume", "--preset", "paper", "--out", data, *size).returncode == 0
    dataset = read_dataset(data)
    assert (dataset.format, len(dataset.clips), dataset.labelled_count) == ("PASCAL VOC", 5, 15)
    options = "--model", "mpps", "--raw", "--no-history", "--align", "same", "--save", saved
    done = command("evaluate", "plume", data, *options, "--json")
    scores, last = json.loads(done.stdout), dataset.clips[-1]
    assert [clip["clip"] for clip in scores["clips"]] == [last.name]
    frames, truths = zip(*last.frames(), strict=True)
    assert frames[0].visible.shape == (120, 160, 3)
    masks = np.array([Image.open(path) for path in sorted((saved / last.name).iterdir())]) > 0
    assert (saved / last.name / f"{last.pictures[0].stem}.png").exists()
    truths = np.array(truths) > 0
    assert scores["pooled_iou"] == pytest.approx((masks & truths).sum() / (masks | truths).sum())
