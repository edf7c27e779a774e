"""Merge partial results into one ranking.

E-values depend on the size of the whole database, so what is reported is decided here, once
every part has answered. Ties rank by name, then by position, as in HMMER.
"""

from collections.abc import Iterable

from hmmhive.database import Database, access
from hmmhive.database.access import segments
from hmmhive.engine.compare import unbundled
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request, program_for
from hmmhive.engine.results import Result, Statistics
from hmmhive.native import core


def merge(
    query: Query,
    database: Database,
    request: Request,
    partials: Iterable[bytes],
    *,
    numeric_ids: bool = False,
    elapsed: float = 0.0,
) -> Result:
    """`partials` must cover every part of every shard once, in any order.

    With `numeric_ids`, a hit's name is its position from 1 in nine digits, as in hmmpgmd.
    """
    settings, held = request.settings(database), list(segments(database))
    own = (query.label, query.kind == "sequence")
    each = [one for partial in partials for one in unbundled(partial)]
    files = access.file_bounds(database) if settings.per_source else ()
    ranking = core.rank(each, settings, *own, held, files, numeric_ids, elapsed)
    return result_of(query, database, request, ranking)


def failure_of(query_name: str, cause: str) -> str:
    return f"query {query_name}: {cause}"


def result_of(
    query: Query, database: Database, request: Request, ranking: "core._Ranking"
) -> Result:
    cause, statistics, records, offsets, unreported, spaces = ranking
    error = failure_of(query.name, cause) if cause else None
    program = program_for(query, database)
    hits = (records, offsets, unreported)
    sources = access.sources(database)
    if organisms := access.organisms(database):
        sources = sources._replace(organisms=organisms.of_hits(records))
    if spaces:
        sources = sources._replace(spaces=spaces)
    return Result(
        query, program, request.options, Statistics(*statistics), *hits, error, sources=sources
    )
