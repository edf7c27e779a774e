"""What the request log says of one request. It holds nothing that the client wrote."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from hmmhive.errors import InputError, OptionError
from hmmhive.service.errors import BusyError, TimeLimitError, UnavailableError
from hmmhive.service.queue import Search
from hmmhive.service.served import Served

_OUTCOMES = {
    "cancelled": (asyncio.CancelledError, GeneratorExit),
    "refused": (InputError, OptionError),
    "busy": (BusyError,),
    "unavailable": (UnavailableError,),
    "timeout": (TimeLimitError,),
    "failed": (BaseException,),
}


@dataclass
class Visit:
    """A context that lasts as long as the request, and then calls `on_end`."""

    door: str
    client: str
    on_end: Callable[["Visit"], None]
    database: str | None = None
    version: str | None = None
    queries: int = 0
    hits: int = 0
    outcome: str = "ok"  # else that of the first thing to go wrong
    _began: float = field(default_factory=time.monotonic)
    _searching: float | None = None

    def aim_at(self, served: Served) -> None:
        self.database, self.version = served.id, served.label

    def count(self, search: Search) -> None:
        """Call it once for each query, when that has ended."""
        ending = search._outcome
        self.aim_at(search.served)
        self.queries += 1
        if search.started is not None:
            self._searching = min(search.started, self._searching or search.started)
        if ending.cancelled() or not ending.done():
            self.fail(asyncio.CancelledError())
        elif error := ending.exception():
            self.fail(error)
        else:
            self.hits += len(ending.result())

    def fail(self, error: BaseException) -> None:
        if self.outcome == "ok":
            self.outcome = next(
                name for name, kinds in _OUTCOMES.items() if isinstance(error, kinds)
            )

    def fields(self) -> dict[str, object]:
        """`wait` lasts until the first query starts, and is a part of `duration`."""
        now = time.monotonic()
        names = ("client", "door", "database", "version", "queries", "hits")
        return {name: getattr(self, name) for name in names} | {
            "wait": round((self._searching or now) - self._began, 3) if self.queries else 0.0,
            "duration": round(now - self._began, 3),
            "outcome": self.outcome,
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is not None:
            self.fail(error)
        self.on_end(self)
