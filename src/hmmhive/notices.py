"""Tell the user about input that was repaired or skipped."""

import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hmmhive.errors import InputError, InputWarning


def listed(names: Sequence[str], most: int = 3) -> str:
    """The first few, and a count of the rest."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _warn(message: str) -> None:
    """From the caller's own line, which is the one that Python then shows."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("hmmhive."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, InputWarning, stacklevel=level)


@dataclass
class Notices:
    """Where readers report. By default, to Python's warnings."""

    strict: bool = False
    warn: Callable[[str], None] = _warn
    progress: Callable[[float | None], None] = lambda _: None  # fraction of a database read
    skipped: int = 0

    def skip(self, problem: str) -> None:
        """Count a record that cannot be searched, or stop at it if strict."""
        if self.strict:
            raise InputError(problem)
        self.skipped += 1
        self.warn(f"{problem} The record is skipped.")
