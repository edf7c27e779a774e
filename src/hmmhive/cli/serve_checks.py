"""What would stop a server at its start, found without writing a file or listening on a port."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hmmhive.cluster.keys import key_path, tls_context
from hmmhive.daemon.lifecycle import bind
from hmmhive.errors import HmmhiveError, OptionError

_SQLITE = b"SQLite format 3\0"


def check_address(flag: str, host: str) -> None:
    """Any port will do, since the server that is about to be reloaded holds the real one."""
    try:
        bind(host, 0).close()
    except HmmhiveError as error:
        cause = getattr(error.__cause__, "strerror", "not a valid name")
        raise OptionError(f"{flag}: cannot listen on {host} ({cause}).") from error


def check_request_log(name: str, inputs: Iterable[str | Path | None]) -> None:
    if name in ("-", "off"):
        return
    if not os.path.isdir(folder := os.path.dirname(name) or "."):
        raise OptionError(f"--request-log: there is no folder {folder}.")
    _require_writable("--request-log", Path(name))
    for other in filter(None, inputs):
        with suppress(OSError):
            if os.path.isfile(name) and os.path.samefile(name, other):
                raise OptionError(f"--request-log: the server reads {name}. Name another file.")


def check_job_store(path: Path) -> None:
    _require_writable("--jobs-file", path)
    _require_writable("--jobs-file", Path(f"{path}.lock"))
    with suppress(OSError), open(path, "rb") as file:
        if file.read(len(_SQLITE)) not in (b"", _SQLITE):
            raise OptionError(f"--jobs-file: {path} is not a job store. Name another file.")


def check_key(given: Path | None) -> None:
    if not os.path.lexists(path := key_path(given)):
        return _require_writable("--key", path)
    try:
        tls_context(path, listening=True)
    except HmmhiveError as error:
        raise OptionError(f"--key: {error}") from error


def _require_writable(flag: str, path: Path) -> None:
    """The file, or else the folder in which it and its missing folders would be made."""
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))
    if os.path.isdir(nearest) == (nearest is path):
        cause = "it is a folder" if nearest is path else f"{nearest} is not a folder"
    elif not os.access(nearest, os.W_OK):
        cause = f"{nearest} is read-only for this user"
    else:
        return
    raise OptionError(f"{flag}: cannot write {path} ({cause}).")
