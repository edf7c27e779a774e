"""Compare queries with a database, or with a part of one, on this machine's threads."""

import dataclasses
import marshal
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from hmmhive.database import Database, ProfileDatabase
from hmmhive.database.access import Targets, file_bounds, is_streamed, segment_weights, segments
from hmmhive.engine import machine
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query, QueryBlock
from hmmhive.engine.request import Request, score_system
from hmmhive.errors import OptionError, QueryError
from hmmhive.formats.labels import split_label
from hmmhive.native import core

POLL_SECONDS = 0.1  # how soon a waiting thread notices a signal
_BUNDLE = b"segments"
_IN_FLIGHT = 2  # segments: the next one fills the threads while this one ends
_SHARES = 8  # a segment that is less than so small a share of a part is not cut

_Piece = tuple[core.Segment, tuple[int, int], int]  # a part of a segment, and its weight


class Comparison:
    """Work under way. Any thread may wait for it or cancel it; dropping it cancels it.

    It goes through the segments in order, and moves on to further ones while it is waited for.
    """

    def __init__(
        self,
        queries: Sequence[Query],
        pieces: Sequence[_Piece],
        start: Callable[[core.Comparison | None, _Piece], core.Comparison],
    ) -> None:
        self.queries, self._start = queries, start
        self._coming, self._running = deque(pieces), deque[tuple[core.Comparison, int]]()
        self._total, self._done = sum(weight for _, _, weight in pieces), 0
        self._taken: list[list[bytes]] = [[] for _ in queries]
        self._seconds: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._cut_short = False
        self._move_on()

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        with self._lock:
            running = sum(native.progress * weight for native, weight in self._running)
            return (self._done + running) / self._total if self._total else 1

    def wait(self, seconds: float = math.inf) -> bool:
        """Whether it has ended, by finishing or by being cancelled."""
        deadline = time.monotonic() + seconds
        while oldest := self._move_on():
            ended = oldest.wait(max(0, min(POLL_SECONDS, deadline - time.monotonic())))
            if not ended and time.monotonic() >= deadline:
                return False
        return True

    def cancel(self) -> None:
        """Stop within milliseconds. Its partial results then merge into errors."""
        with self._lock:
            self._cut_short |= bool(self._coming)
            self._coming.clear()
            for native, _ in self._running:
                native.cancel()

    def partials(self) -> Iterator[bytes]:
        """Wait, then hand over each query's partial result for `merge`, once."""
        self.wait()
        for query, earlier in enumerate(self._taken):
            own = [*earlier, *(native.take(query) for native, _ in self._running)]
            earlier.clear()
            if self._cut_short:  # though what had begun may have finished
                yield _BUNDLE
            else:
                yield own[0] if len(own) == 1 else _BUNDLE + marshal.dumps(own)

    def stage_seconds(self) -> dict[str, float]:
        """Thread time spent in each stage of the pipeline."""
        with self._lock:
            seconds = self._seconds.copy()
            for native, _ in self._running:
                seconds.update(native.stage_seconds())
        return dict(seconds)

    def _move_on(self) -> core.Comparison | None:
        """Returns the oldest part that is still running."""
        with self._lock:
            running = self._running
            while self._coming:
                if len(running) == _IN_FLIGHT:
                    if not running[0][0].wait(0):
                        break
                    ended, weight = running.popleft()
                    for query, taken in enumerate(self._taken):
                        taken.append(ended.take(query))
                    self._seconds.update(ended.stage_seconds())
                    self._done += weight
                piece = self._coming.popleft()
                running.append((self._start(running[-1][0] if running else None, piece), piece[2]))
            if self._coming:
                return running[0][0]
            return next((native for native, _ in running if not native.wait(0)), None)


class Engine:
    """Threads that never hold the GIL, shared by any number of comparisons."""

    def __init__(self, cpu: int | None = None, max_memory: int | str | None = None) -> None:
        self.threads = machine.thread_count(cpu)
        memory, simd = machine.matrix_memory(max_memory), machine.instruction_set()
        self.pool = core.Pool(self.threads, memory, simd)

    def start(
        self,
        queries: Sequence[Query],
        targets: Targets,
        request: Request,
        part: tuple[int, int] = (0, 1),
        priority: int = 0,
    ) -> Comparison:
        """Begin comparing with part `part[0]` of `part[1]` of the targets, and return at once.

        The queries share one pass over the targets. Call `request.check` first.
        Lower priorities run first; equal ones share the threads evenly.
        """
        pieces, settings = _pieces(targets, part), request.settings(targets)
        scores = None if all(query.hmm for query in queries) else _scores(targets, request)

        def start(earlier: core.Comparison | None, piece: _Piece) -> core.Comparison:
            return self.pool.compare(
                earlier or queries, scores, piece[0], settings, piece[1], priority
            )

        return Comparison(queries, pieces, start)

    def run(
        self,
        next_pass: Callable[[], list[Query | QueryBlock]],
        database: Database,
        request: Request,
        scratch_folder: bytes = b"",
    ) -> core.Run:
        """Take passes over the whole database, until `next_pass` gives no queries.

        scratch_folder: where hits wait, if not in memory.
        """
        remaining: Iterator[core.Segment] = iter(())

        def segment(index: int) -> core.Segment | None:
            nonlocal remaining
            remaining = remaining if index else segments(database)
            return next(remaining, None)

        try:
            scores = _scores(database, request)
        except OptionError:  # `request.check` refuses the first query that needs the matrix
            scores = None
        Z_grows = is_streamed(database) and request.options.Z is None
        settings, files = request.settings(database), lambda: file_bounds(database)
        return self.pool.run(next_pass, scores, segment, settings, Z_grows, files, scratch_folder)

    def close(self) -> None:
        """Cancel what is running and end the threads."""
        self.pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def unbundled(partial: bytes) -> list[bytes]:
    """The core's partial results, one for each segment, in one that `Comparison` gave."""
    if partial == _BUNDLE:
        raise QueryError("the search was cancelled")
    return marshal.loads(partial[len(_BUNDLE) :]) if partial.startswith(_BUNDLE) else [partial]


def _pieces(targets: Targets, part: tuple[int, int]) -> list[_Piece]:
    """Every part has its share of each large segment, and a run of the small ones whole."""
    (index, count), weights = part, segment_weights(targets)
    if not 0 <= index < count:
        raise ValueError("no such part")
    largest_whole = sum(weights) / count / _SHARES
    small, before = sum(weight for weight in weights if weight <= largest_whole), 0
    pieces: list[_Piece] = []
    for segment, weight in zip(segments(targets), weights, strict=True):
        if weight > largest_whole:
            pieces.append((segment, part, weight))
            continue
        if before * count // small == index:
            pieces.append((segment, (0, 1), weight * count))
        before += weight
    return pieces


def _scores(targets: Targets, request: Request) -> core.ScoreSystem | None:
    return None if isinstance(targets, ProfileDatabase) else score_system(request.options)


def calibrated(query: Query, options: SearchOptions) -> Query:
    """A sequence query with its profile built, so that each part of a search need not do it."""
    if query.hmm or not query.length:
        return query
    name = split_label(query.label)[0]
    try:
        hmm = score_system(options).build(name, query.residues, machine.instruction_set())
    except ValueError as error:
        raise QueryError(f"query {query.name}: {error}") from error
    return dataclasses.replace(query, hmm=hmm)
