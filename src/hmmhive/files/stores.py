"""What the SQLite stores share: the version check, checksums of rows, and rebuilding.

SQLite has no checksums of its own. Damage may change a value, or hide a row, without an error.
"""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgpack
from xxhash import xxh3_64_intdigest

from hmmhive.errors import StoreError
from hmmhive.files import replace_atomically

Select = Callable[[str], Iterable[Any]]

NO_LOCKS_REMEDY = (
    "Keep the store on a local disk, or have the file system mounted with locks "
    "(Lustre: flock or localflock; NFS: lock or nolock)."
)


class DamagedError(StoreError):
    """Some of a store is not as it was written."""


def store_version(select: Select, name: object, owner: int, newest: int, foreign: Exception) -> int:
    """The format of a store whose application id is `owner`; 0 while it is blank."""
    [(application, version, tables)] = select(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    )
    if application != owner:
        if tables:
            raise foreign
        return 0
    if version > newest:
        raise StoreError(f"{name}: its format, {version}, is of a newer release. Upgrade hmmhive.")
    return int(version) if version > 0 else newest


def abandon(connection: sqlite3.Connection) -> None:
    """Never close it, even at exit. That would delete the log by name, though it is another's."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(connection))


def checksum(*fields: object) -> int:
    """Of a row: XXH3 of its fields in MessagePack, less one bit so that SQLite can hold it."""
    return xxh3_64_intdigest(msgpack.packb(fields)) >> 1


def is_damage(error: Exception) -> bool:
    """Our statements are sound, so one that SQLite cannot compile means a damaged schema."""
    if isinstance(error, sqlite3.ProgrammingError):
        return False
    kind = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF  # none: bad UTF-8
    signs = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG)
    return isinstance(error, sqlite3.DatabaseError | UnicodeDecodeError) and kind in signs


def is_cut_short(path: Path, select: Select) -> bool:
    """SQLite notices missing pages, but reads the missing part of a page as zeros."""
    [(page_size,)] = select("PRAGMA page_size")
    log = Path(f"{path}-wal")
    return bool(path.stat().st_size % page_size) and not (log.exists() and log.stat().st_size)


def is_well_formed(select: Select, schema: Sequence[str], table: str = "") -> bool:
    """Whether the schema is as written, and the trees and indexes of a table, or of all, agree."""
    found = {sql for (sql,) in select("SELECT sql FROM sqlite_master")}
    written = {statement for statement in schema if statement.startswith("CREATE")}
    return found >= written and list(select(f"PRAGMA integrity_check({table or 1})")) == [("ok",)]


@contextmanager
def rebuilding(
    path: Path, schema: Sequence[str], keep_as: Path | None
) -> Iterator[tuple[sqlite3.Connection, sqlite3.Connection]]:
    """The store, and an empty one that takes its place if the block completes."""
    with replace_atomically(path) as file:
        os.fchmod(file.fileno(), path.stat().st_mode & 0o777)
        with (
            closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as old,
            closing(sqlite3.connect(f"{Path(file.name).as_uri()}?nolock=1", uri=True)) as new,
        ):
            old.execute("PRAGMA writable_schema = ON")  # to read on past a bad schema, or a cut
            old.execute("BEGIN")
            new.executescript(";".join(["PRAGMA journal_mode = OFF", *schema]))
            yield old, new
            new.commit()
        os.fsync(file.fileno())
        for suffix in ("-wal", "-shm", "-journal", ""):  # a log must not meet another file
            with suppress(FileNotFoundError):
                if keep_as:
                    os.replace(f"{path}{suffix}", f"{keep_as}{suffix}")
                elif suffix:
                    os.unlink(f"{path}{suffix}")


def readable_rows(database: sqlite3.Connection, table: str, columns: str) -> Iterator[Any]:
    """Every row that can still be reached, some more than once.

    Past a bad page it steps on, by strides that grow as long as it meets nothing.
    """
    start = failures = 0
    while start < 2**32:
        for relation in (">=", "="):  # a scan that fails takes the last good row with it
            try:
                statement = f"SELECT rowid, {columns} FROM {table} WHERE rowid {relation} ?"
                for rowid, *row in database.execute(statement, (start,)):
                    start, failures = max(start, rowid + (relation == ">=")), 0
                    yield row
                if relation == ">=":
                    return
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if not is_damage(error):
                    raise
        failures += 1
        start += 1 + int(1.1**failures / 1000)
