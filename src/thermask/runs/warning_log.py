"""The warnings of one run, kept for its record."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from thermask.errors import ThermaskWarning


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Yield a list that collects each distinct ThermaskWarning. They are shown at once as well.

    A run's record holds them even where the caller's filters would hide them.
    """
    messages: list[str] = []
    with warnings.catch_warnings():
        show = warnings.showwarning

        def record(message: Warning | str, category: type[Warning], *place: Any) -> None:
            if issubclass(category, ThermaskWarning):
                if str(message) in messages:
                    return
                messages.append(str(message))
            show(message, category, *place)

        warnings.simplefilter("always", ThermaskWarning)
        warnings.showwarning = record  # type: ignore[assignment]
        yield messages
