"""Search a stream of queries on this machine, yielding results in the order of the queries."""

import sys
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import accumulate, groupby
from typing import NamedTuple

from hmmhive.database import Database, ProfileDatabase
from hmmhive.database.access import (
    expected_entries,
    holds_genomes,
    organisms,
    require_intact,
    sources,
)
from hmmhive.engine.compare import POLL_SECONDS, Engine
from hmmhive.engine.findings import search_of
from hmmhive.engine.merge import failure_of, result_of
from hmmhive.engine.passes import passes
from hmmhive.engine.queries import Query, QueryBlock, count_of, one_by_one
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.errors import HmmhiveError
from hmmhive.files import scratch_folder
from hmmhive.formats.labels import as_text
from hmmhive.native import core

Progress = Callable[[float], None]

_ANY_SEQUENCE = Query("sequence", 0, b"\0\0\0")  # what is true of it is true of a block


class PassFindings(NamedTuple):
    findings: core.Findings
    failures: list[str]  # the error of each query that is not among them
    capped: int = 0  # results


def stream(
    engine: Engine,
    queries: Iterable[Query | QueryBlock],
    database: Database,
    request: Request,
    progress: Progress = lambda _: None,
) -> Iterator[Result]:
    """`progress` is told, several times a second, how many queries are done.

    If reading the queries fails part-way, the results of those before come first.
    """
    with closing(_answered(engine, queries, database, request, progress)) as answered:
        for asked, answers in answered:
            for index, query in enumerate(one_by_one(asked)):
                yield result_of(query, database, request, answers.take(index))


def stream_findings(
    engine: Engine,
    queries: Iterable[Query | QueryBlock],
    database: Database,
    request: Request,
    progress: Progress = lambda _: None,
    held: bool = False,
) -> Iterator[PassFindings]:
    """As `stream`, but by passes and for the core's writers and filters.

    held: the caller keeps them all. Their hits then wait in temporary files, as do those in a
        database of genomes: ten times as many must take no more memory.
    """
    search, scan = None, isinstance(database, ProfileDatabase)
    folder = scratch_folder() if held or (not scan and holds_genomes(database)) else b""
    for _, answers in _answered(engine, queries, database, request, progress, folder):
        search = search or _search_in(database, request)
        failures = [failure_of(as_text(name), cause) for name, cause in answers.failures()]
        findings = core.Findings.of_answers(answers, 0, len(answers), search, engine.pool, folder)
        yield PassFindings(findings, failures)


def stream_sifted(
    engine: Engine,
    queries: Iterable[Query | QueryBlock],
    database: Database,
    request: Request,
    progress: Progress,
    may_miss: Callable[[Query | QueryBlock], bool],
) -> Iterator[Iterator[Result | core.Findings]]:
    """As `stream` of a sequence database, but by passes, each of which must be read in its turn.

    Consecutive queries that include nothing come as `Findings`, where `may_miss` allows it, and
    unless they have more hits than the request keeps.
    """
    search, most_hits = None, sys.maxsize if request.first_hits is None else request.first_hits

    def sifted(
        asked: list[Query | QueryBlock], answers: core.Answers, search: core.Search
    ) -> Iterator[Result | core.Findings]:
        ends, index = list(accumulate(map(count_of, asked))), 0
        for allowed, alike in groupby(asked, may_miss):
            end = index + sum(map(count_of, alike))
            while index < end:
                stop = answers.end_of_misses(index, end, most_hits) if allowed else index
                if stop > index:
                    yield core.Findings.of_answers(answers, index, stop, search, engine.pool, b"")
                else:
                    query = _as_searched(asked[bisect_right(ends, index)], answers, index)
                    yield result_of(query, database, request, answers.take(index))
                index = max(stop, index + 1)

    with closing(_answered(engine, queries, database, request, progress)) as answered:
        for asked, answers in answered:
            search = search or _search_in(database, request)
            yield sifted(asked, answers, search)


def _search_in(database: Database, request: Request) -> core.Search:
    """After a first pass, by when a streamed database knows its files."""
    scan = isinstance(database, ProfileDatabase)
    return search_of(scan, request.options, sources(database), organisms(database))


def _as_searched(asked: Query | QueryBlock, answers: core.Answers, index: int) -> Query:
    if isinstance(asked, Query) and asked.hmm:
        return asked
    label, residues, hmm = answers.query(index)
    return Query("sequence", len(residues), label, residues, hmm, (), asked.source, asked.in_folder)


def _answered(
    engine: Engine,
    queries: Iterable[Query | QueryBlock],
    database: Database,
    request: Request,
    progress: Progress,
    scratch_folder: bytes = b"",
) -> Generator[tuple[list[Query | QueryBlock], core.Answers], None, None]:
    coming, running = passes(queries, database), deque[list[Query | QueryBlock]]()
    done, failure = 0, None

    def next_pass() -> list[Query | QueryBlock]:
        nonlocal failure
        try:
            if batch := next(coming, []):
                request.check(
                    [q if isinstance(q, Query) else _ANY_SEQUENCE for q in batch], database
                )
                running.append(batch)
        except HmmhiveError as error:
            batch, failure = [], error
        return batch

    run = engine.run(next_pass, database, request, scratch_folder)
    while (answers := run.next(POLL_SECONDS)) is None or answers:
        if answers is None:
            fraction = min(1, run.progress / max(expected_entries(database), 1))
            progress(done + sum(map(count_of, running[0])) * fraction)
            continue
        require_intact(database)
        done += len(answers)
        yield running.popleft(), answers
        progress(done)
    if failure:
        raise failure
