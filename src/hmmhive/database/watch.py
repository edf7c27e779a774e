"""Notice that a mapped file was overwritten in place, which changes the bytes under the map.

`cp` and `scp` do that. A file that is renamed over, as by `db build`, leaves the map intact.
"""

import mmap
import os
from typing import BinaryIO, Self

from hmmhive.native import core

OVERWRITTEN = (
    "{} was overwritten while being served or searched. Start again, or put it back. "
    "Next time, copy to another name and rename that over it."
)


class FileMap(mmap.mmap):
    """A read-only map. If its file is cut short, reading it ends the process with a message."""

    guard: core.MapGuard

    @classmethod
    def of(cls, file: BinaryIO, name: str, length: int = 0, offset: int = 0) -> Self:
        mapped = cls(file.fileno(), length, access=mmap.ACCESS_READ, offset=offset)
        message = os.fsencode(f"hmmhive: error: {OVERWRITTEN.format(name)}\n")
        mapped.guard = core.MapGuard(mapped, os.dup(file.fileno()), offset, message)
        return mapped

    @property
    def state(self) -> tuple[int, int, int, bytes]:
        """It differs after any write. The first bytes show one that restored the date."""
        try:
            status, start = os.fstat(self.guard.fd), os.pread(self.guard.fd, 64, 0)
        except OSError:  # NFS keeps no file that another host has replaced
            return self.guard.faults, 0, 0, b""
        return self.guard.faults, status.st_size, status.st_mtime_ns, start


class Watch:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.abspath(path)
        self._then = os.stat(self.path)

    def changed(self) -> bool:
        try:
            now, then = os.stat(self.path), self._then
        except OSError:
            return False
        written = (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns)
        return written and os.path.samestat(now, then)
