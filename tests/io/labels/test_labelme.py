import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from thermask.errors import InputError
from thermask.io.labels import IGNORE, read_dataset


def sheet(*shapes, picture="a.png", size=(24, 32)):
    keys = ("label", "shape_type", "points", "mask")
    listed = [dict(zip(keys, shape, strict=False)) for shape in shapes]
    return json.dumps(
        {"shapes": listed, "imagePath": picture, "imageHeight": size[0], "imageWidth": size[1]}
    )


def png_of(mask):
    buffer = io.BytesIO()
    Image.fromarray(mask).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


CORNERS = [[3, 2], [11, 2], [11, 9], [3, 9]]


@pytest.mark.parametrize(
    "shape",
    [
        ("rectangle", [[3, 2], [11, 9]]),
        ("rectangle", [[11.2, 2.4], [3.1, 9.3]]),
        ("rectangle", CORNERS),
        ("rotation", CORNERS),
        ("polygon", CORNERS),
        (None, CORNERS),
        ("mask", [[3, 2], [11, 9]], png_of(np.ones((8, 9), np.uint8))),
    ],
)
def test_every_way_to_draw_a_box(tmp_path, save, truth, shape):
    save("a.png")
    save("a.json", sheet(("gas", *shape)))
    ((_, _, labels),) = read_dataset(tmp_path).stills()
    assert np.array_equal(labels, truth == 1)


def test_circle_has_its_area(tmp_path, save):
    save("a.png", np.zeros((100, 100), np.uint8))
    save("a.json", sheet(("gas", "circle", [[50, 50], [74, 82]]), size=(100, 100)))
    ((_, _, labels),) = read_dataset(tmp_path).stills()
    assert labels.sum() == pytest.approx(np.pi * 40**2, rel=0.03)


def test_names_order_ignore_and_a_windows_path(tmp_path, save):
    whole, corner = [[0, 0], [31, 23]], [[0, 0], [3, 3]]
    shapes = ("Cloth", "rectangle", whole), ("busbar", "rectangle", CORNERS)
    save("images/a.png")
    save("images/b.png")
    save("images/no_labels.png")
    save("labels/first.json", sheet(*shapes, picture="..\\images\\a.png"))
    save(
        "labels/b.json", sheet(("cloth ", "rectangle", whole), ("__ignore__", "rectangle", corner))
    )
    save("classes.txt", "cloth\nbusbar")
    dataset = read_dataset(tmp_path)
    labels = {name: labels for name, _, labels in dataset.stills()}
    assert dataset.class_names == ("background", "cloth", "busbar")
    assert labels.keys() == {"a", "b"}
    assert (labels["a"][5, 5], labels["a"][20, 20]) == (2, 1)
    assert (labels["b"][0, 0], labels["b"][20, 20]) == (IGNORE, 1)


def test_each_bad_file_is_named(tmp_path, save):
    sheets = {
        "good": sheet(),
        "cut": sheet()[:20],
        "line": sheet(("gas", "line", [[0, 0], [5, 5]])),
        "nameless": sheet((" ", "polygon", CORNERS)),
        "three": sheet(("gas", "rectangle", CORNERS[:3])),
        "resized": sheet(size=(48, 64)),
    }
    for name, text in sheets.items():
        save(f"{name}.png")
        save(f"{name}.json", text)
    save("orphan.json", sheet(picture="gone.png"))
    with pytest.raises(InputError) as caught:
        read_dataset(tmp_path)
    message = caught.value.cause
    assert message.startswith("6 bad files") and "good" not in message
    assert "cut.json: not valid JSON" in message and "'line' is not a known shape" in message
    assert "cannot have 3 points" in message and "orphan.json: has no picture" in message
    assert "resized.json: labels are 64x48 but the picture is 32x24" in message
