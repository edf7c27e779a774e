"""How far a batch is, how fast it goes and when it will end."""

import time
from collections import deque
from typing import NamedTuple

from hmmhive.batch.store import Counts

_WINDOW_SECONDS, _WINDOW_STEPS = 300, 20  # the rate is taken over the longer of the two


class Progress(NamedTuple):
    queries: int
    done: int
    failed: int
    rate: float  # queries a second
    workers: int

    @property
    def pending(self) -> int:
        return self.queries - self.done - self.failed

    @property
    def seconds_left(self) -> float | None:
        return self.pending / self.rate if self.rate and self.workers else None

    def __str__(self) -> str:
        parts = [str(Counts(*self[:3]))]
        if (seconds := self.seconds_left) is not None:
            rate = f"{self.rate:,.0f}" if self.rate >= 100 else f"{self.rate:.3g}"
            minutes, seconds = divmod(round(seconds), 60)
            parts += [f"{rate} a second", f"{minutes // 60}:{minutes % 60:02}:{seconds:02} left"]
        return ", ".join([*parts, f"{self.workers:,} worker{'s' * (self.workers != 1)}"])


class Meter:
    """The recent rate. Time spent waiting for the first worker does not count."""

    def __init__(self, counts: Counts) -> None:
        self._steps = deque([(time.monotonic(), counts.pending)])

    def note(self, counts: Counts, working: bool) -> None:
        now, steps = time.monotonic(), self._steps
        if not working and len(steps) == 1:
            steps[0] = (now, counts.pending)
        elif counts.pending != steps[-1][1]:
            steps.append((now, counts.pending))
        while len(steps) > _WINDOW_STEPS and steps[1][0] < now - _WINDOW_SECONDS:
            steps.popleft()

    @property
    def rate(self) -> float:
        (start, before), (end, after) = self._steps[0], self._steps[-1]
        return (before - after) / (end - start) if end > start else 0.0
