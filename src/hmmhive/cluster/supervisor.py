"""Run a worker in a child process that is restarted if it crashes and dies with its parent.

The parent imports nothing heavy, so it costs a few megabytes.
"""

import ctypes
import gc
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from hmmhive.cluster.errors import NoMasterError
from hmmhive.cluster.settings import EXIT_NO_MASTER, WorkerOptions
from hmmhive.errors import HmmhiveError, OptionError

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
_RESTART_SECONDS = 0.2
_STOPS = {signal.SIGTERM, signal.SIGINT}


def die_with_parent() -> None:
    """Have Linux kill this process when the thread that started it ends. Fit for `preexec_fn`."""
    if _prctl is not None:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def run_worker(options: WorkerOptions, on_ready: Callable[[], None] = lambda: None) -> int:
    """Work until dismissed, stopped or refused, and return the exit status.

    It forks, so call it from a process without threads. `on_ready` runs in the child.
    """
    child, stopping, parent = 0, False, os.getpid()

    def stop(*_: object) -> None:
        nonlocal stopping
        with suppress(ProcessLookupError):
            if child:
                os.kill(child, signal.SIGKILL if stopping else signal.SIGTERM)
        stopping = True

    for number in _STOPS:
        signal.signal(number, stop)
    while True:
        sys.stdout.flush()
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)  # until we know the child
        if stopping:
            return 0
        gc.freeze()  # or collections in the child would copy the pages that it shares
        if (child := os.fork()) == 0:
            _be_child(parent, options, on_ready)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        status, child = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 0
        if stopping or status == _LEFT:
            return 0
        if status in _FINAL:
            return _FINAL[status]
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        _complain(f"warning: the worker process ended ({cause}); starting another")
        time.sleep(_RESTART_SECONDS)


# How the child says that it meant to end. User code that calls exit(0) or exit(1) is a crash.
_LEFT, _FAILED, _MISUSED, _NO_MASTER = range(100, 104)
_FINAL = {_FAILED: 1, _MISUSED: 2, _NO_MASTER: EXIT_NO_MASTER}


def _be_child(parent: int, options: WorkerOptions, on_ready: Callable[[], None]) -> NoReturn:
    status = _FAILED
    try:
        die_with_parent()
        threading.Thread(target=_end_if_orphaned, args=(parent,), daemon=True).start()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        _work(options, on_ready)
        status = _LEFT
    except HmmhiveError as error:
        _complain(str(error))
        status = {NoMasterError: _NO_MASTER, OptionError: _MISUSED}.get(type(error), _FAILED)
    except SystemExit:  # raised by a task
        status = 1
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)


def _work(options: WorkerOptions, on_ready: Callable[[], None]) -> None:
    import asyncio

    from hmmhive.cluster.worker import work

    # Not `asyncio.run`, which would wait for threads that are loading or running a task.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    working = loop.create_task(work(options, on_ready))
    loop.add_signal_handler(signal.SIGTERM, working.cancel)
    with suppress(asyncio.CancelledError):
        loop.run_until_complete(working)


def _end_if_orphaned(parent: int) -> None:
    """For a parent that died before `die_with_parent`, and for systems that lack it."""
    while os.getppid() == parent:
        if _prctl is not None:
            return
        time.sleep(0.2)
    os._exit(1)


def _complain(message: str) -> None:
    print(f"hmmhive: {message}", file=sys.stderr, flush=True)
