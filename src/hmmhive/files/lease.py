"""The right to write a store, which holds also where each host has its own file locks.

Its lock file has a line of JSON that says who holds it, written anew at every heartbeat.
The lock alone decides among the processes of one place, which is one mount on one kernel.
A holder in another place is alive for as long as the line keeps changing.
Whoever takes over makes a new file, so that a late heartbeat lands in the old one.
"""

import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hmmhive.errors import StoreError
from hmmhive.files import is_locked, locked

BEAT_SECONDS = 2.0
SILENCE_SECONDS = 30.0  # after which a holder in another place counts as dead


class Holder(NamedTuple):
    token: str
    host: str
    pid: int
    place: str
    heartbeat: float  # by its own clock
    details: dict[str, Any]

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"


class HeldError(Exception):
    def __init__(self, holder: Holder | None) -> None:
        self.by = f" ({holder})" if holder else ""


class Lease:
    """Raises HeldError or OSError.

    details: published with each heartbeat, for those who cannot read the store.
    contested: the last holder fell silent in another place, so it may yet wake up and write.
    """

    def __init__(self, path: Path, patience: float, say: Callable[[str], None]) -> None:
        self.details: dict[str, Any] = {}
        self.contested = False
        self._path, self._token = path, secrets.token_hex(8)
        self._lost, self._ended, self._turn = False, threading.Event(), threading.Lock()
        with ExitStack() as stack:
            created = self._lock(stack, patience)
            last = holder_of(path)
            if unsure := (last.place != _place(path) if last else not created):
                self._outwait(last, say)
                path.unlink(missing_ok=True)
                if not self._lock(stack, patience):
                    raise HeldError(holder_of(path))
            self._beat()
            if unsure:  # another may have waited with us, and the later one wins
                time.sleep(BEAT_SECONDS / 4)
                if self.lost:
                    raise HeldError(holder_of(path))
            self._heart = threading.Thread(target=self._keep_beating, name="lease", daemon=True)
            self._heart.start()
            self._held = stack.pop_all()

    @property
    def lost(self) -> bool:
        with self._turn:
            holder = holder_of(self._path)
            self._lost |= holder.token != self._token if holder else not self._path.exists()
            return self._lost

    def require(self, name: object) -> None:
        if self.lost:
            raise StoreError(
                f"{name}: {holder_of(self._path) or 'another process'} has taken it over, or "
                f"{self._path.name} was removed. This process writes no more to it."
            )

    def close(self) -> None:
        self._ended.set()
        self._heart.join()
        if not self.lost:
            self._path.unlink(missing_ok=True)
        self._held.close()

    def _lock(self, stack: ExitStack, patience: float) -> bool:
        """Whether this created the file, as only one of hosts that start together can."""
        created = False
        with suppress(FileExistsError):
            self._path.touch(exist_ok=False)
            created = True
        try:
            self._file = stack.enter_context(locked(self._path, patience))
        except BlockingIOError:
            raise HeldError(holder_of(self._path)) from None
        except OSError:
            if created:
                self._path.unlink()
            raise
        return created

    def _outwait(self, last: Holder | None, say: Callable[[str], None]) -> None:
        """Clocks may disagree, so even an old heartbeat is watched for a while."""
        seconds = BEAT_SECONDS / 2  # for whoever has just created the file to sign it
        if last:
            silent = max(0, time.time() - last.heartbeat)
            seconds = max(3 * BEAT_SECONDS, SILENCE_SECONDS - silent)
            say(f"waiting up to {seconds:.0f} s to see whether {last} is still alive")
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(BEAT_SECONDS / 20)
            if (now := holder_of(self._path)) != last:
                raise HeldError(now or last)
        self.contested = last is not None

    def _keep_beating(self) -> None:
        while not self._ended.wait(BEAT_SECONDS):
            with suppress(OSError):
                if not self.lost:
                    self._beat()

    def _beat(self) -> None:
        """NFS passes a write on when a descriptor is closed. A full disk must not stop a start."""
        with self._turn, suppress(OSError):
            where = (socket.gethostname(), os.getpid(), _place(self._path))
            line = json.dumps(Holder(self._token, *where, time.time(), self.details)) + "\n"
            os.pwrite(self._file.fileno(), line.encode(), 0)
            os.close(os.dup(self._file.fileno()))


def holder_of(path: Path) -> Holder | None:
    """The last to sign a lock file, who may be dead."""
    for _ in range(3):  # a read may meet a write
        with suppress(OSError, ValueError, TypeError), open(path) as file:
            return Holder(*json.loads(file.readline()))
    return None


def holder_elsewhere(path: Path) -> Holder | None:
    """A live holder in another place, as far as can be told without waiting."""
    holder = holder_of(path)
    if holder is None or holder.place == _place(path):
        return None
    return holder if time.time() - holder.heartbeat < SILENCE_SECONDS or is_locked(path) else None


def _place(path: Path) -> str:
    return f"{_kernel()} {path.parent.stat().st_dev}"


@cache
def _kernel() -> str:
    """Containers have host names of their own, but share the kernel's locks."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return socket.gethostname()
