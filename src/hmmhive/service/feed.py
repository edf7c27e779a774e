"""Feed the many queries of one client to the queue: a few passes' worth at a time, patiently."""

import asyncio
import time
from collections.abc import Hashable
from typing import Self

from hmmhive.database import Database
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.service.errors import BusyError, UnavailableError
from hmmhive.service.queue import Search
from hmmhive.service.service import Service

QUERIES_IN_QUEUE = 128  # of one feed at a time: two full passes


class Feed:
    """Outlasts a full queue, and for `patience` seconds an absence of workers.

    As a context, it logs its searches as one HTTP request.
    """

    def __init__(
        self, service: Service, request: Request, client: str, many: bool, patience: float
    ) -> None:
        self.searches: dict[Hashable, Search] = {}  # by key, while in the service
        self.unanswered = 0  # its owner counts them, so that those not yet fed show as waiting
        self._service, self._request, self._patience = service, request, patience
        # A client has two turns, so that its own long jobs do not hold up its single searches.
        self._turn = (client, many)
        self._visit = service.visit("http", client)

    def __enter__(self) -> Self:
        self._service.backlogs.add(self._backlog)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._service.backlogs.remove(self._backlog)
        for search in self.searches.values():  # they are being cancelled
            search.cancel()
            self._visit.count(search)
        if self._visit.queries:
            self._visit.__exit__(_, error, __)

    @property
    def progress(self) -> float:
        """How many queries' worth is done of those in the service."""
        return sum(search.progress for search in self.searches.values())

    def _backlog(self) -> int:
        return max(0, self.unanswered - len(self.searches))

    async def search(self, key: Hashable, query: Query, database: Database) -> Result:
        deadline, search = None, None
        try:
            while True:
                try:
                    search = self._service.submit(query, database, self._request, client=self._turn)
                    self.searches[key] = search
                    return await search
                except BusyError:
                    deadline = None
                except UnavailableError:
                    deadline = deadline or time.monotonic() + self._patience
                    if time.monotonic() > deadline:
                        raise
                finally:
                    self.searches.pop(key, None)
                await asyncio.sleep(0.5)
        finally:
            if search is not None:
                self._visit.count(search)
