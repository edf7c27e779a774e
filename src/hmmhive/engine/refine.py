"""Thin results as pipelines do, in this order: by thresholds, cutoffs and self-hits, by coverage,
by overlaps, by best hits, and by the number of hits. native/refine/ does the work for each hit.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from hmmhive.database import Database, ProfileDatabase, SequenceDatabase, access
from hmmhive.engine.findings import Converter, with_hits
from hmmhive.engine.queries import Query, QueryBlock
from hmmhive.engine.refinement import Refinement
from hmmhive.engine.results import Result
from hmmhive.errors import OptionError
from hmmhive.formats.labels import as_text, split_label
from hmmhive.native import core

if TYPE_CHECKING:
    from hmmhive.engine.compare import Engine
    from hmmhive.engine.spool import Spool

Item = TypeVar("Item", bound=Query | QueryBlock | Result)


class _Filter:
    def __init__(self, refinement: Refinement) -> None:
        self.native, self.findings = core.Filter(refinement), Converter().one

    def alone(self, result: Result) -> Result:
        if result.error or not len(result):
            return result
        return with_hits(result, self.native.thin(self.findings(result)))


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
    filter = _Filter(refinement)
    for result in remaining:
        refinement.check(result.program)
        if not refinement.spans_queries(result.program):
            yield filter.alone(result)
            continue
        from hmmhive.engine.spool import open_spool

        with open_spool() as spool:
            rest = chain([result], remaining)
            if not refinement.reciprocal:
                yield from _refine_together(rest, filter, spool)
            elif isinstance(database, SequenceDatabase) and engine:
                yield from _refine_reciprocally(rest, filter, refinement, spool, database, engine)
            else:
                raise needs_database("--reciprocal")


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


def _refine_together(
    results: Iterable[Result], filter: _Filter, spool: "Spool"
) -> Iterator[Result]:
    def competes(result: Result) -> bool:
        return result.program == "hmmsearch" and not result.error

    for number, result in enumerate(results):
        spool.hold(result if competes(result) else filter.alone(result))
        if competes(result):
            spool.candidates.write(filter.native.candidates(filter.findings(result), number))
    contest = core.Contest(filter.native, spool.mapped_candidates())
    for number, result in enumerate(spool.results()):
        if competes(result):
            result = with_hits(result, contest.winners(filter.findings(result), number))
        yield result


def _refine_reciprocally(
    results: Iterable[Result],
    filter: _Filter,
    refinement: Refinement,
    spool: "Spool",
    database: SequenceDatabase,
    engine: "Engine",
) -> Iterator[Result]:
    from hmmhive.engine.reciprocal import reciprocal_hits

    def ranked(result: Result, own: int | None) -> list[int]:
        return [] if result.error else filter.native.best_in_each_file(filter.findings(result), own)

    for result in results:
        spool.hold(result)
    pairs = reciprocal_hits(spool.results, ranked, database, engine)
    for result, positions in zip(spool.results(), pairs, strict=True):
        if not result.error:
            kept = filter.native.among(filter.findings(result), positions, refinement.best)
            result = with_hits(result, kept)
        yield result


def first_hits(result: Result, count: int) -> Result:
    """As if HMMER's sorted list, in which the unreported hits come last, were cut."""
    if result.error:
        return result
    unreported, *_ = core.first_hits(result._unreported, max(0, count - len(result)))
    return dataclasses.replace(
        with_hits(result, core.first_hits(result._records, count)), _unreported=unreported
    )
