"""Decoding and encoding on a second core, while the caller works on the frame between them."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import TypeVar

import cv2

from thermask.io.notes import hold_warnings, issue

T = TypeVar("T")


class SideThread:
    """Runs one call at a time. Its errors and our warnings reach whoever asks for its result.

    Batch workers and live cameras, which fill the cores themselves, keep OpenCV to one thread.
    Then no thread is started here either, and a call runs when its result is asked for.
    """

    def __init__(self) -> None:
        self._held: list[str] = []
        self._pool = ThreadPoolExecutor(1, "thermask", hold_warnings, (self._held,))

    def start(self, call: Callable[[], T]) -> Callable[[], T]:
        """Return the function that waits for the result. Call it once, before the next `start`."""

        def result() -> T:
            try:
                return future.result()
            finally:
                while self._held:
                    issue(self._held.pop(0))

        if cv2.getNumThreads() > 1:
            with suppress(RuntimeError):  # Python takes no more work once its main thread has ended
                future = self._pool.submit(call)
                return result
        return call

    def close(self) -> None:
        """Wait for the call under way, and end the thread."""
        self._pool.shutdown()


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of them None, each made while the one before is in use."""
    with closing(SideThread()) as thread:
        item = next(items, None)
        while item is not None:
            coming = thread.start(lambda: next(items, None))
            yield item
            item = coming()
