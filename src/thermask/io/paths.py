"""What a path holds, going by its name, and the order in which people expect names."""

import re
from pathlib import Path

PICTURE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp", ".fff"}
    | {".npy", ".npz"}
)
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".xlsx"})
VIDEO_SUFFIXES = frozenset(
    {".264", ".3gp", ".asf", ".avi", ".csq", ".dav", ".flv", ".gif", ".h264", ".h265", ".hevc"}
    | {".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".mxf", ".ogv", ".seq", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)


def is_hidden(path: Path) -> bool:
    """Whether the system or an office program left it there: `.DS_Store`, `._a.png`, `~$a.xlsx`."""
    return path.name.startswith((".", "~$")) or path.name in ("__MACOSX", "@eaDir")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not is_hidden(path)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and not is_hidden(path)


def is_still(path: Path) -> bool:
    """A picture, radiometric file, array or table. A TIFF or an array may hold many pages."""
    return is_table(path) or (path.suffix.lower() in PICTURE_SUFFIXES and not is_hidden(path))


def is_stray(path: Path) -> bool:
    """Whether a file is neither video nor still, like `Thumbs.db` or `notes.txt`."""
    return not (is_video(path) or is_still(path))


def natural_key(path: Path | str) -> tuple[list[str | int], str]:
    """Sorts `2.png` before `10.png`, whatever the case."""
    parts = re.split(r"(\d+)", str(path).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], str(path)


def list_stills(folder: Path) -> list[Path]:
    """The stills directly in `folder`, in natural order.

    Tables count only where they outnumber the pictures: a few beside the frames are logs.
    """
    stills = [path for path in folder.iterdir() if is_still(path) and not path.is_dir()]
    tables = [path for path in stills if is_table(path)]
    pictures = [path for path in stills if not is_table(path)]
    chosen = tables if len(tables) > len(pictures) else pictures
    return sorted(chosen, key=lambda path: natural_key(path.name))
