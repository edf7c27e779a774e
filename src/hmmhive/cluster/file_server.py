"""What a master offers its workers: databases, shards and files, each with a checksum.

An offer says where the bytes lie, so a worker that can see them maps them. Any other
worker reads them through the master.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hmmhive.database import Database, SequenceDatabase, access
from hmmhive.database.build import is_built
from hmmhive.database.container import HEADER
from hmmhive.errors import InputError


@dataclass(frozen=True)
class FileOffer:
    name: str  # as the master knows it
    checksum: str
    size: int
    path: str | None  # where a worker may find the same file
    descriptor: str | None = None  # the master's own open file, for workers on its host


@dataclass(frozen=True)
class ShardOffer:
    database: FileOffer
    checksum: str
    facts: dict[str, Any]
    extents: dict[str, tuple[int, int]]  # of each array in the database's file: offset, length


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

    def read(self, checksum: str, offset: int, length: int) -> bytes | None:
        """None for what an earlier master on this port offered."""
        return self._readers[checksum](offset, length) if checksum in self._readers else None

    def _database(self, database: Database) -> FileOffer:
        data = access.file_bytes(database)
        self._readers[database.checksum] = lambda start, length: bytes(data[start : start + length])
        path = os.path.abspath(database.name) if is_built(database.name) else None
        return FileOffer(database.name, database.checksum, len(data), path, _descriptor_of(data))

    def _shards(self, database: SequenceDatabase, count: int) -> list[ShardOffer]:
        file, splits = self._database(database), access.splits(database, count)
        return [ShardOffer(file, s.checksum(), s.facts, extents) for s, extents in splits]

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


def _descriptor_of(data: memoryview) -> str | None:
    """A path to the mapped file, though it has no name: a database built from a plain file."""
    with suppress(OSError):  # only Linux has /proc
        for link in Path(f"/proc/{os.getpid()}/fd").iterdir():
            with suppress(OSError):
                fits = link.is_file() and link.stat().st_size == len(data)
                if fits and os.pread(int(link.name), HEADER.size, 0) == data[: HEADER.size]:
                    return str(link)
    return None
