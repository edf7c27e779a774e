"""The daemon's log, which is standard output, as hmmpgmd's is, and the log of requests."""

import asyncio
import json
import os
import select
import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from hmmhive.cluster.settings import WorkerEvent
from hmmhive.errors import OptionError

_BACKLOG_LINES = 10_000
_RETRY_SECONDS = 0.1


class _Outlet:
    """A reader that has stalled or gone never holds up the server. It loses the oldest lines."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self._backlog: deque[bytes] = deque(maxlen=_BACKLOG_LINES)
        self._rest = b""  # of the line that is being written
        self._room = select.poll()
        self._room.register(fd, select.POLLOUT)
        self._retry: asyncio.TimerHandle | None = None

    def write(self, line: str) -> None:
        self._backlog.append(f"{line}\n".encode(sys.getfilesystemencoding(), "backslashreplace"))
        self.flush()

    def flush(self, patience: float = 0) -> None:
        if self._retry is not None:
            self._retry.cancel()
        while self._rest or self._backlog:
            if not self._room.poll(patience * 1000):
                with suppress(RuntimeError):  # there is no loop
                    self._retry = asyncio.get_running_loop().call_later(_RETRY_SECONDS, self.flush)
                return
            line, self._rest = self._rest or self._backlog.popleft(), b""
            with suppress(OSError):
                self._rest = line[os.write(self.fd, line[: select.PIPE_BUF]) :]

    def close(self) -> None:
        self.flush()
        self._backlog.clear()
        self._rest = b""
        os.close(self.fd)


_standard_output = _Outlet(1)


def say(line: str) -> None:
    _standard_output.write(line)


class Log:
    """`requests` is a file to append to, `-` for standard output, or `off`."""

    def __init__(self, format: str, requests: str) -> None:
        self._as_json = format == "json"
        self._requests = None if requests == "off" else _standard_output
        if requests not in ("-", "off"):
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
            try:
                self._requests = _Outlet(os.open(requests, flags, 0o640))
            except OSError as error:
                cause = f"cannot write {requests} ({error.strerror})"
                raise OptionError(f"--request-log: {cause}.") from error

    def say(self, line: str) -> None:
        say(json.dumps({"time": _now(), "message": line}) if self._as_json else line)

    def worker(self, event: WorkerEvent) -> None:
        """Start-up scripts wait for hmmpgmd's two lines."""
        verb = {"connected": "Handling", "ready": "Pending"}.get(event.kind)
        self.say(f"{verb} worker {event.host} ({event.number})" if verb else str(event))

    def request(self, fields: Mapping[str, object]) -> None:
        if self._requests is not None:
            fields = {"time": _now(), **fields}
            pairs = (f"{name}={_word(value)}" for name, value in fields.items())
            self._requests.write(json.dumps(fields) if self._as_json else " ".join(pairs))

    def close(self, patience: float = 0) -> None:
        for outlet in filter(None, {_standard_output, self._requests}):
            outlet.flush(patience)
            if outlet is not _standard_output:
                outlet.close()
        self._requests = None


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _word(value: object) -> str:
    text = "-" if value is None else str(value)
    plain = text and text.isprintable() and not set(text) & set(' "=\\')
    return text if plain else json.dumps(text)
