"""A result's hits in other orders, and those among them that have some words."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from hmmhive.engine.records import DROPPED, INCLUDED, NEW, domains
from hmmhive.engine.results import Result

SortKey = Literal["rank", "name", "description", "score", "domains"]
Subset = Literal["included", "gained", "dropped"]

_SUBSET_FLAGS = {"included": INCLUDED, "gained": NEW, "dropped": DROPPED}


class _Row(NamedTuple):
    name: str
    description: str
    text: str
    score: float
    evalue: float
    domains: int


class Order:
    def __init__(self, result: Result) -> None:
        self.result = result

    def select(
        self, sort: SortKey, descending: bool, words: str, only: Subset | None
    ) -> Sequence[int]:
        """Ranks from 0 of the hits that have every word. Equal keys stay in rank order."""
        ranks: Sequence[int] = range(len(self.result))
        if only:
            ranks = [rank for rank in ranks if self._flags[rank] & _SUBSET_FLAGS[only]]
        for word in set(words.casefold().split()):
            ranks = [rank for rank in ranks if word in self._rows[rank].text]
        if sort == "rank":
            return ranks[::-1] if descending else ranks
        return sorted(ranks, key=lambda rank: getattr(self._rows[rank], sort), reverse=descending)

    @cached_property
    def _flags(self) -> list[int]:
        return self.result._flags()

    @cached_property
    def _rows(self) -> list[_Row]:
        return [
            _Row(
                hit.name.casefold(),
                hit.description.casefold(),
                f"{hit.name} {hit.accession} {hit.description}".casefold(),
                hit.score,
                hit.evalue,
                sum(d.is_reported for _, d, _, _ in domains(self.result._records, start)),
            )
            for start, hit in zip(self.result._starts, self.result, strict=True)
        ]
