"""Thin results as pipelines do, in this order: by thresholds, cutoffs and self-hits, by coverage,
by overlaps, by best hits, and by the number of hits.

The protein is the query in phmmer and hmmscan, and the target in hmmsearch. Scores and
E-values never change. A dropped domain becomes unreported, so every output copes, and a
hit goes when its last reported domain does.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from hmmhive.database import Database, ProfileDatabase, SequenceDatabase, access
from hmmhive.engine.hits import evalue
from hmmhive.engine.overlaps import Span, without_overlaps
from hmmhive.engine.queries import Query
from hmmhive.engine.records import DOMAIN, HIT, INCLUDED, domains, joined, split
from hmmhive.engine.refinement import REFINE_OPTIONS as REFINE_OPTIONS
from hmmhive.engine.refinement import Refinement as Refinement
from hmmhive.engine.results import Result
from hmmhive.errors import OptionError
from hmmhive.formats.folders import same_file
from hmmhive.formats.labels import as_text, split_label

if TYPE_CHECKING:
    from hmmhive.engine.compare import Engine
    from hmmhive.engine.spool import Spool
    from hmmhive.formats.families import Family


Item = TypeVar("Item", Query, Result)


class _Candidate(NamedTuple):
    """A hit that is still in, with those of its reported domains that are.

    One that lists no domains was not judged by them, and keeps all that it had.
    """

    result: int
    hit: int
    position: int
    score: float
    domains: dict[int, Span]
    family: "Family | None"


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
    for result in remaining:
        refinement.check(result.program)
        if not refinement.spans_queries(result.program):
            yield _refine_alone(result, refinement)
            continue
        from hmmhive.engine.spool import open_spool

        with open_spool() as spool:
            rest = chain([result], remaining)
            if not refinement.reciprocal:
                yield from _refine_together(rest, refinement, spool)
            elif isinstance(database, SequenceDatabase) and engine:
                yield from _refine_reciprocally(rest, refinement, spool, database, engine)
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
        query = item if isinstance(item, Query) else item.query
        if refinement.tables and query.kind == "profile":
            queries.append((query.name, query.accession))
        yield item
    for warning in refinement.unmatched(queries):
        warn(warning)


def _refine_alone(result: Result, refinement: Refinement) -> Result:
    if result.error:
        return result
    if refinement.only_caps:
        return _cap(result, refinement.max_hits)
    candidates = list(_candidates(result, 0, refinement))
    if result.program != "hmmsearch":
        candidates = _choose(candidates, refinement)
    return _finish(result, candidates, refinement)


def _refine_together(
    results: Iterable[Result], refinement: Refinement, spool: "Spool"
) -> Iterator[Result]:
    for number, result in enumerate(results):
        if result.program == "hmmsearch" and not result.error:
            spool.hold(result)
            spool.add("hits", ((c.position, c) for c in _candidates(result, number, refinement)))
        else:
            spool.hold(_refine_alone(result, refinement))
    winners = (c for _, rivals in spool.groups("hits") for c in _choose(rivals, refinement))
    spool.add("winners", ((candidate.result, candidate) for candidate in winners))
    kept = spool.groups("winners")
    coming = next(kept, None)
    for number, result in enumerate(spool.results()):
        candidates: list[_Candidate] = []
        if coming and coming[0] == number:
            candidates, coming = sorted(coming[1]), next(kept, None)
        together = result.program == "hmmsearch" and not result.error
        yield _finish(result, candidates, refinement) if together else result


def _refine_reciprocally(
    results: Iterable[Result],
    refinement: Refinement,
    spool: "Spool",
    database: SequenceDatabase,
    engine: "Engine",
) -> Iterator[Result]:
    from hmmhive.engine.reciprocal import reciprocal_hits

    def passing(result: Result) -> list[_Candidate]:
        found = [] if result.error else list(_candidates(result, 0, refinement))
        return _choose(found, refinement, best=False)

    def ranked(result: Result) -> list[int]:
        return [candidate.position for candidate in passing(result)]

    for result in results:
        spool.hold(result)
    pairs = reciprocal_hits(spool.results, ranked, database, engine)
    for result, positions in zip(spool.results(), pairs, strict=True):
        kept = [c for c in passing(result) if c.position in positions] if positions else []
        kept = kept[:1] if refinement.best else kept
        yield result if result.error else _finish(result, kept, refinement)


def _candidates(result: Result, number: int, refinement: Refinement) -> Iterator[_Candidate]:
    """The hits that pass the filters which look at one hit at a time."""
    records, scan = result._records, result.program == "hmmscan"
    cutoffs, clans = refinement.cutoff_table, refinement.clan_table
    profile = (result.query.name, result.query.accession)
    for index, start in enumerate(result._starts):
        hit = HIT.read(records, start)
        if refinement.T is not None and hit.score < refinement.T:
            continue
        if refinement.E is not None and evalue(hit.lnP, result._place(start)[0]) > refinement.E:
            continue
        if refinement.no_self and _is_self(result, start, hit):
            continue
        if scan and refinement.tables:
            strings = HIT.strings(records, start, hit)
            profile = (as_text(strings["name"]), as_text(strings.get("acc", b"")))
        least = None
        if cutoffs:
            cutoff = cutoffs.find(*profile)
            if cutoff is None or cutoff.bits is None:
                continue
            score = hit.score
            if cutoff.by_domain:
                least = cutoff.bits
                score = next(islice(domains(records, start), hit.best_domain, None))[1].bitscore
            if not _reaches(score, cutoff.bits):
                continue
        by_domain = refinement.needs_alignments or least is not None
        spans = dict(_spans(result, start, refinement, least)) if by_domain else {}
        if spans or not refinement.needs_alignments:
            family = clans.find(*profile) if clans else None
            yield _Candidate(number, index, hit.seqidx, hit.score, spans, family)


def _reaches(score: float, cutoff: float) -> bool:
    """KofamScan reads scores from HMMER's table, which gives one decimal."""
    return round(score, 1) >= cutoff


def _spans(
    result: Result, start: int, refinement: Refinement, least: float | None
) -> Iterator[tuple[int, Span]]:
    """Of the hit's reported domains, those with enough score and coverage."""
    for index, (_, domain, _, a) in enumerate(domains(result._records, start)):
        if (
            domain.is_reported
            and (least is None or _reaches(domain.bitscore, least))
            and (a.hmmto - a.hmmfrom + 1) / a.m >= (refinement.min_profile_coverage or 0)
            and (a.sqto - a.sqfrom + 1) / a.l >= (refinement.min_sequence_coverage or 0)
        ):
            ends = (a.hmmfrom, a.hmmto) if result.program == "phmmer" else (a.sqfrom, a.sqto)
            # Within a clan PfamScan goes by E-values.
            yield index, Span(*ends, -domain.lnP if refinement.clans else domain.bitscore)


def _is_self(result: Result, start: int, hit: Any) -> bool:
    """The same name and length and, where either side has several files, the same file."""
    query = result.query
    if HIT.strings(result._records, start, hit)["name"] != split_label(query.label)[0]:
        return False
    several = query.in_folder or result.sources.several
    if several and not same_file(query.source, result.sources.of(hit.seqidx)):
        return False
    return bool(next(domains(result._records, start))[3].l == query.length)


def _choose(
    candidates: list[_Candidate], refinement: Refinement, best: bool = True
) -> list[_Candidate]:
    """Among the hits of one protein."""
    if refinement.resolve_overlaps:
        places = [(candidate, d) for candidate in candidates for d in candidate.domains]
        spans = [candidate.domains[d] for candidate, d in places]
        families = [candidate.family for candidate, _ in places] if refinement.clans else None
        kept = set(without_overlaps(spans, refinement.overlap or 0, families))
        for i, (candidate, d) in enumerate(places):
            if i not in kept:
                del candidate.domains[d]
        candidates = [candidate for candidate in candidates if candidate.domains]
    if best and refinement.best and candidates:
        return [max(candidates, key=lambda candidate: candidate.score)]
    return candidates


def _finish(result: Result, candidates: list[_Candidate], refinement: Refinement) -> Result:
    if refinement.best_per_source:
        best: dict[int, _Candidate] = {}
        for candidate in candidates:  # which are in order of score
            best.setdefault(result.sources.span(candidate.position)[0], candidate)
        candidates = list(best.values())
    if not len(result):
        return result
    hits = []
    for candidate in candidates:
        record = result._record(candidate.hit)
        record = _with_domains(record, candidate.domains) if candidate.domains else record
        hits.append(_called(record) if refinement.cutoffs else record)
    return _cap(_with_hits(result, hits), refinement.max_hits)


def _called(record: bytes) -> bytes:
    """A hit that reaches its cutoff is included, as with --cut_ga, and so is its best domain."""
    hit = HIT.read(record)
    if hit.flags & INCLUDED and hit.nincluded:
        return record
    edited = bytearray(record)
    DOMAIN.edit(edited, list(domains(record))[hit.best_domain][0], is_included=1)
    HIT.edit(edited, 0, flags=hit.flags | INCLUDED, nincluded=1)
    return bytes(edited)


def first_hits(result: Result, count: int) -> Result:
    """As if HMMER's sorted list, in which the unreported hits come last, were cut."""
    if result.error:
        return result
    unreported = b"".join(islice(split(result._unreported), max(0, count - len(result))))
    kept = _with_hits(result, [result._record(i) for i in range(min(count, len(result)))])
    return dataclasses.replace(kept, _unreported=unreported)


def _cap(result: Result, max_hits: int | None) -> Result:
    if max_hits is None or len(result) <= max_hits:
        return result
    capped = _with_hits(result, [result._record(i) for i in range(max_hits)])
    return dataclasses.replace(capped, capped=True)


def _with_hits(result: Result, hits: list[bytes]) -> Result:
    included = sum(HIT.read(hit).flags & INCLUDED for hit in hits)
    statistics = dataclasses.replace(result.statistics, included=included)
    records, offsets = joined(hits)
    return dataclasses.replace(result, statistics=statistics, _records=records, _offsets=offsets)


def _with_domains(record: bytes, kept: Mapping[int, Span]) -> bytes:
    """The hit with only these domains reported, and the best of them as its best."""
    edited, included, best = bytearray(record), 0, HIT.read(record).best_domain
    for d, (offset, domain, _, _) in enumerate(domains(record)):
        if d in kept:
            included += domain.is_included
        else:
            DOMAIN.edit(edited, offset, is_reported=0, is_included=0)
    best = best if best in kept else max(kept, key=lambda d: kept[d].score)
    HIT.edit(edited, 0, nreported=len(kept), nincluded=included, best_domain=best)
    return bytes(edited)
