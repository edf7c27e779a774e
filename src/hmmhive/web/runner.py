"""Take one pending job, with its children, to its end. Whatever is already stored is kept."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hmmhive.database import Database
from hmmhive.engine.iteration import Round
from hmmhive.engine.queries import Query
from hmmhive.engine.refine import refine
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.errors import HmmhiveError
from hmmhive.remote.wire import pack_result
from hmmhive.service import Service
from hmmhive.service.feed import QUERIES_IN_QUEUE, Feed
from hmmhive.web import queries, rounds
from hmmhive.web.archive import Archive
from hmmhive.web.parameters import options_of, refinement_of
from hmmhive.web.schema import State
from hmmhive.web.store import Job, query_blob
from hmmhive.web.submission import Entries, next_round

_WORKER_PATIENCE_SECONDS = 3 * 3600


class Runner:
    def __init__(
        self, top: Job, service: Service, archive: Archive, on_change: Callable[[], None]
    ) -> None:
        self.top = top
        self.children: dict[str, asyncio.Task[None]] = {}
        self._service, self._archive, self._store = service, archive, archive.store
        self._on_change = on_change
        self._served = service.find(top.database, top.checksum)  # held, to outlast a reload
        request, many = Request(options_of(top.parameters)), top.input_type.startswith("multi")
        self._feed = Feed(service, request, top.client, many, _WORKER_PATIENCE_SECONDS)
        self.searches = self._feed.searches  # by job
        self._refinement = refinement_of(top.parameters)
        self._done, self._total = 0, 1
        self._reading = asyncio.Lock()  # so that queries join the queue in the order of the input

    @property
    def progress(self) -> float:
        return (self._done + self._feed.progress) / self._total

    @property
    def started(self) -> bool:
        return self._done > 0 or any(each.state == "running" for each in self.searches.values())

    async def run(self) -> None:
        with self._feed:
            if self.top.algo == "jackhmmer":
                await self._run_rounds()
            elif self.top.has_children:
                await self._run_queries()
            else:
                await self._run_query(self.top)

    async def _run_query(self, job: Job, leave_unrefined: bool = False) -> None:
        try:
            async with self._reading:
                query = await asyncio.to_thread(self._store.query, job.id)
            result = await self._search(job, query)
        except HmmhiveError as error:
            return await self._save([(job.ended_as("FAILURE", str(error)), {})])
        if leave_unrefined:
            return await self._save([(job, {"unrefined": pack_result(result)})])
        if self._refinement:
            (result,) = await asyncio.to_thread(list, refine([result], self._refinement))
        await self._save([_success(job, result)])

    async def _run_queries(self) -> None:
        together = self._refinement.spans_queries(self.top.algo)
        room = asyncio.Semaphore(QUERIES_IN_QUEUE)

        async def run(job: Job) -> None:
            try:
                async with room:
                    await self._run_query(job, together)
            finally:
                self._done += 1
                self._feed.unanswered -= 1

        jobs = await asyncio.to_thread(self._store.children, self.top.id)
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                if job.status == "PENDING" and not self._store.has_blob(job.id, "unrefined"):
                    self.children[job.id] = group.create_task(run(job))
            self._done, self._total = len(jobs) - len(self.children), len(jobs)
            self._feed.unanswered = len(self.children)
        self.children.clear()
        if together:
            await self._refine_together()
        jobs = await asyncio.to_thread(self._store.children, self.top.id)
        total = {n: sum(job.summary.get(n, 0) for job in jobs) for n in ("hits", "included")}
        if failed := [job for job in jobs if job.status == "FAILURE"]:
            error = f"{len(failed):,} of {len(jobs):,} queries failed. The first: {failed[0].error}"
            await self._save([(self.top.ended_as("FAILURE", error, **total), {})])
        else:
            cancelled = sum(job.status == "REVOKED" for job in jobs)
            status: State = "SUCCESS" if cancelled < len(jobs) else "REVOKED"
            await self._save([(self.top.ended_as(status, cancelled=cancelled, **total), {})])

    async def _refine_together(self) -> None:
        """Profiles compete for each protein, so none is finished before all are searched."""
        jobs = await asyncio.to_thread(self._store.children, self.top.id)
        jobs = [job for job in jobs if self._store.has_blob(job.id, "unrefined")]
        results = refine((self._archive.result(job, "unrefined") for job in jobs), self._refinement)
        for job in jobs:
            result = await asyncio.to_thread(next, results)
            if job.status == "PENDING":
                await self._save([_success(job, result)])
        await self._store.drop_unrefined(self.top.id)

    async def _run_rounds(self) -> None:
        job = self._store.children(self.top.id)[-1]
        last, found = job.parameters["iterations"], None
        self._total = last - job.number + 1
        if job.previous:
            found = await asyncio.to_thread(self._archive.round, self._store.get(job.previous))
        while True:
            previous = found and await asyncio.to_thread(rounds.chosen, found, job.parameters)
            if previous is None:
                query = await asyncio.to_thread(self._store.query, self.top.id)
            else:
                query = await asyncio.to_thread(previous.next_query)
            found = await asyncio.to_thread(Round.of, await self._search(job, query), previous)
            changes = await asyncio.to_thread(rounds.summary, found, previous, job.parameters)
            ended, blobs = _success(job, found.result, **changes)
            entries = [(ended, blobs | query_blob(query))]
            if changes["converged"] or job.number >= last:
                counts = {name: ended.summary[name] for name in ("hits", "included")}
                return await self._save([*entries, (self.top.ended_as("SUCCESS", **counts), {})])
            hits = await asyncio.to_thread(rounds.inclusion, found.result)
            choice = {"keep_out": True} if job.parameters.get("keep_out") else {}
            choice = rounds.remembering(hits, choice, job.parameters)
            job = next_round(ended, {**choice, "iterations": last})
            await self._save([*entries, (job, {})])
            self._done += 1

    async def _search(self, job: Job, query: Query) -> Result:
        return await self._feed.search(job.id, query, database_of(job, self._service))

    async def _save(self, entries: Entries) -> None:
        await self._store.save(entries)
        self._on_change()


def database_of(job: Job, service: Service) -> Database:
    """Hits from two versions of a database must never meet in one job."""
    if (served := service.find(job.database, job.checksum)) is None:
        what = "has changed" if service.find(job.database) else "is no longer served"
        raise HmmhiveError(f"database {job.database} {what} since this job began. Search again.")
    return served.database


def _success(job: Job, result: Result, **more: Any) -> tuple[Job, dict[str, bytes]]:
    job = replace(job, length=result.query.length)
    summary = queries.summary(result) | more
    return job.ended_as("SUCCESS", None, **summary), {"result": pack_result(result)}
