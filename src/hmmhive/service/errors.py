"""Why the service may not answer a search that is itself in order."""

from hmmhive.errors import HmmhiveError


class BusyError(HmmhiveError):
    """The queue is full, or the server is stopping. The same search may succeed later."""


class TimeLimitError(HmmhiveError):
    """The search ran for longer than the server allows."""


class UnavailableError(HmmhiveError):
    """There is no worker, or a shard has no holder."""

    def __init__(self, message: str, workers: int, shards: int) -> None:
        super().__init__(message)
        self.workers = workers
        self.shards = shards
