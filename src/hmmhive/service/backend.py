"""Where a pass over a database runs, and the plain case: this machine's threads."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from hmmhive.database import Database
from hmmhive.engine.compare import Engine
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.service.work import CLASSES

MAX_PASSES = 16  # of one size class, under way at once

_PROGRESS_SECONDS = 0.2


class Backend(ABC):
    @abstractmethod
    async def compare(
        self,
        queries: Sequence[Query],
        database: Database,
        request: Request,
        progress: Callable[[float], None],
        priority: int,
    ) -> list[list[bytes]]:
        """For each query, partial results that cover the database once. Cancelling stops it."""

    async def add(self, databases: Sequence[Database]) -> None:  # noqa: B027
        """Get ready to search these too, or raise."""

    def keep(self, databases: Sequence[Database]) -> None:  # noqa: B027
        """No others will be searched."""

    @abstractmethod
    def status(self) -> dict[str, Any]:
        """The keys threads, workers and shards of the service's status."""

    def problem(self) -> str | None:
        """Why a search might not be answered now."""
        return None

    def dismiss_workers(self) -> None:  # noqa: B027
        """Have workers exit when this closes, instead of waiting for a restart."""

    async def __aenter__(self) -> Self:
        return self

    @abstractmethod
    async def __aexit__(self, *_: object) -> None: ...


class LocalBackend(Backend):
    def __init__(self, cpu: int | None, max_memory: int | str | None) -> None:
        self._engine = Engine(cpu, max_memory)
        self._waiters = ThreadPoolExecutor(2 * MAX_PASSES * CLASSES, "hmmhive-wait")

    async def compare(
        self,
        queries: Sequence[Query],
        database: Database,
        request: Request,
        progress: Callable[[float], None],
        priority: int,
    ) -> list[list[bytes]]:
        loop = asyncio.get_running_loop()
        comparison = self._engine.start(queries, database, request, priority=priority)
        try:
            while not await loop.run_in_executor(self._waiters, comparison.wait, _PROGRESS_SECONDS):
                progress(comparison.progress)
        except asyncio.CancelledError:
            comparison.cancel()
            raise
        return [[partial] for partial in comparison.partials()]

    def status(self) -> dict[str, Any]:
        return {"threads": self._engine.threads, "workers": [], "shards": []}

    async def __aexit__(self, *_: object) -> None:
        self._engine.close()
        self._waiters.shutdown()
