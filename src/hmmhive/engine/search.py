"""Search a stream of queries on this machine, yielding results in the order of the queries."""

import dataclasses
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

from hmmhive.database import Database, ProfileDatabase, open_database
from hmmhive.engine.compare import Comparison, Engine
from hmmhive.engine.merge import merge
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query, as_queries
from hmmhive.engine.refine import Refinement, refine
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.errors import HmmhiveError
from hmmhive.formats.source import Path
from hmmhive.notices import Notices
from hmmhive.remote import is_url

Progress = Callable[[float], None]

_BATCHES_IN_FLIGHT = 2  # the next one fills the threads while this one ends and is written
_CELLS_PER_BATCH = 5e11  # some seconds of one core


def search(
    queries: object,
    database: Database | Path,
    options: SearchOptions | None = None,
    *,
    cpu: int | None = None,
    max_memory: int | str | None = None,
    strict: bool = False,
    query_format: str | None = None,
    database_format: str | None = None,
    **named_options: Any,
) -> Generator[Result, None, None]:
    """Search as hmmsearch, phmmer or hmmscan would, whichever fits the two sides.

    queries: a path, a `Query`, a PyHMMER sequence, HMM or alignment, or an iterable of those.
    database: an open database, a path, or a served one's URL: "http://HOST:PORT/ID".
    options, named_options: HMMER's options, such as `E=1e-5` or `cut_ga=True`.
        Also the filters `best`, `resolve_overlaps`, `min_profile_coverage`,
        `min_sequence_coverage` and `max_hits`.
    cpu: threads; by default every core that the process may use.
    max_memory: bound on alignment matrices, in bytes or as text such as "8G".
    strict: raise `InputError` at a bad record, instead of warning and skipping it.
    query_format, database_format: what a file is, such as "fasta" or "afa", overriding its content.
    """
    refinement = Refinement.take(named_options)
    if options is None:
        options = SearchOptions.from_given(named_options)
    elif named_options:
        options = dataclasses.replace(options, **named_options)
    notices = Notices(strict)
    if is_url(database):
        from hmmhive.remote.client import RemoteDatabase

        def remote_results(url: str, request: Request) -> Generator[Result, None, None]:
            with RemoteDatabase(url) as remote:
                pending = as_queries(queries, notices, query_format, remote.holds_profiles)
                yield from refine(remote.stream(pending, request), refinement)

        return remote_results(database, Request(options))
    opened = (
        database
        if isinstance(database, Database)
        else open_database(database, notices=notices, format=database_format)
    )
    pending = as_queries(queries, notices, query_format, isinstance(opened, ProfileDatabase))

    def results(request: Request) -> Generator[Result, None, None]:
        with Engine(cpu, max_memory) as engine:
            yield from refine(stream(engine, pending, opened, request), refinement)

    return results(Request(options))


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
        for number, batch in enumerate(batches(queries, database)):
            request.check(batch, database)
            running.append(engine.start(batch, database, request, priority=number))
            if len(running) == _BATCHES_IN_FLIGHT:
                yield from finish()
    except HmmhiveError as error:
        failure = error
    while running:
        yield from finish()
    if failure:
        raise failure


def batches(queries: Iterable[Query], database: Database) -> Iterator[list[Query]]:
    """Groups that share a pass over the database: enough to fill the lanes, and bounded."""
    if isinstance(database, ProfileDatabase):
        size, shortest, longest, most = database.nodes, 50_000, 1_000_000, 5_000
    else:
        size, shortest, longest, most = database.residues, 2_000, 20_000, 200
    wanted = min(max(_CELLS_PER_BATCH / max(size, 1), shortest), longest)
    batch: list[Query] = []
    length = 0
    try:
        for query in queries:
            batch.append(query)
            length += query.length
            if length >= wanted or len(batch) == most:
                yield batch
                batch, length = [], 0
    except HmmhiveError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
