import json

import cv2
import numpy as np
import pytest
from pycocotools import mask as reference

from thermask.errors import InputError
from thermask.io.labels import read_dataset
from thermask.metrics import Overlap

CATEGORIES = [{"id": 7, "name": "busbar"}, {"id": 3, "name": "cloth"}]


def coco(names, annotations, shape=(24, 32)):
    images = [
        {"id": number, "file_name": name, "height": shape[0], "width": shape[1]}
        for number, name in enumerate(names)
    ]
    listed = [{"image_id": 0, "category_id": 3, **annotation} for annotation in annotations]
    return json.dumps({"images": images, "annotations": listed, "categories": CATEGORIES})


def read_one(folder, save, segmentation, shape):
    save("a.png", np.zeros(shape, np.uint8))
    save("labels.json", coco(["a.png"], [{"segmentation": segmentation}], shape))
    ((_, _, labels),) = read_dataset(folder).stills()
    return labels


@pytest.mark.parametrize("seed", range(10))
def test_packed_runs_equal_pycocotools(tmp_path, save, seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(2, 300, 2).tolist())
    mask = cv2.blur(random.random(shape), (1 + 4 * seed,) * 2) > 0.5
    packed = reference.encode(np.asfortranarray(mask, np.uint8))
    runs = {"size": packed["size"], "counts": packed["counts"].decode()}
    assert np.array_equal(read_one(tmp_path, save, runs, shape), mask)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
@pytest.mark.parametrize("seed", range(5))
def test_polygons_agree_with_pycocotools(tmp_path, save, seed):
    random = np.random.default_rng(seed)
    angles, radii = np.linspace(0, 6, 9), random.uniform(20, 70, 9)
    outline = [np.c_[60 + radii * np.cos(angles), 50 + radii * np.sin(angles)].ravel().tolist()]
    expected = reference.decode(reference.frPyObjects(outline, 100, 120))[..., 0] > 0
    assert Overlap.of(read_one(tmp_path, save, outline, (100, 120)) > 0, expected).iou > 0.98


def test_plain_runs_go_down_the_columns(tmp_path, save):
    labels = read_one(tmp_path, save, {"size": [2, 3], "counts": [1, 2, 3]}, (2, 3))
    assert labels.tolist() == [[0, 1, 0], [1, 0, 0]]


def test_subsets_boxes_and_pictures_with_nothing_on_them(tmp_path, save, truth):
    drawn = [
        {"segmentation": [[3, 2, 12, 2, 12, 10, 3, 10]]},
        {"segmentation": [], "bbox": [16, 12, 14, 8], "category_id": 7},
    ]
    for subset, annotations in {"train": drawn, "val": []}.items():
        save(f"images/{subset}/a.png")
        save(f"annotations/instances_{subset}.json", coco(["a.png"], annotations))
    train, test = read_dataset(tmp_path).split()
    assert (train.format, train.class_names) == ("COCO", ("background", "cloth", "busbar"))
    assert np.array_equal(next(train.stills())[2], truth)
    assert not next(test.stills())[2].any()


def test_each_fault_is_named(tmp_path, save):
    save("a.png")
    faults = [{"segmentation": {"size": [24, 32], "counts": [5, 10**12]}}, {"category_id": 9}]
    save("labels.json", coco(["a.png", "gone.png"], faults))
    with pytest.raises(InputError) as caught:
        read_dataset(tmp_path)
    for part in ("category 9 is not", "gone.png was not found", "a.png: an outline or mask"):
        assert part in str(caught.value)
