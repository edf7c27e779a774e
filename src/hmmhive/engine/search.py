"""Search a stream of queries on this machine, yielding results in the order of the queries."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from hmmhive.database import Database
from hmmhive.database.access import require_intact
from hmmhive.engine.compare import POLL_SECONDS, Engine
from hmmhive.engine.merge import result_of
from hmmhive.engine.passes import passes
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.errors import HmmhiveError

Progress = Callable[[float], None]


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
    coming, running = passes(queries, database), deque[list[Query]]()
    done, failure = 0, None

    def next_pass() -> list[Query]:
        nonlocal failure
        try:
            if batch := next(coming, []):
                request.check(batch, database)
                running.append(batch)
        except HmmhiveError as error:
            batch, failure = [], error
        return batch

    run = engine.run(next_pass, database, request)
    while (rankings := run.next(POLL_SECONDS)) != []:
        if rankings is None:
            progress(done + len(running[0]) * run.progress / max(len(database), 1))
            continue
        require_intact(database)
        for query in running.popleft():
            yield result_of(query, database, request, rankings.pop(0))
            done += 1
        progress(done)
    if failure:
        raise failure
