"""Thin results as pipelines do, in this order: by thresholds, cutoffs and self-hits, by coverage,
by overlaps, by best hits, and by the number of hits. native/refine/ does the work for each hit.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, tee
from typing import TYPE_CHECKING, TypeVar

from hmmhive.database import Database, ProfileDatabase, SequenceDatabase, access
from hmmhive.engine.findings import Converter, with_hits
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query, QueryBlock
from hmmhive.engine.refinement import Refinement
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.errors import OptionError
from hmmhive.files import scratch_folder
from hmmhive.formats.labels import as_text, split_label
from hmmhive.native import core

if TYPE_CHECKING:
    from hmmhive.engine.compare import Engine
    from hmmhive.engine.search import PassFindings

Item = TypeVar("Item", bound=Query | QueryBlock | Result)


def refine(
    results: Iterable[Result],
    refinement: Refinement,
    database: Database | None = None,
    engine: "Engine | None" = None,
    warn: Callable[[str], None] | None = None,
) -> Iterator[Result]:
    """One result for each that is given, in order. A failed one passes through.

    Results stream, unless a filter spans queries: then they wait in a temporary file for the last.
    Reciprocal hits need the database, and an engine. `warn` hears of names in the tables
    that match no profile.
    """
    if not refinement:
        yield from results
        return
    remaining = iter(noting_unmatched(results, refinement, database, warn) if warn else results)
    filter, convert = core.Filter(refinement), Converter()

    def thinned(result: Result, position: int, thinner: core.Thinner) -> Result:
        if result.error or not len(result):
            return result
        return with_hits(result, thinner.thin(convert([(result, position)])))

    for first in remaining:
        refinement.check(first.program)
        if not refinement.spans_queries(first.program):
            yield thinned(first, 1, filter)
            continue
        from hmmhive.engine.spool import open_spool

        def heard(results: Iterable[Result]) -> Iterator[core.Findings]:
            for position, result in enumerate(results, 1):
                spool.hold(result)
                yield convert([(_without_failure(result), position)])

        with open_spool() as spool:
            everything = heard(chain([first], remaining))
            judge = _judge(everything, filter, refinement, first.options, database, engine)
            for position, result in enumerate(spool.results(), 1):
                yield thinned(result, position, judge)


def refine_passes(
    passes: "Iterable[PassFindings]",
    refinement: Refinement,
    program: str,
    options: SearchOptions,
    database: Database | None = None,
    engine: "Engine | None" = None,
) -> "Iterator[PassFindings]":
    """As `refine`, in place. If a filter spans queries, it holds all the passes."""
    if not refinement:
        yield from passes
        return
    filter = core.Filter(refinement)
    thinner: core.Thinner = filter
    if refinement.spans_queries(program):
        passes, heard = tee(passes)
        everything = (each.findings for each in heard)
        thinner = _judge(everything, filter, refinement, options, database, engine)
    for each in passes:
        yield each._replace(capped=thinner.thin_pass(each.findings))


def _judge(
    everything: Iterable[core.Findings],
    filter: core.Filter,
    refinement: Refinement,
    options: SearchOptions,
    database: Database | None,
    engine: "Engine | None",
) -> core.Thinner:
    """For a filter that spans queries, once it has heard them all."""
    if not refinement.reciprocal:
        contest = core.Contest(filter, scratch_folder())
        for findings in everything:
            contest.add(findings)
        return contest
    if not (isinstance(database, SequenceDatabase) and engine):
        raise needs_database("--reciprocal")
    from hmmhive.engine.reciprocal import reciprocity

    request = Request(options, alignments=refinement.needs_alignments)
    return reciprocity(everything, filter, request, database, engine)


def _without_failure(result: Result) -> Result:
    if not result.error:
        return result
    return dataclasses.replace(result, error=None, _records=b"", _offsets=b"")


def needs_database(flag: str) -> OptionError:
    return OptionError(
        f"{flag} searches both ways, so it needs the database as a file, not a server's."
    )


def _profile_names(database: ProfileDatabase) -> Iterator[tuple[str, str]]:
    """With their accessions."""
    labels = map(split_label, access.labels(database, range(len(database))))
    return ((as_text(name), as_text(accession)) for name, accession, _ in labels)


def noting_unmatched(
    items: Iterable[Item],
    refinement: Refinement,
    database: Database | None,
    warn: Callable[[str], None],
) -> Iterator[Item]:
    """Pass queries or results on, and warn of names in the tables that match no profile."""
    if isinstance(database, ProfileDatabase):
        for warning in refinement.unmatched(_profile_names(database)):
            warn(warning)
    queries = []
    for item in items:
        query = item.query if isinstance(item, Result) else item
        if refinement.tables and isinstance(query, Query) and query.kind == "profile":
            queries.append((query.name, query.accession))
        yield item
    for warning in refinement.unmatched(queries):
        warn(warning)


def first_hits(result: Result, count: int) -> Result:
    """As if HMMER's sorted list, in which the unreported hits come last, were cut."""
    if result.error:
        return result
    unreported, *_ = core.first_hits(result._unreported, max(0, count - len(result)))
    return dataclasses.replace(
        with_hits(result, core.first_hits(result._records, count)), _unreported=unreported
    )
