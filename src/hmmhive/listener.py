"""A listening socket that turns connections away before the process runs out of open files."""

import errno
import logging
import resource
import socket
import time
from collections import deque
from contextlib import suppress
from typing import Any

CLIENTS, WORKERS = 3, 8  # a listener leaves one open file in this many to the rest

_MOST_SPARED_OF = 1536
_LINGERING = 4
_WARNING_SECONDS = 60

_log = logging.getLogger(__name__)

BUSY = "The server is busy: it has no open files left for connections (ulimit -n). Try again later."


def allow_open_files(wanted: int = 0) -> None:
    """Raise this process's soft limit, which is often 1,024, as far as a server may need."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for count in (10_240, max(wanted, 65_536)):  # macOS may refuse the second
        with suppress(OSError, ValueError):
            if 0 <= soft < count:
                limits = (count if hard < 0 else min(count, hard), hard)
                resource.setrlimit(resource.RLIMIT_NOFILE, limits)


class Listener(socket.socket):
    """Takes over a bound socket. Whoever is turned away is sent `refusal`."""

    def __init__(self, bound: socket.socket, refusal: bytes, share: int = CLIENTS) -> None:
        super().__init__(bound.family, bound.type, bound.proto, bound.detach())
        self.setblocking(False)
        self._refusal = refusal
        self._limit = limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._ceiling = limit - min(limit, _MOST_SPARED_OF) // share
        self._refused: deque[socket.socket] = deque()
        self._warn_at = 0.0

    def accept(self) -> tuple[socket.socket, Any]:
        try:
            connection, address = super().accept()
        except OSError as error:
            if error.errno not in (errno.EMFILE, errno.ENFILE):
                raise
            self._warn()
            self._forget(0)
            time.sleep(0.01)  # the event loop would spin, and log a traceback each time
            raise BlockingIOError from error
        # A new descriptor is the lowest that is free, so all below it are in use.
        if not 0 < self._ceiling <= connection.fileno():
            return connection, address
        self._warn()
        with suppress(OSError):
            connection.setblocking(False)
            connection.send(self._refusal)
            connection.shutdown(socket.SHUT_WR)
        self._refused.append(connection)
        self._forget(_LINGERING)
        raise ConnectionAbortedError  # which event loops pass over

    def close(self) -> None:
        self._forget(0)
        super().close()

    def _forget(self, keep: int) -> None:
        """The latest stay open, since closing on unread bytes resets, and may lose the refusal."""
        while len(self._refused) > keep:
            with self._refused.popleft() as connection, suppress(OSError):
                connection.recv(1 << 20)

    def _warn(self) -> None:
        if time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + _WARNING_SECONDS
            _log.warning(
                "warning: turning connections away, because only %d files may be open. "
                "Raise the limit (ulimit -n, or LimitNOFILE under systemd).",
                self._limit,
            )
