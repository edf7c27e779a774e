"""Thin results as pipelines do: by coverage, overlaps, best hit and number of hits, in that order.

The protein is the query in phmmer and hmmscan, and the target in hmmsearch. Scores and
E-values never change. A dropped domain becomes unreported, so every output copes, and a
hit goes when its last reported domain does.
"""

import dataclasses
import tempfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from hmmhive.engine.hits import Alignment
from hmmhive.engine.options import _option, convert_fields, options_of, present_among
from hmmhive.engine.records import DOMAIN, HIT, INCLUDED, domains, joined, split
from hmmhive.engine.request import Program
from hmmhive.engine.results import Result
from hmmhive.files import using_tmpdir

_FRACTION = ("from 0 to 1", lambda x: 0 <= x <= 1)


@dataclass(frozen=True)
class Refinement:
    """Hit filters, applied after the search. Invalid values raise `OptionError`."""

    min_profile_coverage: float | None = _option(
        float, None, "Keep domains that span this fraction of the profile.", _FRACTION
    )
    min_sequence_coverage: float | None = _option(
        float, None, "Keep domains that span this fraction of the sequence.", _FRACTION
    )
    resolve_overlaps: bool = _option(
        bool, False, "Of domains that overlap on a protein, keep the highest-scoring."
    )
    best: bool = _option(bool, False, "Keep only the highest-scoring hit of each protein.")
    max_hits: int | None = _option(
        int, None, "Keep the first N hits of each query.", ("at least 1", lambda n: n >= 1)
    )

    def __post_init__(self) -> None:
        convert_fields(self, REFINE_OPTIONS)

    @classmethod
    def from_given(cls, given: Mapping[str, Any]) -> "Refinement":
        """From what a user gave, by name, as text or values. None and False are absent."""
        return cls(**present_among(given, REFINE_OPTIONS, "filter"))

    @classmethod
    def take(cls, given: dict[str, Any]) -> "Refinement":
        """As `from_given`, removing its own names from a dict that holds others too."""
        return cls.from_given({name: given.pop(name, None) for name in REFINE_OPTIONS})

    def changed(self) -> dict[str, Any]:
        """The filters that are on."""
        return {name: value for name, value in vars(self).items() if value}

    def __bool__(self) -> bool:
        return bool(self.changed())

    @property
    def needs_alignments(self) -> bool:
        return bool(self.changed().keys() - {"best", "max_hits"})

    @property
    def first_hits(self) -> int | None:
        """How many of a query's hits matter, if not all. One more shows whether any were cut."""
        return self.max_hits + 1 if self.max_hits and len(self.changed()) == 1 else None

    def spans_queries(self, program: Program) -> bool:
        """Whether a result depends on those of the other queries."""
        return program == "hmmsearch" and (self.best or self.resolve_overlaps)


REFINE_OPTIONS = options_of(Refinement)


class Span(NamedTuple):
    """A stretch of a protein, with both ends included."""

    start: int
    end: int
    score: float


class _Candidate(NamedTuple):
    """A hit that is still in, with those of its reported domains that are."""

    result: int
    hit: int
    score: float
    domains: dict[int, Span]


def without_overlaps(spans: Sequence[Span]) -> list[int]:
    """The indices to keep: by falling score, each span that shares no residue with one kept.

    Of equal scores the earlier in the list wins.
    """
    starts: list[int] = []
    ends: list[int] = []
    kept = []
    for i in sorted(range(len(spans)), key=lambda i: -spans[i].score):
        place = bisect_left(ends, spans[i].start)
        if place == len(starts) or starts[place] > spans[i].end:
            starts.insert(place, spans[i].start)
            ends.insert(place, spans[i].end)
            kept.append(i)
    return sorted(kept)


def refine(results: Iterable[Result], refinement: Refinement) -> Iterator[Result]:
    """One result for each that is given, in order. A failed one passes through.

    Results stream, except those of profiles when a filter spans queries: they wait in a
    temporary file for the last.
    """
    remaining = iter(results)
    for result in remaining:
        if refinement.spans_queries(result.program):
            yield from _refine_together(chain([result], remaining), refinement)
        else:
            yield _refine_alone(result, refinement)


def _refine_alone(result: Result, refinement: Refinement) -> Result:
    if result.error:
        return result
    if refinement.needs_alignments or refinement.best:
        candidates = [candidate for _, candidate in _candidates(result, 0, refinement)]
        result = _keep(result, _choose(candidates, refinement))
    return _cap(result, refinement.max_hits)


def _refine_together(results: Iterable[Result], refinement: Refinement) -> Iterator[Result]:
    import pickle

    by_protein: dict[int, list[_Candidate]] = defaultdict(list)
    kept: list[list[_Candidate] | None] = []
    with using_tmpdir("hold the results"), tempfile.TemporaryFile() as spool:
        for number, result in enumerate(results):
            together = result.program == "hmmsearch" and not result.error
            pickle.dump(result if together else _refine_alone(result, refinement), spool)
            kept.append([] if together else None)
            for position, found in _candidates(result, number, refinement) if together else ():
                by_protein[position].append(found)
        while by_protein:
            for candidate in _choose(by_protein.popitem()[1], refinement):
                kept[candidate.result].append(candidate)  # type: ignore[union-attr]
        spool.seek(0)
        for candidates in kept:
            result = pickle.load(spool)
            if candidates is not None:
                result = _cap(_keep(result, sorted(candidates)), refinement.max_hits)
            yield result


def _candidates(
    result: Result, number: int, refinement: Refinement
) -> Iterator[tuple[int, _Candidate]]:
    """The target's position and the candidate, for each hit that has enough coverage."""
    min_profile = refinement.min_profile_coverage or 0
    min_sequence = refinement.min_sequence_coverage or 0
    on_protein: Callable[[Alignment], tuple[int, int]] = (
        (lambda a: (a.profile_from, a.profile_to))
        if result.program == "phmmer"
        else (lambda a: (a.sequence_from, a.sequence_to))
    )
    for i, hit in enumerate(result):
        spans = {
            d: Span(*on_protein(domain.alignment), domain.score)
            for d, domain in enumerate(hit.all_domains if refinement.needs_alignments else [])
            if domain.reported
            and domain.alignment.profile_coverage >= min_profile
            and domain.alignment.sequence_coverage >= min_sequence
        }
        if spans or not refinement.needs_alignments:
            yield hit.position, _Candidate(number, i, hit.score, spans)


def _choose(candidates: list[_Candidate], refinement: Refinement) -> list[_Candidate]:
    """Among the hits of one protein."""
    if refinement.resolve_overlaps:
        places = [(candidate, d) for candidate in candidates for d in candidate.domains]
        kept = set(without_overlaps([candidate.domains[d] for candidate, d in places]))
        for i, (candidate, d) in enumerate(places):
            if i not in kept:
                del candidate.domains[d]
        candidates = [candidate for candidate in candidates if candidate.domains]
    if refinement.best and candidates:
        return [max(candidates, key=lambda candidate: candidate.score)]
    return candidates


def _keep(result: Result, candidates: list[_Candidate]) -> Result:
    """A candidate that lists no domains was not judged by them, and keeps all that it had."""
    hits = ((result._record(c.hit), c.domains) for c in candidates)
    return _with_hits(result, [_with_domains(hit, kept) if kept else hit for hit, kept in hits])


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
