"""The one run that may write a store. It first checks all of it, and repairs it if need be."""

import dataclasses
import json
import os
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from hmmhive import __version__
from hmmhive.batch.repair import rebuild
from hmmhive.batch.spec import (
    BatchSpec,
    Item,
    Origin,
    Outcome,
    brief,
    differences,
    origin_differences,
)
from hmmhive.batch.store import FIELDS, SCHEMA, VERSION, Counts, Store, insert
from hmmhive.errors import StoreError
from hmmhive.files import NoLocksError
from hmmhive.files.lease import HeldError, Lease
from hmmhive.files.stores import NO_LOCKS_REMEDY, DamagedError, abandon, checksum, is_well_formed

_PENDING = (
    "position NOT IN (SELECT position FROM results)"
    " AND position NOT IN (SELECT position FROM failures)"
)


class Repeats(NamedTuple):
    number: int
    first_key: str


class StoreWriter(Store):
    def __init__(
        self, path: str | os.PathLike[str], warn: Callable[[str], None] = lambda _: None
    ) -> None:
        self._locate(path)
        self._created = not os.path.lexists(path)
        with ExitStack() as stack:
            try:
                self._lease = Lease(self._lock_path, 1, lambda text: warn(f"{self.name}: {text}"))
                stack.callback(self._lease.close)
                self._open_sound(warn)
            except HeldError as error:
                raise StoreError(
                    f"{self.name}: another run is writing it{error.by}. "
                    "Wait for that run, or use another store."
                ) from None
            except OSError as error:
                remedy = "Check its folder and its permissions."
                remedy = NO_LOCKS_REMEDY if isinstance(error, NoLocksError) else remedy
                raise StoreError(
                    f"{self.name}: cannot write it ({error.strerror}). {remedy}"
                ) from error
            stack.callback(self._sql.close)
            self.select("PRAGMA journal_mode = WAL")
            self.select("PRAGMA synchronous = FULL")
            self.select("PRAGMA journal_size_limit = 67108864")
            self.select("PRAGMA cache_size = -32768")
            self.select("PRAGMA secure_delete = FAST")  # builds of SQLite differ in their default
            self._publish()
            stack.pop_all()

    def begin(
        self, spec: BatchSpec, origin: Origin | None, queries: Iterable[tuple[bytes, int, bytes]]
    ) -> Repeats | None:
        """Record the job and add the (label, length, data) of new queries, all or nothing.

        A store without results has nothing to lose, so it takes any job.
        """
        with self._writing():
            if (stored := self.spec) and self.counts.done:
                self._refuse(differences(stored.settings(), spec.settings()))
                if origin is None:  # the database is not here, so only its name can be checked
                    name = "the database"
                    self._refuse(differences({name: stored.database}, {name: spec.database}))
            else:
                emptying = [f"DELETE FROM {table}" for table in ("facts", "queries", "failures")]
                for statement in emptying if stored else SCHEMA:
                    self._sql.execute(statement)
                self._set("counts", Counts()._asdict())
            self._set("job", dataclasses.asdict(spec))
            self._set("hmmhive", __version__)
            if origin is not None:
                self._admit(origin)
            return self._add(queries)

    def reopen_failures(self, spec: BatchSpec, origin: Origin | None) -> None:
        """Make the failed queries pending again."""
        with self._writing():
            self._require_filled(self._gaps())
            if origin is not None:
                self._admit(origin)
            self._set("job", dataclasses.asdict(spec))
            self._sql.execute("DELETE FROM failures")
            self._set("counts", self.counts._replace(failed=0)._asdict())

    def admit(self, origin: Origin) -> None:
        """Refuse another program or database than the one that the results came from."""
        with self._writing():
            self._admit(origin)

    def pending_letters(self) -> int:
        return int(self.select(f"SELECT total(length) FROM queries WHERE {_PENDING}")[0][0])

    def pending(self) -> Iterator[Item]:
        statement = "SELECT position, label, length, data FROM queries WHERE position > ? AND "
        return map(Item._make, self._pages(statement + _PENDING, 200))

    def commit(self, outcomes: Iterable[Outcome], run: dict[str, Any]) -> Counts:
        """Once this returns, they survive any crash. A query's first value is kept."""
        with self._writing():
            queries, done, failed = self.counts
            for position, value, reason in outcomes:
                if value is None:
                    failed += insert(self._sql, "failures", position, reason)
                    continue
                done += insert(self._sql, "results", position, value)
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
        if self._lease.lost:
            abandon(self._sql)
            return self._lease.close()
        with self._turn, suppress(sqlite3.Error):
            self._sql.execute("PRAGMA busy_timeout = 0")
            self._sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._sql.execute("PRAGMA journal_mode = DELETE")
        with suppress(StoreError):
            if self._created and not self._begun():  # its input was refused
                self._path.unlink()
        super().close()
        self._lease.close()

    def _open_sound(self, warn: Callable[[str], None]) -> None:
        """A new file also shuts out a run that was taken for dead, should it wake up."""
        kept = None
        try:
            self._connect("rwc")
            with ExitStack() as stack:
                stack.callback(self._sql.close)
                if self._begun():
                    self._verify()
                if not self._version or (self._version == VERSION and not self._lease.contested):
                    stack.pop_all()
                    return
        except DamagedError:
            kept = Path(f"{self._path}.damaged")
        with self.errors():
            counts = rebuild(self._path, self.name, kept)
        if kept:
            warn(
                f"{self.name} was damaged. {counts.done:,} sound results are kept, and the rest "
                f"will be redone. The old file is now {kept.name}, which you may delete."
            )
        self._connect("rw")

    def _verify(self) -> None:
        self.audit(len(self._gaps()))  # which an earlier repair may have left
        if not is_well_formed(self.select, SCHEMA if self._version == VERSION else ()):
            raise self.damaged("SQLite's own check fails")
        with self.errors():
            for table, fields in FIELDS.items() if self._version == VERSION else ():
                for stored, *row in self._sql.execute(f"SELECT checksum, {fields} FROM {table}"):
                    if stored != checksum(*row):
                        raise self.damaged(f"one of its {table} fails its checksum")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._lease.require(self.name)
        try:
            with self._transaction("BEGIN IMMEDIATE"):
                yield
        except BaseException:
            self._version = 0  # the schema may have been rolled back
            raise
        self._lease.require(self.name)  # or it may have gone into a file that was replaced
        self._publish()

    def _publish(self) -> None:
        """For `status` on other hosts, which has no use for the long text of side files."""
        facts = self.facts
        if "job" in facts:
            facts["job"]["refinement"] = brief(facts["job"].get("refinement", {}))
        self._lease.details = facts

    def _set(self, name: str, value: object) -> None:
        insert(self._sql, "facts", name, json.dumps(value))

    def _gaps(self) -> deque[int]:
        """The positions of queries that were lost to damage."""
        total = self.counts.queries
        if self.select("SELECT count(*) FROM queries") == [(total,)]:
            return deque()
        present = {position for (position,) in self.select("SELECT position FROM queries")}
        return deque(position for position in range(1, total + 1) if position not in present)

    def _require_filled(self, gaps: deque[int]) -> None:
        if gaps:
            raise StoreError(
                f"{self.name}: {len(gaps):,} of its queries were lost to damage. "
                "Run the batch again with all of its queries, not with 'retry'."
            )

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
        counts, execute, gaps = self.counts, self._sql.execute, self._gaps()
        seen = bytearray(counts.queries + 1)  # by position: is it in this input?
        latest: dict[str, int] = {}  # for names that come often, their last n
        repeats, first_repeat = 0, ""
        for label, length, data in queries:
            name = Item(0, label, length, data).key
            n = latest.get(name, 0)
            while True:
                n += 1
                key = f"{name} #{n}" if n > 1 else name
                position = gaps[0] if gaps else len(seen)
                if insert(self._sql, "queries", position, key, label, length, data):
                    if gaps:
                        seen[gaps.popleft()] = 1
                    else:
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
        self._require_filled(gaps)
        self._set("counts", counts._replace(queries=len(seen) - 1)._asdict())
        return Repeats(repeats, first_repeat) if repeats else None
