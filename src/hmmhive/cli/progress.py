"""The progress bar. A search that the core answers draws it too, so this imports little."""

import os
import sys
import time
from contextlib import suppress

quiet = False  # by --quiet


class ProgressBar:
    """Appears on a terminal's standard error once work has taken a second."""

    def __init__(self, time_left: bool = True) -> None:
        drawable = sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not quiet
        self._due = time.monotonic() + 1 if drawable else float("inf")
        self._layout = "{desc}{bar} {percentage:3.0f}% " + "{remaining} " * time_left + "{note}"
        self._drawn_at: float | None = None
        self._step: tuple[str, float, float] | None = None  # its title, start, and `done` then

    def update(self, title: str, done: float, total: float | None, note: str = "") -> None:
        now = time.monotonic()
        if self._step is None or self._step[0] != title or done < self._step[2]:
            self._step = (title, now, done)
        if now < self._due or (self._drawn_at is not None and now < self._drawn_at + 0.1):
            return
        from tqdm import tqdm

        _, start, initial = self._step
        with suppress(OSError):  # the terminal has gone
            line = tqdm.format_meter(
                min(done, total or done),
                total or 0,
                now - start,
                ncols=min(os.get_terminal_size(sys.stderr.fileno()).columns or 80, 120) - 1,
                prefix=title and f"{title} ",
                ascii=" #" if sys.stderr.encoding != "utf-8" else "─━",
                bar_format=self._layout if total else "{desc}{elapsed} {note}",
                initial=initial,
                note=note,  # type: ignore[call-arg]  # its stubs lack the extra fields
            )
            self._drawn_at = now
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)

    @property
    def is_drawn(self) -> bool:
        return self._drawn_at is not None

    def hide(self) -> None:
        """Clear the bar, so that others can write to the terminal. An update restores it."""
        if self._drawn_at is not None:
            self._drawn_at = None
            with suppress(OSError):
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
