"""Run a pass on a cluster: a few tasks for each shard, on workers that hold it."""

import asyncio
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self

from hmmhive.cluster.errors import WorkerLostError
from hmmhive.cluster.master import Master
from hmmhive.cluster.members import Member
from hmmhive.cluster.settings import ClusterOptions, WorkerEvent
from hmmhive.database import Database, ProfileDatabase, SequenceDatabase
from hmmhive.engine.compare import calibrated
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.errors import QueryError
from hmmhive.notices import listed
from hmmhive.service.backend import MAX_PASSES, Backend
from hmmhive.service.errors import UnavailableError
from hmmhive.service.parts import Part, compare_part
from hmmhive.service.work import CLASSES, thread_seconds

ALLOWED_DEATHS = 2  # of workers under one part of a search; after that the search is to blame
TAKEOVER_SECONDS = 10  # for which a search waits while its shard is being loaded

_TASK_SECONDS = 0.0025  # of the master's time
_MOST_PARTS_PER_WORKER = 8


class ClusterBackend(Backend):
    """Sequence databases are sharded. Every worker holds the profile databases whole."""

    def __init__(
        self,
        databases: Iterable[Database],
        options: ClusterOptions,
        on_event: Callable[[WorkerEvent], None],
        status: Callable[[], dict[str, Any]],
    ) -> None:
        whole, sharded = _by_kind(list(databases))
        self._master = Master(
            options,
            databases=whole,
            sharded=sharded,
            # A task only waits for the engine's threads, so none need queue. Dask spreads
            # tasks in proportion to slots, and thus to threads.
            slots=lambda threads: threads * MAX_PASSES * CLASSES,
            allowed_deaths=ALLOWED_DEATHS,
            on_event=on_event,
            status=status,
        )

    async def __aenter__(self) -> Self:
        await self._master.__aenter__()
        return self

    async def __aexit__(self, *details: object) -> None:
        await self._master.__aexit__(*details)

    async def add(self, databases: Sequence[Database]) -> None:
        await self._master.add(*_by_kind(databases))

    def keep(self, databases: Sequence[Database]) -> None:
        self._master.keep(databases)

    def dismiss_workers(self) -> None:
        self._master.dismiss_workers()

    def status(self) -> dict[str, Any]:
        return self._master.describe()

    def problem(self) -> str | None:
        error = self._problem(range(self._master.shards))
        return None if error is None else str(error)

    async def compare(
        self,
        queries: Sequence[Query],
        database: Database,
        request: Request,
        progress: Callable[[float], None],
        priority: int,
    ) -> list[list[bytes]]:
        shards = [None] if isinstance(database, ProfileDatabase) else range(self._master.shards)
        holders = [await self._holders(shard) for shard in shards]
        if request.options.seed == 0 and isinstance(database, SequenceDatabase):
            # Each part would draw a seed of its own, and score by a different calibration.
            queries = await asyncio.to_thread(
                lambda: [calibrated(query, request.options) for query in queries]
            )
        seconds = sum(thread_seconds(query, database, request) for query in queries)
        parts = [
            Part(database.checksum, shard, index, count)
            for shard, members in zip(shards, holders, strict=True)
            for count in [part_count(seconds, len(shards), [m.threads for m in members])]
            for index in range(count)
        ]
        done = dict.fromkeys(parts, 0.0)

        def advance(part: Part, fraction: float) -> None:
            done[part] = fraction / part.of / len(shards)
            progress(min(1.0, sum(done.values())))

        run_part = partial(self._run, queries, request, priority)
        runs = [asyncio.create_task(run_part(part, partial(advance, part))) for part in parts]
        try:
            return [list(partials) for partials in zip(*await asyncio.gather(*runs), strict=True)]
        finally:
            for run in runs:
                run.cancel()

    async def _run(
        self,
        queries: Sequence[Query],
        request: Request,
        priority: int,
        part: Part,
        progress: Callable[[float], None],
    ) -> list[bytes]:
        """Dask retries among the holders that we name. We name new ones when those are gone."""
        deaths, arguments = 0, (part, queries, request, priority)
        while deaths <= ALLOWED_DEATHS:
            holders = await self._holders(part.shard)
            try:
                partials = await self._master.submit(
                    compare_part, *arguments, workers=holders, progress=progress
                )
            except WorkerLostError as error:
                deaths += error.deaths
                await asyncio.sleep(0.02)  # for the list of members to catch up
            else:
                progress(1.0)
                return partials
        raise QueryError(
            f"query {queries[0].name}: {deaths} workers died while searching it, so it was given "
            "up. Their logs may say why; if memory ran out, lower their --max-memory."
        )

    async def _holders(self, shard: int | None) -> list[Member]:
        """Workers that have the shard, or any for None. Waits a little if one is loading it."""
        master = self._master
        with suppress(TimeoutError):
            async with asyncio.timeout(TAKEOVER_SECONDS):
                while not self._holding(shard) and any(shard in m.assigned for m in master.members):
                    await master.changed()
        if not (holders := self._holding(shard)):
            problem = self._problem([] if shard is None else range(master.shards))
            assert problem is not None
            raise problem
        return holders

    def _holding(self, shard: int | None) -> list[Member]:
        members = self._master.members
        return [m for m in members if (m.joined if shard is None else shard in m.loaded)]

    def _problem(self, shards: Sequence[int]) -> UnavailableError | None:
        master = self._master
        members = [member for member in master.members if member.joined]
        missing = set(shards).difference(*(member.loaded for member in members))
        unassigned = missing.difference(*(member.assigned for member in members))
        if not master.members:
            text = f"No worker is connected. Start one: hmmhive worker THIS-HOST:{master.port}"
        elif not members:
            text = "No worker is ready: the databases are still loading. Try again shortly."
        elif unassigned:
            text = (
                f"No worker holds {_listed(unassigned)} of {master.shards}. "
                "Start more workers, or start them with a higher --max-shards."
            )
        elif missing:
            text = f"Still loading {_listed(missing)} of {master.shards}. Try again shortly."
        else:
            return None
        return UnavailableError(text, len(master.workers), master.options.shards)


def part_count(seconds: float, shards: int, threads: Sequence[int]) -> int:
    """Into how many tasks to cut one shard, given the threads of each of its holders.

    n tasks take n * _TASK_SECONDS on the master and T / n on the workers, which is least
    at the square root of their ratio. Larger workers get more of the equal parts.
    """
    smallest = min(threads)
    most = sum(min(round(count / smallest), _MOST_PARTS_PER_WORKER) for count in threads)
    best = math.sqrt(seconds / smallest / _TASK_SECONDS) / shards
    return max(1, min(math.ceil(best), most))


def _by_kind(databases: Sequence[Database]) -> tuple[list[Database], list[SequenceDatabase]]:
    sharded = [each for each in databases if isinstance(each, SequenceDatabase)]
    return [each for each in databases if isinstance(each, ProfileDatabase)], sharded


def _listed(shards: set[int]) -> str:
    numbers = [str(shard + 1) for shard in sorted(shards)]
    return f"shard{'s' * (len(numbers) > 1)} {listed(numbers, 10)}"
