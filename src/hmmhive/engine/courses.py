"""Take many queries through their rounds, so that searching, building and writing overlap.

A pass takes the profiles that are built by then, and fills up with new queries. Whatever the order
of the work, the rounds come out query by query.
"""

import dataclasses
import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import chain
from queue import PriorityQueue

from hmmhive.engine.iteration import Building, Round, Turn
from hmmhive.engine.queries import Query, QueryBlock, count_of
from hmmhive.engine.results import Result
from hmmhive.errors import HmmhiveError, QueryError
from hmmhive.native import core

# Queries in step share their passes, and keep the threads busy while the slowest of them ends.
# Their rounds wait in memory, so there are more than the fewest only while those prove small.
_FEWEST_IN_STEP, _IN_STEP_PER_THREAD, _WAITING_BYTES = 8, 16, 128 << 20
# A late profile would cost a pass of its own. It is awaited for this share of the quickest search.
_PATIENCE = 0.25

Asked = Query | QueryBlock
Answer = Result | core.Findings
# It answers pass by pass, and may give misses for the queries of which the function says True.
# The `query` of a profile's result is the very object that was asked.
Search = Callable[[Iterator[Asked], Callable[[Asked], bool]], Iterable[Iterable[Answer]]]


@dataclass
class _Course:
    """A query's way through its rounds."""

    position: int
    latest: Round
    waiting: deque[Round] = field(default_factory=deque)  # for their turn
    size: int = 0  # of all its rounds, in bytes


_Built = tuple[_Course, Query | QueryError]


class _Builders:
    """Make the profiles of later rounds, the longest first, each in place of a pool's thread."""

    def __init__(self, building: Building | None, threads: int, pool: core.Pool | None) -> None:
        self._building, self._pool = building, pool
        self._executor = ThreadPoolExecutor(threads) if threads > 1 else None
        self._unbuilt = PriorityQueue[tuple[int, int, _Course]]()
        self._futures: set[Future[_Built]] = set()

    def add(self, course: _Course) -> None:
        self._unbuilt.put((-course.latest.query.length, course.position, course))
        if self._executor:
            self._futures.add(self._executor.submit(self._in_turn))

    def built(self) -> Iterator[_Built]:
        """Without threads, it builds them."""
        while not self._executor and not self._unbuilt.empty():
            yield self._in_turn()
        while done := [future for future in self._futures if future.done()]:
            self._futures.difference_update(done)
            yield from sorted((f.result() for f in done), key=lambda built: built[0].position)

    def wait_for_all(self, seconds: float) -> None:
        wait(self._futures, seconds)

    def wait_for_one(self) -> None:
        wait(self._futures, return_when=FIRST_COMPLETED)

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait

    def _in_turn(self) -> _Built:
        return self._pool.in_place_of_a_thread(self._build) if self._pool else self._build()

    def _build(self) -> _Built:
        *_, course = self._unbuilt.get()
        try:
            return course, course.latest.next_query(self._building)
        except QueryError as error:
            return course, error


class Courses:
    """A block of `queries` joins whole if there is room, so none should be larger than a pass."""

    def __init__(
        self,
        queries: Iterator[Asked],
        rounds: int,
        building: Building | None,
        threads: int,
        pool: core.Pool | None,
    ) -> None:
        self._queries: Iterator[Asked] | None = queries  # None once all are read
        self._next: Asked | None = None
        self._failure: HmmhiveError | None = None
        self._rounds, self._most = rounds, _IN_STEP_PER_THREAD * threads
        self._builders = _Builders(building, threads, pool)
        self._later: dict[int, _Course] = {}  # by the id of the profile that is being searched
        self._line = deque[_Course | Turn]()  # those that have had a first round, in order
        self._joined = self._answered = self._ever_in_step = self._in_step = 0
        self._largest, self._missed_bytes = 1, 0
        self.ended = 0

    @property
    def round(self) -> int:
        """That which the earliest query is at."""
        first = self._line[0] if self._line else None
        return first.latest.number + 1 if isinstance(first, _Course) else 1

    def run(self, search: Search) -> Generator[list[Turn], None, None]:
        """Each list holds all whose turn has come. If reading fails, those before come first."""
        quickest = math.inf
        try:
            while self._queries or self._line:
                start, feed = time.monotonic(), self._feed()
                if (first := next(feed, None)) is None:
                    yield from self._ready()
                    self._builders.wait_for_one()
                    continue
                for answers in search(chain([first], feed), lambda q: id(q) not in self._later):
                    for answer in answers:
                        self._take(answer)
                    yield from self._ready()
                quickest = min(quickest, time.monotonic() - start)
                if self._room() < 1 or not self._peek():
                    self._builders.wait_for_all(_PATIENCE * quickest)
            if self._failure:
                raise self._failure
        finally:
            self._builders.close()

    def _feed(self) -> Iterator[Asked]:
        """It ends when there is nothing to search for now."""
        while True:
            for course, query in self._builders.built():
                if isinstance(query, QueryError):
                    failed = dataclasses.replace(course.latest.result, error=str(query))
                    self._advance(course, Round.of(failed, course.latest))
                else:
                    self._later[id(query)] = course
                    yield query
            if (room := self._room()) < 1 or not (new := self._peek()):
                return
            self._next = None
            if isinstance(new, QueryBlock) and len(new) > room:
                new, self._next = new.part(0, room), new.part(room, len(new))
            self._joined += count_of(new)
            yield new

    def _room(self) -> int:
        """For new queries, of which as many will be misses as so far."""
        if self._missed_bytes > _WAITING_BYTES:
            return 0
        most = min(
            _FEWEST_IN_STEP + 3 * self._answered, self._most, _WAITING_BYTES // self._largest
        )
        free = max(_FEWEST_IN_STEP, most) - self._in_step
        unanswered = self._joined - self._answered
        return free * (self._answered + 1) // (self._ever_in_step + 1) - unanswered

    def _peek(self) -> Asked | None:
        if self._queries and not self._next:
            try:
                self._next = next(self._queries, None)
            except HmmhiveError as error:
                self._failure = error
            self._queries = self._queries if self._next else None
        return self._next

    def _take(self, answer: Answer) -> None:
        if isinstance(answer, core.Findings):
            self._line.append(Turn(self._answered + 1, answer))
            self._answered += len(answer)
            self._missed_bytes += answer.weight()
        elif course := self._later.pop(id(answer.query), None):
            self._advance(course, Round.of(answer, course.latest))
        else:
            self._answered += 1
            self._in_step += 1
            self._ever_in_step += 1
            self._line.append(course := _Course(self._answered, Round.of(answer)))
            self._advance(course, course.latest)

    def _advance(self, course: _Course, found: Round) -> None:
        last = found.last or found.converged or found.number == self._rounds
        course.latest = dataclasses.replace(found, last=last)
        course.waiting.append(course.latest)
        course.size += len(found.result._records) + len(found.result.query.hmm)
        self._largest = max(self._largest, course.size)
        if not last:
            self._builders.add(course)

    def _ready(self) -> Iterator[list[Turn]]:
        """Once, or not at all."""
        turns: list[Turn] = []
        while self._line:
            first = self._line[0]
            if isinstance(first, Turn):
                assert isinstance(first.found, core.Findings)
                turns.append(first)
                self._missed_bytes -= first.found.weight()
                self.ended += len(first.found)
            else:
                turns += (Turn(first.position, found) for found in first.waiting)
                first.waiting.clear()
                if not first.latest.last:
                    break
                self._in_step -= 1
                self.ended += 1
            self._line.popleft()
        if turns:
            yield turns
