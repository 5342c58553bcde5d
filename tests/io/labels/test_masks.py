import cv2
import numpy as np
import pytest
from PIL import Image

from thermask.errors import InputError, ThermaskWarning
from thermask.io.labels import IGNORE, read_dataset

VOC_COLOURS = np.zeros((256, 3), np.uint8)
VOC_COLOURS[[1, 2, 255]] = (128, 0, 0), (0, 128, 0), (224, 224, 192)


def with_palette(indices, colours=VOC_COLOURS):
    picture = Image.fromarray(indices)
    picture.putpalette(colours.tobytes())
    return picture


def labels_of(folder):
    return {name: labels for name, _, labels in read_dataset(folder).stills()}


def clear_layer(mask, colour):
    return np.dstack([np.full((*mask.shape, 3), colour, np.uint8), mask * np.uint8(255)])


@pytest.mark.parametrize(
    "encode",
    [
        lambda mask: mask,
        lambda mask: mask * np.uint8(1),
        lambda mask: mask * np.uint8(255),
        lambda mask: mask * np.uint8(38),
        lambda mask: mask * np.uint16(65535),
        lambda mask: with_palette(mask * np.uint8(255)),
        lambda mask: mask[..., None] * np.uint8([255, 255, 255]),
        lambda mask: mask[..., None] * np.uint8([255, 0, 0]),
        lambda mask: clear_layer(mask, 0),
        lambda mask: clear_layer(mask, (0, 90, 255)),
    ],
)
def test_binary_masks_however_saved(tmp_path, save, truth, encode):
    for name, mask in {"a": truth > 0, "empty": truth > 9}.items():
        save(f"images/{name}.png")
        save(f"masks/{name}.png", encode(mask))
    labels = labels_of(tmp_path)
    assert np.array_equal(labels["a"], truth > 0)
    assert labels["a"].dtype == np.uint8 and not labels["empty"].any()
    assert read_dataset(tmp_path).class_names == ("background", "foreground")


def test_jpeg_mask_is_binary(tmp_path, save):
    disc = cv2.circle(np.zeros((24, 32), np.uint8), (15, 12), 9, 255, -1)
    save("images/a.png")
    save("masks/a.jpg", disc)
    assert np.array_equal(labels_of(tmp_path)["a"], disc > 0)


@pytest.mark.parametrize("encode", [with_palette, np.asarray, lambda labels: VOC_COLOURS[labels]])
def test_voc_keeps_255_as_ignore_even_in_a_mask_with_nothing_else(tmp_path, save, truth, encode):
    truth[0] = IGNORE
    border_only = np.where(truth == IGNORE, truth, 0)
    for name, labels in {"a": truth, "b": border_only}.items():
        save(f"VOC2012/JPEGImages/{name}.jpg")
        save(f"VOC2012/SegmentationClass/{name}.png", encode(labels))
    save("VOC2012/JPEGImages/unlabelled.jpg")
    dataset, labels = read_dataset(tmp_path), labels_of(tmp_path)
    assert (dataset.format, dataset.named) == ("PASCAL VOC", False)
    assert dataset.class_names == ("background", "class 1", "class 2")
    assert labels.keys() == {"a", "b"}
    assert np.array_equal(labels["a"], truth) and np.array_equal(labels["b"], border_only)


@pytest.mark.parametrize(
    "text",
    [
        "background\ncloth\nbusbar\n",
        "cloth\nbusbar",
        "\ufeff_background_\r\ncloth \r\n\r\nbusbar\r\n",
        "__ignore__\n_background_\ncloth\nbusbar\n",
    ],
)
def test_class_names_from_a_list(tmp_path, save, truth, text):
    save("images/a.png")
    save("masks/a_mask.png", truth)
    save("classes.txt", text)
    assert read_dataset(tmp_path).class_names == ("background", "cloth", "busbar")
    assert np.array_equal(labels_of(tmp_path)["a"], truth)


@pytest.mark.parametrize("kind", ["rgb", "palette", "index"])
def test_cvat_export_whose_background_is_neither_first_nor_black(tmp_path, save, truth, kind):
    lines = "# label:color_rgb:parts:actions", "anode:250,50,83::", "background:0,128,0::"
    save("labelmap.txt", "\n".join([*lines, "gas: cold:61,61,245::"]))
    colours = np.uint8([(250, 50, 83), (0, 128, 0), (61, 61, 245)])
    indices = np.uint8([1, 0, 2])[truth]
    masks = {"rgb": colours[indices], "palette": with_palette(indices, colours), "index": indices}
    save("JPEGImages/frame_000000.PNG")
    save("SegmentationClass/frame_000000.png", masks[kind])
    dataset = read_dataset(tmp_path)
    assert (dataset.format, dataset.class_names) == ("CVAT", ("background", "anode", "gas: cold"))
    assert np.array_equal(labels_of(tmp_path)["frame_000000"], truth)


def test_a_binary_mask_among_class_masks_is_pointed_out(tmp_path, save, truth):
    for name, mask in {"a": truth, "b": truth > 0}.items():
        save(f"images/{name}.png")
        save(f"masks/{name}.png", mask)
    with pytest.warns(ThermaskWarning, match=r"b\.png: holds only 0 and 255"):
        assert labels_of(tmp_path)["b"].max() == IGNORE


def test_shades_that_name_no_class_are_refused(tmp_path, save, truth):
    save("images/a.png")
    save("masks/a.png", truth * np.uint8(85))
    with pytest.raises(InputError, match=r"a\.png: value 85, 170 is no known class.*labelmap"):
        read_dataset(tmp_path)
    save("labelmap.txt", "cloth:85,85,85::\nbusbar:170,170,170::")
    assert np.array_equal(labels_of(tmp_path)["a"], truth)


def test_gas_db_has_thermal_in_alpha_and_its_own_split(tmp_path, save, truth):
    rgba = np.random.default_rng(1).integers(0, 256, (24, 32, 4), np.uint8)
    for number in range(4):
        save(f"images/{number}.png", rgba)
        save(f"labels/{number}.png", np.minimum(truth, 1))
    save("train.txt", "0\n2\n3\n")
    save("test.txt", "1.png\r\n")
    train, test = read_dataset(tmp_path).split()
    assert (train.format, [clip.name for clip in train.clips]) == ("Gas-DB", ["0", "2", "3"])
    ((frame, labels),) = test.clips[0].frames()
    assert np.array_equal(frame.thermal, rgba[..., 3])
    assert np.array_equal(frame.visible, rgba[..., :3])
    assert np.array_equal(labels, truth > 0)
