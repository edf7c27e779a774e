"""A server that is shared: small requests behind long ones, and reloads under load.

python benchmarks/service.py [fairness] [reload]      (default: both)

The exit status is 1 if a target is missed.
"""

import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import common
from common import DATA

from support.daemon import request
from support.lab import Lab
from support.processes import Processes, wait_until
from support.programs import hmmhive
from support.releases import PROTEINS, Releases, reload_under_load
from support.samples import uniprot
from support.web import HEMOGLOBIN, SLOW_QUERY

LONG_SEARCHES, SCANS, MOST_DELAY_SECONDS = 32, 20, 0.5
RELOADS, CLIENTS, MOST_GROWTH = 40, 50, 1.05
WARM_UP_JOBS = 300  # the server keeps the results of the last 200 at hand


def seconds_of(scan: Callable[[], object]) -> list[float]:
    times = []
    for _ in range(SCANS):
        start = time.perf_counter()
        scan()
        times.append(time.perf_counter() - start)
        time.sleep(0.1)
    return times


def fairness(folder: Path, workers: int) -> bool:
    """One client sends everything. Half of the long searches use --max, and half use HTTP."""
    if not (sprot := folder.parent / "sprot.hive").exists():
        hmmhive("db", "build", DATA / "sprot.fa", "-o", sprot)
    with Processes(folder, quiet=True) as processes, ExitStack() as stack:
        lab = Lab(processes, sprot, DATA / "pfam.hmm", workers=workers, cpu=2 // max(workers, 1))
        scans = {
            "socket": lambda: lab.ask(request("--hmmdb 1", HEMOGLOBIN)).names,
            "HTTP": lambda: lab.finish(lab.submit("hmmscan", HEMOGLOBIN, "pfam")),
        }
        alone = {door: statistics.median(seconds_of(scan)) for door, scan in scans.items()}
        for unfiltered in [False, True] * (LONG_SEARCHES // 4):
            long = request("--seqdb 1" + " --max" * unfiltered, SLOW_QUERY)
            stack.enter_context(lab.connect()).send(long)
            lab.submit("phmmer", SLOW_QUERY, "sprot", max=unfiltered)
        wait_until(lambda: lab.unfinished() == LONG_SEARCHES)
        met = True
        for door, scan in scans.items():
            times = seconds_of(scan)
            met &= max(times) < alone[door] + MOST_DELAY_SECONDS
            print(
                f"{workers} workers, {door}: alone {alone[door]:.3f} s; behind {lab.unfinished()} "
                f"searches, median {statistics.median(times):.3f} s, slowest {max(times):.3f} s"
            )
    return met


def reload(folder: Path, workers: int) -> bool:
    """Each release adds a protein that is no hit, or the cached results would grow with it."""
    releases, memory = Releases(folder, [*PROTEINS[:10], *uniprot()], first=2000), []
    with Processes(folder, quiet=True) as processes:
        lab = Lab(processes, "--config", releases.config, workers=workers)

        def private_mb() -> float:
            family = (p for each in (lab.master, *lab.workers) for p in each.family())
            return sum(common.private_mb(process.pid) for process in family)

        def weigh() -> None:
            memory.append(private_mb())

        def warm_up(jobs: Callable[[], int]) -> None:
            """Threads start and caches fill under load, with or without reloads."""
            cold = private_mb()
            wait_until(lambda: jobs() >= WARM_UP_JOBS, "the warm-up", seconds=600)
            print(f"{workers} workers: {cold:.0f} MB of private memory, then {private_mb():.0f} MB")

        answers = reload_under_load(lab, releases, RELOADS, CLIENTS, weigh, warm_up)
    tens = [statistics.median(memory[n : n + 10]) for n in range(0, RELOADS, 10)]
    shown = ", ".join(f"{mb:.1f}" for mb in tens)
    print(f"{workers} workers: {answers:,} answers, all right. Median of each ten: {shown} MB")
    return tens[-1] < MOST_GROWTH * tens[0]


def main() -> None:
    parts = {"fairness": fairness, "reload": reload}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    common.fetch_reference()
    print(common.hardware())
    met = True
    with common.scratch() as scratch:
        for name in sys.argv[1:] or parts:
            for workers in (0, 2):
                (folder := scratch / f"{name}-{workers}").mkdir()
                met &= parts[name](folder, workers)
    sys.exit(not met)


if __name__ == "__main__":
    main()
