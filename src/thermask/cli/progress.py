"""The one progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOG_EVERY_S = 10.0


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[..., None]]:
    """Yield `progress(done, total=None, note="")`, which is cheap enough to call for every frame.

    It draws a bar on a terminal's standard error. A log file gets a line every ten seconds.
    """
    with (_bar if sys.stderr.isatty() else _log_lines)(description) as progress:
        yield progress


@contextmanager
def _log_lines(description: str) -> Iterator[Callable[..., None]]:
    logged = time.monotonic()

    def progress(done: int, total: int | None = None, note: str = "") -> None:
        nonlocal logged
        if time.monotonic() - logged >= _LOG_EVERY_S:
            logged = time.monotonic()
            count = f"{done}/{total}" if total else done
            print(f"{description}: {count} {note}".rstrip(), file=sys.stderr)

    yield progress


@contextmanager
def _bar(description: str) -> Iterator[Callable[..., None]]:
    from rich import progress as rich
    from rich.console import Console

    with rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
        rich.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(description, total=None, note="")

        def progress(done: int, total: int | None = None, note: str = "") -> None:
            bar.update(task, completed=done, total=total, note=note)

        yield progress
