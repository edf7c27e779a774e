"""How many queries share one pass over a database: enough to fill the lanes, and bounded."""

import math
from collections.abc import Callable, Iterable, Iterator

from hmmhive.database import Database, ProfileDatabase
from hmmhive.database.access import letters
from hmmhive.engine.queries import Query
from hmmhive.errors import HmmhiveError

# The most queries, and the fewest and the most letters that they should have together.
SEARCH, SCAN = (200, 2_000, 20_000), (5_000, 50_000, 1_000_000)

_CELLS = 5e11  # query letters times database letters: some seconds of one core


def pass_letters(database_letters: int, fewest: float, most: float) -> float:
    return min(max(_CELLS / max(database_letters, 1), fewest), most)


def passes(queries: Iterable[Query], database: Database) -> Iterator[list[Query]]:
    most, *bounds = SCAN if isinstance(database, ProfileDatabase) else SEARCH
    return groups(queries, most, pass_letters(letters(database), *bounds))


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
