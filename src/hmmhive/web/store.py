"""Jobs and their results in one SQLite file.

A search of one query is one job. Several queries, or the rounds of an iterative
search, are the children of a job that holds the input. A family shares its top
job's parameters, and is deleted as a whole.

A job's end and its result are committed together, so after a crash a job is either
complete or PENDING. One thread writes, in the order asked; any thread may read.
"""

import asyncio
import json
import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from hmmhive.engine.queries import Query
from hmmhive.errors import HmmhiveError
from hmmhive.files import locked, store_version
from hmmhive.remote.wire import query_as_json, query_from_json
from hmmhive.web.schema import Algorithm, InputType, State

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"HvJb")
_PIECE_BYTES = 1 << 26  # SQLite refuses a value of 1 GB

_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN;
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    parent TEXT REFERENCES jobs ON DELETE CASCADE,
    previous TEXT,          -- the round that this one follows
    number INTEGER,         -- of the query or the round, from 1; 0 for a top job
    algo TEXT, input_type TEXT, name TEXT, length INTEGER,
    database TEXT, checksum TEXT, owner TEXT, client TEXT,
    status TEXT, error TEXT, created REAL, ended REAL,
    starts INTEGER,         -- runs begun since the server last stopped in good order
    parameters TEXT, summary TEXT  -- JSON
);
CREATE INDEX jobs_by_parent ON jobs (parent);
CREATE INDEX jobs_by_owner ON jobs (owner) WHERE parent IS NULL;
CREATE TABLE parts (
    job TEXT REFERENCES jobs ON DELETE CASCADE,
    kind TEXT,              -- input, query, result or unrefined
    piece INTEGER, data BLOB,
    UNIQUE (job, kind, piece)
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class MissingError(HmmhiveError):
    def __init__(self, job_id: str) -> None:
        super().__init__(f"there is no job {job_id}. It may have expired or been deleted.")


@dataclass(frozen=True, kw_only=True)
class Job:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    parent: str | None = None
    previous: str | None = None
    number: int = 0
    algo: Algorithm
    input_type: InputType
    name: str
    length: int
    database: str
    checksum: str
    owner: str
    client: str
    status: State = "PENDING"
    error: str | None = None
    created: float = field(default_factory=time.time)
    ended: float | None = None
    starts: int = 1
    parameters: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def top(self) -> str:
        return self.parent or self.id

    @property
    def has_children(self) -> bool:
        return not self.parent and (self.algo == "jackhmmer" or self.input_type.startswith("multi"))

    def child(self, **own: Any) -> "Job":
        """A new, pending job in the same family."""
        shared = ("algo", "input_type", "name", "length", "database", "checksum", "owner", "client")
        return Job(parent=self.top, **{name: getattr(self, name) for name in shared} | own)

    def ended_as(self, status: State, error: str | None = None, /, **summary: Any) -> "Job":
        summary = self.summary | summary
        return replace(self, status=status, error=error, ended=time.time(), summary=summary)


_COLUMNS = [column.name for column in fields(Job)]


def query_blob(query: Query) -> dict[str, bytes]:
    return {"query": json.dumps(query_as_json(query)).encode()}


class JobStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        with ExitStack() as stack:
            try:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                stack.enter_context(locked(Path(f"{path}.lock"), 0))
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
                stack.callback(self._disconnect)
                self._prepare()
            except BlockingIOError:
                raise self._unusable("another server is using it") from None
            except (OSError, sqlite3.Error) as error:
                raise self._unusable(getattr(error, "strerror", error)) from error
            self._writer = stack.enter_context(ThreadPoolExecutor(1, "job-store"))
            self.close = stack.pop_all().close

    def get(self, job_id: str) -> Job:
        for job in self._select("id = ?", job_id):
            return job
        raise MissingError(job_id)

    def children(self, job_id: str) -> list[Job]:
        """In the order they were made."""
        return self._select("parent = ? ORDER BY rowid", job_id)

    def owned_by(self, owner: str, most: int) -> list[Job]:
        return self._select("owner = ? AND parent IS NULL ORDER BY rowid DESC LIMIT ?", owner, most)

    def unfinished(self) -> list[Job]:
        return self._select("parent IS NULL AND status = 'PENDING' ORDER BY rowid")

    def ended_before(self, moment: float) -> list[Job]:
        return self._select("parent IS NULL AND status != 'PENDING' AND ended < ?", moment)

    def blob(self, job_id: str, kind: str) -> bytes:
        pieces = self._database.execute(
            "SELECT data FROM parts WHERE job = ? AND kind = ? ORDER BY piece", (job_id, kind)
        ).fetchall()
        if not pieces:
            raise MissingError(job_id)
        return b"".join(data for (data,) in pieces)

    def has_blob(self, job_id: str, kind: str) -> bool:
        statement = "SELECT 1 FROM parts WHERE job = ? AND kind = ?"
        return bool(self._database.execute(statement, (job_id, kind)).fetchall())

    def query(self, job_id: str) -> Query:
        return query_from_json(json.loads(self.blob(job_id, "query")))

    def size(self) -> int:
        """Bytes in use."""
        pages, free, page_size = map(self._pragma, ("page_count", "freelist_count", "page_size"))
        return (pages - free) * page_size

    async def save(self, entries: Sequence[tuple[Job, dict[str, bytes]]]) -> None:
        """Add or update jobs, each with blobs to add, in one transaction."""
        updates = ", ".join(f"{name} = excluded.{name}" for name in _COLUMNS[1:])
        upsert = (
            f"INSERT INTO jobs ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))}) "
            f"ON CONFLICT (id) DO UPDATE SET {updates}"
        )

        def save(database: sqlite3.Connection) -> None:
            for job, blobs in entries:
                *plain, parameters, summary = vars(job).values()
                database.execute(upsert, (*plain, json.dumps(parameters), json.dumps(summary)))
                for kind, data in blobs.items():
                    for piece, start in enumerate(range(0, len(data), _PIECE_BYTES)):
                        values = (job.id, kind, piece, data[start : start + _PIECE_BYTES])
                        database.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", values)

        await self._write(save)

    async def end_family(self, top: str, status: State, error: str | None = None) -> None:
        """End those of a family that are still pending."""
        await self._execute(
            "UPDATE jobs SET status = ?1, error = ?2, ended = ?3 "
            "WHERE (id = ?4 OR parent = ?4) AND status = 'PENDING'",
            *(status, error, time.time(), top),
        )

    async def drop_unrefined(self, top: str) -> None:
        await self._execute(
            "DELETE FROM parts "
            "WHERE kind = 'unrefined' AND job IN (SELECT id FROM jobs WHERE parent = ?)",
            top,
        )

    async def forget_starts(self) -> None:
        await self._execute("UPDATE jobs SET starts = 0 WHERE parent IS NULL AND ended IS NULL")

    async def delete(self, top: str) -> None:
        await self._execute("DELETE FROM jobs WHERE id = ?", top)
        await self._write(lambda database: database.executescript("PRAGMA incremental_vacuum"))

    @property
    def _database(self) -> sqlite3.Connection:
        """This thread's connection."""
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self.path, timeout=30, check_same_thread=False)
            self._connections.append(connection)
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL")
            self._local.connection = connection
        return self._local.connection  # type: ignore[no-any-return]

    def _disconnect(self) -> None:
        for connection in self._connections:
            connection.close()

    def _prepare(self) -> None:
        foreign = self._unusable("it is some other program's database")
        if not store_version(self._database.execute, self.path, _APPLICATION_ID, VERSION, foreign):
            self._database.executescript(_SCHEMA)
        self._database.execute("PRAGMA journal_mode = WAL")

    def _unusable(self, cause: object) -> HmmhiveError:
        return HmmhiveError(
            f"{self.path}: cannot keep jobs there ({cause}). Choose another with --jobs-file."
        )

    def _pragma(self, name: str) -> int:
        return int(self._database.execute(f"PRAGMA {name}").fetchone()[0])

    def _select(self, condition: str, *values: object) -> list[Job]:
        statement = f"SELECT {', '.join(_COLUMNS)} FROM jobs WHERE {condition}"
        return [
            Job(
                **dict(zip(_COLUMNS, plain, strict=False)),
                parameters=json.loads(parameters),
                summary=json.loads(summary),
            )
            for *plain, parameters, summary in self._database.execute(statement, values)
        ]

    async def _execute(self, statement: str, *values: object) -> None:
        await self._write(lambda database: database.execute(statement, values))

    async def _write(self, change: Callable[[sqlite3.Connection], object]) -> None:
        def commit() -> None:
            with self._database as database:
                change(database)

        await asyncio.wrap_future(self._writer.submit(commit))
