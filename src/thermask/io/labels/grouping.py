"""Labels meet their pictures, and pictures that belong together become clips."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from thermask.errors import InputError
from thermask.frame import Frame
from thermask.io.image import read_image
from thermask.io.labels.annotation import Annotation, Listing, without_suffix
from thermask.io.labels.clips import Clip, StillsClip, VideoClip
from thermask.io.labels.files import open_picture, subfolder
from thermask.io.labels.mask_folders import GAS_DB
from thermask.io.paths import is_video, list_stills
from thermask.io.video import read_video

_STILLS_FPS = 15.0
_LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)")
_TEST = r"(test|val|valid|validation)\d*"
_NOT_A_CLIP = re.compile(rf"{_TEST}|train\d*|default|images|imgs|frames|jpegimages", re.IGNORECASE)


def is_test_name(name: str) -> bool:
    return re.search(rf"(^|[-_. ]){_TEST}$", name, re.IGNORECASE) is not None


def group_clips(
    listing: Listing, folder: Path, fps: float | None, reading: dict[str, Any]
) -> tuple[list[Clip], dict[str, set[int]]]:
    """The clips that have labels, and by clip name the frames that are held out for testing."""
    by_folder: dict[Path, dict[str, Annotation]] = defaultdict(dict)
    for key, annotation in listing.annotations.items():
        by_folder[key.parent][key.name] = annotation
    clips: list[Clip] = []
    held_out: dict[str, set[int]] = {}
    for place, annotations in by_folder.items():
        root = listing.pictures if place.is_relative_to(listing.pictures) else folder
        name = place.relative_to(root).as_posix()
        options = {"fps": fps, "visible": _visible_twin(folder, name), **reading}
        found: list[tuple[Clip, dict[int, str]]]
        if video := None if place.is_dir() else _video_named(place):
            found = [_video_clip(name, video, annotations, options, listing.problems)]
        else:
            found = list(_stills_clips(name, place, annotations, options, listing))
        in_test_folder = any(re.fullmatch(_TEST, part.lower()) for part in Path(name).parts)
        for clip, stems in found:
            clips.append(clip)
            held_out[clip.name] = {
                index
                for index, stem in stems.items()
                if in_test_folder or place / stem in listing.held_out
            }
    return clips, held_out


def _video_named(key: Path) -> Path | None:
    beside = sorted(key.parent.iterdir()) if key.parent.is_dir() else []
    return next((path for path in beside if is_video(path) and without_suffix(path) == key), None)


def _visible_twin(folder: Path, name: str) -> Path | None:
    if (visible := subfolder(folder, "visible")) is None:
        return None
    return visible / name if (visible / name).is_dir() else _video_named(visible / name)


def _video_clip(
    name: str,
    video: Path,
    annotations: dict[str, Annotation],
    options: dict[str, Any],
    problems: list[InputError],
) -> tuple[Clip, dict[int, str]]:
    stems: dict[int, str] = {}
    for stem, annotation in annotations.items():
        number = _LAST_NUMBER.fullmatch(stem)
        if number is None:
            problems.append(InputError(annotation.path, "the name holds no frame number"))
        elif stems.setdefault(int(number[2]), stem) != stem:
            problems.append(InputError(annotation.path, f"frame {number[2]} is labelled twice"))
    by_number = {number: annotations[stem] for number, stem in stems.items()}
    return VideoClip(name, video, by_number, options), stems


def _stills_clips(
    name: str,
    place: Path,
    annotations: dict[str, Annotation],
    options: dict[str, Any],
    listing: Listing,
) -> Iterator[tuple[Clip, dict[int, str]]]:
    """A subfolder is one clip. In a flat folder, so are names alike but for their last number."""
    pictures = list_stills(place) if place.is_dir() else []
    by_stem = defaultdict(list)
    for picture in pictures:
        by_stem[picture.stem].append(picture.name)
    for stem, annotation in annotations.items():
        if len(by_stem[stem]) != 1:
            cause = (
                f"fits both {' and '.join(by_stem[stem])}" if by_stem[stem] else "has no picture"
            )
            listing.problems.append(InputError(annotation.path, cause))

    reading = {key: value for key, value in options.items() if key not in ("fps", "visible")}
    unrelated = listing.format == GAS_DB
    read: Callable[[Path], Frame] = partial(_read_gas_db if unrelated else read_image, **reading)
    flat = name == "." or _NOT_A_CLIP.fullmatch(place.name) is not None
    groups: dict[str, list[Path]] = defaultdict(list)
    for picture in pictures:
        number = None if unrelated else _LAST_NUMBER.fullmatch(picture.stem)
        series = f"{number[1]}#{number[3]}" if number else picture.stem
        groups[series if flat or unrelated else ""].append(picture)
    for members in groups.values():
        stems = {i: member.stem for i, member in enumerate(members) if member.stem in annotations}
        footage: Callable[[], Any] = partial(read_video, place, **options)
        clip_name = name
        if flat or unrelated:
            span = "..".join(dict.fromkeys([members[0].stem, members[-1].stem]))
            clip_name = (Path(name) / span).as_posix()
            footage = partial(_numbered_frames, members, read, options["fps"], options["visible"])
        if stems:
            labels = {index: annotations[stem] for index, stem in stems.items()}
            yield StillsClip(clip_name, tuple(members), labels, read, footage), stems


def _numbered_frames(
    pictures: list[Path], read: Callable[[Path], Frame], fps: float | None, visible: Path | None
) -> Iterator[Frame]:
    """Names give the frame numbers: exports often hold only the frames that were labelled."""
    numbers = [int(n[2]) if (n := _LAST_NUMBER.fullmatch(p.stem)) else 0 for p in pictures]
    if any(later <= earlier for earlier, later in pairwise(numbers)):
        numbers = list(range(len(pictures)))
    twins = {path.stem: path for path in list_stills(visible)} if visible else {}
    for picture, number in zip(pictures, numbers, strict=True):
        frame = replace(read(picture), time_s=(number - numbers[0]) / (fps or _STILLS_FPS))
        if twin := twins.get(picture.stem):
            frame = replace(frame, visible=np.asarray(open_picture(twin).convert("RGB")))
        yield frame


def _read_gas_db(path: Path, **reading: Any) -> Frame:
    """Gas-DB keeps the visible picture in R, G and B, and the thermal one in the alpha channel."""
    if path.suffix.lower() == ".png" and (picture := open_picture(path)).mode == "RGBA":
        pixels = np.asarray(picture)
        if pixels[..., 3].min() < 255:
            return Frame(pixels[..., 3].copy(), visible=pixels[..., :3].copy())
    return read_image(path, **reading)
