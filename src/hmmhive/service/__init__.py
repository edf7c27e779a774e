"""The search service behind the daemon's socket and HTTP: one queue, on threads or on workers."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from hmmhive.cluster.settings import ClusterOptions, WorkerEvent
from hmmhive.database import Database
from hmmhive.service.backend import Backend, LocalBackend
from hmmhive.service.errors import BusyError, TimeLimitError, UnavailableError
from hmmhive.service.queue import Search
from hmmhive.service.served import Served
from hmmhive.service.service import Limits, Service

__all__ = [
    "BusyError",
    "ClusterOptions",
    "Limits",
    "Search",
    "Served",
    "Service",
    "TimeLimitError",
    "UnavailableError",
    "WorkerEvent",
    "open_service",
]


@asynccontextmanager
async def open_service(
    databases: Sequence[Served | Database],
    *,
    cpu: int | None = None,
    max_memory: int | str | None = None,
    limits: Limits | None = None,
    cluster: ClusterOptions | None = None,
    on_event: Callable[[WorkerEvent], None] = lambda _: None,
) -> AsyncIterator[Service]:
    """Search on this machine's threads or, given `cluster`, on the workers that dial in."""
    backend: Backend
    if cluster is None:
        backend = LocalBackend(cpu, max_memory)
    else:
        from hmmhive.service.workers import ClusterBackend

        backend = ClusterBackend(
            map(_opened, databases), cluster, on_event, lambda: service.status()
        )
    service = Service(databases, backend, limits or Limits())
    async with backend:
        try:
            yield service
        finally:
            await service.close()


def _opened(each: Served | Database) -> Database:
    return each.database if isinstance(each, Served) else each
