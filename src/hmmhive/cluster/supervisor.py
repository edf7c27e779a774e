"""Run a worker under a parent that restarts it. The parent imports nothing heavy."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from hmmhive.cluster.errors import NoMasterError
from hmmhive.cluster.settings import EXIT_NO_MASTER, WorkerOptions
from hmmhive.errors import HmmhiveError, OptionError
from hmmhive.processes import supervise, watch_terminal

_RESTART_SECONDS = 0.2


def run_worker(options: WorkerOptions, on_ready: Callable[[], None] = lambda: None) -> int:
    """Work until dismissed, stopped or refused, and return the exit status.

    It forks, so call it from a process without threads. `on_ready` runs in the child.
    """
    terminal_closed = watch_terminal(2)

    def hung_up(*_: object) -> None:
        """A reload is the master's business."""
        if terminal_closed():
            signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGHUP, hung_up)
    return supervise(lambda: _work(options, on_ready), _crashed)


def _work(options: WorkerOptions, on_ready: Callable[[], None]) -> int:
    import asyncio

    from hmmhive.cluster.worker import work

    # Not `asyncio.run`, which would wait for threads that are loading or running a task.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    working = loop.create_task(work(options, on_ready))
    loop.add_signal_handler(signal.SIGTERM, working.cancel)
    try:
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(working)
    except HmmhiveError as error:
        print(f"hmmhive: {error}", file=sys.stderr, flush=True)
        return {NoMasterError: EXIT_NO_MASTER, OptionError: 2}.get(type(error), 1)
    return 0


def _crashed(cause: str) -> None:
    warning = f"hmmhive: warning: the worker process ended ({cause}); starting another"
    print(warning, file=sys.stderr, flush=True)
    time.sleep(_RESTART_SECONDS)
