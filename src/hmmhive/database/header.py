"""The first 64 bytes of a .hive file. Writing them is what commits a build or an append."""

import os
import struct
from typing import NamedTuple

from xxhash import xxh3_128

from hmmhive.formats.source import HIVE_MAGIC

VERSION = 2
HEADER = struct.Struct("<8sQQQ16s16s")
AT_REST, APPENDING = bytes(16), b"append under way"


class Header(NamedTuple):
    magic: bytes
    version: int
    size: int  # up to the end of the newest manifest
    start: int  # of that manifest
    digest: bytes  # of that manifest
    mark: bytes  # APPENDING allows bytes after `size`, which are no part of the database

    @classmethod
    def of(cls, data: bytes) -> "Header":
        return cls(*HEADER.unpack(data.ljust(HEADER.size, b"\0")))

    def pack(self) -> bytes:
        return HEADER.pack(*self)

    def lives_on_in(self, fd: int) -> bool:
        """Whether that file is the one of this header, or what appends have made of it."""
        if self.magic != HIVE_MAGIC or not self.start <= self.size <= os.fstat(fd).st_size:
            return False
        now = Header.of(os.pread(fd, HEADER.size, 0))
        grown = now.version == VERSION and now.size > self.size
        return (
            now.magic == HIVE_MAGIC
            and (grown or now[2:5] == self[2:5])
            and xxh3_128(os.pread(fd, self.size - self.start, self.start)).digest() == self.digest
        )


def settled_header(fd: int) -> tuple[Header, int]:
    """With the size that the file had under that header, even while an append changes both."""
    before = os.pread(fd, HEADER.size, 0)
    while True:
        size, after = os.fstat(fd).st_size, os.pread(fd, HEADER.size, 0)
        if after == before:
            return Header.of(after), size
        before = after
