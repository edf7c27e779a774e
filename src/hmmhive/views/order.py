"""A result's hits in other orders, and those among them that have some words."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Literal

from hmmhive.engine.findings import with_hits
from hmmhive.engine.iteration import Round
from hmmhive.engine.records import DROPPED, HIT, INCLUDED, NEW, joined
from hmmhive.engine.results import Result
from hmmhive.formats.labels import as_text

SortKey = Literal["rank", "name", "description", "score", "domains", "species"]
Subset = Literal["included", "gained", "dropped"]

_SUBSET_FLAGS = {"included": INCLUDED, "gained": NEW, "dropped": DROPPED}
# The comma of "1,4-alpha-glucan" parts nothing.
_TERM = re.compile(r'["“”„]([^"“”„]*)["“”„]?|((?:(?<=\b\d),(?=\d)|[^\s,;"“”„])+)|([,;\n])')


def matcher(filter: str) -> Callable[[str], bool]:
    """Tests text in folded case. Commas part alternatives, each of words and quoted phrases."""
    alternatives: list[set[str]] = [set()]
    for phrase, word, comma in _TERM.findall(filter.casefold()):
        if comma:
            alternatives.append(set())
        elif term := word or " ".join(phrase.split()):
            alternatives[-1].add(term)
    if not any(alternatives):
        return lambda _: True
    singles = [re.escape(*terms) for terms in alternatives if len(terms) == 1]
    several = [terms for terms in alternatives if len(terms) > 1]
    any_single = re.compile("|".join(singles) or "(?!)").search
    return lambda text: (
        bool(any_single(text)) or any(all(term in text for term in terms) for terms in several)
    )


def as_ranges(numbers: Iterable[int]) -> str:
    """Such as `0-4,9`."""
    runs = (list(run) for _, run in groupby(enumerate(sorted(numbers)), lambda p: p[1] - p[0]))
    return ",".join(f"{r[0][1]}-{r[-1][1]}" if len(r) > 1 else str(r[0][1]) for r in runs)


def from_ranges(text: str, count: int) -> list[int]:
    """In order, the numbers below `count` that `as_ranges` wrote."""
    runs = sorted((int(ends[0]), int(ends[-1])) for ends in _ends(text))
    numbers: list[int] = []
    for first, last in runs:
        numbers += range(max(first, numbers[-1] + 1 if numbers else 0), min(last + 1, count))
    return numbers


def _ends(text: str) -> Iterable[list[str]]:
    return (run.split("-") for run in text.split(",") if run)


def only_hits(result: Result, ranks: Sequence[int], include: bool = False) -> Result:
    """With just these hits, in this order. `include` takes them as a round takes chosen hits."""
    hits = [result._record(rank) for rank in ranks]
    included = sum(HIT.read(hit).flags & INCLUDED for hit in hits)
    kept = with_hits(result, (*joined(hits), included, False))
    if not include:
        return kept
    positions = (HIT.read(kept._records, start).seqidx for start in kept._starts)
    return Round(1, result.query, kept).choose(positions)._going_on


class Order:
    def __init__(self, result: Result) -> None:
        self.result = result
        self._keys: dict[SortKey, list[Any]] = {}

    def having(self, ranks: Sequence[int], words: str, only: Subset | None) -> Sequence[int]:
        if only:
            ranks = [rank for rank in ranks if self._flags[rank] & _SUBSET_FLAGS[only]]
        if words.strip():
            matches = matcher(words)
            ranks = [rank for rank in ranks if matches(self._texts[rank])]
        return ranks

    def sorted(self, ranks: Sequence[int], sort: SortKey, descending: bool) -> Sequence[int]:
        """Ranks count from 0. Equal keys stay in rank order."""
        if sort == "rank":
            return ranks[::-1] if descending else ranks
        if sort == "species":
            return sorted(ranks, key=lambda r: self.species(r).casefold(), reverse=descending)
        if sort not in self._keys:
            self._keys[sort] = [self._key(start, sort) for start in self.result._starts]
        return sorted(ranks, key=self._keys[sort].__getitem__, reverse=descending)

    def species(self, rank: int) -> str:
        return ""

    @cached_property
    def _flags(self) -> list[int]:
        return self.result._flags()

    @cached_property
    def _texts(self) -> list[str]:
        records, texts = self.result._records, []
        for rank, start in enumerate(self.result._starts):
            label = as_text(
                b" ".join(HIT.strings(records, start, HIT.read(records, start)).values())
            )
            texts.append(" ".join(f"{label} {self.species(rank)}".split()).casefold())
        return texts

    def _key(self, start: int, sort: SortKey) -> Any:
        hit = HIT.read(self.result._records, start)
        if sort in ("score", "domains"):
            return hit.score if sort == "score" else hit.nreported
        strings = HIT.strings(self.result._records, start, hit)
        return as_text(strings["name"] if sort == "name" else strings.get("desc", b"")).casefold()
