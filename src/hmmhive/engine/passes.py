"""Cut a stream of queries into passes over a database, of the size that the core asks for."""

import math
from collections.abc import Callable, Iterable, Iterator

from hmmhive.database import Database, ProfileDatabase
from hmmhive.database.access import letters
from hmmhive.engine.queries import Query
from hmmhive.errors import HmmhiveError
from hmmhive.native import core


def passes(queries: Iterable[Query], database: Database) -> Iterator[list[Query]]:
    most, _, room = core.pass_size(isinstance(database, ProfileDatabase), letters(database))
    return groups(queries, most, room)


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
