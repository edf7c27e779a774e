"""What a server is told to serve, and opening that: at its start, and again at each reload."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hmmhive.daemon.settings import DaemonSettings
from hmmhive.database import Database, ProfileDatabase, open_database
from hmmhive.database.access import require_intact, verify
from hmmhive.errors import DatabaseError, InputError
from hmmhive.notices import Notices
from hmmhive.service.served import Served, with_names


@dataclass(frozen=True)
class Listed:
    path: str
    id: str = ""
    title: str = ""
    version: str = ""

    def served(self, database: Database) -> Served:
        return Served(database, self.id, self.title, self.version)


@dataclass(frozen=True)
class Plan:
    """All that a reload can change. `adopt` is called once it is in force."""

    databases: Sequence[Listed]
    settings: DaemonSettings
    strict: bool
    adopt: Callable[[], None] = lambda: None

    def open(self, notices: Notices) -> list[Served]:
        return self._opened(lambda path: open_database(path, notices=notices), notices)

    def reopen(self, notices: Notices, current: Collection[Database]) -> list[Served]:
        """A database that has not changed is kept, and one that has is read in full."""
        by_path = {database.name: database for database in current}
        return self._opened(lambda path: _reopen(path, by_path.get(path), notices), notices)

    def _opened(self, open_: Callable[[str], Database], notices: Notices) -> list[Served]:
        served = with_names([listed.served(open_(listed.path)) for listed in self.databases])
        if notices.skipped:
            notices.warn(
                f"records skipped: {notices.skipped:,}. The numbers of hits count only those "
                "kept, so make any id map with 'hmmhive db export'."
            )
        return served


def _reopen(path: str, old: Database | None, notices: Notices) -> Database:
    if (
        old is not None
        and os.path.exists(path)
        and not (os.path.isfile(path) or os.path.isdir(path))
    ):
        return old  # a pipe, which can be read only once
    new = open_database(path, notices=notices)
    if old is not None:
        if isinstance(old, ProfileDatabase) != isinstance(new, ProfileDatabase):
            kind = "profiles" if isinstance(new, ProfileDatabase) else "sequences"
            raise InputError(f"{path}: now holds {kind}. If that is meant, restart the server.")
        if len(old) and not len(new):
            raise InputError(f"{path}: is now empty. If that is meant, restart the server.")
        if new.checksum == old.checksum:
            with suppress(DatabaseError):
                require_intact(old)
                return old
    verify(new)
    return new
