"""Choose among the domains that overlap on one protein."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from hmmhive.formats.families import Family


class Span(NamedTuple):
    """A stretch of a protein, with both ends included. A higher `score` wins."""

    start: int
    end: int
    score: float


class _Taken:
    """Stretches that share no residue, in order."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []

    def meets(self, start: int, end: int) -> bool:
        place = bisect_left(self._ends, start)
        return place < len(self._starts) and self._starts[place] <= end

    def add(self, start: int, end: int) -> None:
        place = bisect_left(self._ends, start)
        self._starts.insert(place, start)
        self._ends.insert(place, end)


def without_overlaps(
    spans: Sequence[Span], tolerated: int = 0, families: "Sequence[Family | None] | None" = None
) -> list[int]:
    """The indices to keep: by falling score, each that overlaps no kept one by over `tolerated`.

    Of equal scores the earlier in the list wins. With a family for each span, only those of one
    clan compete, unless one may nest in the other.
    """
    everyone = _Taken()
    clans: dict[str, dict[Family, _Taken]] = defaultdict(lambda: defaultdict(_Taken))
    kept = []
    for i in sorted(range(len(spans)), key=lambda i: -spans[i].score):
        # Two spans share over N residues just if they still meet without their last N.
        start, end = spans[i].start, spans[i].end - tolerated
        family = families[i] if families else None
        if start > end or (families and not (family and family.clan)):
            kept.append(i)
            continue
        own, rivals = everyone, [everyone]
        if family:
            clan = clans[family.clan]
            own = clan[family]
            rivals = [taken for other, taken in clan.items() if not _nest(family, other)]
        if not any(taken.meets(start, end) for taken in rivals):
            own.add(start, end)
            kept.append(i)
    return sorted(kept)


def _nest(one: "Family", other: "Family") -> bool:
    return one != other and (one.name in other.nested or other.name in one.nested)
