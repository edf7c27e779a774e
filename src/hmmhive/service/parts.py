"""The service's task: compare some queries with one part of one shard, on a worker."""

from collections.abc import Sequence
from typing import NamedTuple

from hmmhive.cluster.task import Task
from hmmhive.database.access import Targets
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request


class Part(NamedTuple):
    checksum: str  # of the database
    shard: int | None  # None for a database that is held whole
    number: int  # from 0
    of: int


def compare_part(
    task: Task, part: Part, queries: Sequence[Query], request: Request, priority: int
) -> list[bytes]:
    """Each query's partial result."""
    targets: Targets = (
        task.database(part.checksum)
        if part.shard is None
        else task.shard(part.checksum, part.shard)
    )
    comparison = task.engine.start(queries, targets, request, (part.number, part.of), priority)
    task.wait(comparison)
    return list(comparison.partials())
