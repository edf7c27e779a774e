"""What a batch costs beside one direct run, and how its master scales.

usage: python benchmarks/batch.py [hmmer] [blast] [scale]      (all three when none is named)
"""

import asyncio
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from common import DATA, HMMHIVE, RatioTable, fetch_reference, hardware, measure, scratch

from support.processes import Processes, free_port
from support.programs import hmmhive, run
from support.samples import read_fasta

THREADS = len(os.sched_getaffinity(0))
WORKER_PROCESSES, WORKERS_EACH = 2, 64
SPEED_TARGET = 0.9

_READ_ONE_KEY = """
import sys, time
start = time.perf_counter()
import hmmhive
with hmmhive.open_results(sys.argv[1]) as results:
    assert results[sys.argv[2]] == "XXX"
print(time.perf_counter() - start)
"""


def batch(store: Path, *arguments: object) -> float:
    store.unlink(missing_ok=True)
    return measure([*HMMHIVE, "batch", "run", *arguments, "--store", store, "--cpu", THREADS]).wall


def against_search(table: RatioTable, folder: Path) -> None:
    """The best of three runs each, in turn, with the database in the cache."""
    sides, store = (DATA / "proteome.fa", DATA / "pfam.hmm"), folder / "pfam.db"
    search = [*HMMHIVE, "search", *sides, "--cpu", THREADS]
    pairs = [(measure(search, stdout=folder / "tsv").wall, batch(store, *sides)) for _ in range(3)]
    if hmmhive("batch", "export", store).stdout != (folder / "tsv").read_text():
        sys.exit("the batch's results differ from the search's")
    theirs, ours = map(min, zip(*pairs, strict=True))
    table.add("proteome.fa x pfam.hmm", "hmmhive search", theirs, ours, SPEED_TARGET)


def against_blastp(table: RatioTable, folder: Path) -> None:
    queries, database, store = DATA / "q500.fa", folder / "db20k", folder / "blastp.db"
    run(["makeblastdb", "-in", DATA / "db20k.fa", "-dbtype", "prot", "-out", database])
    blastp = ["blastp", "-db", database, "-outfmt", 6]
    direct = measure([*blastp, "-query", queries, "-num_threads", THREADS], stdout=folder / "table")
    ours = batch(store, queries, database, "--program", "blastp")
    if (
        hmmhive("batch", "export", store, "--format=blast6").stdout
        != (folder / "table").read_text()
    ):
        sys.exit("the batch's results differ from blastp's")
    table.add("q500.fa x db20k.fa", "one blastp run", direct.wall, ours, SPEED_TARGET)
    start = time.perf_counter()
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda q: run(blastp, input=f">{q[0]}\n{q[1]}\n"), read_fasta(queries)))
    table.add(
        "q500.fa x db20k.fa", "a blastp run for each query", time.perf_counter() - start, ours
    )


def at_scale(count: int, folder: Path) -> float:
    """Run the fake program on reads of 100 letters, and return the master's peak memory in MB."""
    queries, store, log = folder / "reads.fa", folder / f"{count}.db", folder / "master.log"
    chance, port = random.Random(count), free_port()
    letters = "".join(chance.choices("ACGT", k=1100))
    with open(queries, "w") as file:
        for number in range(count):
            name = f"read{chance.getrandbits(32):08x}.{number}"
            file.write(f">{name}\n{letters[number % 1000 :][:100]}\n")
    options = ["--program=fake", "--store", str(store), "--wport", str(port), "--no-local"]
    with Processes(folder / "logs") as processes, open(log, "w") as errors:
        for _ in range(WORKER_PROCESSES):
            processes.start([sys.executable, __file__, "--work", port]).wait_for("imported")
        start = time.perf_counter()
        master = subprocess.Popen([*HMMHIVE, "batch", "run", str(queries), *options], stderr=errors)
        _, master.returncode, usage = os.wait4(master.pid, 0)
        seconds = time.perf_counter() - start
        for process in processes.started:
            process.close()
        processes.started.clear()
    if master.returncode or f"{count:,} of {count:,} done" not in log.read_text():
        sys.exit(log.read_text())
    peak_mb = usage.ru_maxrss * 1024 / 1e6
    reading = float(run([sys.executable, "-c", _READ_ONE_KEY, store, name]).stdout)
    print(
        f"{count:,} queries on {log.read_text().count('is ready')} workers: {seconds:.1f} s, "
        f"{count / seconds:,.0f} a second, master's peak RSS {peak_mb:.0f} MB; "
        f"import, open and read one key {reading:.3f} s",
        flush=True,
    )
    return peak_mb


async def work_in_one_process(port: int) -> None:
    from hmmhive.cluster.settings import WorkerOptions
    from hmmhive.cluster.worker import work

    print("imported", flush=True)
    options = WorkerOptions("127.0.0.1", port, cpu=1, quiet=True)
    await asyncio.gather(*(work(options) for _ in range(WORKERS_EACH)))


def main(parts: list[str]) -> None:
    fetch_reference()
    print(hardware())
    with scratch() as folder:
        os.environ.update(BLAST_USAGE_REPORT="false", HMMHIVE_KEY=str(folder / "cluster.key"))
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        if comparisons := [f for name, f in _COMPARISONS.items() if name in parts]:
            table = RatioTable()
            for compare in comparisons:
                compare(table, folder)
        if "scale" in parts:
            small, large = at_scale(200_000, folder), at_scale(2_000_000, folder)
            print(f"Ten times the queries take {large / small:.2f} times the memory.")


_COMPARISONS = {"hmmer": against_search, "blast": against_blastp}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--work"]:
        with suppress(KeyboardInterrupt):
            asyncio.run(work_in_one_process(int(sys.argv[2])))
    elif set(sys.argv[1:]) <= {*_COMPARISONS, "scale"}:
        main(sys.argv[1:] or [*_COMPARISONS, "scale"])
    else:
        sys.exit(__doc__)
