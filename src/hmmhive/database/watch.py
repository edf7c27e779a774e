"""Notice that a mapped file was overwritten in place, which changes the bytes under the map.

`cp` and `scp` do that. A file that is renamed over, as by `db build`, leaves the map intact,
and so does `db append`, which writes only the header and what lies past the end.
"""

import fcntl
import mmap
import os
import threading
import weakref
from contextlib import suppress
from typing import BinaryIO, Self

from hmmhive.database.header import AT_REST, HEADER, Header
from hmmhive.native import core

State = tuple[int, int, bytes]  # size, date, and the first bytes for a write that restored that


class FileMap(mmap.mmap):
    """A read-only map. If its file is cut short, reading it ends the process with a message."""

    guard: core.MapGuard

    @classmethod
    def of(cls, file: BinaryIO, name: str, length: int = 0, offset: int = 0) -> Self:
        mapped = cls(file.fileno(), length, access=mmap.ACCESS_READ, offset=offset)
        message = os.fsencode(f"hmmhive: error: {name}{core.OVERWRITTEN}\n")
        mapped.guard = core.MapGuard(mapped, os.dup(file.fileno()), offset, message)
        return mapped


class Watch:
    """Of a descriptor, which must outlive it."""

    def __init__(self, fd: int) -> None:
        self._fd, self._looking = fd, threading.Lock()
        self._first = self._state = self._seen = self._look()

    @classmethod
    def of(cls, path: str) -> Self:
        watch = cls(fd := os.open(path, os.O_RDONLY))
        weakref.finalize(watch, os.close, fd)
        return watch

    def changed(self) -> bool:
        return self.state != self._first

    @property
    def state(self) -> State:
        """It differs after any write but an append's."""
        with self._looking:
            if (now := self._look()) != self._seen and not self._was_appended_to():
                self._state = self._seen = now
            return self._state

    def _was_appended_to(self) -> bool:
        """An append holds the file's lock from its first write to its last."""
        known = Header.of(self._seen[-1])
        with suppress(OSError):
            try:
                fcntl.flock(self._fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return known.lives_on_in(self._fd)
            try:
                size, _, start = now = self._look()
                header = Header.of(start)
                if known.size < header.size == size and header.mark == AT_REST:
                    self._seen = now if known.lives_on_in(self._fd) else self._seen
                    return self._seen is now
            finally:
                fcntl.flock(self._fd, fcntl.LOCK_UN)
        return False

    def _look(self) -> State:
        try:
            start, status = os.pread(self._fd, HEADER.size, 0), os.fstat(self._fd)
        except OSError:  # NFS keeps no file that another host has replaced
            return 0, 0, b""
        return status.st_size, status.st_mtime_ns, start
