"""Start real servers and workers in tests, and leave none behind."""

import os
import random
import signal
import socket
import subprocess
import time
from contextlib import suppress

import psutil

from support.programs import HMMHIVE

DEADLINE = 60  # seconds; generous, because a test machine may be very busy

# Above Linux's ephemeral ports, so no outgoing connection takes one; within hmmpgmd's range.
_PORTS = range(61000, 65536)
_reservations = []


def free_port():
    """A port that nothing listens on, and that no other running test has been given.

    The UDP port of the same number, held until this process ends, is the reservation.
    """
    for port in random.SystemRandom().sample(_PORTS, len(_PORTS)):
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            reservation.close()
        else:
            _reservations.append(reservation)
            return port
    raise AssertionError("no free port")


def wait_until(condition, what="the condition", seconds=DEADLINE):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.03)
    return value


def has_ended(process):
    """Whether a psutil process is gone. An orphan may stay a zombie in a container."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Process:
    """A running command, with its standard output and error together in the file `log`."""

    def __init__(self, command, log, env=None, **options):
        self.log = log
        options.setdefault("stdin", subprocess.DEVNULL)
        with open(log, "wb") as output:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
                **options,
            )
        self.pid = self.popen.pid

    @property
    def alive(self):
        return self.popen.poll() is None

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for(self, text, count=1):
        """Until `text` has been printed `count` times."""
        self._wait_until(lambda: self.output().count(text) >= count, repr(text))

    def wait_for_port(self, port):
        """Until it listens on `port`. No connection is made."""
        self._wait_until(lambda: port in {at.port for at in self.listening()}, f"port {port}")

    def listening(self):
        """The TCP addresses on which it or its descendants listen."""
        sockets = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):  # Dask runs `uname` just after it opens its port
                sockets += process.net_connections("tcp")
        return [s.laddr for s in sockets if s.status == psutil.CONN_LISTEN]

    def family(self):
        """It and its descendants, as psutil processes."""
        if self.alive:
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(self.pid)
                return [process, *process.children(recursive=True)]
        return []

    def wait(self):
        """Until it exits; returns the status."""
        wait_until(lambda: not self.alive, f"{self.popen.args} to exit")
        return self.popen.returncode

    def terminate(self):
        self.popen.terminate()
        return self.wait()

    def kill(self):
        """kill -9 of the command alone. Its children must follow by themselves."""
        self.popen.kill()
        self.wait()

    def freeze(self):
        self._signal_family(signal.SIGSTOP)

    def thaw(self):
        self._signal_family(signal.SIGCONT)

    def close(self):
        self._signal_family(signal.SIGKILL)
        self.popen.wait()

    def _signal_family(self, number):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def _wait_until(self, condition, what):
        met = False

        def settled():
            nonlocal met
            alive = self.alive  # asked first, so that the last words of a process still count
            met = condition()
            return met or not alive

        with suppress(AssertionError):  # reported below, with the output
            wait_until(settled)
        state = "is running" if self.alive else f"exited {self.popen.returncode}"
        assert met, f"no {what} from {self.popen.args}, which {state}:\n{self.output()}"


class Processes:
    """Starts commands with their logs in `folder`, and kills those still running on exit."""

    def __init__(self, folder, quiet=False):
        self.folder, self._quiet = folder, quiet
        self.started = []

    def start(self, command, env=None, **options):
        self.folder.mkdir(parents=True, exist_ok=True)
        log = self.folder / f"process-{len(self.started)}.log"
        self.started.append(Process(command, log, env, **options))
        return self.started[-1]

    def hmmhive(self, *arguments, **options):
        return self.start([*HMMHIVE, *arguments], **options)

    def worker(self, port, *arguments, **options):
        return self.hmmhive("worker", f"127.0.0.1:{port}", *arguments, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.close()
            if not self._quiet:  # pytest shows it on failure
                print(f"--- {process.popen.args}\n{process.output()[-4000:]}")
