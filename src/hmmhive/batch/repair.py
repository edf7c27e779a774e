"""Copy what is sound in a store to a new one. That repairs damage, and upgrades format 1."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hmmhive.batch.store import APPLICATION_ID, FIELDS, SCHEMA, Counts, describes_job, insert
from hmmhive.batch.values import is_whole
from hmmhive.errors import StoreError
from hmmhive.files.stores import checksum, readable_rows, rebuilding

_TYPES = {
    "facts": [str, str],
    "queries": [int, str, bytes, int, bytes],
    "results": [int, bytes],
    "failures": [int, str],
}


def rebuild(path: Path, name: str, keep_as: Path | None) -> Counts:
    """A lost query leaves a gap in the positions, and takes its outcome with it."""
    with rebuilding(path, SCHEMA, keep_as) as (old, new):
        facts: dict[str, Any] = {}
        for fact, text in _sound_rows(old, "facts"):
            with suppress(ValueError):
                facts[fact] = json.loads(text)
        positions = {row[0] for row in _sound_rows(old, "queries") if insert(new, "queries", *row)}
        done, failed = (
            sum(insert(new, table, *row) for row in _sound_rows(old, table) if row[0] in positions)
            for table in ("results", "failures")
        )
        total = max([facts.get("counts", {}).get("queries", 0), *positions])
        counts = Counts(total, done, failed)
        facts["counts"] = counts._asdict()
        ours = old.execute("PRAGMA application_id").fetchone() == (APPLICATION_ID,)
        if not (ours and describes_job(facts)):
            raise StoreError(
                f"{name}: the store is damaged, and no longer says what job it holds. "
                "It is left as it is. Restore it from a copy, or start a new store."
            )
        for fact, value in facts.items():
            insert(new, "facts", fact, json.dumps(value))
    return counts


def _sound_rows(old: sqlite3.Connection, table: str) -> Iterator[list[Any]]:
    if old.execute("PRAGMA user_version").fetchone() == (1,):
        for row in readable_rows(old, table, FIELDS[table]):
            if list(map(type, row)) == _TYPES[table] and (table != "results" or is_whole(row[1])):
                yield row
    else:
        for stored, *row in readable_rows(old, table, f"checksum, {FIELDS[table]}"):
            if stored == checksum(*row):
                yield row
