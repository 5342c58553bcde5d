"""Data sets with a folder of masks beside one of pictures: plain, PASCAL VOC, CVAT and Gas-DB."""

import re
from pathlib import Path

from thermask.errors import InputError
from thermask.io.labels.annotation import Listing, without_suffix
from thermask.io.labels.classes import read_lines
from thermask.io.labels.files import files_under, subfolder
from thermask.io.labels.masks import add_masks
from thermask.io.paths import PICTURE_SUFFIXES, is_still

GAS_DB = "Gas-DB"
_MASK_SUFFIXES = {".png", ".bmp", ".tif", ".tiff", ".gif", ".jpg", ".jpeg", ".pgm", ".webp"}
_MASK_TAG = re.compile(r"[-_. ](mask|label|labels|gt|seg)$", re.IGNORECASE)
_SUBSETS = ("train", "val", "valid", "test")


def find_mask_folders(folder: Path) -> Listing | None:
    """The data set in `folder`, or in its `train`, `val` and `test` subfolders, if it has masks."""
    parts = [part for name in _SUBSETS if (part := subfolder(folder, name))]
    masks: dict[Path, Path] = {}
    listing = None
    for part in [folder] if _mask_folder(folder) else parts:
        if (mask_folder := _mask_folder(part)) is None:
            continue
        pictures = subfolder(part, "JPEGImages", "images", "imgs", "frames")
        if pictures is None:
            hint = "put the pictures in images/ or JPEGImages/ (in CVAT, export with Save images)"
            raise InputError(part, f"there are masks but no pictures; {hint}")
        listing = listing or Listing(_format(folder, mask_folder), pictures)
        if part != folder:
            listing.pictures = folder
        keys = {without_suffix(path) for path in files_under(pictures)}
        for mask in filter(_is_mask, files_under(mask_folder)):
            masks[mask] = _key(pictures / mask.relative_to(mask_folder), keys)
    if listing is not None:
        add_masks(listing, folder, masks)
        listing.held_out = _held_out(folder, listing)
    return listing


def _is_mask(path: Path) -> bool:
    return path.suffix.lower() in _MASK_SUFFIXES


def _mask_folder(folder: Path) -> Path | None:
    for name in ("SegmentationClass", "masks", "labels", "annotations"):
        if (found := subfolder(folder, name)) and any(map(_is_mask, files_under(found))):
            return found
    return None


def _format(folder: Path, masks: Path) -> str:
    if masks.name.casefold() == "segmentationclass":
        return "CVAT" if (folder / "labelmap.txt").is_file() else "PASCAL VOC"
    is_gas_db = masks.name.casefold() == "labels" and any(
        (folder / f"{subset}.txt").is_file() for subset in _SUBSETS
    )
    return GAS_DB if is_gas_db else "images and masks"


def _key(mask: Path, pictures: set[Path]) -> Path:
    """The picture `a.tif` may have the mask `a.png`, `a_mask.png` or `a.tif.png`."""
    exact = without_suffix(mask)
    if exact in pictures:
        return exact
    if is_still(exact):
        return without_suffix(exact)
    return exact.with_name(_MASK_TAG.sub("", exact.name) or exact.name)


def _held_out(folder: Path, listing: Listing) -> set[Path]:
    """The labelled pictures in the data set's test and validation lists."""
    held_out = set()
    for place in (folder, folder / "ImageSets" / "Segmentation"):
        for path in place.glob("*.txt"):
            if path.stem.casefold() not in ("test", "val", "valid", "validation"):
                continue
            for line in read_lines(path):
                name = Path(line.strip('"').replace("\\", "/"))
                name = without_suffix(name) if name.suffix.lower() in PICTURE_SUFFIXES else name
                places = {listing.pictures / name, folder / name}
                held_out |= places & listing.annotations.keys()
    return held_out
