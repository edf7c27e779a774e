"""Keep searches under way for as long as a test needs, however fast the engine is.

A query named "slow" is compared over and over until the gate opens, so it really takes threads,
and cancelling really frees them. As a script: holding.py FOLDER, then hmmhive's arguments.
"""

import os
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from hmmhive.engine.compare import Engine


class Gate:
    """Shut at first. It is a folder, so it works across processes."""

    def __init__(self, folder):
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.command = [sys.executable, "-P", __file__, folder]  # stands for `hmmhive`

    def install(self, replace=setattr):
        start = Engine.start

        def holding_start(engine, queries, *arguments, **options):
            begin = partial(start, engine, queries, *arguments, **options)
            if not any(query.name == "slow" for query in queries):
                return begin()
            (self._folder / str(os.getpid())).touch()
            return _Held(begin, (self._folder / "open").exists)

        replace(Engine, "start", holding_start)

    def holds(self, pid):
        """Whether that process has begun a slow query since the gate was shut."""
        return (self._folder / str(pid)).exists()

    @contextmanager
    def opened(self):
        (self._folder / "open").touch()
        yield
        for path in self._folder.iterdir():
            path.unlink()


class _Held:
    def __init__(self, begin, is_open):
        self._begin, self._is_open = begin, is_open
        self._comparison, self._cancelled = begin(), False

    def wait(self, seconds):
        ended = self._comparison.wait(seconds)
        if not ended or self._cancelled or self._is_open():
            return ended
        time.sleep(0.02)
        self._comparison = self._begin()
        if self._cancelled:
            self._comparison.cancel()
        return False

    def cancel(self):
        self._cancelled = True
        self._comparison.cancel()

    def __getattr__(self, name):
        return getattr(self._comparison, name)


if __name__ == "__main__":
    from hmmhive.cli.main import main

    Gate(Path(sys.argv.pop(1))).install()
    main()
