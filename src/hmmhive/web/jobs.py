"""The life of jobs: admit, start, watch, cancel, resume after a restart, and expire."""

import asyncio
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from hmmhive.errors import HmmhiveError, StoreError
from hmmhive.service import Service
from hmmhive.web.archive import Archive
from hmmhive.web.refusal import Refusal
from hmmhive.web.runner import Runner
from hmmhive.web.scans import Scans
from hmmhive.web.schema import State
from hmmhive.web.settings import WebSettings
from hmmhive.web.sharing import Families
from hmmhive.web.store import STORE_FAILURES, Job, JobStore, MissingError
from hmmhive.web.submission import Entries

MAX_STARTS = 5  # a job that is running at this many crashes may be their cause

_EXPIRY_CHECK_SECONDS = 600
_log = logging.getLogger(__name__)


class Standing(NamedTuple):
    status: State
    progress: float
    queue_position: int | None = None


class Jobs:
    def __init__(self, service: Service, store: JobStore, settings: WebSettings) -> None:
        self.service, self.store, self.settings = service, store, settings
        self.archive = Archive(store, service)
        self.families, self.scans = Families(store), Scans(service)
        self.stopping = False
        self._running: dict[str, tuple[Runner, asyncio.Task[None]]] = {}  # by top job
        self._unfinished: Counter[str] = Counter()  # by client
        self._being_stored: set[str] = set()
        self._changed: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()  # by top job

    async def resume(self) -> None:
        await self._expire()
        for job in self.store.unfinished():
            if job.starts < MAX_STARTS:
                with suppress(sqlite3.OperationalError):  # on a full disk, start so as to delete
                    await self.store.set_starts(job.starts + 1, job.id)
                self._start(replace(job, starts=job.starts + 1))
            else:
                error = f"the server crashed {job.starts} times while this job was unfinished."
                await self.store.end_family(job.id, "FAILURE", error)
        self._expiry = asyncio.create_task(self._keep_expiring())

    async def stop(self) -> None:
        """Unfinished jobs stay pending, for the next `resume`."""
        self.stopping = True
        for top in list(self._changed):
            self._announce_change(top)
        tasks = [self._expiry, *(task for _, task in self._running.values())]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await self.scans.stop()
        with suppress(*STORE_FAILURES):
            await self.store.set_starts(0)

    def problem(self) -> str | None:
        """Why a new job would be refused for want of room."""
        try:
            return self._over_limit() or self.store.problem()
        except STORE_FAILURES as error:
            return f"The job store cannot be read ({error})."

    @property
    def unfinished(self) -> int:
        return len(self._running)

    @contextmanager
    def admitted(self, client: str) -> Iterator[None]:
        """Count something as one of a client's unfinished jobs, or refuse it."""
        if self._unfinished[client] >= self.settings.max_jobs:
            raise _too_many(f"you have {self.settings.max_jobs:,} unfinished jobs", "--max-jobs")
        if self._unfinished.total() >= self.service.limits.max_queued:
            raise _too_many(f"there are {self._unfinished.total():,} jobs", "--max-queued")
        self._unfinished[client] += 1
        try:
            yield
        finally:
            self._unfinished -= {client: 1}

    async def submit(self, entries: Entries) -> None:
        """Store a pending top job, which is the first entry, with its children, and start it."""
        top = entries[0][0]
        with suppress(MissingError):
            if top.id in self._being_stored or self.store.get(top.id).status == "PENDING":
                raise Refusal(409, "running", "a round of this search is still running.")
        if problem := self._over_limit():
            raise Refusal(507, "store_full", problem)
        self._being_stored.add(top.id)
        try:
            await self.store.save(entries)
        finally:
            self._being_stored.remove(top.id)
        self.families.add(top.id)
        if not self.stopping:
            self._start(top)

    def state(self, job: Job) -> State:
        """The store does not tell a waiting job from a running one."""
        if job.status != "PENDING" or job.top not in self._running:
            return job.status
        runner, _ = self._running[job.top]
        search = runner.searches.get(job.id)
        started = runner.started if job.has_children else search and search.state != "queued"
        return "STARTED" if started else "PENDING"

    def standing(self, job: Job) -> Standing:
        state = self.state(job)
        if job.status != "PENDING" or job.top not in self._running:
            return Standing(state, float(state == "SUCCESS"))
        runner, _ = self._running[job.top]
        if job.has_children:
            search, progress = next(iter(runner.searches.values()), None), runner.progress
        else:
            search = runner.searches.get(job.id)
            progress = search.progress if search else 0.0
        place = search.place if search and state == "PENDING" else None
        return Standing(state, progress, None if place is None else place + 1)

    async def wait(self, job_id: str, seconds: float) -> Job:
        """The job once it has ended, or as it is after `seconds`."""
        job = self.store.get(job_id)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while seconds and job.status == "PENDING" and not self.stopping:
                    await self._changed.setdefault(job.top, asyncio.Event()).wait()
                    job = self.store.get(job_id)
        return job

    async def cancel(self, job: Job) -> None:
        """A query of several is cancelled alone; a round, with the rounds that would follow."""
        if job.status != "PENDING":
            return
        runner, task = self._running.get(job.top, (None, None))
        children = runner.children if runner else {}
        if job.parent and job.algo != "jackhmmer":
            # Stored first: the family must not end while this child is still pending.
            await self.store.end_family(job.id, "REVOKED")
            if child := children.get(job.id):
                child.cancel()
        else:
            for each in filter(None, (task, *children.values())):
                each.cancel()
            await self.store.end_family(job.top, "REVOKED")
        self._announce_change(job.top)

    async def delete(self, top: Job) -> None:
        await self.cancel(top)
        await self.store.delete(top.id)
        self.families.remove(top.id)

    def expiry(self, top: Job) -> float | None:
        return top.ended and top.ended + self.settings.keep_days * 86400

    def _over_limit(self) -> str | None:
        if self.store.size() <= self.settings.max_store_mb * 10**6:
            return None
        return (
            f"the job store holds over {self.settings.max_store_mb:,} MB, this server's limit "
            "(--max-store-mb). Delete jobs that you no longer need, or tell its operator."
        )

    def _start(self, top: Job) -> None:
        runner = Runner(top, self.service, self.archive, partial(self._announce_change, top.id))
        task = asyncio.create_task(self._run(runner))
        self._running[top.id] = (runner, task)
        self._unfinished[top.client] += 1

        def forget(_: object) -> None:
            self._unfinished -= {top.client: 1}
            if self._running.get(top.id) == (runner, task):
                del self._running[top.id]
            self._announce_change(top.id)

        task.add_done_callback(forget)

    def _announce_change(self, top: str) -> None:
        if event := self._changed.pop(top, None):
            event.set()

    async def _run(self, runner: Runner) -> None:
        try:
            return await runner.run()
        except Exception as error:
            first = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
            if isinstance(first, HmmhiveError):
                cause = str(first)
            elif isinstance(first, sqlite3.OperationalError):
                cause = f"the job store cannot be written ({first}). Search again later."
            else:
                _log.exception("job %s failed", runner.top.id)
                cause = f"the server failed ({error}). Its log has the details."
        with suppress(StoreError):
            while True:
                with suppress(sqlite3.OperationalError):  # wait for room to say so
                    return await self.store.end_family(runner.top.id, "FAILURE", cause)
                await asyncio.sleep(5)

    async def _expire(self) -> None:
        try:
            for job in self.store.ended_before(time.time() - self.settings.keep_days * 86400):
                if job.id not in self._running:
                    await self.store.delete(job.id)
                    self.families.remove(job.id)
        except STORE_FAILURES as error:
            _log.error("old jobs could not be deleted: %s", error)

    async def _keep_expiring(self) -> None:
        while True:
            await asyncio.sleep(min(_EXPIRY_CHECK_SECONDS, max(1, self.settings.keep_days * 86400)))
            await self._expire()


def _too_many(cause: str, flag: str) -> Refusal:
    message = f"{cause}, this server's limit ({flag}). Wait for some to end."
    return Refusal(429, "too_many_jobs", message, headers={"Retry-After": "2"})
