"""What a master offers its workers: databases, shards and files, each with a checksum.

An offer says where the bytes lie, so a worker that can see them maps them. Any other
worker reads them through the master.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hmmhive.database import Database, SequenceDatabase, access
from hmmhive.database.built import is_built
from hmmhive.database.header import Header
from hmmhive.database.shards import Extents
from hmmhive.errors import InputError


@dataclass(frozen=True)
class FileOffer:
    name: str  # as the master knows it
    checksum: str
    size: int
    path: str | None  # where a worker may find the same file
    descriptor: str | None = None  # the master's own open file, for workers on its host
    # Of a database. Appends may have changed the header in the file since.
    header: Header | None = None
    history: tuple[tuple[str, int], ...] = ()  # its key and size after its build and each append

    @property
    def key(self) -> str:
        """Identifies the bytes. Databases with one checksum may differ in how they are stored."""
        return self.history[-1][0] if self.history else self.checksum


@dataclass(frozen=True)
class SliceOffer:
    checksum: str
    facts: dict[str, Any]
    first_position: int
    extents: Extents


@dataclass(frozen=True)
class ShardOffer:
    database: FileOffer
    slices: tuple[SliceOffer, ...]
    entries: int
    member_sizes: tuple[int, ...]


class FileServer:
    """Making these reads everything offered, once."""

    def __init__(
        self,
        whole: Sequence[Database],
        sharded: Sequence[SequenceDatabase],
        shards: int,
        files: Sequence[Path],
    ) -> None:
        self._readers: dict[str, Callable[[int, int], bytes]] = {}
        self.databases = [self._database(database) for database in whole]
        self.files = [self._file(path) for path in files]
        parts = [self._shards(database, shards) for database in sharded]
        # Shard i is part i of every sharded database.
        self.shards: list[tuple[ShardOffer, ...]] = list(zip(*parts, strict=True))

    def read(self, key: str, offset: int, length: int) -> bytes | None:
        """None for what an earlier master on this port offered."""
        return self._readers[key](offset, length) if key in self._readers else None

    def _database(self, database: Database) -> FileOffer:
        access.verify(database, again=False)
        file = access.container(database)
        path = os.path.abspath(database.name) if is_built(database.name) else None
        descriptor = f"/proc/{os.getpid()}/fd/{file.map.guard.fd}"  # if it has no name; on Linux
        history = tuple(file.history)
        offer = FileOffer(
            database.name, database.checksum, file.size, path, descriptor, file.header, history
        )
        self._readers[offer.key] = lambda start, length: bytes(file.data[start : start + length])
        return offer

    def _shards(self, database: SequenceDatabase, count: int) -> list[ShardOffer]:
        file, sizes = self._database(database), (len(database), tuple(database.member_sizes))
        offers = (
            tuple(SliceOffer(s.checksum(), s.facts, s.first_position, at) for s, at in slices)
            for slices in access.splits(database, count)
        )
        return [ShardOffer(file, slices, *sizes) for slices in offers]

    def _file(self, path: Path) -> FileOffer:
        try:
            checksum, size = file_checksum(path), os.path.getsize(path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error
        self._readers[checksum] = partial(_read, os.path.abspath(path))
        return FileOffer(os.fspath(path), checksum, size, os.path.abspath(path))


def file_checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(path: str, offset: int, length: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(length)
