"""Accept searches, run them in turn in shared passes, and hand each its own result."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from hmmhive import __version__
from hmmhive.cluster.settings import STATUS_FORMAT
from hmmhive.database import Database
from hmmhive.database.access import facts, file_state, outlast_overwriting, require_intact
from hmmhive.engine.merge import merge
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.errors import DatabaseError, OptionError, QueryError
from hmmhive.service.backend import MAX_PASSES, Backend
from hmmhive.service.errors import BusyError, TimeLimitError, UnavailableError
from hmmhive.service.passes import Passes
from hmmhive.service.queue import Search
from hmmhive.service.served import Served, Versions, with_names
from hmmhive.service.visits import Visit
from hmmhive.service.work import CLASSES, thread_seconds

ENDINGS = ("completed", "failed", "cancelled")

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

    def __init__(
        self, databases: Sequence[Served | Database], backend: Backend, limits: Limits
    ) -> None:
        self.limits = limits
        self.on_visit: Callable[[Visit], None] = lambda _: None
        self.tallies: defaultdict[str, defaultdict[str, float]]  # by database: of ended searches
        self.tallies = defaultdict(lambda: defaultdict(int))
        self.reloads: Counter[str] = Counter()  # by outcome; the caller of `reload` counts
        self.backlogs: set[Callable[[], int]] = set()  # count what clients have yet to submit
        self._backend = backend
        self._versions = Versions(with_names(databases), self._release)
        self._incoming: list[Database] = []
        # The state in which a file was last found intact, and what is wrong with the others.
        self._checked: WeakKeyDictionary[Database, object] = WeakKeyDictionary()
        self._overwritten: WeakKeyDictionary[Database, str] = WeakKeyDictionary()
        for database in self.databases.values():
            outlast_overwriting(database)
        self._passes = Passes(self._run)
        self._open: set[Search] = set()
        # Large merges must not hold up a small one.
        self._mergers = [ThreadPoolExecutor(MAX_PASSES, "hmmhive-merge") for _ in range(CLASSES)]
        self._started = time.monotonic()
        self._draining = False

    @property
    def served(self) -> dict[str, Served]:
        return self._versions.current

    @property
    def databases(self) -> dict[str, Database]:
        return {name: each.database for name, each in self.served.items()}

    def find(self, name: str | None, checksum: str | None = None) -> Served | None:
        """By id or alias. Given a checksum, also a replaced version that is still kept."""
        return self._versions.find(name, checksum)

    async def reload(self, databases: Sequence[Served]) -> None:
        """Serve these, once every worker has them. If this raises, nothing has changed."""
        known = {each.database for each in self._versions.all()}
        self._incoming = [each.database for each in databases if each.database not in known]
        try:
            for database in self._incoming:
                await asyncio.to_thread(outlast_overwriting, database)
            await self._backend.add([each.database for each in databases])
            self._versions.replace(with_names(databases))
        finally:
            self._incoming = []
            self._release()

    def visit(self, door: str, client: str) -> Visit:
        return Visit(door, client, lambda visit: self.on_visit(visit))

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
        if self._passes.waiting >= self.limits.max_queued:
            raise BusyError(
                f"The server is busy: {self._passes.waiting:,} searches are waiting, "
                "which is its limit (--max-queued). Try again later."
            )
        request.check([query], database)
        served = next((each for each in self._versions.all() if each.database is database), None)
        if served is None:
            raise DatabaseError(f"{database.name} has just been replaced. Search again.")
        seconds = thread_seconds(query, database, request)
        search = Search(query, served, request, client, numeric_ids, seconds)
        search._outcome.add_done_callback(partial(self._search_ended, search, time.monotonic()))
        self._open.add(search)
        self._passes.add(search)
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
            "databases": list(map(_described, self.served.values())),
            "queue": {
                "waiting": self._passes.waiting + sum(count() for count in self.backlogs),
                "running": len(self._open) - self._passes.waiting,
                "clients": len({search.client for search in self._open}),
                **{name: sum(each[name] for each in self.tallies.values()) for name in ENDINGS},
                "passes": self._passes.started,
            },
            **self._backend.status(),
        }

    def dismiss_workers(self) -> None:
        """Have workers exit when the service closes, instead of waiting for a restart."""
        self._backend.dismiss_workers()

    async def close(self) -> None:
        """Fail whatever is unfinished."""
        self._draining = True
        for search in self._open:
            _settle(search, BusyError(_STOPPING))
        await asyncio.sleep(0)  # `_search_ended` empties the queue and cancels the passes
        await asyncio.gather(*self._passes.tasks, return_exceptions=True)
        for threads in self._mergers:
            threads.shutdown(wait=False)

    def _problem(self) -> str | None:
        faults = filter(None, map(self._overwritten.get, self.databases.values()))
        return next(faults, None) or self._backend.problem()

    def _release(self) -> None:
        self._backend.keep([*(each.database for each in self._versions.all()), *self._incoming])

    async def _run(self, searches: list[Search]) -> None:
        database, request, start = searches[0].database, searches[0].request, time.monotonic()
        state = file_state(database)  # if it changes, nothing is settled, so all are queued again
        this_pass, size = asyncio.current_task(), searches[0].size

        def progress(fraction: float) -> None:
            if this_pass and file_state(database) != state:
                this_pass.cancel()
            for search in searches:
                search.progress = fraction

        try:
            await self._require_intact(database)
            async with asyncio.timeout(self.limits.max_search_seconds):
                queries = [search.query for search in searches]
                if request.names_clades:
                    request = await asyncio.to_thread(request.resolved, database)
                partials = await self._backend.compare(
                    queries, database, request, progress, priority=-1 - size
                )
            progress(1.0)
            merging = partial(_merge_each, searches, partials, time.monotonic() - start)
            outcomes = await asyncio.wrap_future(self._mergers[size].submit(merging))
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

    def _search_ended(self, search: Search, came: float, outcome: asyncio.Future[Result]) -> None:
        tally, now = self.tallies[search.served.id], time.monotonic()
        if outcome.cancelled() or outcome.exception():
            tally["cancelled" if outcome.cancelled() else "failed"] += 1
        else:
            tally["completed"] += 1
            tally["hits"] += len(outcome.result())
        tally["wait_seconds"] += (search.started or now) - came
        tally["search_seconds"] += now - (search.started or now)
        self._open.remove(search)
        self._passes.remove(search)
        self._versions.linger(search.served)


def _described(served: Served) -> dict[str, Any]:
    own = {name: getattr(served, name) for name in ("id", "title", "version", "aliases")}
    return own | {name.replace(" ", "_"): fact for name, fact in facts(served.database).items()}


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
