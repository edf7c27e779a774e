"""Cut a stream of queries into passes over a database, of the size that the core asks for."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain
from typing import TypeVar, cast

from hmmhive.database import Database, ProfileDatabase
from hmmhive.database.access import letters
from hmmhive.engine.queries import Query, QueryBlock
from hmmhive.errors import HmmhiveError
from hmmhive.native import core

Item = TypeVar("Item", bound=Query | QueryBlock)


def passes(queries: Iterable[Item], database: Database) -> Iterator[list[Item]]:
    most, _, room = core.pass_size(isinstance(database, ProfileDatabase), letters(database))
    return groups(queries, most, room)


def within_passes(
    queries: Iterable[Query | QueryBlock], database: Database
) -> Iterator[Query | QueryBlock]:
    """With no block larger than a pass. Nothing is read ahead."""
    for item in queries:
        yield from [item] if isinstance(item, Query) else chain(*passes([item], database))


def groups(
    queries: Iterable[Item],
    most: int,
    room: float = math.inf,
    size: Callable[[Query], int] = lambda query: query.length,
    overfill: bool = True,
) -> Iterator[list[Item]]:
    """Each ends with the query that fills its `room` or, without `overfill`, before that one.

    A block is cut there, by its lengths. If reading fails part-way, the queries before the fault
    still come first.
    """
    group: list[Item] = []
    count = used = 0
    try:
        for item in queries:
            sizes = item.lengths if isinstance(item, QueryBlock) else [size(item)]
            sums, begin = [0, *accumulate(sizes)], 0
            if group and not overfill and used + sums[-1] > room:
                yield group
                group, count, used = [], 0, 0
            while begin < len(sizes):
                full = bisect_left(sums, sums[begin] + room - used, begin + 1)
                end = min(full, begin + most - count, len(sizes))
                part = item.part(begin, end) if isinstance(item, QueryBlock) else item
                group.append(cast(Item, part))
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
