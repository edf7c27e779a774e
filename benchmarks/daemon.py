"""The daemon beside HMMER 3.4's hmmpgmd, each with one worker of one thread.

python benchmarks/daemon.py [search] [scan] [memory] [start] [load]      (default: all)
"""

import os
import statistics
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import common
from common import DATA, HMMHIVE, RatioTable

from support.daemon import (
    Daemon,
    Reply,
    assert_same_reply,
    fasta,
    hmmpgmd,
    request,
    serve,
    split_profiles,
)
from support.processes import Processes
from support.programs import hmmhive
from support.samples import read_fasta

PARTS = ("search", "scan", "memory", "start", "load")
PFAM = DATA / "pfam.hmm"


def ask_each(daemon: Daemon, requests: Sequence[bytes]) -> tuple[list[float], list[Reply]]:
    """One at a time on one connection. Decoding is left out of the times."""
    seconds, replies = [], []
    with daemon.connect() as client:
        for text in requests:
            start = time.perf_counter()
            client.send(text)
            replies.append(client.receive_raw())
            seconds.append(time.perf_counter() - start)
    return seconds, [Reply.decode(*reply) for reply in replies]


def ask_at_once(daemon: Daemon, requests: Sequence[bytes]) -> tuple[float, list[Reply]]:
    """Each on a new connection of its own."""
    with ExitStack() as stack:
        start = time.perf_counter()
        clients = [stack.enter_context(daemon.connect()) for _ in requests]
        for client, text in zip(clients, requests, strict=True):
            client.send(text)
        replies = [client.receive_raw() for client in clients]
        seconds = time.perf_counter() - start
    return seconds, [Reply.decode(*reply) for reply in replies]


def pss_mb(daemon: Daemon) -> float:
    family = (p for process in (daemon.master, *daemon.workers) for p in process.family())
    return sum(process.memory_full_info().pss for process in family) / 1e6


def compare(daemons: dict[str, Daemon], requests: Sequence[bytes]) -> dict[str, list[float]]:
    """Each daemon's times. They take turns request by request, and must all answer the same."""
    times: dict[str, list[float]] = {name: [] for name in daemons}
    for text in requests:
        replies = {}
        for name, daemon in daemons.items():
            [seconds], [replies[name]] = ask_each(daemon, [text])
            times[name].append(seconds)
        for name in daemons.keys() - {"hmmpgmd"}:
            assert_same_reply(replies[name], replies["hmmpgmd"])
    return times


def sequences(table: RatioTable, processes: Processes, folder: Path, parts: Sequence[str]) -> None:
    seqdb, built = folder / "sprot.seqdb", folder / "sprot.hive"
    hmmhive("db", "export", "--format", "hmmpgmd", DATA / "sprot.fa", "-o", seqdb)
    hmmhive("db", "build", seqdb, "-o", built)
    requests = [request("--seqdb 1", text) for text in split_profiles(DATA / "pf20.hmm")]

    daemons, ready = {}, {}
    for name, launch in {
        "hmmpgmd": lambda: hmmpgmd(processes, "--seqdb", seqdb, real=True),
        "master and worker": lambda: hmmpgmd(processes, "--seqdb", built),
        "one process": lambda: serve(processes, built, "--cpu", 1),
    }.items():
        start = time.perf_counter()
        daemons[name] = launch()
        ready[name] = time.perf_counter() - start
    ours = [name for name in daemons if name != "hmmpgmd"]

    if "start" in parts:
        for name in ours:
            table.add(f"sprot ready, {name}", "hmmpgmd", ready["hmmpgmd"], ready[name])
            table.add(f"sprot ready, {name}", "the limit", 2, ready[name], 1)
    times = compare(daemons, requests if "search" in parts else requests[:2])
    if "search" in parts:
        outputs = ["--domtblout", folder / "domains"]
        command = [*HMMHIVE, "search", "--cpu", 1, *outputs, DATA / "pf20.hmm", built]
        direct = common.measure(command).wall
        for name in ours:
            work, seconds = f"pf20 x sprot, one by one, {name}", sum(times[name])
            table.add(work, "hmmpgmd", sum(times["hmmpgmd"]), seconds)
            table.add(work, "hmmhive search", direct, seconds, 0.9)
            seconds, replies = ask_at_once(daemons[name], requests)
            assert not any(reply.status for reply in replies)
            table.add(f"pf20 x sprot, all at once, {name}", "hmmhive search", direct, seconds, 0.9)
    if "memory" in parts:
        daemons["one process"].master.close()  # or it would take a share of the mapped file
        theirs, mine = pss_mb(daemons["hmmpgmd"]), pss_mb(daemons["master and worker"])
        table.add("sprot PSS, master and worker", "hmmpgmd", theirs, mine, 1 / 0.6, "MB")


def scans(table: RatioTable, processes: Processes) -> None:
    daemons = {
        "hmmpgmd": hmmpgmd(processes, "--hmmdb", PFAM, real=True),
        "master and worker": hmmpgmd(processes, "--hmmdb", PFAM),
        "one process": serve(processes, PFAM, "--cpu", 1),
    }
    proteins = read_fasta(DATA / "proteome.fa")[::30]
    times = compare(daemons, [request("--hmmdb 1", fasta(record)) for record in proteins])
    theirs = 1000 * statistics.mean(times.pop("hmmpgmd"))
    for name, seconds in times.items():
        mine = 1000 * statistics.mean(seconds)
        table.add(f"one protein x pfam.hmm, {name}", "hmmpgmd", theirs, mine, 3, "ms")


def load(name: str, daemon: Daemon) -> None:
    """10,000 requests, in rounds of 200 new connections that all ask at once."""
    proteins = read_fasta(common.ROOT / "examples" / "proteins.fa")
    requests = [
        request("--hmmdb 1", f">client{n}\n{proteins[n % len(proteins)][1][:600]}")
        for n in range(200)
    ]
    expected = [reply.hits for reply in ask_each(daemon, requests)[1]]
    assert sum(map(bool, expected)) > 50
    memory, start = [], time.perf_counter()
    for _ in range(50):
        replies = ask_at_once(daemon, requests)[1]
        assert [(reply.status, reply.hits) for reply in replies] == [(0, h) for h in expected]
        family = (p for process in (daemon.master, *daemon.workers) for p in process.family())
        memory.append(sum(common.private_mb(process.pid) for process in family))
    rate = 10_000 / (time.perf_counter() - start)
    marks = ", ".join(f"{memory[n // 200 - 1]:.1f} MB after {n:,}" for n in (1000, 5000, 10_000))
    print(f"200 clients, {name}: all got their own answers, {rate:,.0f} a second; private {marks}")


def main() -> None:
    parts = sys.argv[1:] or PARTS
    if not set(parts) <= set(PARTS):
        sys.exit(__doc__)
    common.fetch_reference()
    print(common.hardware(), "\n")
    table = RatioTable()
    with common.scratch() as folder:
        os.environ.update(HMMHIVE_KEY=str(folder / "key"), XDG_CACHE_HOME=str(folder))
        processes = Processes(folder)
        try:
            if {"search", "memory", "start"} & set(parts):
                sequences(table, processes, folder, parts)
            if "scan" in parts:
                scans(table, processes)
            if "load" in parts:
                profiles = [common.ROOT / "examples" / n for n in ("globins.hmm", "domains.hmm")]
                (folder / "four.hmm").write_text("".join(path.read_text() for path in profiles))
                load("one process", serve(processes, folder / "four.hmm", "--cpu", 1))
                load("master and worker", hmmpgmd(processes, "--hmmdb", folder / "four.hmm"))
        finally:
            for process in processes.started:
                process.close()


if __name__ == "__main__":
    main()
