"""Run one of NCBI's programs, never through a shell."""

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import BinaryIO

from hmmhive.errors import HmmhiveError, QueryError
from hmmhive.formats.labels import as_text
from hmmhive.processes import die_with_parent

ECHO_VARIABLE = "HMMHIVE_ECHO_BLAST"  # set by zounds-worker --debug

# Tells whether nobody wants this thread's results any more, as when the master has gone.
abandoned: ContextVar[Callable[[], bool]] = ContextVar("abandoned", default=lambda: False)

_NOISE = re.compile(r"Please refer to the BLAST\+ user manual\.|Error:  \(CArg.*|^Warning: \[.*")


class MissingProgramError(HmmhiveError):
    """BLAST+ is not on this machine. It may still be on the workers."""


def run(
    command: list[str], given: bytes | BinaryIO = b"", folder: os.PathLike[str] | None = None
) -> tuple[str, str]:
    """Its standard output and error. Failure raises `QueryError` with the program's own words."""
    data = given if isinstance(given, bytes) else None
    try:
        done = subprocess.Popen(
            command,
            stdin=subprocess.PIPE if isinstance(given, bytes) else given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env={"BLAST_USAGE_REPORT": "false", **os.environ},  # or each run reports to NCBI
            preexec_fn=die_with_parent,
        )
    except OSError as error:
        raise MissingProgramError(
            f"cannot run {command[0]} ({error.strerror}). Put NCBI BLAST+ on PATH; "
            "Debian's package is ncbi-blast+."
        ) from error
    with _killed_if_abandoned(done):
        output, errors = map(as_text, done.communicate(data))
    if os.environ.get(ECHO_VARIABLE):
        print(f"+ {shlex.join(command)}\n{output}{errors}", end="", file=sys.stderr, flush=True)
    if -done.returncode in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):  # no query's fault
        raise HmmhiveError(f"{command[0]} was stopped: {signal.strsignal(-done.returncode)}.")
    if done.returncode < 0:
        raise QueryError(f"{command[0]} died: {signal.strsignal(-done.returncode)}.")
    if done.returncode:
        cause = errors.rpartition("Use '-help' to print")[2]  # past the usage, if it was printed
        lines = cause.splitlines()[cause != errors :]
        words = " ".join(_NOISE.sub("", line) for line in lines if "=====" not in line).split()
        raise QueryError(f"{command[0]} failed: {' '.join(words)[:500] or errors[-500:].strip()}")
    return output, errors


@contextmanager
def _killed_if_abandoned(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    ended, is_abandoned = threading.Event(), abandoned.get()

    def watch() -> None:
        while not ended.wait(1):
            if is_abandoned():
                process.terminate()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
