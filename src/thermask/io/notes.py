"""Warnings about one input, each given once."""

import warnings
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path

from thermask.errors import ThermaskWarning

_held: ContextVar[list[str] | None] = ContextVar("held_warnings", default=None)


def hold_warnings(held: list[str]) -> None:
    """From now on, this thread's warnings go into `held`, for another thread to issue."""
    _held.set(held)


def issue(message: str) -> None:
    if (held := _held.get()) is None:
        warnings.warn(message, ThermaskWarning, stacklevel=3)
    else:
        held.append(message)


class Notes:
    """Call it with a cause. New ones go to `sink`, by default as a `ThermaskWarning`."""

    def __init__(self, source: str | Path, sink: Callable[[str], None] | None = None) -> None:
        self.source = source
        self.messages: list[str] = []
        self.is_damaged = self.is_cut_short = False
        self._sink = sink or issue

    def __call__(self, cause: str) -> None:
        message = f"{self.source}: {cause}"
        if message not in self.messages:
            self.messages.append(message)
            self._sink(message)

    def damage(self, cause: str, *, cut_short: bool = False) -> None:
        """Warn that frames were lost: somewhere, or all from some point on."""
        self.is_damaged, self.is_cut_short = True, self.is_cut_short or cut_short
        self(cause)
