"""Results as text: HMMER's own formats, and tables for people and programs."""

from typing import Protocol

from hmmhive.engine.results import Result


class Writer(Protocol):
    def write(self, result: Result) -> None: ...

    def finish(self) -> None:
        """Mark the output complete. Not called when a search fails."""
