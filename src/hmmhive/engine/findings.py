"""Results in the form that the core's writers read, which costs no Python for a hit."""

import dataclasses
from collections.abc import Iterable

from hmmhive.engine.options import SearchOptions
from hmmhive.engine.results import Result
from hmmhive.formats.folders import Sources
from hmmhive.native import core


def search_of(
    scan: bool, options: SearchOptions, sources: Sources, organisms: core.Organisms | None = None
) -> core.Search:
    return core.Search(scan, options.numbers, sources, organisms)


def with_hits(result: Result, kept: "core._Kept") -> Result:
    records, offsets, included, capped = kept
    return dataclasses.replace(
        result,
        statistics=dataclasses.replace(result.statistics, included=included),
        _records=records,
        _offsets=offsets,
        capped=result.capped or capped,
    )


class Converter:
    """Remembers what consecutive results share, since a database may have many files."""

    def __init__(self) -> None:
        self._last: tuple[tuple[bool, SearchOptions, Sources], core.Search] | None = None

    def __call__(self, numbered: Iterable[tuple[Result, int]]) -> core.Findings:
        """Each result comes with its query's position, from 1. A failed one raises its error."""
        held = core.HeldResults()
        for result, position in numbered:
            held.add(result, self.search(result), position)
        return held

    def search(self, result: Result) -> core.Search:
        result._require_success()
        # The core takes these two from the result.
        sources = result.sources._replace(spaces=None, organisms=None)
        shared = (result.program == "hmmscan", result.options, sources)
        if self._last is None or self._last[0] != shared:
            self._last = (shared, search_of(*shared))
        return self._last[1]
