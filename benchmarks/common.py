"""What the benchmarks share: the data, a stopwatch for commands, and a table of ratios."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
# Benchmarks judge answers with the tests' helpers: import `support` after this module.
sys.path.append(str(ROOT / "tests"))

from support.programs import DATA, HMMHIVE, REFERENCE, reference_program  # noqa: E402

__all__ = ["DATA", "HMMHIVE", "REFERENCE", "ROOT", "reference_program"]

# AlphaFold 3's options for jackhmmer, and for its search for templates.
ALPHAFOLD = "--noali --F1 0.0005 --F2 5e-05 --F3 5e-07 -N 1 -E 0.0001 --incE 0.0001"
ALPHAFOLD_TEMPLATES = (
    "--noali --F1 0.1 --F2 0.1 --F3 0.1 -E 100 --incE 100 --domE 100 --incdomE 100"
)
_SAMPLE_SECONDS = 0.05


def fetch_reference() -> None:
    """Install HMMER 3.4 and the data, unless they are there."""
    subprocess.run([ROOT / "scripts" / "get-reference", REFERENCE], check=True)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hmmhive-benchmark-") as folder:
        yield Path(folder)


def split_records(path: Path) -> list[str]:
    """The text of each record of a FASTA or profile file."""
    text = path.read_text()
    if text.startswith(">"):
        return [f">{record}\n" for record in text[1:].rstrip("\n").split("\n>")]
    return [f"{record}\n//\n" for record in text.split("\n//\n")[:-1]]


def spread(records: list[str], fraction: float) -> list[str]:
    """That fraction of the records, evenly spaced."""
    count = max(1, round(len(records) * fraction))
    return [records[i * len(records) // count] for i in range(count)]


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


@dataclass(frozen=True)
class Usage:
    wall: float  # seconds
    cpu: float  # user and system seconds, children included
    private_mb: float  # the most seen, sampled 20 times a second
    user: float = 0  # the part of `cpu` outside the kernel


def private_mb(pid: int) -> float:
    """Resident memory of one process that no file backs, so a mapped database is left out."""
    with suppress(psutil.Error):
        memory = psutil.Process(pid).memory_info()
        return (memory.rss - memory.shared) / 1e6
    return 0.0


def measure(
    command: Iterable[object], *, stdout: Path | None = None, env: Mapping[str, str] | None = None
) -> Usage:
    """Run a command to its end. It must succeed."""
    words = [str(word) for word in command]
    peak, ended = 0.0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not ended.wait(_SAMPLE_SECONDS):
            peak = max(peak, private_mb(process.pid))

    with open(stdout or os.devnull, "wb") as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            words, stdout=output, stderr=errors, env={**os.environ, **(env or {})}
        )
        threading.Thread(target=watch, daemon=True).start()
        _, status, resources = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(words)}: exit {process.returncode}\n{errors.read().decode()}")
    return Usage(wall, resources.ru_utime + resources.ru_stime, peak, resources.ru_utime)


@dataclass(frozen=True)
class Ratio:
    work: str
    peer: str
    value: float
    met: bool


class RatioTable:
    """A Markdown table whose rows are printed as they are measured."""

    _ROW = "| {:<46} | {:<26} | {:>10} | {:>10} | {:>7} | {:<14} |"

    def __init__(self) -> None:
        self.rows: list[Ratio] = []
        print(self._ROW.format("Work", "Peer", "Peer's", "hmmhive's", "Ratio", "Target"))
        print(self._ROW.format(*("-" * width for width in (46, 26, 10, 10, 7, 14))), flush=True)

    def add(
        self,
        work: str,
        peer: str,
        theirs: float,
        ours: float,
        target: float | None = None,
        unit: str = "s",
    ) -> None:
        """The ratio is theirs over ours, so more is better. `target` is the least wanted."""
        row = Ratio(work, peer, theirs / ours, target is None or theirs / ours >= target)
        self.rows.append(row)
        verdict = "" if target is None else f"{target:.3g}x {'met' if row.met else 'MISSED'}"
        amounts = (f"{amount:,.{2 if amount < 100 else 0}f} {unit}" for amount in (theirs, ours))
        print(self._ROW.format(work, peer, *amounts, f"{row.value:.2f}x", verdict), flush=True)
