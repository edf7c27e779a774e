"""The file of the job store: its format, its checks and repair, and room for deleting.

Every row ends with a checksum of its other columns; that of a blob's piece also covers
the number of pieces. `ledger` tells a job that is lost from one that was deleted.
Format 1 had neither, and is upgraded when it is opened.
"""

import json
import logging
import os
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from hmmhive.files.stores import (
    checksum,
    is_cut_short,
    is_damage,
    is_well_formed,
    readable_rows,
    rebuilding,
    store_version,
)

VERSION = 2
COLUMNS = (
    "id", "parent", "previous", "number", "algo", "input_type", "name", "length", "database",
    "checksum", "owner", "client", "status", "error", "created", "ended", "starts",
    "parameters", "summary",
)  # fmt: skip
INSERT_JOB = f"INSERT INTO jobs VALUES ({'?, ' * len(COLUMNS)}?)"
INSERT_PIECE = "INSERT INTO parts VALUES (?, ?, ?, ?, ?)"
RESERVE_BYTES = 32 << 20

_APPLICATION_ID = int.from_bytes(b"HvJb")
_STEP_BYTES = 1 << 20
_SCHEMA = (
    "PRAGMA auto_vacuum = INCREMENTAL",
    "BEGIN",
    """CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    parent TEXT REFERENCES jobs ON DELETE CASCADE,
    previous TEXT,          -- the round that this one follows
    number INTEGER,         -- of the query or the round, from 1; 0 for a top job
    algo TEXT, input_type TEXT, name TEXT, length INTEGER,
    database TEXT, checksum TEXT, owner TEXT, client TEXT,
    status TEXT, error TEXT, created REAL, ended REAL,
    starts INTEGER,         -- runs begun since the server last stopped in good order
    parameters TEXT, summary TEXT,  -- JSON
    row_checksum INTEGER
)""",
    "CREATE INDEX jobs_by_parent ON jobs (parent)",
    "CREATE INDEX jobs_by_owner ON jobs (owner) WHERE parent IS NULL",
    """CREATE TABLE parts (
    job TEXT REFERENCES jobs ON DELETE CASCADE,
    kind TEXT,              -- input, query, result or unrefined
    piece INTEGER, data BLOB,
    row_checksum INTEGER,
    UNIQUE (job, kind, piece)
)""",
    "CREATE TABLE ledger (id TEXT PRIMARY KEY, children INTEGER)",
    """CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
    INSERT INTO ledger VALUES (new.id, 0);
    UPDATE ledger SET children = children + 1 WHERE id = new.parent;
END""",
    """CREATE TRIGGER job_deleted AFTER DELETE ON jobs BEGIN
    DELETE FROM ledger WHERE id = old.id;
END""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
    "COMMIT",
)
_log = logging.getLogger(__name__)


class StoreFile:
    """Use it only while holding the store's lease."""

    def __init__(self, path: Path) -> None:
        self.path, self.damaged_original = path, Path(f"{path}.damaged")
        self._suspicion, self._reserve = Path(f"{path}.suspect"), Path(f"{path}.reserve")

    def prepare(self, foreign: Exception, renew: bool) -> None:
        """Make, upgrade or repair it. Blobs are too many to read at every start."""
        os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
        version = VERSION
        try:
            with closing(sqlite3.connect(self.path)) as database:
                select = database.execute
                version = store_version(select, self.path, _APPLICATION_ID, VERSION, foreign)
                if not version:
                    database.executescript(";".join(_SCHEMA))
                sound = not is_cut_short(self.path, select) and self._is_sound(database, version)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if not is_damage(error):
                raise
            sound = False
        if renew or version == 1 or not sound:
            self._rebuild(foreign, None if sound else self.damaged_original)
        self._suspicion.unlink(missing_ok=True)

    def suspect(self) -> None:
        """Have the next start check all of the file."""
        with suppress(OSError):
            self._suspicion.touch()

    def reserve(self) -> None:
        """Take what room there is, up to the reserve: even a deletion is first written to a log."""
        with suppress(OSError), open(self._reserve, "ab", buffering=0) as file:
            for start in range(file.tell(), RESERVE_BYTES, _STEP_BYTES):
                if allocate := getattr(os, "posix_fallocate", None):
                    allocate(file.fileno(), start, _STEP_BYTES)
                else:
                    file.write(bytes(_STEP_BYTES))

    def release(self) -> None:
        with suppress(OSError):
            self._reserve.unlink()

    def lack_of_room(self) -> str | None:
        """Only a write meets a quota, or a disk that has become read-only."""
        try:
            with tempfile.TemporaryFile(dir=self.path.parent) as file:
                file.write(bytes(_STEP_BYTES // 4))
        except OSError as error:
            return error.strerror
        return None

    def _is_sound(self, database: sqlite3.Connection, version: int) -> bool:
        select = database.execute
        if version == 1:
            return is_well_formed(select, ()) and all(
                map(_ends_with_json, select("SELECT * FROM jobs"))
            )
        tables = [""] if self._suspicion.exists() else ["jobs", "ledger"]
        return all(is_well_formed(select, _SCHEMA, table) for table in tables) and all(
            stored == checksum(*row) for *row, stored in select("SELECT * FROM jobs")
        )

    def _rebuild(self, foreign: Exception, keep_as: Path | None) -> None:
        """Pieces and the ledger are copied as they are, so what is damaged still shows as that."""
        with rebuilding(self.path, _SCHEMA, keep_as) as (old, new):
            if old.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                raise foreign
            plain = old.execute("PRAGMA user_version").fetchone() == (1,)
            seal, kept = "NULL" if plain else "row_checksum", set()
            for *row, stored in readable_rows(old, "jobs", f"{', '.join(COLUMNS)}, {seal}"):
                placed = row[0] not in kept and (row[1] is None or row[1] in kept)
                if placed and (_ends_with_json(row) if plain else stored == checksum(*row)):
                    new.execute(INSERT_JOB, (*row, checksum(*row)))
                    kept.add(row[0])
            names = readable_rows(old, "parts", "job, kind, piece") if plain else ()
            pieces = Counter((job, kind) for job, kind, _ in set(map(tuple, names)))
            for *row, stored in readable_rows(old, "parts", f"job, kind, piece, data, {seal}"):
                if row[0] in kept:
                    stored = checksum(*row, pieces[row[0], row[1]]) if plain else stored
                    with suppress(sqlite3.IntegrityError):
                        new.execute(INSERT_PIECE, (*row, stored))
            new.executemany(
                "REPLACE INTO ledger VALUES (?, ?)", readable_rows(old, "ledger", "id, children")
            )
        if keep_as:
            _log.warning(
                "%s was damaged. %d sound jobs are kept. The old file is now %s, "
                "which you may delete.",
                *(self.path, len(kept), keep_as.name),
            )


def _ends_with_json(row: Any) -> bool:
    """All that can be checked of a job in format 1."""
    try:
        return all(isinstance(json.loads(text), dict) for text in row[-2:])
    except (ValueError, TypeError):
        return False
