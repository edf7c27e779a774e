"""A command's file of queries, with what can be known about it before the search."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import chain, islice

from hmmhive.engine.queries import (
    Query,
    QueryBlock,
    count_of,
    first_of,
    one_by_one,
    read_queries,
    read_query_blocks,
)
from hmmhive.errors import InputError
from hmmhive.formats import pressed
from hmmhive.formats.source import Source, open_source
from hmmhive.notices import Notices


class Queries:
    """A stream of queries, read one ahead so that their kind is known.

    without_cutoff: the profiles that lack a cutoff option; none if they come from a pipe.
    """

    def __init__(
        self,
        queries: Iterable[Query | QueryBlock],
        estimate: Callable[[], float | None] = lambda: None,
        without_cutoff: Callable[[str], list[Query]] = lambda _: [],
    ) -> None:
        self._rest, self._estimate, self.without_cutoff = iter(queries), estimate, without_cutoff
        self._head = list(islice(self._rest, 1))
        self.first = list(map(first_of, self._head))
        self._count, self._ended = 0, False

    def __iter__(self) -> Iterator[Query]:
        return one_by_one(self.in_blocks())

    def in_blocks(self) -> Iterator[Query | QueryBlock]:
        for item in chain(self._head, self._rest):
            self._count += count_of(item)
            yield item
        self._ended = True

    def total(self) -> float | None:
        """An estimate until all are read."""
        if self._ended:
            return self._count
        estimate = self._estimate()
        return estimate and max(estimate, self._count)


def open_queries(path: str, format: str | None) -> AbstractContextManager[Source]:
    return open_source(pressed.file_to_read(path), format)


def queries_of(
    source: Source,
    notices: Notices,
    as_sequences: bool = False,
    rest: Iterable[Source] = (),
    threads: int = 1,
) -> Queries:
    """`rest` are the other files of a folder."""

    def without_cutoff(cutoff: str) -> list[Query]:
        path = source.path or ""
        if not source.holds_profiles or not os.path.isfile(path):
            return []
        if source.content == "profiles":  # finding the line is much quicker than parsing
            line = b"\n%b " % cutoff[-2:].upper().encode()
            with open_source(path) as again:
                if all(line in text for _, text in again.records("profile")):
                    return []
        with open_source(path) as again:
            return [
                Query(query.kind, query.length, query.label)
                for query in read_queries(again, Notices(warn=lambda _: None))
                if cutoff not in query.cutoffs
            ]

    current = source

    def queries() -> Iterator[Query | QueryBlock]:
        nonlocal current
        first: tuple[str, str] | None = None
        for current in chain([source], rest):
            read = read_query_blocks(current, notices, as_sequences, threads)
            for item in islice(read, 1):
                query = first_of(item)
                first = first or (current.name, query.kind)
                if query.kind != first[1]:
                    raise InputError(
                        f"{first[0]} holds {first[1]}s but {current.name} holds {query.kind}s. "
                        "Keep each kind in a folder of its own."
                    )
                yield item
            yield from read

    def estimate() -> float | None:
        records = current.estimate_records()
        return records and records * current.files

    return Queries(queries(), estimate, without_cutoff)
