"""Which waiting searches start, and when. Each size class decides that by itself."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from hmmhive.service.backend import MAX_PASSES
from hmmhive.service.queue import Queue, Search
from hmmhive.service.work import CLASS_RATIO, CLASSES, pass_seconds

# Passes of a class share its threads evenly. Few start at once, so that searches gather into shared
# ones, but one that has run for `_LONG_SECONDS` lets another start, which may overtake it.
_NEW_PASSES, _NEW_PASSES_PER_CLIENT, _PASSES_PER_CLIENT = 4, 2, 4
_LONG_SECONDS = 1.0
_MISJUDGED_RATIO = 20  # of a pass's age to the work that was expected of it


@dataclass(eq=False)
class _Pass:
    searches: list[Search]
    size: int
    task: asyncio.Task[None]
    timer: asyncio.TimerHandle | None = None
    new: bool = True


class Passes:
    """`run` settles the searches of a pass. Those that it leaves are queued again."""

    def __init__(self, run: Callable[[list[Search]], Coroutine[Any, Any, None]]) -> None:
        self.started = 0
        self._run = run
        self._queues = [Queue(pass_seconds(size)) for size in range(CLASSES)]
        self._running: list[list[_Pass]] = [[] for _ in range(CLASSES)]
        self._pass_of: dict[Search, _Pass] = {}
        self._dispatch_is_due = False

    @property
    def waiting(self) -> int:
        return sum(map(len, self._queues))

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        return [each.task for passes in self._running for each in passes]

    def add(self, search: Search) -> None:
        self._queues[search.size].add(search)
        if not self._dispatch_is_due:  # not at once, so that what arrives together goes together
            self._dispatch_is_due = True
            asyncio.get_running_loop().call_soon(self._dispatch)

    def remove(self, search: Search) -> None:
        """When it has ended."""
        if search._queue is not None:
            search._queue.remove(search)
        elif (its := self._pass_of.get(search)) and _better_restarted(its.searches):
            its.task.cancel()

    def _dispatch(self) -> None:
        self._dispatch_is_due = False
        for size, (queue, running) in enumerate(zip(self._queues, self._running, strict=True)):
            while queue and len(running) < MAX_PASSES:
                new = [each for each in running if each.new]
                busy = _clients_in(new, _NEW_PASSES_PER_CLIENT)
                busy |= _clients_in(running, _PASSES_PER_CLIENT)
                if len(new) >= _NEW_PASSES or not (searches := queue.next_pass(busy)):
                    break
                self._start(searches, size)

    def _start(self, searches: list[Search], size: int) -> None:
        begun = _Pass(searches, size, asyncio.create_task(self._run(searches)))
        begun.task.add_done_callback(lambda _: self._ended(begun))
        self._running[size].append(begun)
        self._pass_of.update(dict.fromkeys(searches, begun))
        for search in searches:
            search.started = search.started or time.monotonic()
        self._age_later(begun, _LONG_SECONDS)
        self.started += 1

    def _age_later(self, running: _Pass, age: float) -> None:
        loop = asyncio.get_running_loop()
        running.timer = loop.call_later(_LONG_SECONDS, self._age, running, age)

    def _age(self, running: _Pass, age: float) -> None:
        """Work is estimated before the hits are known. A pass that proves far longer gives way:
        its searches start again singly or, if it has only one, in a larger class."""
        running.new = False
        self._dispatch()
        searches, size = running.searches, running.size
        # On an overloaded machine every pass is slow, and starting them again would add to that.
        worked = age / max(1.0, os.getloadavg()[0] / (os.cpu_count() or 1))
        late = worked > _LONG_SECONDS + _MISJUDGED_RATIO * sum(each.seconds for each in searches)
        if late and size < CLASSES - 1 and (len(searches) > 1 or self._queues[size]):
            for search in searches:
                search._alone = True
            if len(searches) == 1:
                searches[0].seconds = max(worked, searches[0].seconds * CLASS_RATIO)
            running.task.cancel()
        else:
            self._age_later(running, age + _LONG_SECONDS)

    def _ended(self, ended: _Pass) -> None:
        if ended.timer is not None:
            ended.timer.cancel()
        self._running[ended.size].remove(ended)
        for search in reversed(ended.searches):
            del self._pass_of[search]
            if not search._outcome.done():
                search.progress, search._restarted = 0.0, True
                self._queues[search.size].add(search, first=True)
        self._dispatch()


def _clients_in(passes: Iterable[_Pass], count: int) -> set[Hashable]:
    """Those with a search in `count` or more of `passes`."""
    seen = Counter(client for each in passes for client in {s.client for s in each.searches})
    return {client for client, times in seen.items() if times >= count}


def _better_restarted(searches: list[Search]) -> bool:
    """Whether starting again with the searches still wanted is less work than finishing.

    None starts again twice, or a client that keeps cancelling could starve it.
    """
    wanted = [search for search in searches if not search._outcome.done()]
    left = (1 - searches[0].progress) * sum(search.query.length for search in searches)
    return sum(s.query.length for s in wanted) <= left and not any(s._restarted for s in wanted)
