"""The daemon's log, which is standard output, as hmmpgmd's is."""

import os
import sys
from contextlib import suppress

from hmmhive.cluster.settings import WorkerEvent


def say(line: str) -> None:
    """Losing the log's reader does not stop the server."""
    with suppress(OSError):
        os.write(1, f"{line}\n".encode(sys.getfilesystemencoding(), "backslashreplace"))


def log_worker(event: WorkerEvent) -> None:
    """Start-up scripts wait for hmmpgmd's two lines."""
    verb = {"connected": "Handling", "ready": "Pending"}.get(event.kind)
    say(f"{verb} worker {event.host} ({event.number})" if verb else str(event))
