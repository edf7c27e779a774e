"""The store: one SQLite file with a job, its queries, and a value or a failure for each.

A query is pending until its position is in `results` or `failures`. Every row has a
checksum, and the counts tell a row that is lost from one that was never written.
Format 1 had no checksums but those inside values. It is read as it is.
While a run writes, SQLite keeps a log beside the file, so readers never wait.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from hmmhive.batch.spec import BatchSpec, Item, Origin
from hmmhive.errors import StoreError
from hmmhive.files import is_locked
from hmmhive.files.lease import Holder, holder_elsewhere, holder_of
from hmmhive.files.stores import (
    NO_LOCKS_REMEDY,
    DamagedError,
    checksum,
    is_cut_short,
    is_damage,
    store_version,
)

VERSION = 2
APPLICATION_ID = int.from_bytes(b"HhvB")

# A checksum covers its row's FIELDS. `echo` repeats the position, so that a result
# in the wrong place shows without reading its value.
SCHEMA = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, checksum INTEGER, json TEXT NOT NULL)",
    "CREATE TABLE queries (position INTEGER PRIMARY KEY, checksum INTEGER,"
    " key TEXT NOT NULL UNIQUE, label BLOB NOT NULL, length INTEGER NOT NULL, data BLOB NOT NULL)",
    "CREATE TABLE results (position INTEGER PRIMARY KEY, echo INTEGER, checksum INTEGER,"
    " value BLOB NOT NULL)",
    "CREATE TABLE failures (position INTEGER PRIMARY KEY, checksum INTEGER, reason TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)
FIELDS = {
    "facts": "name, json",
    "queries": "position, key, label, length, data",
    "results": "position, value",
    "failures": "position, reason",
}
_INSERT = {
    "facts": "REPLACE INTO facts VALUES (?1, ?3, ?2)",
    "queries": "INSERT OR IGNORE INTO queries VALUES (?1, ?6, ?2, ?3, ?4, ?5)",
    "results": "INSERT OR IGNORE INTO results VALUES (?1, ?1, ?3, ?2)",
    "failures": "INSERT OR IGNORE INTO failures SELECT ?1, ?3, ?2"
    " WHERE NOT EXISTS (SELECT 1 FROM results WHERE position = ?1)",
}
_LOCK_ERRORS = ("SQLITE_BUSY", "SQLITE_IOERR_LOCK", "SQLITE_IOERR_RDLOCK", "SQLITE_IOERR_SHMLOCK")


def insert(database: sqlite3.Connection, table: str, *fields: object) -> int:
    """A row with its checksum. Returns 0 if its position or its key is taken."""
    return database.execute(_INSERT[table], (*fields, checksum(*fields))).rowcount


class Counts(NamedTuple):
    queries: int = 0
    done: int = 0
    failed: int = 0

    @property
    def pending(self) -> int:
        return self.queries - self.done - self.failed

    def __str__(self) -> str:
        return f"{self.done:,} of {self.queries:,} done, {self.failed:,} failed"


def describes_job(facts: dict[str, Any]) -> bool:
    """Results mean nothing without the job and their origin."""
    try:
        BatchSpec(**facts["job"])
        if Counts(**facts["counts"]).done or "origin" in facts:
            return bool(facts["origin"].keys() >= {"version", "database"})
    except (KeyError, TypeError, AttributeError):
        return False
    return True


class Entry(NamedTuple):
    key: str
    item: Item
    content: Any  # an encoded value, or the reason for a failure


class ElsewhereError(StoreError):
    """SQLite's log is shared through memory, so opening the store from here could damage it."""

    def __init__(self, name: str, holder: Holder) -> None:
        super().__init__(
            f"{name}: {holder} is writing it. Read it on that host, or once the run has ended."
        )
        self.holder = holder


class Store:
    """Reads a store. Any thread may use it."""

    _audited: bool

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._locate(path)
        if not self._path.exists():
            raise StoreError(f"{self.name}: no such file. Give the file that a batch stores into.")
        if holder := holder_elsewhere(self._lock_path):
            raise ElsewhereError(self.name, holder)
        if not (self._path.stat().st_size or self._lock_path.exists()):
            raise StoreError(f"{self.name}: the file is empty. Run the batch again.")
        self._connect("ro")

    @property
    def facts(self) -> dict[str, Any]:
        """Empty until a first run has committed."""
        if not self._begun():
            return {}
        rows = self.select(f"SELECT {FIELDS['facts']}, {self._column('checksum')} FROM facts")
        for *fields, stored in rows:
            self._check(stored, fields, "its description of the job")
        with suppress(TypeError, ValueError):
            if describes_job(facts := {name: json.loads(text) for name, text, _ in rows}):
                return facts
        raise self.damaged("its description of the job is incomplete")

    @property
    def spec(self) -> BatchSpec | None:
        fields = self.facts.get("job")
        return BatchSpec(**fields) if fields else None

    @property
    def origin(self) -> Origin | None:
        """None until a machine that has the database has taken part."""
        return self.facts.get("origin")

    @property
    def counts(self) -> Counts:
        return Counts(**self.facts.get("counts", {}))

    def result(self, key: str) -> Entry | None:
        if self._begun():
            for row in self.select(f"{self._joined('results')} WHERE key = ?", key):
                if row[1] != key:
                    raise self.damaged(f"the key {key} leads to another query")
                return self._entry(row)
            self.audit()
        return None

    def results(self) -> Iterator[Entry]:
        """In input order, as are `keys` and `failures`."""
        return map(self._entry, self._counted(self._joined("results"), 16, "done"))

    def keys(self) -> Iterator[str]:
        self.audit()
        statement = "SELECT position, key FROM results JOIN queries USING (position)"
        return (key for _, key in self._counted(statement, 1000, "done"))

    def failures(self) -> Iterator[tuple[str, str]]:
        """The key and the reason of each failed query."""
        entries = map(self._entry, self._counted(self._joined("failures"), 100, "failed"))
        return ((entry.key, entry.content) for entry in entries)

    def audit(self, gaps: int = 0) -> None:
        """Check, once, that every query and outcome can be found. No value is read."""
        with self._turn:
            if self._audited or not self._begun():
                return
            with self._transaction("BEGIN"):
                counts = self.counts
                # Subqueries, because a join's cursor may step where a look-up would go astray.
                [found] = self.select(
                    "SELECT count((SELECT 1 FROM queries INDEXED BY sqlite_autoindex_queries_1"
                    " WHERE key = q.key AND +position = q.position)"
                    " + (SELECT 1 FROM queries WHERE position = q.position)),"
                    " count((SELECT 1 FROM results WHERE position = q.position"
                    f" AND coalesce({self._column('echo')}, position) = position)),"
                    " count((SELECT 1 FROM failures WHERE position = q.position))"
                    " FROM queries AS q NOT INDEXED"
                )
            if found != counts._replace(queries=counts.queries - gaps):
                raise self.damaged(f"it holds {Counts(*found)}, but should hold {counts}")
            self._audited = True

    def select(self, statement: str, *values: object) -> list[Any]:
        """One thread at a time: Python's threads would share a cached statement."""
        with self._turn, self.errors():
            return self._sql.execute(statement, values).fetchall()

    def is_running(self) -> bool:
        return is_locked(self._lock_path)

    @property
    def holder(self) -> Holder | None:
        return holder_of(self._lock_path) if self.is_running() else None

    def close(self) -> None:
        with self._turn:
            self._sql.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def damaged(self, cause: object) -> DamagedError:
        return DamagedError(
            f"{self.name}: the store is damaged ({cause}). Run the batch again, "
            "which redoes only what is damaged, or restore the store from a copy."
        )

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if is_damage(error):
                raise self.damaged(ascii(str(error)[:80])[1:-1]) from error
            kind = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if kind == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error
            remedy = {
                sqlite3.SQLITE_CANTOPEN: "Check its folder and its permissions.",
                sqlite3.SQLITE_READONLY: "Check its folder and its permissions.",
                **dict.fromkeys(
                    (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
                    "The disk or a quota may be full. What was stored is safe: "
                    "make room and run the same command again.",
                ),
            }.get(kind, "")
            if getattr(error, "sqlite_errorname", "") in _LOCK_ERRORS:
                remedy = f"Another program has it open, or locks fail here. {NO_LOCKS_REMEDY}"
            cause = str(error).rstrip(".")
            raise StoreError(f"{self.name}: {cause}. {remedy}".rstrip()) from error

    def _locate(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self._path = Path(path).resolve()
        self._lock_path = Path(f"{self._path}-lock")
        self._turn = threading.RLock()
        if self._path.is_dir():
            raise StoreError(f"{self.name}: is a folder. Give the file that a batch stores into.")

    def _connect(self, mode: str) -> None:
        self._version, self._audited = 0, False
        with self.errors():
            self._sql = sqlite3.connect(
                f"{self._path.as_uri()}?mode={mode}",
                uri=True,
                timeout=60,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            self._begun()
            if is_cut_short(self._path, self.select):
                raise self.damaged("its end is missing")
        except StoreError:
            self._sql.close()
            raise

    def _begun(self) -> bool:
        """False while the file is blank: its first run has not committed yet, or never did."""
        self._version = self._version or store_version(
            self.select, self.name, APPLICATION_ID, VERSION, self._foreign()
        )
        return bool(self._version)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._turn, self.errors():
            self._sql.execute(begin)
            try:
                yield
                self._sql.execute("COMMIT")
            finally:
                self._sql.rollback()

    def _column(self, name: str) -> str:
        """One that format 1 lacks."""
        return "NULL" if self._version == 1 else name

    def _joined(self, table: str) -> str:
        self._begun()
        checksums = f"{self._column('queries.checksum')}, {self._column(f'{table}.checksum')}"
        return (
            f"SELECT {FIELDS['queries']}, {FIELDS[table].removeprefix('position, ')}, {checksums}"
            f" FROM {table} JOIN queries USING (position)"
        )

    def _entry(self, row: Any) -> Entry:
        position, key, label, length, data, content, of_query, of_content = row
        self._check(of_query, row[:5], f"query number {position}")
        self._check(of_content, (position, content), f"the result of {key}")
        return Entry(key, Item(position, label, length, data), content)

    def _check(self, stored: int | None, fields: Any, what: str) -> None:
        if self._version != 1 and stored != checksum(*fields):
            raise self.damaged(f"{what} fails its checksum")

    def _counted(self, statement: str, size: int, count: str) -> Iterator[Any]:
        """A run may add results meanwhile, and take failures away."""
        before, seen = getattr(self.counts, count), 0
        for row in self._pages(f"{statement} WHERE position > ?", size) if before else ():
            seen += 1
            yield row
        if seen < before and seen < getattr(self.counts, count):
            self._audited = False
            self.audit()
            if count == "done":
                raise self.damaged(f"only {seen:,} of its {before:,} results can be found")

    def _pages(self, statement: str, size: int) -> Iterator[Any]:
        """Rows of a statement that starts with `position` and has `position > ?`.

        Nothing stays locked between pages, so a slow reader never makes the log grow.
        """
        last = 0
        while rows := self.select(f"{statement} ORDER BY position LIMIT {size}", last):
            for row in rows:
                if type(row[0]) is not int or row[0] <= last:
                    raise self.damaged("its rows are out of order")
                last = row[0]
                yield row

    def _foreign(self) -> StoreError:
        return StoreError(
            f"{self.name}: is not a store of hmmhive batches, or its first bytes are damaged. "
            "It is left as it is. (zounds' own stores cannot be read.) Choose another name."
        )
