"""What a function that runs on a worker is given."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hmmhive.cluster.errors import WorkerLostError
from hmmhive.database import Database
from hmmhive.database.shards import Shard
from hmmhive.engine.compare import Comparison, Engine

_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 0.5


@dataclass
class Holdings:
    """What a worker has for as long as it stays with one master."""

    threads: int
    max_memory: int
    call: Callable[..., Any]
    is_stale: Callable[[], bool]  # whether a file was overwritten under it
    databases: dict[str, Database] = field(default_factory=dict)  # by checksum
    files: dict[str, Path] = field(default_factory=dict)  # by the master's name
    shards: dict[int, dict[str, Shard]] = field(default_factory=dict)  # then by database checksum
    state: Any = None
    _engine: Engine | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def engine(self) -> Engine:
        with self._lock:
            self._engine = self._engine or Engine(self.threads, self.max_memory)
            return self._engine

    def close(self) -> None:
        if self._engine is not None:
            self._engine.close()
        self.databases, self.shards, self.state = {}, {}, None


class Task:
    """The first argument of every function that a master submits. It runs in a thread."""

    def __init__(
        self,
        holdings: Holdings,
        is_cancelled: Callable[[], bool] = lambda: False,
        progress: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.state = holdings.state  # what the master's `setup` returned on this worker
        self.call = holdings.call  # (op, **plain values): one of the scheduler's handlers
        self.progress = progress  # tells the master a fraction
        self._holdings = holdings
        self._is_cancelled = is_cancelled

    @property
    def engine(self) -> Engine:
        return self._holdings.engine

    @property
    def cancelled(self) -> bool:
        """Whether nobody wants the result any more. Nothing stops a task but itself."""
        return self._is_cancelled()

    def database(self, checksum: str) -> Database:
        return self._holdings.databases[checksum]

    def file(self, path: str | Path) -> Path:
        """This worker's copy of one of the master's `files`."""
        return self._holdings.files[str(path)]

    def shard(self, checksum: str, index: int) -> Shard:
        held = self._holdings.shards.get(index)
        if held is None:
            raise WorkerLostError(f"shard {index + 1} has moved to another worker.")
        return held[checksum]

    def wait(self, comparison: Comparison) -> None:
        """Until it has finished. If the task is cancelled, so is it, and this raises."""
        due = time.monotonic() + _PROGRESS_SECONDS
        while not comparison.wait(_POLL_SECONDS) and not self.cancelled:
            if time.monotonic() >= due:
                self.progress(comparison.progress)
                due += _PROGRESS_SECONDS
        if self.cancelled:
            comparison.cancel()
            raise CancelledError
