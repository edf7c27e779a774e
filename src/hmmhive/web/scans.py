"""Find the domains of a result's hits on demand, and remember them for each sequence."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from xxhash import xxh3_128_digest

from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.service import Served, Service
from hmmhive.service.feed import QUERIES_IN_QUEUE, Feed
from hmmhive.views.architectures import SCAN_OPTIONS, Architecture, architecture_of, key_of

_REMEMBERED_DOMAINS = 300_000  # about 100 MB
_UNASKED_SECONDS = 60
_WORKER_PATIENCE_SECONDS = 60

Proteins = Callable[[range], list[Query]]  # by their places in the list; it may block


class Survey:
    """The architectures of a list of proteins, which arrive in order."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.found: list[Architecture] = []
        self.keys: list[str] = []
        self.task: asyncio.Task[None] | None = None
        self.wanted_until = 0.0

    @property
    def complete(self) -> bool:
        return len(self.keys) == self.total

    async def wait(self, seconds: float | None) -> None:
        """Until it is complete, at most so long. A failure is raised once, and then tried again."""
        while (task := self.task) is not None:
            self.wanted_until = time.monotonic() + _UNASKED_SECONDS
            step = _UNASKED_SECONDS / 2 if seconds is None else min(seconds, _UNASKED_SECONDS / 2)
            await asyncio.wait([task], timeout=step)
            if task.done():
                self.task = None
                return None if task.cancelled() else task.result()
            if seconds is not None and (seconds := seconds - step) <= 0:
                return


class Scans:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._known: OrderedDict[bytes, Architecture] = OrderedDict()  # least recently used first
        self._weight = 0
        self._tasks: set[asyncio.Task[None]] = set()

    def start(
        self,
        survey: Survey,
        proteins: Proteins,
        profiles: Served,
        client: str,
        admission: AbstractContextManager[None],
    ) -> None:
        """Go on from where it stands, until it is complete or nobody has asked for a while."""
        task = survey.task
        if task and task.done() and (task.cancelled() or not task.exception()):
            survey.task = None
        if survey.complete or survey.task:
            return
        stack = ExitStack()
        stack.enter_context(admission)
        survey.wanted_until = time.monotonic() + _UNASKED_SECONDS
        survey.task = task = asyncio.create_task(self._run(survey, proteins, profiles, client))
        self._tasks.add(task)
        stack.callback(self._tasks.remove, task)
        stack.callback(lambda: task.cancelled() or task.exception())  # nobody may come for it
        task.add_done_callback(lambda _: stack.close())

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run(self, survey: Survey, proteins: Proteins, profiles: Served, client: str) -> None:
        request, many = Request(SCAN_OPTIONS), survey.total > 1
        with Feed(self._service, request, client, many, _WORKER_PATIENCE_SECONDS) as feed:

            async def scan(key: bytes, query: Query) -> Architecture:
                if key not in self._known:
                    result = await feed.search(key, query, profiles.database)
                    self._remember(key, architecture_of(result))
                self._known.move_to_end(key)
                return self._known[key]

            version = profiles.database.checksum.encode()
            while not survey.complete and time.monotonic() < survey.wanted_until:
                ranks = range(len(survey.keys), survey.total)[:QUERIES_IN_QUEUE]
                queries = await asyncio.to_thread(proteins, ranks)
                keys = [xxh3_128_digest(version + query.residues) for query in queries]
                distinct = dict(zip(keys, queries, strict=True))
                tasks = {key: asyncio.create_task(scan(key, q)) for key, q in distinct.items()}
                try:
                    for key in keys:
                        survey.found.append(await tasks[key])
                        survey.keys.append(key_of(survey.found[-1]))
                finally:
                    for task in tasks.values():
                        task.cancel()
                    await asyncio.gather(*tasks.values(), return_exceptions=True)

    def _remember(self, key: bytes, architecture: Architecture) -> None:
        self._weight += 0 if key in self._known else len(architecture) + 1
        self._known[key] = architecture
        while self._weight > _REMEMBERED_DOMAINS and len(self._known) > 1:
            self._weight -= len(self._known.popitem(last=False)[1]) + 1
