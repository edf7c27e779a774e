"""Spread the reading of input over threads, keeping its order and bounding its memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")

MOST_THREADS = 16  # more would only wait for the disk


class Helpers:
    """Threads for calls that release the GIL. With none, the caller does the work."""

    def __init__(self, threads: int = 0) -> None:
        self.threads = min(threads, MOST_THREADS)
        self._pool: ThreadPoolExecutor | None = None
        if self.threads > 0:
            from concurrent import futures

            self._pool = futures.ThreadPoolExecutor(self.threads, "hmmhive-read")

    def start(self, call: Callable[[], T]) -> Callable[[], T]:
        """What it returns waits for the call's result."""
        if self._pool:
            return self._pool.submit(call).result
        result = call()
        return lambda: result

    def in_order(self, calls: Iterable[Callable[[], T]], ahead: int | None = None) -> Iterator[T]:
        """Their results. If `calls` fails, the results of those before still come first."""
        most = ahead if ahead is not None and self.threads else 2 * self.threads
        waiting: deque[Callable[[], T]] = deque()
        remaining = iter(calls)
        while True:
            try:
                call = next(remaining, None)
            except Exception:
                yield from (result() for result in waiting)
                raise
            if call is None:
                break
            waiting.append(self.start(call))
            if len(waiting) > most:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


ALONE = Helpers()
