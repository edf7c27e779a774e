"""Search a stream of queries on this machine, yielding results in the order of the queries."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from hmmhive.database import Database
from hmmhive.engine.compare import Comparison, Engine
from hmmhive.engine.merge import merge
from hmmhive.engine.passes import passes
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.errors import HmmhiveError

Progress = Callable[[float], None]

_PASSES_IN_FLIGHT = 2  # the next one fills the threads while this one ends and is written


def stream(
    engine: Engine,
    queries: Iterable[Query],
    database: Database,
    request: Request,
    progress: Progress = lambda _: None,
) -> Iterator[Result]:
    """`progress` is told, several times a second, how many queries are done.

    If reading the queries fails part-way, the results of those before come first.
    """
    running: deque[Comparison] = deque()
    done, clock = 0, time.monotonic()

    def finish() -> Iterator[Result]:
        nonlocal done, clock
        comparison = running.popleft()
        batch = comparison.queries
        while not comparison.wait(0.1):
            progress(done + comparison.progress * len(batch))
        elapsed, clock = (time.monotonic() - clock) / len(batch), time.monotonic()
        for query, partial in zip(batch, comparison.partials(), strict=True):
            yield merge(query, database, request, [partial], elapsed=elapsed)
        done += len(batch)
        progress(done)

    failure = None
    try:
        for number, batch in enumerate(passes(queries, database)):
            request.check(batch, database)
            running.append(engine.start(batch, database, request, priority=number))
            if len(running) == _PASSES_IN_FLIGHT:
                yield from finish()
    except HmmhiveError as error:
        failure = error
    while running:
        yield from finish()
    if failure:
        raise failure
