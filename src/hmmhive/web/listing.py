"""One result as the data of the page's table and figures."""

from bisect import bisect_left
from functools import cached_property
from itertools import accumulate

from hmmhive.engine.records import INCLUDED
from hmmhive.engine.refine import Refinement, refine
from hmmhive.engine.results import Result
from hmmhive.views.order import Order
from hmmhive.web import hits, schema

# Powers of ten that divide the histogram: narrow near the threshold, where the detail matters.
_EXPONENTS = (-200, -100, -70, -50, -40, -30, -20, -15, -10, -7, -5, -3, -2, -1, 0, 1)


class Listing(Order):
    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.size = len(result._records)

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
        for row, flags in zip(self._rows, self._flags, strict=True):
            bar = bars[bisect_left(edges, row.evalue)]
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
    def architecture(self) -> list[schema.PlacedDomain]:
        """A scan's included domains, in the order of the query."""
        placed = [
            schema.PlacedDomain(
                index=index,
                name=hit.name,
                description=hit.description,
                start=domain.envelope_from,
                end=domain.envelope_to,
                ievalue=domain.i_evalue,
                outcompeted=(hit.position + 1, domain.envelope_from, domain.envelope_to)
                in self._outcompeted,
            )
            for index, hit in enumerate(self.result if self.result.program == "hmmscan" else ())
            for domain in hit.domains
            if domain.included
        ]
        return sorted(placed, key=lambda domain: domain["start"])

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
