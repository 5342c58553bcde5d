"""Outputs appear whole or not at all, and replace nothing unasked."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from thermask.errors import InputError


def refuse_existing(target: Path) -> None:
    """Raise unless `target` is absent or an empty folder."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(target, "already exists; choose another name or remove it")


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    """A path with the target's name, in a hidden folder on the same file system."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        holder = Path(tempfile.mkdtemp(prefix=".thermask-", dir=target.parent))
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(target, f"cannot be written: {cause}") from error
    try:
        yield holder / target.name
    finally:
        shutil.rmtree(holder, ignore_errors=True)


@contextmanager
def new_file(target: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write; it becomes `target` if the block succeeds."""
    if target.is_dir():
        raise InputError(target, "is a folder; give the name of a new file")
    if not overwrite:
        refuse_existing(target)
    with _staging(target) as staged:
        yield staged
        if not overwrite:
            refuse_existing(target)
        staged.replace(target)


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder to fill; it becomes `target` if the block succeeds."""
    refuse_existing(target)
    final = target.resolve()
    if not final.exists():
        with _staging(final) as staged:
            staged.mkdir()
            yield staged
            refuse_existing(target)
            staged.rename(final)
        return
    # An empty folder is kept, not replaced: it may be a mount point, or where the user's shell is.
    inside = final.is_mount() or not os.access(final.parent, os.W_OK)
    with _staging(final / "out" if inside else final) as staged:
        staged.mkdir()
        yield staged
        if any(entry != staged.parent for entry in final.iterdir()):
            refuse_existing(target)
        for entry in list(staged.iterdir()):
            entry.rename(final / entry.name)
