"""The store: one SQLite file with a job, its queries, and a value or a failure for each.

Version 1. A query is pending until its position is in `results` or `failures`.
While a run writes, SQLite keeps a log beside the file, so readers never wait.
"""

import dataclasses
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from hmmhive import __version__
from hmmhive.batch.spec import BatchSpec, Item, Origin, Outcome, differences, origin_differences
from hmmhive.errors import StoreError
from hmmhive.files import is_locked, locked, store_version
from hmmhive.formats.labels import as_text

VERSION = 1
APPLICATION_ID = int.from_bytes(b"HhvB")

_SCHEMA = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL)",
    "CREATE TABLE queries (position INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE,"
    " label BLOB NOT NULL, length INTEGER NOT NULL, data BLOB NOT NULL)",
    "CREATE TABLE results (position INTEGER PRIMARY KEY, value BLOB NOT NULL)",
    "CREATE TABLE failures (position INTEGER PRIMARY KEY, reason TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)
_PENDING = (
    "position NOT IN (SELECT position FROM results)"
    " AND position NOT IN (SELECT position FROM failures)"
)


class Counts(NamedTuple):
    queries: int = 0
    done: int = 0
    failed: int = 0

    @property
    def pending(self) -> int:
        return self.queries - self.done - self.failed

    def __str__(self) -> str:
        return f"{self.done:,} of {self.queries:,} done, {self.failed:,} failed"


class Repeats(NamedTuple):
    number: int
    first_key: str


class Store:
    """Reads a store. Any thread may use it."""

    def __init__(self, path: str | os.PathLike[str], _mode: str = "ro") -> None:
        self.name = os.fspath(path)
        self._path = Path(path).resolve()
        self._lock_path = Path(f"{self._path}-lock")
        if self._path.is_dir() or (_mode == "ro" and not self._path.exists()):
            cause = "is a folder" if self._path.exists() else "no such file"
            raise StoreError(f"{self.name}: {cause}. Give the file that a batch stores into.")
        with self.errors():
            self._sql = sqlite3.connect(
                f"{self._path.as_uri()}?mode={_mode}",
                uri=True,
                timeout=60,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            self._blank = self._check_format()
        except StoreError:
            self._sql.close()
            raise

    def fact(self, name: str) -> Any:
        if self._blank:  # its first run has not committed yet, or never did
            self._blank = self._check_format()
        rows = [] if self._blank else self.select("SELECT json FROM facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    @property
    def spec(self) -> BatchSpec | None:
        fields = self.fact("job")
        return fields and BatchSpec(**fields)

    @property
    def origin(self) -> Origin | None:
        """None until a machine that has the database has taken part."""
        origin: Origin | None = self.fact("origin")
        return origin

    @property
    def counts(self) -> Counts:
        return Counts(**self.fact("counts") or {})

    def select(self, statement: str, *values: object) -> list[Any]:
        with self.errors():
            return self._sql.execute(statement, values).fetchall()

    def pages(self, statement: str, size: int) -> Iterator[Any]:
        """Rows of a statement that starts with `position` and has `position > ?`.

        Nothing stays locked between pages, so a slow reader never makes the log grow.
        """
        last = 0
        while self.fact("job") and (
            rows := self.select(f"{statement} ORDER BY position LIMIT {size}", last)
        ):
            yield from rows
            last = rows[-1][0]

    def is_running(self) -> bool:
        return is_locked(self._lock_path)

    def close(self) -> None:
        self._sql.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise StoreError(f"{self.name}: {error}") from error
        except sqlite3.DatabaseError as error:
            kind = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if kind == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error
            remedy = {
                sqlite3.SQLITE_CORRUPT: "Restore it from a copy, or start a new store.",
                sqlite3.SQLITE_CANTOPEN: "Check its folder and its permissions.",
                sqlite3.SQLITE_READONLY: "Check its folder and its permissions.",
                **dict.fromkeys(
                    (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
                    "The disk or a quota may be full. What was stored is safe: "
                    "make room and run the same command again.",
                ),
            }.get(kind, "")
            raise StoreError(f"{self.name}: {error}. {remedy}".rstrip()) from error

    def _check_format(self) -> bool:
        """Whether the file is still blank."""
        return not store_version(self.select, self.name, APPLICATION_ID, VERSION, self._foreign())

    def _foreign(self) -> StoreError:
        return StoreError(
            f"{self.name}: is not a store of hmmhive batches, and is left as it is. "
            "(zounds' own stores cannot be read.) Choose another name."
        )


class StoreWriter(Store):
    """The one run that may write a store. One thread at a time may use it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._created = not os.path.lexists(path)
        super().__init__(path, "rwc")
        self._held = ExitStack()
        try:
            self._held.enter_context(locked(self._lock_path, 1))
            self._held.callback(self._lock_path.unlink, missing_ok=True)
        except OSError as error:
            self._sql.close()
            busy = "another run is writing it. Wait for that run, or use another store"
            cause = busy if type(error) is BlockingIOError else f"cannot lock it ({error.strerror})"
            raise StoreError(f"{self.name}: {cause}.") from error
        try:
            self.select("PRAGMA journal_mode = WAL")
            self.select("PRAGMA synchronous = FULL")
            self.select("PRAGMA journal_size_limit = 67108864")
            self.select("PRAGMA cache_size = -32768")
        except StoreError:
            self.close()
            raise

    def begin(
        self, spec: BatchSpec, origin: Origin | None, queries: Iterable[tuple[bytes, int, bytes]]
    ) -> Repeats | None:
        """Record the job and add the (label, length, data) of new queries, all or nothing.

        A store without results has nothing to lose, so it takes any job.
        """
        with self._transaction():
            if self._check_format():
                for statement in _SCHEMA:
                    self._sql.execute(statement)
            if (stored := self.spec) and self.counts.done:
                self._refuse(differences(stored.settings(), spec.settings()))
                if origin is None:  # the database is not here, so only its name can be checked
                    name = "the database"
                    self._refuse(differences({name: stored.database}, {name: spec.database}))
            else:
                for table in ("facts", "queries", "failures"):
                    self._sql.execute(f"DELETE FROM {table}")
            self._set("job", dataclasses.asdict(spec))
            self._set("hmmhive", __version__)
            if origin is not None:
                self._admit(origin)
            return self._add(queries)

    def reopen_failures(self, spec: BatchSpec, origin: Origin | None) -> None:
        """Make the failed queries pending again."""
        with self._transaction():
            if origin is not None:
                self._admit(origin)
            self._set("job", dataclasses.asdict(spec))
            self._sql.execute("DELETE FROM failures")
            self._set("counts", self.counts._replace(failed=0)._asdict())

    def admit(self, origin: Origin) -> None:
        """Refuse another program or database than the one that the results came from."""
        with self._transaction():
            self._admit(origin)

    def pending_letters(self) -> int:
        return int(self.select(f"SELECT total(length) FROM queries WHERE {_PENDING}")[0][0])

    def pending(self) -> Iterator[Item]:
        statement = "SELECT position, label, length, data FROM queries WHERE position > ? AND "
        return map(Item._make, self.pages(statement + _PENDING, 200))

    def commit(self, outcomes: Iterable[Outcome], run: dict[str, Any]) -> Counts:
        """Once this returns, they survive any crash. A query's first value is kept."""
        with self._transaction():
            queries, done, failed = self.counts
            for position, value, reason in outcomes:
                if value is None:
                    failed += self._sql.execute(
                        "INSERT OR IGNORE INTO failures SELECT ?1, ?2"
                        " WHERE NOT EXISTS (SELECT 1 FROM results WHERE position = ?1)",
                        (position, reason),
                    ).rowcount
                    continue
                done += self._sql.execute(
                    "INSERT OR IGNORE INTO results VALUES (?, ?)", (position, value)
                ).rowcount
                if failed:
                    failed -= self._sql.execute(
                        "DELETE FROM failures WHERE position = ?", (position,)
                    ).rowcount
            counts = Counts(queries, done, failed)
            self._set("counts", counts._asdict())
            self._set("run", run)
        return counts

    def close(self) -> None:
        """Leave one file that can be copied or read anywhere, unless a reader has it open."""
        with suppress(sqlite3.Error):
            self._sql.execute("PRAGMA busy_timeout = 0")
            self._sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._sql.execute("PRAGMA journal_mode = DELETE")
        with suppress(StoreError):
            if self._created and self._check_format():  # its input was refused
                self._path.unlink()
        super().close()
        self._held.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self.errors():
            self._sql.execute("BEGIN IMMEDIATE")
            try:
                yield
                self._sql.execute("COMMIT")
            finally:
                self._sql.rollback()

    def _set(self, name: str, value: object) -> None:
        self._sql.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def _admit(self, origin: Origin) -> None:
        if stored := self.origin:
            self._refuse(origin_differences(stored, origin))
        else:
            self._set("origin", origin)

    def _refuse(self, changes: Iterable[str]) -> None:
        if text := "; ".join(changes):
            raise StoreError(
                f"{self.name} holds another job: {text}. Undo that, or use another store."
            )

    def _add(self, queries: Iterable[tuple[bytes, int, bytes]]) -> Repeats | None:
        """The nth query of a name has the key "name #n". Names have no spaces, so none clashes."""
        counts, execute = self.counts, self._sql.execute
        seen = bytearray(counts.queries + 1)  # by position: is it in this input?
        latest: dict[str, int] = {}  # for names that come often, their last n
        repeats, first_repeat = 0, ""
        for label, length, data in queries:
            name = as_text(label.partition(b"\0")[0])
            n = latest.get(name, 0)
            while True:
                n += 1
                key = f"{name} #{n}" if n > 1 else name
                row = (len(seen), key, label, length, data)
                if execute("INSERT OR IGNORE INTO queries VALUES (?, ?, ?, ?, ?)", row).rowcount:
                    seen.append(1)
                    break
                [(position, same)] = execute(
                    "SELECT position, data = ? FROM queries WHERE key = ?", (data, key)
                )
                if not seen[position]:
                    if not same:
                        self._refuse([f"query {key} differs from the stored one of that name"])
                    seen[position] = 1
                    break
            if n > 1:
                repeats, first_repeat = repeats + 1, first_repeat or key
            if n > 4:
                latest[name] = n
        self._set("counts", counts._replace(queries=len(seen) - 1)._asdict())
        return Repeats(repeats, first_repeat) if repeats else None
