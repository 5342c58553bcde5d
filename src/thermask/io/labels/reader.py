"""Which format a folder of labels is in."""

from pathlib import Path
from typing import Any

from thermask.errors import InputError
from thermask.io.labels.annotation import Listing, read_json
from thermask.io.labels.clips import Clip, SimGasClip
from thermask.io.labels.coco import is_coco, read_coco
from thermask.io.labels.dataset import Dataset
from thermask.io.labels.files import files_under, subfolder
from thermask.io.labels.grouping import group_clips
from thermask.io.labels.labelme import is_labelme, read_labelme
from thermask.io.labels.mask_folders import find_mask_folders
from thermask.io.paths import is_hidden, is_video, natural_key

_FORMATS = "images/ with masks/, PASCAL VOC, CVAT, LabelMe, COCO, Gas-DB or SimGas"


def read_dataset(folder: str | Path, *, fps: float | None = None, **reading: Any) -> Dataset:
    """List the labelled data in `folder`. `fps` and `reading` are as for `read_video`.

    Pictures are read later, as they are needed: `Dataset.check` tries them all first.
    """
    folder = Path(folder)
    if not folder.is_dir():
        cause = "a data set is a folder; unpack an archive, or give the folder that holds the file"
        raise InputError(folder, cause if folder.exists() else "no such folder")
    folder = _unwrapped(folder)
    problems: list[InputError] = []
    if clips := _simgas_clips(folder, {"fps": fps, **reading}, problems):
        dataset = Dataset(folder, "SimGas", ("background", "gas"), True, tuple(clips))
    elif listing := find_mask_folders(folder) or _find_json(folder, problems):
        clips, held_out = group_clips(listing, folder, fps, reading)
        clips.sort(key=lambda clip: natural_key(clip.name))
        problems, names = listing.problems, listing.class_names
        dataset = Dataset(folder, listing.format, names, listing.named, tuple(clips), held_out)
    else:
        dataset = Dataset(folder, "", (), False, ())
    if problems:
        dataset.check(known=problems)
    if not dataset.clips:
        raise InputError(folder, f"no labels found; expected {_FORMATS}")
    return dataset


def _unwrapped(folder: Path) -> Path:
    """Archives often unpack to a folder in a folder, such as `VOCdevkit/VOC2012`."""
    entries = [path for path in folder.iterdir() if not is_hidden(path)]
    if len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink():
        inner = _unwrapped(entries[0])
        if subfolder(inner, "images", "JPEGImages", "train"):
            return inner
    return folder


def _simgas_clips(folder: Path, options: dict[str, Any], problems: list[InputError]) -> list[Clip]:
    videos = sorted(filter(is_video, folder.iterdir()), key=natural_key)
    scenes, truths = (
        {path.stem.removeprefix(prefix): path for path in videos if path.stem.startswith(prefix)}
        for prefix in ("simgasvid", "smoke_only")
    )
    for lone, twins, prefix in ((scenes, truths, "smoke_only"), (truths, scenes, "simgasvid")):
        for name in sorted(lone.keys() - twins.keys()):
            problems.append(InputError(lone[name], f"has no {prefix}{name} video beside it"))
    return [
        SimGasClip(name, scene, {}, options, truths[name])
        for name, scene in scenes.items()
        if name in truths
    ]


def _find_json(folder: Path, problems: list[InputError]) -> Listing | None:
    files = list(files_under(folder))
    sheets, cocos = [], {}
    for path in files:
        if path.suffix.lower() != ".json":
            continue
        try:
            content = read_json(path)
        except InputError as problem:
            problems.append(problem)
            continue
        if is_labelme(content):
            sheets.append(path)
        elif is_coco(content):
            cocos[path] = content
    if sheets:  # the source, where a COCO file was converted from them
        return read_labelme(folder, sheets, files, problems)
    return read_coco(folder, cocos, files, problems) if cocos else None
