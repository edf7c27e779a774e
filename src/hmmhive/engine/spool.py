"""Results and their hits, kept on disk while a filter compares all queries."""

import dataclasses
import errno
import pickle
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

from hmmhive.engine.results import Result
from hmmhive.files import using_tmpdir
from hmmhive.formats.folders import Sources


class Spool:
    def __init__(self, file: IO[bytes], tables: sqlite3.Connection) -> None:
        self._file, self._tables, self._count = file, tables, 0
        self._sources = Sources()  # those of the first result, which the others may share

    def hold(self, result: Result) -> None:
        own = result.sources
        if not self._count:
            self._sources = own
        shared = own.names is self._sources.names
        if shared:
            result = dataclasses.replace(result, sources=own._replace(starts=(), names=()))
        pickle.dump((shared, result), self._file)
        self._count += 1

    def results(self) -> Iterator[Result]:
        self._file.seek(0)
        first = self._sources
        for _ in range(self._count):
            shared, result = pickle.load(self._file)
            if shared:
                sources = result.sources._replace(starts=first.starts, names=first.names)
                result = dataclasses.replace(result, sources=sources)
            yield result

    def add(self, table: str, pairs: Iterable[tuple[int, object]]) -> None:
        rows = ((key, pickle.dumps(value)) for key, value in pairs)
        self._tables.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)

    def groups(self, table: str) -> Iterator[tuple[int, list[Any]]]:
        """By rising key, and within it in the order of adding."""
        rows = self._tables.execute(f"SELECT key, value FROM {table} ORDER BY key, rowid")
        for key, group in groupby(rows, itemgetter(0)):
            yield key, [pickle.loads(value) for _, value in group]


@contextmanager
def open_spool() -> Iterator[Spool]:
    """It has the tables `hits` and `winners`. None of its files has a name."""
    with (
        using_tmpdir("hold the results"),
        tempfile.TemporaryFile() as file,
        closing(sqlite3.connect("", check_same_thread=False)) as tables,
    ):
        try:
            tables.execute("PRAGMA journal_mode = OFF")
            for table in ("hits", "winners"):
                tables.execute(f"CREATE TABLE {table} (key INTEGER, value BLOB)")
            yield Spool(file, tables)
        except sqlite3.OperationalError as error:
            raise OSError(errno.EIO, str(error)) from error
