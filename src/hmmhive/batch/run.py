"""Run a batch: record the job, start or await its workers, and stay until nothing is pending."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, ExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hmmhive.batch.dispatch import Dispatcher
from hmmhive.batch.local import LocalCores
from hmmhive.batch.progress import Progress
from hmmhive.batch.queries import Entry
from hmmhive.batch.queue_keeper import QueueKeeper
from hmmhive.batch.queues import QueueOptions
from hmmhive.batch.record_functions import load_record_function
from hmmhive.batch.spec import BatchSpec
from hmmhive.batch.store import Counts
from hmmhive.batch.store_writer import StoreWriter
from hmmhive.batch.worker import Backend, Searcher, slots_for
from hmmhive.cluster.settings import ClusterOptions, WorkerEvent, format_address
from hmmhive.engine import machine

if TYPE_CHECKING:
    from hmmhive.engine.compare import Engine


class TerminatedError(Exception):
    """SIGTERM arrived. Everything has been closed."""


class Cores:
    """This machine's share of a batch. The engine's threads start at the first search."""

    def __init__(self, cpu: int | None, max_memory: str | None) -> None:
        self.threads = machine.thread_count(cpu)
        self._memory = machine.matrix_memory(max_memory)
        self._engine: Engine | None = None
        self._lock = threading.Lock()

    def engine(self) -> "Engine":
        from hmmhive.engine.compare import Engine

        with self._lock:
            self._engine = self._engine or Engine(self.threads, self._memory)
            return self._engine


@dataclass(frozen=True)
class WorkerPlan:
    """Who does the work, and in what portions. None of it changes a result."""

    cores: Cores | None = None
    cluster: ClusterOptions | None = None
    queue: QueueOptions | None = None
    chunk_size: int | None = None
    timeout: float | None = None  # seconds for one query
    chunks_per_worker: int | None = None
    send_database: bool = True
    stay: bool = False  # keep answering workers when the job is complete


@dataclass(frozen=True)
class Reporter:
    say: Callable[[str], None]
    warn: Callable[[str], None]
    show: Callable[[Progress], None]
    complete: Callable[[Counts], None] = lambda _: None


def run_batch(
    path: str,
    spec: BatchSpec,
    backend: Backend | None,
    entries: Iterable[Entry] | None,
    plan: WorkerPlan,
    reporter: Reporter,
) -> Counts:
    """Call it from a process without threads.

    backend: None if only the workers have the database.
    entries: the input, or None to retry the failed queries of the store.
    """
    with ExitStack() as stack:
        local = None
        if backend is not None and plan.cores is not None:
            searcher = Searcher(spec, backend, reporter.warn, plan.timeout)
            slots = slots_for(spec, plan.cores.threads)
            local = stack.enter_context(LocalCores(searcher, slots))
        elif plan.queue is not None and spec.filter:
            # Jobs share our disk, so do not queue to fail.
            load_record_function(spec.filter, reporter.warn)
        store = stack.enter_context(StoreWriter(path, reporter.warn))
        origin = backend.origin if backend else None
        if entries is None:
            store.reopen_failures(spec, origin)
        elif repeats := store.begin(spec, origin, entries):
            reporter.warn(
                f"{repeats.number:,} queries repeat an earlier name. All are kept, "
                f"under keys such as '{repeats.first_key}'."
            )
        counts = store.counts
        if counts.done and counts.pending:
            reporter.say(f"resuming: {counts.done:,} of {counts.queries:,} queries are stored")
        if counts.pending or plan.stay:
            try:
                asyncio.run(_serve(store, spec, backend, local, plan, reporter))
            except asyncio.CancelledError:
                raise TerminatedError from None
        return store.counts


async def _serve(
    store: StoreWriter,
    spec: BatchSpec,
    backend: Backend | None,
    local: LocalCores | None,
    plan: WorkerPlan,
    reporter: Reporter,
) -> None:
    this_task = asyncio.current_task()
    assert this_task is not None
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, this_task.cancel)
    dispatcher = Dispatcher(store, spec, plan.chunk_size, plan.timeout, reporter.warn)

    async def work() -> None:
        await dispatcher.run(reporter.show)
        reporter.complete(dispatcher.counts)
        if plan.stay:
            await asyncio.Event().wait()

    def on_event(event: WorkerEvent) -> None:
        if event.kind != "connected":
            (reporter.warn if event.kind == "refused" else reporter.say)(str(event))

    async with AsyncExitStack() as stack:
        stack.enter_context(closing(dispatcher))
        duties: list[Coroutine[Any, Any, None]] = []
        if plan.cluster is not None:
            from hmmhive.batch import remote

            sent = backend if plan.send_database else None
            master = await stack.enter_async_context(
                remote.open_master(
                    plan.cluster, spec, sent, plan.timeout, store, dispatcher, on_event
                )
            )
            address = format_address(plan.cluster.bind, master.port)
            reporter.say(f"listening for workers on {address}; their key is {master.key_path}")
            if plan.queue is not None:
                duties.append(QueueKeeper(plan.queue, master, reporter.say, reporter.warn).run())
            duties.append(remote.employ_members(master, dispatcher, plan.chunks_per_worker))
        if local is not None:
            duties.append(local.serve(dispatcher))
        await _until_first_ends([work(), *duties])


async def _until_first_ends(duties: list[Coroutine[Any, Any, None]]) -> None:
    tasks = [asyncio.create_task(duty) for duty in duties]
    try:
        for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
