"""What can go wrong between a master and its workers."""

from hmmhive.errors import HmmhiveError


class NoMasterError(HmmhiveError):
    """Nothing answers as a master at the address. It may later."""


class WorkerLostError(HmmhiveError):
    """A task has no result: the workers that could run it are gone, or it kept ending them."""

    def __init__(self, message: str, deaths: int = 0) -> None:
        super().__init__(message)
        self.deaths = deaths  # workers that died or fell silent while they had the task
