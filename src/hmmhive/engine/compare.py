"""Compare queries with a database, or with a part of one, on this machine's threads."""

import dataclasses
import marshal
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from hmmhive.database import Database, ProfileDatabase
from hmmhive.database.access import Targets, segments
from hmmhive.engine import machine
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query, QueryBlock
from hmmhive.engine.request import Request, score_system
from hmmhive.errors import OptionError, QueryError
from hmmhive.formats.labels import split_label
from hmmhive.native import core

POLL_SECONDS = 0.1  # how soon a waiting thread notices a signal
_BUNDLE = b"segments"


class Comparison:
    """Work under way. Any thread may wait for it or cancel it; dropping it cancels it."""

    def __init__(self, native: core.Comparison, queries: Sequence[Query]) -> None:
        self.queries = queries
        self._native = native

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return self._native.progress

    def wait(self, seconds: float = math.inf) -> bool:
        """Whether it has ended, by finishing or by being cancelled."""
        deadline = time.monotonic() + seconds
        while not self._native.wait(max(0, min(POLL_SECONDS, deadline - time.monotonic()))):
            if time.monotonic() >= deadline:
                return False
        return True

    def cancel(self) -> None:
        """Stop within milliseconds. Its partial results then merge into errors."""
        self._native.cancel()

    def partials(self) -> Iterator[bytes]:
        """Wait, then hand over each query's partial result for `merge`, once."""
        self.wait()
        return map(self._native.take, range(len(self.queries)))

    def stage_seconds(self) -> dict[str, float]:
        """Thread time spent in each stage of the pipeline."""
        return self._native.stage_seconds()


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
        (segment,), settings = segments(targets), request.settings(targets)
        scores = None if all(query.hmm for query in queries) else _scores(targets, request)
        return Comparison(
            self.pool.compare(queries, scores, segment, settings, part, priority), queries
        )

    def run(
        self,
        next_pass: Callable[[], list[Query | QueryBlock]],
        database: Database,
        request: Request,
    ) -> core.Run:
        """Take passes over the whole database, until `next_pass` gives no queries."""
        remaining: Iterator[core.Segment] = iter(())

        def segment(index: int) -> core.Segment | None:
            nonlocal remaining
            remaining = remaining if index else segments(database)
            return next(remaining, None)

        try:
            scores = _scores(database, request)
        except OptionError:  # `request.check` refuses the first query that needs the matrix
            scores = None
        return self.pool.run(next_pass, scores, segment, request.settings(database), False)

    def close(self) -> None:
        """Cancel what is running and end the threads."""
        self.pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def unbundled(partial: bytes) -> list[bytes]:
    """The core's partial results, one for each segment, in one that `Comparison` gave."""
    return marshal.loads(partial[len(_BUNDLE) :]) if partial.startswith(_BUNDLE) else [partial]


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
