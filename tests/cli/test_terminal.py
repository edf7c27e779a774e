"""What a person at a terminal sees."""

import os
import pty
import re
import signal
import subprocess
import termios
import threading
from contextlib import contextmanager, suppress

import psutil
import pytest

from support.compare import table_rows
from support.processes import DEADLINE, wait_until
from support.programs import DATA, HMMHIVE, hmmhive

COLUMNS = 90
# Without filters, this takes many minutes.
LONG_SEARCH = ["search", DATA / "pf20.hmm", DATA / "db20k.fa", "--max", "--cpu", 1]
CLEAR_LINE = "\r\x1b[K"


class Terminal:
    def __init__(self, arguments, **streams):
        self._received = bytearray()
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, COLUMNS))
        environment = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [*HMMHIVE, *map(str, arguments)],
            **{"stdin": slave, "stdout": slave, "stderr": slave, **streams},
            env={**environment, "TERM": "xterm"},
            # A test run in the background ignores Ctrl-C, and its children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(slave)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with suppress(OSError), open(self._master, "rb", buffering=0) as master:
            while data := master.read(1 << 16):
                self._received += data

    @property
    def text(self):
        return self._received.decode(errors="replace").replace("\r\n", "\n")

    def wait(self):
        self.process.wait(DEADLINE)
        self._reader.join()
        return self.process.returncode


@contextmanager
def terminal(*arguments, **streams):
    opened = Terminal(arguments, **streams)
    try:
        yield opened
    finally:
        opened.process.kill()
        opened.wait()


def test_table_has_a_row_for_each_hit_and_fits_the_window():
    search = ["search", "domains.hmm", "proteins.fa"]
    with terminal(*search, stderr=subprocess.DEVNULL) as screen:
        assert screen.wait() == 0
    lines = screen.text.splitlines()
    expected = table_rows(hmmhive(*search, "--tblout", "-").stdout)
    names = {row[0] for row in expected}
    shown = [line.split()[:4] for line in lines if set(line.split()[:1]) & names]
    assert shown == [[row[0], *row[4:7]] for row in expected] != []
    assert re.search(r"^Pkinase \(260 nodes\): \d+ hits$", screen.text, re.MULTILINE)
    assert "\t" not in screen.text
    assert max(map(len, lines)) == COLUMNS


def test_escape_sequences_in_a_header_do_not_reach_the_terminal():
    with open("queries.fa") as original, open("tricky.fa", "w") as tricky:
        tricky.write(original.read().replace("Human beta", "\x1b[2JHuman"))
    with terminal("search", "globins.hmm", "tricky.fa", stderr=subprocess.DEVNULL) as screen:
        assert screen.wait() == 0
    assert "Human" in screen.text
    assert "\x1b" not in screen.text


def test_long_search_shows_progress_and_ctrl_c_clears_it():
    with terminal(*LONG_SEARCH) as screen:
        wait_until(lambda: re.search(r"Searching.*\d%", screen.text), "a progress bar")
        screen.process.send_signal(signal.SIGINT)
        assert screen.wait() == -signal.SIGINT
    assert screen.text.rstrip("\n").endswith(CLEAR_LINE)
    assert max(map(len, re.findall(r"Searching[^\x1b]*", screen.text))) == COLUMNS - 1
    assert "Traceback" not in screen.text


@pytest.mark.parametrize("work", ["many targets", "one long alignment"])
def test_ctrl_c_stops_within_a_second_and_quietly(work):
    """Counted in CPU time, which a busy machine does not stretch."""
    arguments = LONG_SEARCH
    if work == "one long alignment":
        with open("queries.fa") as queries, open("long.fa", "w") as long:
            sevenless = queries.read().split(">")[2].partition("\n")[2]
            long.write(f">twice\n{sevenless * 2}>again\n{sevenless * 2}" * 10)
        arguments = ["search", "long.fa", "long.fa", "--cpu", 1]
    with (
        open("errors", "w+") as errors,
        terminal(*arguments, "-o", "report", stderr=errors) as screen,
    ):
        process = psutil.Process(screen.process.pid)

        def cpu_seconds():  # an ended process keeps its times until it is waited for
            return sum(process.cpu_times()[:2])

        wait_until(lambda: cpu_seconds() > 2, "the search to be under way")
        printed = os.path.getsize("errors")
        screen.process.send_signal(signal.SIGINT)
        at_signal = cpu_seconds()
        wait_until(lambda: process.status() == psutil.STATUS_ZOMBIE, "the search to stop")
        assert cpu_seconds() - at_signal < 1
        assert screen.wait() == -signal.SIGINT
        errors.seek(0)
        assert "\x1b" not in errors.read(printed)  # no progress bar in a file
        assert errors.read().strip() == ""
    with open("report") as report:
        assert "[ok]" not in report.read()
