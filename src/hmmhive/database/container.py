"""The .hive file: a header, named arrays, and a JSON manifest that describes them.

Every byte is covered by a check, and the header is written last, so a file that
is unfinished, truncated or damaged never opens as if it were whole.
"""

import json
import os
import struct
import threading
from collections.abc import Iterable
from operator import index
from typing import Any, BinaryIO

from xxhash import xxh3_128

from hmmhive.database.watch import OVERWRITTEN, FileMap
from hmmhive.errors import DatabaseError
from hmmhive.formats.source import HIVE_MAGIC

VERSION = 1
ALIGNMENT = 64
# Magic, version, file size, manifest offset, manifest checksum, zeros.
HEADER = struct.Struct("<8sQQQ16s16s")


class Container:
    """A mapped .hive file. Opening checks the header and manifest; `verify` checks the rest."""

    def __init__(self, file: BinaryIO, name: str, path: str | None = None) -> None:
        self.name, self.path = name, path
        self.clean_stamp = ""  # of a cached file whose source was read without a warning
        self.size = os.fstat(file.fileno()).st_size
        if self.size < HEADER.size:
            raise self.damaged(f"it has only {self.size} bytes, so it is truncated")
        self.map = FileMap.of(file, name)
        self.data = memoryview(self.map)
        self._copies: dict[str, memoryview] = {}
        self._opened = self._checked = self.map.state
        self._intact, self._checking = True, threading.Lock()
        magic, self.version, size, start, digest, zeros = HEADER.unpack_from(self.data)
        if magic != HIVE_MAGIC:
            raise DatabaseError(f"{name}: not a built database. Make one with 'hmmhive db build'.")
        if self.version > VERSION:
            raise DatabaseError(
                f"{name}: database format {self.version} is newer than this release reads "
                f"({VERSION}). Upgrade hmmhive, or build the database again."
            )
        if size != self.size:
            cause = "it is truncated" if self.size < size else "something was appended"
            raise self.damaged(f"it has {self.size:,} bytes instead of {size:,}, so {cause}")
        if not self.version or any(zeros) or xxh3_128(self.data[start:]).digest() != digest:
            raise self.damaged("its header or manifest fails its checksum")
        self.checksum: str = digest.hex()
        try:
            self.manifest: dict[str, Any] = json.loads(bytes(self.data[start:]))
            end = HEADER.size
            for begin, length, _ in self.manifest["sections"].values():
                if index(begin) != end or index(length) < 0:
                    raise ValueError
                end += length + -length % ALIGNMENT
            if end != start:
                raise ValueError
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise self.damaged("its manifest does not describe its content") from None

    def __getitem__(self, section: str) -> memoryview:
        start, length, _ = self.manifest["sections"][section]
        return self._copies.get(section, self.data[start : start + length])

    def outlast_overwriting(self, sections: Iterable[str]) -> None:
        """Read on, though nonsense, if the file is overwritten. These sections will stay true."""
        self._copies = {section: memoryview(bytes(self[section])) for section in sections}
        self.map.guard.survive()

    def require_intact(self) -> None:
        """Quick, unless the file was written to and may be the same as before."""
        with self._checking:
            if (state := self.map.state) != self._checked:
                self._intact, self._checked = self._is_as_opened(state), state
            if not self._intact:
                raise DatabaseError(OVERWRITTEN.format(self.name))

    def verify(self) -> None:
        for section, (start, length, digest) in self.manifest["sections"].items():
            if (
                xxh3_128(self.data[start : start + length + -length % ALIGNMENT]).hexdigest()
                != digest
            ):
                raise self.damaged(f"its {section} section fails its checksum")

    def damaged(self, cause: str) -> DatabaseError:
        return DatabaseError(f"{self.name}: damaged database: {cause}. Copy or build it again.")

    def _is_as_opened(self, state: tuple[int, int, int, bytes]) -> bool:
        _, size, _, header = state
        if (size, header) != (self.size, self._opened[-1]):
            return False
        self.map.guard.restore()
        try:
            self.verify()
        except DatabaseError:
            return False
        return True


class ContainerWriter:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self._sections: dict[str, tuple[int, int, str]] = {}
        file.write(bytes(HEADER.size))

    def add(self, section: str, chunks: Iterable[bytes | memoryview]) -> None:
        """Each chunk is in the file before the next is asked for."""
        start, digest = self.file.tell(), xxh3_128()
        for chunk in chunks:
            digest.update(chunk)
            self.file.write(chunk)
            self.file.flush()
        length = self.file.tell() - start
        padding = bytes(-length % ALIGNMENT)
        digest.update(padding)
        self.file.write(padding)
        self._sections[section] = (start, length, digest.hexdigest())

    def finish(self, **manifest: Any) -> None:
        start = self.file.tell()
        text = json.dumps({**manifest, "sections": self._sections}).encode()
        self.file.write(text)
        self.file.seek(0)
        size, digest = start + len(text), xxh3_128(text).digest()
        self.file.write(HEADER.pack(HIVE_MAGIC, VERSION, size, start, digest, b""))
        self.file.flush()
