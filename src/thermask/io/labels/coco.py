"""COCO: polygons and run-length masks for many pictures in one JSON file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np
from pydantic import BaseModel
from skimage.draw import polygon

from thermask.errors import InputError
from thermask.io.labels.annotation import (
    Annotation,
    ClassName,
    Coordinate,
    Listing,
    Shape,
    check_size,
    validated,
    without_suffix,
)
from thermask.io.labels.classes import Classes
from thermask.io.labels.files import subfolder
from thermask.io.labels.grouping import is_test_name
from thermask.io.paths import is_still


class _Runs(BaseModel):
    size: tuple[int, int]
    counts: list[int] | str


class _Instance(BaseModel):
    image_id: int | str
    category_id: int
    segmentation: list[list[Coordinate]] | list[Coordinate] | _Runs | None = None
    bbox: list[Coordinate] | None = None


class _Picture(BaseModel):
    id: int | str
    file_name: str
    height: int | None = None
    width: int | None = None


class _Category(BaseModel):
    id: int
    name: ClassName


class _File(BaseModel):
    images: list[_Picture]
    annotations: list[_Instance]
    categories: list[_Category]


def is_coco(content: object) -> bool:
    return isinstance(content, dict) and {"images", "annotations", "categories"} <= content.keys()


def read_coco(
    folder: Path, contents: Mapping[Path, object], files: Iterable[Path], problems: list[InputError]
) -> Listing:
    """The labels in the COCO files `contents`, for the pictures among `files`."""
    listing = Listing("COCO", subfolder(folder, "images") or folder, problems=problems)
    by_name = defaultdict(list)
    for path in filter(is_still, files):
        by_name[path.stem].append(without_suffix(path))
    parsed = {}
    for path, content in contents.items():
        try:
            parsed[path] = validated(path, content, _File)
        except InputError as problem:
            problems.append(problem)
    categories = sorted(
        (c for file in parsed.values() for c in file.categories), key=lambda c: c.id
    )
    classes = Classes((category.name for category in categories), folder)
    listing.class_names = classes.names

    for path, file in parsed.items():
        numbers = {category.id: classes.number(category.name) for category in file.categories}
        drawn: dict[str, list[tuple[int, _Instance]]] = {str(p.id): [] for p in file.images}
        if len(drawn) < len(file.images):
            problems.append(InputError(path, "two pictures have the same id"))
        for instance in file.annotations:
            if instance.category_id not in numbers:
                problems.append(InputError(path, f"category {instance.category_id} is not listed"))
            elif str(instance.image_id) not in drawn:
                problems.append(InputError(path, f"picture {instance.image_id} is not listed"))
            else:
                drawn[str(instance.image_id)].append((numbers[instance.category_id], instance))
        for picture in file.images:
            name = PureWindowsPath(picture.file_name)
            keys = _best_matches(name, by_name.get(name.stem, []), path)
            if len(keys) != 1:
                cause = "is in several folders" if keys else "was not found"
                problems.append(InputError(path, f"the picture {picture.file_name} {cause}"))
                continue
            draw = partial(_draw, path, picture, drawn[str(picture.id)])
            listing.add(keys[0], Annotation(path, draw))
            if is_test_name(path.stem):
                listing.held_out.add(keys[0])
    return listing


def _best_matches(name: PureWindowsPath, keys: list[Path], file: Path) -> list[Path]:
    """Of pictures with the right name, those whose folders agree best with the JSON file."""

    def agreement(key: Path) -> tuple[int, bool, bool]:
        folders = zip(key.parent.parts[::-1], name.parent.parts[::-1], strict=False)
        same = sum(ours == theirs for ours, theirs in folders)
        return same, key.parent == file.parent, file.stem.endswith(key.parent.name)

    best = max(map(agreement, keys), default=None)
    return list({key for key in keys if agreement(key) == best})


def _draw(
    path: Path, picture: _Picture, instances: list[tuple[int, _Instance]], shape: Shape
) -> np.ndarray:
    if picture.height and picture.width:
        check_size(path, (picture.height, picture.width), shape, f"{picture.file_name}: ")
    labels = np.zeros(shape, np.uint8)
    try:
        for number, instance in instances:
            if isinstance(instance.segmentation, _Runs):
                labels[_decode(instance.segmentation, shape)] = number
                continue
            for outline in _outlines(instance):
                xs, ys = np.reshape(outline, (-1, 2)).T - 0.5  # COCO counts from pixel corners
                labels[polygon(ys, xs, shape)] = number
    except ValueError as error:
        raise InputError(path, f"{picture.file_name}: an outline or mask is damaged") from error
    return labels


def _outlines(instance: _Instance) -> list:
    """The polygons; or the box, which is all that labelling tools export of a rectangle."""
    given = instance.segmentation
    if isinstance(given, list) and any(given):
        return list(filter(None, given)) if isinstance(given[0], list) else [given]
    x, y, width, height = instance.bbox or []
    return [[x, y, x + width, y, x + width, y + height, x, y + height]]


def _decode(runs: _Runs, shape: Shape) -> np.ndarray:
    """Runs go down the columns, and start with background."""
    counts = _unpack(runs.counts) if isinstance(runs.counts, str) else runs.counts
    if runs.size != shape or sum(counts) != shape[0] * shape[1] or min(counts) < 0:
        raise ValueError("the runs do not cover the picture")
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(shape[::-1]).T


def _unpack(text: str) -> list[int]:
    """Signed numbers in groups of five bits, each relative to the run two back from the fourth."""
    counts: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - ord("0")
        value |= (group & 0x1F) << shift
        shift += 5
        if shift > 40:
            raise ValueError("a run is longer than any picture")
        if not group & 0x20:
            value -= (1 << shift) if group & 0x10 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
