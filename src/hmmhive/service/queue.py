"""The waiting searches of one size class, and whose turn it is.

Each client has its own line. Clients take turns, so one with a thousand searches waiting
delays another by one pass at most.
"""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Container, Generator, Hashable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

from hmmhive.database import Database, ProfileDatabase
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.service.served import Served
from hmmhive.service.work import size_class

# What may share a pass: enough to spread its fixed costs, yet soon over, as all wait for it.
_PASS_QUERIES = 64
_PASS_LENGTH = 2_000
_SCAN_PASS_LENGTH = 20_000
_CLIENTS_CONSIDERED = 256


@dataclass(eq=False)
class Search:
    """One query in the service. Await it for the `Result`; cancelling the wait cancels it."""

    query: Query
    served: Served
    request: Request
    client: Hashable
    numeric_ids: bool
    seconds: float  # of one thread, as estimated
    progress: float = 0.0
    started: float | None = None  # by the monotonic clock
    _outcome: asyncio.Future[Result] = field(default_factory=asyncio.Future)
    _queue: "Queue | None" = None  # while it waits
    _alone: bool = False  # it was in a shared pass that failed
    _restarted: bool = False

    @property
    def database(self) -> Database:
        return self.served.database

    @property
    def size(self) -> int:
        return size_class(self.seconds)

    @property
    def state(self) -> Literal["queued", "running", "done"]:
        if self._outcome.done():
            return "done"
        return "running" if self._queue is None else "queued"

    @property
    def place(self) -> int | None:
        """How many of its class have their turn before this one. None unless it is queued."""
        return None if self._queue is None or self._outcome.done() else self._queue.place(self)

    def cancel(self) -> None:
        self._outcome.cancel()

    def __await__(self) -> Generator[Any, None, Result]:
        return self._outcome.__await__()


class Queue:
    def __init__(self, pass_seconds: float) -> None:
        self._pass_seconds = pass_seconds
        self._lines: OrderedDict[Hashable, deque[Search]] = OrderedDict()  # next turn first
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def add(self, search: Search, *, first: bool = False) -> None:
        line = self._lines.setdefault(search.client, deque())
        if first:
            line.appendleft(search)
            self._lines.move_to_end(search.client, last=False)
        else:
            line.append(search)
        search._queue = self
        self._length += 1

    def remove(self, search: Search) -> None:
        line = self._lines[search.client]
        line.remove(search)
        if not line:
            del self._lines[search.client]
        search._queue = None
        self._length -= 1

    def place(self, search: Search) -> int:
        rounds = self._lines[search.client].index(search)
        ahead, turns = 0, rounds + 1
        for client, line in self._lines.items():
            if client == search.client:
                turns = rounds
            ahead += min(len(line), turns)
        return ahead

    def next_pass(self, skipped: Container[Hashable]) -> list[Search]:
        """The search whose turn it is, with others that can share its pass, if there is one."""
        clients = list(islice((c for c in self._lines if c not in skipped), _CLIENTS_CONSIDERED))
        if not clients:
            return []
        lead = self._lines[clients[0]][0]
        room = _SCAN_PASS_LENGTH if isinstance(lead.database, ProfileDatabase) else _PASS_LENGTH
        taken: list[Search] = []
        seconds, turns = self._pass_seconds, deque(clients)
        while turns and len(taken) < _PASS_QUERIES:
            client = turns.popleft()
            search = self._lines[client][0]
            fits = search.query.length <= room and search.seconds <= seconds
            if search is lead or (fits and _can_share(lead, search)):
                taken.append(search)
                room, seconds = room - search.query.length, seconds - search.seconds
                self.remove(search)
                if client in self._lines:
                    self._lines.move_to_end(client)
                    turns.append(client)
        return taken


def _can_share(lead: Search, other: Search) -> bool:
    alone = lead._alone or other._alone
    return not alone and lead.database is other.database and lead.request == other.request
