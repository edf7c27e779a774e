"""Databases cut up in the ways that big ones are."""

import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from hmmhive import search
from hmmhive.database import access, cache, writing
from hmmhive.database.shards import Shard


@contextmanager
def segments_of(entries):
    """Builds in this process end a segment after so many sequences."""
    with mock.patch.object(writing, "SEGMENT_ENTRIES", entries):
        yield


def settled(path):
    """Wait until the file is old enough to be cached."""
    while not cache.Cache(Path(), 2**40)._suits([path.stat()]):
        time.sleep(0.01)
    return path


def shards_of(database, count):
    sizes = len(database), tuple(database.member_sizes)
    return [Shard(tuple(s for s, _ in slices), *sizes) for slices in access.splits(database, count)]


def answer(result):
    """Everything in a result but the time that it took."""
    statistics = {**vars(result.statistics), "elapsed": None}
    return bytes(result._records), bytes(result._offsets), bytes(result._unreported), statistics


def answers(queries, database, **options):
    return [answer(result) for result in search(queries, database, **{"cpu": 1, **options})]
