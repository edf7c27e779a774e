"""The master: it listens for workers, and runs functions on them through Dask's scheduler.

Dask would fetch a result by dialling the worker. Ours come up the worker's own connection
instead, ahead of its word to Dask that the task is finished.
"""

import asyncio
import itertools
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, Self, TypeVar

from hmmhive import __version__
from hmmhive.cluster.editions import Editions
from hmmhive.cluster.errors import WorkerLostError
from hmmhive.cluster.keys import create_key, exposure, key_path
from hmmhive.cluster.members import Member, Members
from hmmhive.cluster.nodes import Handlers, QuietScheduler
from hmmhive.cluster.settings import STATUS_FORMAT, ClusterOptions, WorkerEvent, format_address
from hmmhive.cluster.task import Task
from hmmhive.cluster.worker import run_task
from hmmhive.database import Database, SequenceDatabase
from hmmhive.errors import HmmhiveError
from hmmhive.listener import allow_open_files

T = TypeVar("T")


@dataclass
class _Submitted:
    outcome: asyncio.Future[Any]
    pinned: bool
    progress: Callable[[float], None] | None


class Master:
    """Use it as an async context manager, from one event loop.

    databases, files: every worker has these whole before it gets a task.
    sharded: these are divided as `options` says.
    setup: runs on each worker when it joins; its value is `Task.state`.
    slots: from a worker's threads, how many tasks it runs at once.
    allowed_deaths: of workers under one task, before that task fails.
    status: adds to, or overrides, what `hmmhive status` is told.
    handlers: what a worker may ask through `Task.call`.
    """

    def __init__(
        self,
        options: ClusterOptions,
        *,
        databases: Sequence[Database] = (),
        sharded: Sequence[SequenceDatabase] = (),
        files: Sequence[Path] = (),
        setup: Callable[[Task], Any] | None = None,
        slots: Callable[[int], int] = lambda threads: threads,
        allowed_deaths: int = 1,
        on_event: Callable[[WorkerEvent], None] = lambda _: None,
        status: Callable[[], dict[str, Any]] = dict,
        handlers: Handlers | None = None,
    ) -> None:
        self.options = options
        self.key_path = key_path(options.key)
        self._editions = Editions(options.shards)
        self._first: Any = (databases, sharded, files)
        self._setup, self._slots, self._allowed_deaths = setup, slots, allowed_deaths
        self._on_event, self._status, self._calls = on_event, status, handlers or {}
        self._submitted: dict[str, _Submitted] = {}
        self._numbers = itertools.count()
        self._started = time.monotonic()
        self._dismissing = False

    async def __aenter__(self) -> Self:
        options = self.options
        create_key(self.key_path)
        allow_open_files()
        self.scheduler = scheduler = QuietScheduler(options, self.key_path, self._allowed_deaths)
        scheduler.on_wrong_key, scheduler.on_stuck = self._wrong_key, self._task_stuck
        if warning := exposure(self.key_path):
            print(f"hmmhive: {warning}", file=sys.stderr, flush=True)
        await self._editions.add(*self._first)
        del self._first
        self._members = members = Members(
            scheduler, self._editions, options.replicas, self._setup, self._slots, self._on_event
        )
        members.calls.update(self._calls, status=self._report)
        members.messages.update(outcome=self._outcome, progress=self._progress)
        try:
            self.port = await scheduler.open(members.calls, members.messages)
        except OSError as error:
            raise HmmhiveError(
                f"cannot listen for workers on {format_address(options.bind, options.port)} "
                f"({error.strerror}). Choose another --wport or --bind."
            ) from error
        return self

    async def __aexit__(self, *_: object) -> None:
        self._members.on_event = lambda _: None
        for submitted in list(self._submitted.values()):
            submitted.outcome.cancel()
        if self._dismissing:
            for member in self._members.by_address.values():
                self.dismiss(member)
        await self.scheduler.shut()

    @property
    def shards(self) -> int:
        return len(self._editions.newest.shards)

    async def add(self, databases: Sequence[Database], sharded: Sequence[SequenceDatabase]) -> None:
        """Offer these too, and wait until every worker has them."""
        first_shards = bool(sharded) and not self.shards
        if await self._editions.add(databases, sharded):
            self._members.announce()
            number = self._editions.newest.number

            def lags(member: Member) -> bool:
                return member.edition < number or (
                    first_shards and member.loaded != member.assigned
                )

            while behind := [member for member in self.members if member.joined and lags(member)]:
                for member in behind:
                    if member.unable[0] >= number:
                        raise HmmhiveError(f"worker {member.name}: {member.unable[1]}")
                await self.changed()

    def keep(self, databases: Sequence[Database]) -> None:
        """Offer no others."""
        if self._editions.keep(databases):
            self._members.announce()

    @property
    def members(self) -> list[Member]:
        """The workers, with those that are still preparing."""
        return list(self._members.by_address.values())

    @property
    def workers(self) -> list[Member]:
        """Those that are ready."""
        return [member for member in self._members.by_address.values() if member.ready]

    async def changed(self) -> None:
        """Until a worker next joins, leaves or has loaded a shard."""
        await self._members.changed.wait()

    def submit(
        self,
        function: Callable[Concatenate[Task, ...], T],
        *arguments: Any,
        workers: Iterable[Member] | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> asyncio.Future[T]:
        """Run `function(task, *arguments)` on a worker, at least once.

        If its worker is lost, the task goes to another, or waits for one. Given `workers`,
        it goes only to those, and raises `WorkerLostError` when none is left.
        """
        key = f"task-{next(self._numbers)}"
        call = partial(run_task, key, pickle.dumps((function, arguments)))
        addresses = None if workers is None else [member.address for member in workers]
        forget = self.scheduler.start_task(key, call, addresses)

        def release(_: object) -> None:
            del self._submitted[key]
            forget()

        outcome: asyncio.Future[T] = asyncio.Future()
        outcome.add_done_callback(release)
        self._submitted[key] = _Submitted(outcome, workers is not None, progress)
        return outcome

    def dismiss(self, member: Member) -> None:
        """Have one worker exit."""
        member.dismissed = True
        self.scheduler.tell(member.address, "dismiss")

    def dismiss_workers(self) -> None:
        """Have the workers exit when this master does, instead of waiting for the next."""
        self._dismissing = True

    def describe(self) -> dict[str, Any]:
        """The keys threads, workers and shards of a status. Shards count from 1 there."""
        members = self.members
        return {
            "threads": sum(member.threads for member in self.workers),
            "workers": [
                {
                    "name": m.name,
                    "host": m.host,
                    "threads": m.threads,
                    "state": "ready" if m.ready and m.loaded == m.assigned else "loading",
                    "shards": [shard + 1 for shard in sorted(m.assigned)],
                    "tasks": self.scheduler.tasks_on(m.address) or 0,
                }
                for m in members
            ],
            "shards": [
                {
                    "shard": shard + 1,
                    "holders": [m.name for m in members if shard in m.loaded],
                    "loading": [m.name for m in members if shard in m.assigned - m.loaded],
                }
                for shard in range(self.shards)
            ],
        }

    def _report(self) -> dict[str, Any]:
        return {
            "format": STATUS_FORMAT,
            "version": __version__,
            "role": "batch",
            "ready": bool(self.workers),
            "problem": None if self.workers else "No worker has joined.",
            "uptime_seconds": round(time.monotonic() - self._started, 1),
            **self.describe(),
            **self._status(),
        }

    def _waiting(self, key: str) -> _Submitted | None:
        submitted = self._submitted.get(key)
        return None if submitted is None or submitted.outcome.done() else submitted

    def _outcome(self, worker: str, key: str, failed: bool, value: bytes) -> None:
        if submitted := self._waiting(key):
            try:
                loaded = pickle.loads(value)
            except Exception as error:
                failed, loaded = True, error
            (submitted.outcome.set_exception if failed else submitted.outcome.set_result)(loaded)

    def _progress(self, worker: str, key: str, fraction: float) -> None:
        if (submitted := self._waiting(key)) and submitted.progress:
            submitted.progress(fraction)

    def _task_stuck(self, key: str, state: str, deaths: int) -> None:
        submitted = self._waiting(key)
        if submitted and (submitted.pinned or state != "no-worker"):
            message = {
                "erred": f"{deaths} worker{'s' * (deaths != 1)} died while running it",
                "no-worker": "its worker died" if deaths else "its worker left",
                "memory": "its worker gave it up",
            }[state]
            submitted.outcome.set_exception(WorkerLostError(message, deaths))

    def _wrong_key(self, host: str) -> None:
        detail = f"its key is not {self.key_path}"
        self._members.on_event(WorkerEvent("refused", host, 0, "(unknown)", detail))
