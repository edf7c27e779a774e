"""Accept searches, run them in turn in shared passes, and hand each its own result."""

import asyncio
import time
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hmmhive import __version__
from hmmhive.cluster.settings import STATUS_FORMAT
from hmmhive.database import Database, ProfileDatabase
from hmmhive.database.access import file_state, outlast_overwriting, require_intact
from hmmhive.engine.merge import merge
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.errors import DatabaseError, OptionError, QueryError
from hmmhive.service.backend import MAX_PASSES, Backend
from hmmhive.service.errors import BusyError, TimeLimitError, UnavailableError
from hmmhive.service.queue import Queue, Search

# Passes share the threads evenly. Few start at once, so that searches gather into shared ones,
# but one that has run for `_LONG_SECONDS` lets another start, so short searches can overtake it.
_NEW_PASSES, _NEW_PASSES_PER_CLIENT, _PASSES_PER_CLIENT = 4, 2, 4
_LONG_SECONDS = 1.0
_STOPPING = "The server is stopping. Try again when it is back."


@dataclass(frozen=True)
class Limits:
    max_queued: int = 10_000  # searches waiting, of all clients together
    max_search_seconds: float = 3600  # from the start of a search; waiting does not count

    def __post_init__(self) -> None:
        if self.max_queued < 1:
            raise OptionError(f"--max-queued must be at least 1, not {self.max_queued}.")
        if not self.max_search_seconds > 0:
            raise OptionError(f"--max-search-time must be above 0, not {self.max_search_seconds}.")


class Service:
    """Make one with `open_service`, and use it from that event loop only."""

    def __init__(self, databases: Sequence[Database], backend: Backend, limits: Limits) -> None:
        self.databases = _by_id(databases)
        self.limits = limits
        self._backend = backend
        self._checked: dict[Database, object] = {}  # the state in which it was last found intact
        self._overwritten: dict[Database, str] = {}
        for database in databases:
            outlast_overwriting(database)
        self._queue = Queue()
        self._open: dict[Search, asyncio.Task[None] | None] = {}  # with its pass, if it runs
        self._passes: dict[asyncio.Task[None], list[Search]] = {}
        self._new: dict[asyncio.Task[None], asyncio.TimerHandle] = {}
        self._counts: Counter[str] = Counter()
        self._started = time.monotonic()
        self._draining = False
        self._dispatch_is_due = False

    async def search(
        self,
        query: Query,
        database: Database,
        request: Request,
        *,
        client: Hashable,
        numeric_ids: bool = False,
    ) -> Result:
        return await self.submit(query, database, request, client=client, numeric_ids=numeric_ids)

    def submit(
        self,
        query: Query,
        database: Database,
        request: Request,
        *,
        client: Hashable,
        numeric_ids: bool = False,
    ) -> Search:
        """Queue a search, or refuse it at once. Searches of equal `client` share one turn."""
        if self._draining:
            raise BusyError(_STOPPING)
        if len(self._queue) >= self.limits.max_queued:
            raise BusyError(
                f"The server is busy: {len(self._queue):,} searches are waiting, "
                "which is its limit (--max-queued). Try again later."
            )
        request.check([query], database)
        search = Search(query, database, request, client, numeric_ids)
        search._outcome.add_done_callback(partial(self._search_ended, search))
        self._open[search] = None
        self._queue.add(search)
        if not self._dispatch_is_due:  # not at once, so that what arrives together goes together
            self._dispatch_is_due = True
            asyncio.get_running_loop().call_soon(self._dispatch)
        return search

    @property
    def ready(self) -> bool:
        return not self._draining and self._problem() is None

    async def check_databases(self) -> None:
        """Have `ready` and `status` know, without a search, of a file overwritten or put back."""
        for database in self.databases.values():
            with suppress(DatabaseError):
                await self._require_intact(database)

    def status(self) -> dict[str, Any]:
        return {
            "format": STATUS_FORMAT,
            "version": __version__,
            "role": "server",
            "ready": self.ready,
            "problem": self._problem(),
            "draining": self._draining,
            "uptime_seconds": round(time.monotonic() - self._started, 1),
            "databases": [
                {
                    "id": name,
                    "kind": "profiles" if isinstance(database, ProfileDatabase) else "sequences",
                    "entries": len(database),
                    "checksum": database.checksum,
                }
                for name, database in self.databases.items()
            ],
            "queue": {
                "waiting": len(self._queue),
                "running": len(self._open) - len(self._queue),
                "clients": len({search.client for search in self._open}),
                **{n: self._counts[n] for n in ("completed", "failed", "cancelled", "passes")},
            },
            **self._backend.status(),
        }

    def dismiss_workers(self) -> None:
        """Have workers exit when the service closes, instead of waiting for a restart."""
        self._backend.dismiss_workers()

    async def drain(self) -> None:
        """Refuse new searches, and wait for those accepted."""
        self._draining = True
        if self._open:
            await asyncio.wait([search._outcome for search in self._open])

    async def close(self) -> None:
        """Fail whatever is unfinished."""
        self._draining = True
        for search in self._open:
            _settle(search, BusyError(_STOPPING))
        await asyncio.sleep(0)  # `_search_ended` empties the queue and cancels the passes
        await asyncio.gather(*self._passes, return_exceptions=True)

    def _problem(self) -> str | None:
        return next(iter(self._overwritten.values()), None) or self._backend.problem()

    def _dispatch(self) -> None:
        self._dispatch_is_due = False
        while self._queue and len(self._new) < _NEW_PASSES and len(self._passes) < MAX_PASSES:
            searches = self._queue.next_pass(
                self._clients_in(self._new, _NEW_PASSES_PER_CLIENT)
                | self._clients_in(self._passes, _PASSES_PER_CLIENT)
            )
            if not searches:
                return
            task = asyncio.create_task(self._run(searches))
            task.add_done_callback(self._pass_ended)
            self._passes[task] = searches
            self._open.update(dict.fromkeys(searches, task))
            self._new[task] = asyncio.get_running_loop().call_later(_LONG_SECONDS, self._age, task)
            self._counts["passes"] += 1

    def _clients_in(self, passes: Iterable[asyncio.Task[None]], count: int) -> set[Hashable]:
        """Those with a search in `count` or more of `passes`."""
        seen = Counter(c for task in passes for c in {s.client for s in self._passes[task]})
        return {client for client, times in seen.items() if times >= count}

    def _age(self, task: asyncio.Task[None]) -> None:
        del self._new[task]
        self._dispatch()

    async def _run(self, searches: list[Search]) -> None:
        database, request, start = searches[0].database, searches[0].request, time.monotonic()
        state = file_state(database)  # if it changes, nothing is settled, so all are queued again
        this_pass = asyncio.current_task()

        def progress(fraction: float) -> None:
            if this_pass and file_state(database) != state:
                this_pass.cancel()
            for search in searches:
                search.progress = fraction

        try:
            await self._require_intact(database)
            async with asyncio.timeout(self.limits.max_search_seconds):
                queries = [search.query for search in searches]
                partials = await self._backend.compare(queries, database, request, progress)
            progress(1.0)
            elapsed = time.monotonic() - start
            outcomes = await asyncio.to_thread(_merge_each, searches, partials, elapsed)
        except Exception as error:
            for search in searches if file_state(database) == state else ():
                if len(searches) == 1 or isinstance(error, UnavailableError):
                    _settle(search, self._explained(error, search))
                search._alone = True  # one of them is to blame: each gets a pass of its own
            return
        if file_state(database) == state:
            for search, outcome in zip(searches, outcomes, strict=True):
                _settle(search, outcome)

    async def _require_intact(self, database: Database) -> None:
        if self._checked.get(database) == (state := file_state(database)):
            return
        try:
            await asyncio.to_thread(require_intact, database)
        except DatabaseError as error:
            self._overwritten[database], self._checked[database] = str(error), None
            raise
        self._checked[database] = state
        self._overwritten.pop(database, None)

    def _explained(self, error: Exception, search: Search) -> Exception:
        if isinstance(error, TimeoutError):
            return TimeLimitError(
                f"query {search.query.name}: stopped after {self.limits.max_search_seconds:g} "
                "seconds, which is this server's limit (--max-search-time)."
            )
        return error

    def _pass_ended(self, task: asyncio.Task[None]) -> None:
        if task in self._new:
            self._new.pop(task).cancel()
        for search in reversed(self._passes.pop(task)):
            if not search._outcome.done():
                search.progress, search._restarted = 0.0, True
                self._open[search] = None
                self._queue.add(search, first=True)
        self._dispatch()

    def _search_ended(self, search: Search, outcome: asyncio.Future[Result]) -> None:
        if outcome.cancelled():
            self._counts["cancelled"] += 1
        else:
            self._counts["failed" if outcome.exception() else "completed"] += 1
        task = self._open.pop(search)
        if search._queue is not None:
            self._queue.remove(search)
        elif task is not None and task in self._passes and _better_restarted(self._passes[task]):
            task.cancel()


def _better_restarted(searches: list[Search]) -> bool:
    """Whether starting again with the searches still wanted is less work than finishing.

    None starts again twice, or a client that keeps cancelling could starve it.
    """
    wanted = [search for search in searches if not search._outcome.done()]
    left = (1 - searches[0].progress) * sum(search.query.length for search in searches)
    return sum(s.query.length for s in wanted) <= left and not any(s._restarted for s in wanted)


def _merge_each(
    searches: list[Search], partials: list[list[bytes]], elapsed: float
) -> list[Result | Exception]:
    results = (
        merge(s.query, s.database, s.request, parts, numeric_ids=s.numeric_ids, elapsed=elapsed)
        for s, parts in zip(searches, partials, strict=True)
    )
    return [QueryError(result.error) if result.error else result for result in results]


def _settle(search: Search, outcome: Result | Exception) -> None:
    if search._outcome.done():
        return
    if isinstance(outcome, Exception):
        search._outcome.set_exception(outcome)
    else:
        search._outcome.set_result(outcome)


def _by_id(databases: Sequence[Database]) -> dict[str, Database]:
    """A database's id is its file name without extensions; a repeat gets -2, -3 and so on."""
    named: dict[str, Database] = {}
    for database in databases:
        stem = Path(database.name).name.lstrip(".").partition(".")[0] or "database"
        name, copy = stem, 1
        while name in named:
            copy += 1
            name = f"{stem}-{copy}"
        named[name] = database
    return named
