"""Share files safely: lock one, or replace one atomically."""

import errno
import fcntl
import glob
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hmmhive.errors import HmmhiveError


class NoLocksError(OSError):
    """The file system has no file locks."""


@contextmanager
def locked(path: Path, patience: float = math.inf, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Hold the lock of a file, which is made if need be. Its holder may rename or remove it.

    Raises BlockingIOError once another holder has let `patience` seconds pass without writing.
    A SQLite store needs a second file for this: closing any descriptor of it drops SQLite's locks.
    """
    while True:
        with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, mode), "r+b") as file:
            _wait_for_lock(file, patience)
            try:
                if is_at(file, path):
                    yield file
                    return
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # a map of the file would keep it


def is_locked(path: Path) -> bool:
    """Asking holds the lock for an instant."""
    try:
        with open(path) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def is_at(file: BinaryIO, path: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    return False


@contextmanager
def replace_atomically(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only if the block completes."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    for earlier in path.parent.glob(f".{glob.escape(path.name)}.????????.partial"):
        remove_if_abandoned(earlier)
    try:
        with open(partial, "x+b") as file:
            with suppress(OSError):  # where nobody can lock, nobody removes
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            os.fsync(file.fileno())
            partial.replace(path)
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_UN)
    finally:
        partial.unlink(missing_ok=True)


def remove_if_abandoned(partial: Path) -> None:
    """Remove what a killed writer left. A live one locks its file before it writes."""
    with suppress(OSError), open(partial, "r+b") as file:
        _wait_for_lock(file, 0)
        if os.fstat(file.fileno()).st_size:
            partial.unlink()


def scratch_folder() -> bytes:
    """For the core's temporary files. Empty if no folder can be written, and then it uses none."""
    import tempfile

    try:
        return tempfile.gettempdirb()
    except FileNotFoundError:
        return b""


@contextmanager
def using_tmpdir(purpose: str) -> Iterator[None]:
    """Explain the failures of a block that works with temporary files."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOMEM:  # of a map, under `ulimit -v`
            raise MemoryError from error
        import tempfile

        raise HmmhiveError(
            f"cannot {purpose} in {tempfile.gettempdir()} ({error.strerror}). "
            "Set TMPDIR to a folder with room."
        ) from error


def _wait_for_lock(file: BinaryIO, patience: float) -> None:
    size, deadline = -1, 0.0
    while True:
        try:
            return fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if patience < math.inf else 0))
        except BlockingIOError:
            if size != (size := os.fstat(file.fileno()).st_size):
                deadline = time.monotonic() + patience
            if time.monotonic() >= deadline:
                raise
        except OSError as error:
            if error.errno in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise NoLocksError(error.errno, "its file system has no file locks") from error
            raise
        time.sleep(0.02)
