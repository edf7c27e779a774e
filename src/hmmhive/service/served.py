"""The databases that a service offers: their names, and the versions that a reload replaced."""

import asyncio
import re
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hmmhive.database import Database, ProfileDatabase
from hmmhive.processes import release_memory

ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")  # what an operator may choose

_LINGER_SECONDS = 30  # for a remote client between two requests of one run
_EXTENSIONS = re.compile(r"(\.[A-Za-z]\w*)?(\.(gz|bz2|xz|zst))?$")


@dataclass(frozen=True, eq=False)
class Served:
    """One version of one database. It can be searched for as long as this object is kept."""

    database: Database
    id: str = ""  # empty until `with_names`, unless the operator chose one
    title: str = ""
    version: str = ""
    aliases: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """Which version this is, even if the operator did not say."""
        return self.version or self.database.checksum

    def __str__(self) -> str:
        also = f" (also {', '.join(self.aliases)})" * bool(self.aliases)
        kind = "profiles" if isinstance(self.database, ProfileDatabase) else "sequences"
        content = f"{len(self.database):,} {kind}, version {self.label}"
        return f"Database {self.id}{also}: {self.database.name}, {content}"


def with_names(databases: Sequence[Served | Database]) -> list[Served]:
    """An id is by default the file's name up to its first dot; a repeat gets -2, -3 and so on.

    Such a database also answers to that name, whole or without its extension, if no other does.
    """
    given = [each if isinstance(each, Served) else Served(each) for each in databases]
    taken, named = {each.id for each in given}, []
    for each in given:
        if not each.id:
            file = Path(each.database.name).name.lstrip(".")
            stem = name = file.partition(".")[0] or "database"
            copy = 1
            while name in taken:
                copy += 1
                name = f"{stem}-{copy}"
            taken.add(name)
            aliases = tuple(dict.fromkeys([_EXTENSIONS.sub("", file, 1), file]))
            each = replace(each, id=name, aliases=aliases)
        named.append(each)
    uses = Counter([*taken, *(alias for each in named for alias in each.aliases)])
    return [replace(s, aliases=tuple(a for a in s.aliases if uses[a] == 1)) for s in named]


class Versions:
    """`on_release` is called when a replaced version is no longer kept by anyone."""

    def __init__(self, current: Sequence[Served], on_release: Callable[[], None]) -> None:
        self.current = {each.id: each for each in current}
        self._on_release = on_release
        self._replaced: weakref.WeakSet[Served] = weakref.WeakSet()
        self._lingering: dict[str, tuple[Served, asyncio.TimerHandle]] = {}

    def all(self) -> list[Served]:
        """All that can be searched, the current ones first."""
        return [*self.current.values(), *self._replaced]

    def find(self, name: str | None, checksum: str | None = None) -> Served | None:
        among = self.current.values() if checksum is None else self.all()
        named = (each for each in among if name == each.id or name in each.aliases)
        return next((each for each in named if checksum in (None, each.database.checksum)), None)

    def replace(self, current: Sequence[Served]) -> None:
        loop, before = asyncio.get_running_loop(), self.current.values()
        self.current = {each.id: each for each in current}

        def released() -> None:
            with suppress(RuntimeError):  # the loop has ended
                loop.call_soon_threadsafe(self._on_release)

        for each in before:
            self._replaced.add(each)
            weakref.finalize(each, released)
            self.linger(each)
        release_memory()  # a traceback may be all that keeps an older one

    def linger(self, served: Served) -> None:
        """Keep a while the replaced version of a database that was used last."""
        now = self.current.get(served.id)
        if now is None or now.database is not served.database:
            if served.id in self._lingering:
                self._lingering[served.id][1].cancel()
            timer = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._drop, served.id)
            self._lingering[served.id] = (served, timer)

    def _drop(self, name: str) -> None:
        del self._lingering[name]
        release_memory()
