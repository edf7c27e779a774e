"""One result as the data of the page's table and figures."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from weakref import WeakKeyDictionary

from hmmhive.engine.hits import evalue
from hmmhive.engine.records import HIT, INCLUDED
from hmmhive.engine.refine import refine
from hmmhive.engine.refinement import Refinement
from hmmhive.engine.results import Result
from hmmhive.service import Served
from hmmhive.views.architectures import PlacedDomain, reported_domains
from hmmhive.views.order import Order
from hmmhive.views.taxonomy import HitTaxa
from hmmhive.web import hits, rounds, schema
from hmmhive.web.scans import Survey

# Powers of ten that divide the histogram: narrow near the threshold, where the detail matters.
_EXPONENTS = (-200, -100, -70, -50, -40, -30, -20, -15, -10, -7, -5, -3, -2, -1, 0, 1)


class Listing(Order):
    """`served` finds the database that was searched, which a listing must not keep alive."""

    def __init__(self, result: Result, served: Callable[[], Served | None]) -> None:
        super().__init__(result)
        self.size = len(result._records)
        self.surveys: dict[tuple[str, str], Survey] = {}  # by subject and checksum of profiles
        self._served = served
        self._taxa: WeakKeyDictionary[Served, HitTaxa] = WeakKeyDictionary()
        self._taxa_of_headers = HitTaxa(result, None)

    @property
    def taxa(self) -> HitTaxa:
        if (served := self._served()) is None:
            return self._taxa_of_headers
        if served not in self._taxa:
            self._taxa[served] = HitTaxa(self.result, served.database)
        return self._taxa[served]

    def organism(self, rank: int) -> tuple[int, str]:
        return (0, "") if self.result.program == "hmmscan" else self.taxa.organism(rank)

    def species(self, rank: int) -> str:
        return self.organism(rank)[1]

    @cached_property
    def inclusion(self) -> rounds.Inclusion:
        return rounds.inclusion(self.result)

    @cached_property
    def evalues(self) -> list[float]:
        result = self.result
        return [
            evalue(HIT.read(result._records, start).lnP, result._place(start)[0])
            for start in result._starts
        ]

    def domains(self, index: int) -> list[schema.Domain]:
        return hits.domains_json(self.result, index, self._outcompeted)

    @cached_property
    def histogram(self) -> list[schema.Bar]:
        bounds = [None, *_EXPONENTS, None]
        bars = [
            schema.Bar(low=bounds[i], high=bounds[i + 1], included=0, others=0)
            for i in range(len(bounds) - 1)
        ]
        edges = [float(f"1e{exponent}") for exponent in _EXPONENTS]
        for value, flags in zip(self.evalues, self._flags, strict=True):
            bar = bars[bisect_left(edges, value)]
            bar["included" if flags & INCLUDED else "others"] += 1
        return bars

    @cached_property
    def depth(self) -> schema.Depth:
        steps = {included: [0] * (self.result.query.length + 1) for included in (True, False)}
        for index in range(len(self.result)):
            for (start, end), included in hits.domain_spans(self.result, index):
                steps[included][start - 1] += 1
                steps[included][end] -= 1
        included_depth, other_depth = (list(accumulate(each[:-1])) for each in steps.values())
        return schema.Depth(included=included_depth, others=other_depth)

    @cached_property
    def placed_domains(self) -> list[PlacedDomain]:
        """A scan's reported domains, in the order of the query."""
        if self.result.program != "hmmscan":
            return []
        positions, placed = list(self.inclusion), reported_domains(self.result)
        for each in placed:
            each.outcompeted = (positions[each.index], each.start, each.end) in self._outcompeted
        return sorted(placed, key=lambda domain: domain.start)

    @cached_property
    def _outcompeted(self) -> set[hits.DomainKey]:
        """The domains of a scan that resolving overlaps would drop."""
        if self.result.program != "hmmscan":
            return set()
        (resolved,) = refine([self.result], Refinement(resolve_overlaps=True))
        return _domain_keys(self.result) - _domain_keys(resolved)


def _domain_keys(result: Result) -> set[hits.DomainKey]:
    return {
        (hit.position + 1, domain.envelope_from, domain.envelope_to)
        for hit in result
        for domain in hit.domains
    }
