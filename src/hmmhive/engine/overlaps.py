"""Choose among the domains that overlap on one protein."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from hmmhive.native import core

if TYPE_CHECKING:
    from hmmhive.formats.families import Family


class Span(NamedTuple):
    """A stretch of a protein, with both ends included. A higher `score` wins."""

    start: int
    end: int
    score: float


def without_overlaps(
    spans: Sequence[Span], tolerated: int = 0, families: "Sequence[Family | None] | None" = None
) -> list[int]:
    """The indices to keep: by falling score, each that overlaps no kept one by over `tolerated`.

    Of equal scores the earlier in the list wins. With a family for each span, only those of one
    clan compete, unless one may nest in the other.
    """
    kept = core.without_overlaps(spans, min(tolerated, 2**32), list(families or ()))
    return [index for index, stays in enumerate(kept) if stays]
