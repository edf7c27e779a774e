"""Jobs and their results in one SQLite file.

A search of one query is one job. Several queries, or the rounds of an iterative
search, are the children of a job that holds the input. A family shares its top
job's parameters, and is deleted as a whole.

A job's end and its result are committed together, so after a crash a job is either
complete or PENDING. One thread writes, in the order asked; any thread may read.
"""

import asyncio
import io
import json
import logging
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hmmhive.engine.queries import Query
from hmmhive.errors import HmmhiveError, StoreError
from hmmhive.files import NoLocksError
from hmmhive.files.lease import HeldError, Lease
from hmmhive.files.stores import NO_LOCKS_REMEDY, DamagedError, abandon, checksum, is_damage
from hmmhive.remote.wire import query_as_json, query_from_json
from hmmhive.web.schema import Algorithm, InputType, State
from hmmhive.web.store_file import COLUMNS, INSERT_JOB, INSERT_PIECE, StoreFile

STORE_FAILURES = (sqlite3.OperationalError, StoreError)

_PIECE_BYTES = 1 << 22  # other threads wait while one is copied and checked
_VACUUM_PAGES = 500
_SETTINGS = "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST"
_UPSERT = f"{INSERT_JOB} ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in (*COLUMNS[1:], "row_checksum")
)
_log = logging.getLogger(__name__)


class MissingError(HmmhiveError):
    def __init__(self, job_id: str, repaired: bool = False) -> None:
        lost = ", or been lost when the job store was damaged" * repaired
        super().__init__(f"there is no job {job_id}. It may have expired or been deleted{lost}.")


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


def query_blob(query: Query) -> dict[str, bytes]:
    return {"query": json.dumps(query_as_json(query)).encode()}


class JobStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = StoreFile(path.resolve())
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        with ExitStack() as stack:
            try:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                lock = Path(f"{self._file.path}.lock")
                self._lease = Lease(lock, 0, lambda text: _log.warning("%s: %s", path, text))
                stack.callback(self._lease.close)
                self._file.release()
                foreign = self._unusable("it is some other program's database")
                self._file.prepare(foreign, self._lease.contested)
                stack.callback(self._disconnect)
                self._database.execute("PRAGMA journal_mode = WAL")
                self._database.execute("SELECT 1 FROM ledger LIMIT 1")  # makes the log's files
                self._file.reserve()
            except HeldError as error:
                raise self._unusable(f"another server is using it{error.by}") from None
            except NoLocksError as error:
                raise StoreError(f"{self._unusable(error.strerror)} {NO_LOCKS_REMEDY}") from error
            except (OSError, sqlite3.Error) as error:
                raise self._unusable(getattr(error, "strerror", error)) from error
            self._writer = stack.enter_context(ThreadPoolExecutor(1, "job-store"))
            self.close = stack.pop_all().close

    def get(self, job_id: str) -> Job:
        with self._snapshot(f"job {job_id}") as database:
            for job in self._select("id = ?", job_id):
                if job.id == job_id:  # a damaged index may lead to any row
                    return job
            if database.execute("SELECT 1 FROM ledger WHERE id = ?", (job_id,)).fetchall():
                raise self._damaged(f"job {job_id}")
        raise MissingError(job_id, self._file.damaged_original.exists())

    def children(self, job_id: str) -> list[Job]:
        """In the order they were made."""
        with self._snapshot(f"job {job_id}") as database:
            jobs = self._select("parent = ? ORDER BY rowid", job_id)
            statement = "SELECT total(children) FROM ledger WHERE id = ?"
            own = len({job.id for job in jobs if job.parent == job_id})
            if own < len(jobs) or database.execute(statement, (job_id,)).fetchall() != [(own,)]:
                raise self._damaged(f"job {job_id}")
        return jobs

    def ids_under(self, parent: str | None) -> list[str]:
        """Of a job's children, or of all top jobs."""
        with self._noticing_damage("the list of jobs"):
            rows = self._database.execute("SELECT id FROM jobs WHERE parent IS ?", (parent,))
            return [str(job_id) for (job_id,) in rows]

    def owned_by(self, owner: str, most: int) -> list[Job]:
        jobs = self._select("owner = ? AND parent IS NULL ORDER BY rowid DESC LIMIT ?", owner, most)
        if any(job.owner != owner for job in jobs):
            raise self._damaged("the list of jobs")
        return jobs

    def unfinished(self) -> list[Job]:
        return self._select("parent IS NULL AND status = 'PENDING' ORDER BY rowid")

    def ended_before(self, moment: float) -> list[Job]:
        return self._select("parent IS NULL AND status != 'PENDING' AND ended < ?", moment)

    def blob(self, job_id: str, kind: str) -> bytes:
        with self._snapshot(what := f"the {kind} of job {job_id}") as database:
            rows, key = "FROM parts WHERE job = ? AND kind = ?", (job_id, kind)
            ((count,),) = database.execute(f"SELECT count(*) {rows}", key).fetchall()
            whole, sound = io.BytesIO(), []
            pieces = database.execute(f"SELECT data, row_checksum {rows} ORDER BY piece", key)
            for piece, (data, stored) in enumerate(pieces):
                sound.append(stored == checksum(*key, piece, data, count))
                whole.write(data if sound[-1] else b"")
            if not sound:
                self.get(job_id)
        if not sound or sound != [True] * count:
            raise self._damaged(what)
        return whole.getvalue()

    def has_blob(self, job_id: str, kind: str) -> bool:
        with self._snapshot(f"job {job_id}") as database:
            statement = "SELECT 1 FROM parts WHERE job = ? AND kind = ?"
            return bool(database.execute(statement, (job_id, kind)).fetchall())

    def query(self, job_id: str) -> Query:
        return query_from_json(json.loads(self.blob(job_id, "query")))

    def size(self) -> int:
        """Bytes in use."""
        pages, free, page_size = map(self._pragma, ("page_count", "freelist_count", "page_size"))
        return (pages - free) * page_size

    def problem(self) -> str | None:
        """Why a job could not be stored now."""
        if self._lease.lost:
            return "Another server has taken over the job store."
        if cause := self._file.lack_of_room():
            return f"The job store cannot be written ({cause}). Delete jobs, or make room."
        return None

    async def save(self, entries: Sequence[tuple[Job, dict[str, bytes]]]) -> None:
        """Add or update jobs, each with blobs to add, in one transaction."""

        def save() -> None:
            for job, blobs in entries:
                self._put(job)
                for kind, data in blobs.items():
                    starts = range(0, len(data) or 1, _PIECE_BYTES)
                    for piece, start in enumerate(starts):
                        row = (job.id, kind, piece, data[start : start + _PIECE_BYTES])
                        self._database.execute(INSERT_PIECE, (*row, checksum(*row, len(starts))))

        await asyncio.wrap_future(self._writer.submit(self._commit, save))

    async def end_family(self, top: str, status: State, error: str | None = None) -> None:
        """End those of a family that are still pending."""
        changes = {"status": status, "error": error, "ended": time.time()}
        await self._update(changes, "(id = ?1 OR parent = ?1) AND status = 'PENDING'", top)

    async def set_starts(self, starts: int, top: str | None = None) -> None:
        """Of one unfinished top job, or of all."""
        condition = "parent IS NULL AND ended IS NULL" + (" AND id = ?" if top else "")
        await self._update({"starts": starts}, condition, *filter(None, [top]))

    async def drop_unrefined(self, top: str) -> None:
        statement = (
            "DELETE FROM parts "
            "WHERE kind = 'unrefined' AND job IN (SELECT id FROM jobs WHERE parent = ?)"
        )
        await self._insist(lambda: self._database.execute(statement, (top,)))

    async def delete(self, top: str) -> None:
        """The file shrinks in steps, because each passes through the log."""
        await self._insist(lambda: self._database.execute("DELETE FROM jobs WHERE id = ?", (top,)))
        with suppress(sqlite3.OperationalError):  # the pages are free for other jobs anyway
            vacuum = f"PRAGMA incremental_vacuum({_VACUUM_PAGES})"
            for _ in range(0, self._pragma("freelist_count"), _VACUUM_PAGES):
                await self._insist(lambda: self._database.executescript(vacuum))
            await asyncio.wrap_future(self._writer.submit(self._give_back_room))

    @property
    def _database(self) -> sqlite3.Connection:
        """This thread's connection."""
        if not hasattr(self._local, "connection"):
            self._lease.require(self.path)
            connection = sqlite3.connect(self._file.path, timeout=30, check_same_thread=False)
            self._connections.append(connection)
            connection.executescript(_SETTINGS)
            self._local.connection = connection
        return self._local.connection  # type: ignore[no-any-return]

    def _disconnect(self) -> None:
        if not (lost := self._lease.lost):
            self._file.release()
        for connection in self._connections:
            abandon(connection) if lost else connection.close()

    def _unusable(self, cause: object) -> HmmhiveError:
        return HmmhiveError(
            f"{self.path}: cannot keep jobs there ({cause}). Choose another with --jobs-file."
        )

    def _damaged(self, what: str) -> DamagedError:
        self._file.suspect()
        _log.warning("%s: %s is damaged. A restart checks and repairs the file.", self.path, what)
        return DamagedError(f"{what} is damaged in the server's job store. Search again.")

    @contextmanager
    def _noticing_damage(self, what: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if is_damage(error):
                raise self._damaged(what) from error
            raise

    @contextmanager
    def _snapshot(self, what: str) -> Iterator[sqlite3.Connection]:
        """What is read meanwhile is of one moment."""
        with self._noticing_damage(what), ExitStack() as stack:
            if not self._database.in_transaction:
                self._database.execute("BEGIN")
                stack.callback(self._database.rollback)
            yield self._database

    def _pragma(self, name: str) -> int:
        with self._noticing_damage("the list of jobs"):
            return int(self._database.execute(f"PRAGMA {name}").fetchone()[0])

    def _select(self, condition: str, *values: object) -> list[Job]:
        with self._noticing_damage("the list of jobs"):
            statement = f"SELECT * FROM jobs WHERE {condition}"
            rows = self._database.execute(statement, values).fetchall()
        if any(stored != checksum(*row) for *row, stored in rows):
            raise self._damaged("the record of a job")
        return [
            Job(
                **dict(zip(COLUMNS, plain, strict=False)),
                parameters=json.loads(parameters),
                summary=json.loads(summary),
            )
            for *plain, parameters, summary, _ in rows
        ]

    def _put(self, job: Job) -> None:
        plain = (getattr(job, name) for name in COLUMNS[:-2])
        row = (*plain, json.dumps(job.parameters), json.dumps(job.summary))
        self._database.execute(_UPSERT, (*row, checksum(*row)))

    async def _update(self, changes: dict[str, Any], condition: str, *values: object) -> None:
        def update() -> None:
            for job in self._select(condition, *values):
                self._put(replace(job, **changes))

        await self._insist(update)

    async def _insist(self, change: Callable[[], object]) -> None:
        """For what ends or deletes jobs, which must work on a full disk too."""

        def commit() -> None:
            try:
                self._commit(change)
            except sqlite3.OperationalError:
                self._using_reserve(change)

        await asyncio.wrap_future(self._writer.submit(commit))

    def _using_reserve(self, change: Callable[[], object]) -> None:
        self._file.release()
        try:
            self._empty_log()
            self._commit(change)
            self._empty_log()
        finally:
            self._file.reserve()

    def _give_back_room(self) -> None:
        if self._file.lack_of_room():
            self._file.release()
        self._empty_log()
        self._file.reserve()

    def _empty_log(self) -> None:
        with suppress(sqlite3.OperationalError):
            self._commit(lambda: self._database.executescript("PRAGMA wal_checkpoint(TRUNCATE)"))

    def _commit(self, change: Callable[[], object]) -> None:
        self._lease.require(self.path)
        with self._noticing_damage("the list of jobs"), self._database:
            change()
        self._lease.require(self.path)  # or it may have gone into a file that was replaced
