"""Cut a stream of queries into passes over a database, of the size that the core asks for."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from hmmhive.database import Database, ProfileDatabase
from hmmhive.database.access import letters
from hmmhive.engine.queries import Query, QueryBlock
from hmmhive.errors import HmmhiveError
from hmmhive.native import core


def passes(
    queries: Iterable[Query | QueryBlock], database: Database
) -> Iterator[list[Query | QueryBlock]]:
    """As `groups`. A block is cut where a pass is full."""
    most, _, room = core.pass_size(isinstance(database, ProfileDatabase), letters(database))
    group: list[Query | QueryBlock] = []
    count = used = 0
    try:
        for item in queries:
            sums = [0, *accumulate(item.lengths if isinstance(item, QueryBlock) else [item.length])]
            begin = 0
            while begin < (total := len(sums) - 1):
                full = bisect_left(sums, sums[begin] + room - used, begin)
                end = min(full, begin + most - count, total)
                group.append(item.part(begin, end) if isinstance(item, QueryBlock) else item)
                count, used, begin = count + end - begin, used + sums[end] - sums[begin], end
                if used >= room or count == most:
                    yield group
                    group, count, used = [], 0, 0
    except HmmhiveError:
        if group:
            yield group
        raise
    if group:
        yield group


def groups(
    queries: Iterable[Query],
    most: int,
    room: float = math.inf,
    size: Callable[[Query], int] = lambda query: query.length,
    overfill: bool = True,
) -> Iterator[list[Query]]:
    """Each ends with the query that fills its `room` or, without `overfill`, before that one.

    If reading fails part-way, the queries before the fault still come first.
    """
    group: list[Query] = []
    used = 0
    try:
        for query in queries:
            if group and not overfill and used + size(query) > room:
                yield group
                group, used = [], 0
            group.append(query)
            used += size(query)
            if used >= room or len(group) == most:
                yield group
                group, used = [], 0
    except HmmhiveError:
        if group:
            yield group
        raise
    if group:
        yield group
