"""Child processes that die with their parent, and are restarted if they crash.

Forking is safe only in a process without threads.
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

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # glibc's
_STOPS = {signal.SIGTERM, signal.SIGINT}
_MEANT = range(100, 110)  # exit statuses of a body that returned. User code's exit(0) is a crash.


def die_with_parent() -> None:
    """Have Linux kill this process when the thread that started it ends. Fit for `preexec_fn`."""
    if _prctl is not None:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def release_memory() -> None:
    """Free what only cycles hold, and return free pages, which a busy process otherwise keeps."""
    gc.collect()
    trim_heap()


def trim_heap() -> None:
    if _malloc_trim is not None:
        _malloc_trim(ctypes.c_size_t(0))


def watch_terminal(fd: int) -> Callable[[], bool]:
    """A test of whether a SIGHUP means that the terminal, in which this was typed, has closed."""
    try:
        typed = (
            os.tcgetpgrp(fd) == os.getpgrp() and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
        )
    except OSError:
        typed = False
    return lambda: typed and not os.isatty(fd)


def fork(body: Callable[[], int]) -> int:
    """Run `body`, which returns a status below 10, in a child. Returns the child's id."""
    parent, status = os.getpid(), _MEANT[1]
    sys.stdout.flush()
    gc.freeze()  # or collections in the child would copy the pages that it shares
    if child := os.fork():
        return child
    try:
        die_with_parent()
        if _prctl is None or os.getppid() != parent:
            threading.Thread(target=_end_when_orphaned, args=(parent,), daemon=True).start()
        status = _MEANT[body()]
    except SystemExit:
        status = 1
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)


def supervise(
    body: Callable[[], int], on_crash: Callable[[str], None], kill_if_stopped: bool = False
) -> int:
    """Run `body` in one child after another, until it returns a status.

    SIGTERM or SIGINT sends the child SIGTERM, a second one kills it, and the status is 0.
    """
    child, stopping = 0, False

    def stop(*_: object) -> None:
        nonlocal stopping
        with suppress(ProcessLookupError):
            if child:
                os.kill(child, signal.SIGKILL if stopping else signal.SIGTERM)
        stopping = True

    def live() -> int:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        return body()

    for number in _STOPS:
        signal.signal(number, stop)
    while True:
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)  # until we know the child
        if stopping:
            return 0
        child = fork(live)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        while os.WIFSTOPPED(ending := os.waitpid(child, os.WUNTRACED * kill_if_stopped)[1]):
            os.kill(child, signal.SIGKILL)
        status, child = os.waitstatus_to_exitcode(ending), 0
        if stopping or status in _MEANT:
            return 0 if stopping else _MEANT.index(status)
        on_crash(f"{signal.strsignal(-status)}" if status < 0 else f"exit status {status}")


def _end_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
