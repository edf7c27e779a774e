"""How much work a search is, roughly, and so which searches it competes with.

Each size class has its own queue, its own passes and an equal share of the threads.
"""

import math

from hmmhive.database import Database
from hmmhive.database.access import letters
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request

CLASSES = 8
CLASS_RATIO = 8  # of the most work in a class to the most in the one before

_SMALL_SECONDS = 0.1  # the most in class 0
_CELLS_PER_SECOND = 2e10  # of one thread, if little passes the first filter
_SLOWDOWN_PAST_FILTER = 50


def thread_seconds(query: Query, database: Database, request: Request) -> float:
    passing = 1.0 if request.options.max else min(max(request.options.F1, 0.0), 1.0)
    cells = letters(database) * request.share_of(database) * query.length
    return cells * (1 + _SLOWDOWN_PAST_FILTER * passing) / _CELLS_PER_SECOND


def size_class(seconds: float) -> int:
    steps = math.log(max(seconds / _SMALL_SECONDS, 1), CLASS_RATIO)
    return min(math.ceil(steps), CLASSES - 1)


def pass_seconds(size: int) -> float:
    """The most work in one pass of a class. Its queries are all answered when it ends."""
    return math.inf if size == CLASSES - 1 else 3 * _SMALL_SECONDS * CLASS_RATIO**size
