"""`search` and `iterate`, on a database here or on a server."""

import dataclasses
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from typing import TYPE_CHECKING, Any, Protocol, cast

from hmmhive.database import Database, ProfileDatabase, open_database
from hmmhive.database.build import database_of
from hmmhive.engine import machine
from hmmhive.engine.compare import Engine, calibrated
from hmmhive.engine.options import DEFAULT_ROUNDS, SearchOptions
from hmmhive.engine.passes import within_passes
from hmmhive.engine.queries import Query, QueryBlock, as_queries, one_by_one
from hmmhive.engine.refine import first_hits, needs_database, refine
from hmmhive.engine.refinement import Refinement
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.engine.search import Progress, stream, stream_sifted
from hmmhive.errors import OptionError, QueryError
from hmmhive.formats.objects import is_text
from hmmhive.formats.source import Path, gene_mode
from hmmhive.notices import Notices

if TYPE_CHECKING:
    from hmmhive.engine.iteration import Building, Round, Turn
    from hmmhive.engine.keywords import Iterate, Search, typed_as
    from hmmhive.output.collection import Results
else:
    Iterate, Search, typed_as = None, None, lambda _: lambda function: function


class Searcher(Protocol):
    """A database with the means to search it, here or on a server."""

    @property
    def name(self) -> str: ...

    @property
    def holds_profiles(self) -> bool: ...

    def check(self, queries: Sequence[Query], request: Request) -> None: ...

    def stream(
        self, queries: Iterable[Query], request: Request, progress: Progress
    ) -> Iterator[Result]: ...


class LocalSearcher:
    def __init__(self, database: Database, engine: Engine) -> None:
        self.database, self.engine, self.close = database, engine, engine.close
        self.name, self.holds_profiles = database.name, isinstance(database, ProfileDatabase)

    def check(self, queries: Sequence[Query], request: Request) -> None:
        request.check(queries, self.database)

    def stream(
        self, queries: Iterable[Query], request: Request, progress: Progress
    ) -> Iterator[Result]:
        return stream(self.engine, queries, self.database, request, progress)


def refiner(
    refinement: Refinement, searcher: Searcher, warn: Callable[[str], None]
) -> Callable[[Iterable[Result]], Iterator[Result]]:
    """What applies the hit filters to the results of this searcher."""
    if isinstance(searcher, LocalSearcher):
        database, engine = searcher.database, searcher.engine
        return lambda results: refine(results, refinement, database, engine, warn)
    if refinement.reciprocal:
        raise needs_database("--reciprocal")
    return lambda results: refine(results, refinement, warn=warn)


def run_rounds(
    searcher: Searcher,
    queries: Iterable[Query | QueryBlock],
    request: Request,
    rounds: int,
    building: "Building | None",
    threads: int,
    progress: Callable[[int, int], None] = lambda *_: None,
    misses: bool = False,
) -> "Generator[list[Turn], None, None]":
    """Each round keeps the request's `first_hits`.

    progress: hears how many queries have ended, and the round of the next.
    misses: whether turns may be misses, which cost no Python for each query.
    """
    from hmmhive.engine.courses import Answer, Asked, Courses

    def search(
        asked: Iterator[Asked], is_new: Callable[[Asked], bool]
    ) -> Iterator[Iterable[Answer]]:
        def tell(_: float) -> None:
            progress(courses.ended, courses.round)

        answered: Iterable[Iterable[Answer]]
        if isinstance(searcher, LocalSearcher):
            may_miss = is_new if misses else lambda _: False
            engine, database = searcher.engine, searcher.database
            answered = stream_sifted(engine, asked, database, request, tell, may_miss)
        else:
            answered = zip(searcher.stream(map(prepared, one_by_one(asked)), request, tell))
        return (map(cut, answers) for answers in answered)

    def prepared(query: Query) -> Query:
        with suppress(QueryError):  # which the search reports
            return calibrated(query, request.options) if request.keeps_profiles else query
        return query

    def cut(answer: Answer) -> Answer:
        if request.first_hits is None or not isinstance(answer, Result):
            return answer
        return first_hits(answer, request.first_hits)

    pool = None
    if isinstance(searcher, LocalSearcher):
        queries, pool = within_passes(queries, searcher.database), searcher.engine.pool
    courses = Courses(iter(queries), rounds, building, threads, pool)
    return courses.run(search)


def locate(database: Database | Path, **reading: Any) -> Database | str:
    """A server's URL as it is, or else the database, opened with `open_database`'s keywords."""
    if isinstance(database, str) and database.lower().startswith(("http://", "https://")):
        return database
    return database if isinstance(database, Database) else open_database(database, **reading)


def may_stream(options: SearchOptions, refinement: Refinement) -> bool:
    """Whether the search only passes over the database, and looks nothing up in it."""
    return not (refinement.reciprocal or options.taxa or options.exclude_taxa)


def _given_database(
    given: object, notices: Notices, cpu: int | None, stream: bool, **reading: Any
) -> Database | str:
    """As `locate`, where the sequences or profiles may be in memory too."""
    if isinstance(given, str | os.PathLike | Database) and not is_text(given):
        threads = machine.thread_count(cpu)
        return locate(given, notices=notices, cpu=threads, stream=stream, **reading)
    return database_of(given, notices, **reading)


def open_searcher(
    located: Database | str, cpu: int | None, max_memory: int | str | None
) -> AbstractContextManager[Searcher]:
    if isinstance(located, str):
        from hmmhive.remote.client import RemoteDatabase

        return closing(RemoteDatabase(located))
    return closing(LocalSearcher(located, Engine(cpu, max_memory)))


@typed_as(Search)
def search(
    queries: object,
    database: object,
    options: SearchOptions | None = None,
    *,
    cpu: int | None = None,
    max_memory: int | str | None = None,
    strict: bool = False,
    query_format: str | None = None,
    database_format: str | None = None,
    genes: bool | str = False,
    **keywords: Any,
) -> "Results":
    """Search as hmmsearch, phmmer or hmmscan would, whichever fits the two sides.

    queries: the path of a file or folder, text, an open file, a `Query`, a dict of sequences by
        name, a Biopython record, a PyHMMER sequence, HMM or alignment, a database, or an
        iterable of those.
    database: any of those, or a served one's URL: "http://HOST:PORT/ID".
    options, keywords: HMMER's options, such as `E=1e-5` or `cut_ga=True`.
        Also the hit filters, such as `best=True`, `cutoffs="ko_list"` or `max_hits=10`.
    cpu: threads; by default every core that the process may use.
    max_memory: bound on alignment matrices, in bytes or as text such as "8G".
    strict: raise `InputError` at a bad record, instead of warning and skipping it.
    query_format, database_format: what a file is, such as "fasta" or "afa", overriding its content.
    genes: call the genes of nucleotide contigs, on either side: True, "single" or "meta".
    """
    refinement, notices = Refinement.from_files(keywords), Notices(strict)
    if options is None:
        options = SearchOptions.from_given(keywords)
    elif keywords:
        options = dataclasses.replace(options, **keywords)
    request = Request(refinement.searching(options), first_hits=refinement.first_hits)
    mode, streams = gene_mode(genes), may_stream(options, refinement)
    located = _given_database(database, notices, cpu, streams, format=database_format, genes=mode)

    def results() -> Generator[Result, None, None]:
        with open_searcher(located, cpu, max_memory) as searcher:
            scan, refined = searcher.holds_profiles, refiner(refinement, searcher, notices.warn)
            pending = as_queries(
                queries, notices, query_format, scan, mode, machine.thread_count(cpu)
            )
            yield from refined(searcher.stream(pending, request, lambda _: None))

    from hmmhive.output.collection import Results

    return Results(results())


@typed_as(Iterate)
def iterate(
    queries: object,
    database: object,
    rounds: int = DEFAULT_ROUNDS,
    *,
    building: "Building | None" = None,
    cpu: int | None = None,
    max_memory: int | str | None = None,
    strict: bool = False,
    query_format: str | None = None,
    database_format: str | None = None,
    genes: bool | str = False,
    **keywords: Any,
) -> "Generator[Round, None, None]":
    """Search as jackhmmer would, yielding every round of each query in turn.

    A query ends when it converges or after `rounds`. It may be a profile or an alignment too.
    `building` holds keywords of `pyhmmer.plan7.Builder` for the later rounds' profiles.
    The other arguments are those of `search`, except that incE and incdomE default to 0.001,
    and that the hit filters thin only the result of each query's last round.
    """
    from hmmhive.engine import iteration

    if rounds < 1:
        raise OptionError(f"rounds must be at least 1, not {rounds}.")
    refinement, notices = Refinement.from_files(keywords), Notices(strict)
    refinement.check("jackhmmer")
    request = Request(iteration.iteration_options(keywords), keeps_profiles=True)
    threads = machine.thread_count(cpu)
    mode, streams = gene_mode(genes), may_stream(request.options, refinement)
    located = _given_database(
        database, notices, cpu, streams, format=database_format, genes=mode, expect="sequences"
    )
    if isinstance(located, ProfileDatabase):
        raise iteration.cannot_iterate(located.name)

    def all_rounds() -> "Generator[Round, None, None]":
        with open_searcher(located, cpu, max_memory) as searcher:
            if searcher.holds_profiles:
                raise iteration.cannot_iterate(searcher.name)
            pending = as_queries(queries, notices, query_format, genes=mode)
            ready = run_rounds(searcher, pending, request, rounds, building, threads)
            found = (cast("Round", turn.found) for turns in ready for turn in turns)
            yield from iteration.refine_last(found, refinement) if refinement else found

    return all_rounds()
