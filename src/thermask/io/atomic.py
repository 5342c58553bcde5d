"""Outputs appear whole or not at all, and replace nothing unasked."""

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
    target.parent.mkdir(parents=True, exist_ok=True)
    holder = Path(tempfile.mkdtemp(prefix=".thermask-", dir=target.parent))
    try:
        yield holder / target.name
    finally:
        shutil.rmtree(holder, ignore_errors=True)


@contextmanager
def new_file(target: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write; it becomes `target` if the block succeeds."""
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
    with _staging(final) as staged:
        staged.mkdir()
        yield staged
        refuse_existing(target)
        if final.exists():
            final.rmdir()
        staged.rename(final)
