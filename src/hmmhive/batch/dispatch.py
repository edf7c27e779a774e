"""Hand out chunks to the workers that ask, take back those of the lost, and commit the rest.

A chunk may be searched twice; the store keeps the first value of each query. Nothing here
needs to survive a crash, because what is pending is whatever the store lacks.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hmmhive.batch.chunks import ChunkLimits
from hmmhive.batch.progress import Meter, Progress
from hmmhive.batch.spec import HMMER_PROGRAMS, BatchSpec, Item, Outcome
from hmmhive.batch.store_writer import StoreWriter
from hmmhive.cluster.errors import WorkerLostError
from hmmhive.errors import HmmhiveError

T = TypeVar("T")

# A chunk is given to a second worker, if one is idle, once it has taken this many seconds
# and this many times as long as the slowest chunk so far.
OVERDUE_SECONDS, OVERDUE_FACTOR = 30, 3

DEATHS_ALONE = 3  # of workers under one query and nothing else, after which that query fails

_TICK_SECONDS = 0.5
_SPLITS = 8  # into which a chunk is split when it keeps losing workers
_READ_AHEAD_QUERIES, _READ_AHEAD_BYTES = 2000, 4 << 20


@dataclass(eq=False)
class Chunk:
    items: Sequence[Item]
    deaths: int = 0  # of workers that held it, or the chunk that it was part of
    deaths_alone: int = 0  # of those, the ones that are evidence against its one query
    answered: bool = False
    holders: dict["Worker", float] = field(default_factory=dict)  # with when each got it

    @property
    def suspect(self) -> bool:
        """One query that may kill workers. It runs alone, when all else is handed out."""
        return len(self.items) == 1 and self.deaths >= 2


@dataclass(eq=False)
class Worker:
    """`run` raises `WorkerLostError` if it goes, and `HmmhiveError` if it cannot search."""

    name: str
    slots: int
    run: Callable[[Sequence[Item]], Awaitable[list[Outcome]]]
    is_present: Callable[[], bool]
    vital: bool = False  # the run ends if it cannot search
    quota: float = math.inf  # chunks that it may still take
    proven: bool = False  # it has answered a query
    held: set[Chunk] = field(default_factory=set)


class Dispatcher:
    def __init__(
        self,
        store: StoreWriter,
        spec: BatchSpec,
        chunk_size: int | None,
        timeout: float | None,
        warn: Callable[[str], None],
    ) -> None:
        self.counts, self.origin = store.counts, store.origin
        self._store, self._spec, self._chunk_size, self._warn = store, spec, chunk_size, warn
        self._timeout = timeout
        self._store_thread = ThreadPoolExecutor(1, "hmmhive-store")
        self._unread, self._ahead = store.pending(), deque[Item]()
        self._fresh_queries, self._fresh_letters = self.counts.pending, store.pending_letters()
        self._again, self._suspects = deque[Chunk](), deque[Chunk]()
        self._workers: set[Worker] = set()
        self._slots, self._slowest = 0, 0.0
        self._overdue: list[Chunk] = []
        self._changed = asyncio.Condition()
        self._unsaved: list[Outcome] = []
        self._to_save, self._saved = asyncio.Event(), asyncio.Event()
        self._meter = Meter(self.counts)
        self._failure: HmmhiveError | None = None

    @property
    def progress(self) -> Progress:
        return Progress(*self.counts, self._meter.rate, len(self._workers))

    async def in_store_thread(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._store_thread.submit(function, *arguments))

    async def run(self, show: Callable[[Progress], None]) -> None:
        """Until nothing is pending. Outcomes that arrive during one commit share the next."""
        recorded, due = None, 0.0
        while self.counts.pending:
            tick = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._to_save.set)
            await self._to_save.wait()
            tick.cancel()
            self._to_save.clear()
            outcomes, saved = self._unsaved, self._saved
            self._unsaved, self._saved = [], asyncio.Event()
            if outcomes or len(self._workers) != recorded:
                recorded = len(self._workers)
                run = {"rate": self._meter.rate, "workers": recorded}
                self.counts = await self.in_store_thread(self._store.commit, outcomes, run)
            saved.set()
            if self._failure:
                raise self._failure
            if time.monotonic() >= due or not self.counts.pending:
                due = time.monotonic() + _TICK_SECONDS / 2
                self._meter.note(self.counts, bool(self._workers))
                show(self.progress)
                self._find_overdue()
                await self._notify()
        self._saved.set()  # whatever comes now is a second answer

    async def employ(self, worker: Worker) -> None:
        """Until it is lost, has had its quota, or nothing is pending.

        One chunk more than it has slots waits at the worker, so it never idles for an upload.
        """
        self._workers.add(worker)
        self._slots += worker.slots
        try:
            async with asyncio.TaskGroup() as lanes:
                for _ in range(worker.slots + 1):
                    lanes.create_task(self._lane(worker))
        finally:
            self._workers.remove(worker)
            self._slots -= worker.slots

    def close(self) -> None:
        self._store_thread.shutdown(cancel_futures=True)

    async def _lane(self, worker: Worker) -> None:
        while chunk := await self._take(worker):
            outcomes: list[Outcome] = []
            died = on_trial = False
            try:
                if chunk.suspect:
                    await worker.run([])  # one that is already dead or cut off proves nothing
                    on_trial = True
                outcomes = await worker.run(chunk.items)
                worker.proven = True
                self._slowest = max(self._slowest, time.monotonic() - chunk.holders[worker])
            except WorkerLostError as error:
                worker.quota, died = 0, error.deaths > 0
            except HmmhiveError as error:
                if worker.vital:
                    self._failure = error
                elif worker.quota:
                    self._warn(f"worker {worker.name} cannot work: {error}")
                worker.quota = 0
            worker.held.remove(chunk)
            del chunk.holders[worker]
            if outcomes and not chunk.answered:
                chunk.answered = True
                if rest := chunk.items[len(outcomes) :]:
                    self._again.append(Chunk(rest))
            elif not chunk.answered and not chunk.holders:
                chunk.deaths_alone += died and on_trial and self._is_fair_test(worker)
                outcomes = self._take_back(chunk, died)
            self._unsaved += outcomes
            saved = self._saved
            self._to_save.set()
            if self._again or self._suspects:
                await self._notify()
            await saved.wait()

    def _is_fair_test(self, dead: Worker) -> bool:
        """A worker that never answered may die of anything, so a proven one is waited for."""
        able = (w for w in self._workers if w.quota and w.held.isdisjoint(self._overdue))
        return dead.proven or not any(w.proven and w.is_present() for w in able)

    def _take_back(self, chunk: Chunk, died: bool) -> list[Outcome]:
        """One death is taken for chance. After that the chunk is split to find the cause."""
        chunk.deaths += died
        if chunk.deaths_alone >= DEATHS_ALONE:
            slow = f", or took over {self._timeout:g} seconds" if self._timeout else ""
            reason = f"it killed its worker{slow}, {DEATHS_ALONE} times when run alone."
            return [Outcome(chunk.items[0].position, None, reason)]
        pieces = [chunk]
        if died and chunk.deaths >= 2 and len(chunk.items) > 1:
            size = -(-len(chunk.items) // _SPLITS)
            starts = range(0, len(chunk.items), size)
            pieces = [Chunk(chunk.items[i : i + size], chunk.deaths) for i in starts]
        for piece in pieces:
            (self._suspects if piece.suspect else self._again).append(piece)
        return []

    async def _take(self, worker: Worker) -> Chunk | None:
        async with self._changed:
            while worker.quota and worker.is_present() and self.counts.pending:
                try:
                    chunk = await self._choose(worker)
                except HmmhiveError as error:
                    self._failure = error
                    return None
                if chunk:
                    worker.quota = max(0, worker.quota - 1)
                    worker.held.add(chunk)
                    chunk.holders[worker] = time.monotonic()
                    return chunk
                await self._changed.wait()
        return None

    async def _choose(self, worker: Worker) -> Chunk | None:
        if any(chunk.suspect for chunk in worker.held):
            return None
        busy = len(worker.held) >= worker.slots
        if self._again:
            return None if busy else self._again.popleft()
        if self._fresh_queries:
            return await self._cut(spare=busy)
        if self._suspects and not worker.held:
            return self._suspects.popleft()
        for chunk in self._overdue if not worker.held else ():
            if len(chunk.holders) == 1 and not chunk.answered:
                return chunk
        return None

    async def _cut(self, spare: bool) -> Chunk | None:
        assert self.origin is not None  # a worker is admitted before it is employed
        limits = ChunkLimits.of(self._spec, self.origin, self._chunk_size)
        # The engine's slots share their worker's threads.
        takers = len(self._workers) if self._spec.program in HMMER_PROGRAMS else self._slots
        wanted = limits.letters(self._fresh_letters, takers)
        chunks_left = max(self._fresh_queries / limits.most_queries, self._fresh_letters / wanted)
        if spare and chunks_left <= self._slots:
            return None  # it would wait there while another worker runs dry
        items: list[Item] = []
        letters = 0
        while self._fresh_queries and len(items) < limits.most_queries and letters < wanted:
            if not self._ahead:
                self._ahead = await self.in_store_thread(self._read_ahead)
            items.append(self._ahead.popleft())
            letters += items[-1].length
            self._fresh_queries -= 1
        self._fresh_letters -= letters
        return Chunk(items)

    def _read_ahead(self) -> deque[Item]:
        items, size = deque[Item](), 0
        for item in self._unread:
            items.append(item)
            size += len(item.data)
            if len(items) == _READ_AHEAD_QUERIES or size >= _READ_AHEAD_BYTES:
                break
        return items

    def _find_overdue(self) -> None:
        limit = time.monotonic() - max(OVERDUE_SECONDS, OVERDUE_FACTOR * self._slowest)
        self._overdue = [
            chunk
            for worker in self._workers
            for chunk in worker.held
            if chunk.holders[worker] < limit
        ]

    async def _notify(self) -> None:
        async with self._changed:
            self._changed.notify_all()
