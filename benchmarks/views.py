"""The server with a taxonomy of NCBI's size, and during a very large download.

    python benchmarks/views.py [taxonomy] [download] [--keep FOLDER]

taxonomy  The server's start, and the tree of 20,000 hits, with 2.5 million generated taxa
download  /healthz and the server's memory while 200,000 hits are fetched as Stockholm

CPU times are the server's, and so hold on a busy machine too.
"""

import argparse
import os
import random
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

import common
import httpx
import psutil
from results import built, family

from support.processes import Processes
from support.samples import EXAMPLES, read_fasta, write_fasta
from support.taxonomy import write_taxdump
from support.web import HEMOGLOBIN, WebServer

TAXA, HIGHER_TAXA, HITS, SPECIES_HIT = 2_500_000, 250_000, 20_000, 10_000


def cpu_seconds(server: WebServer) -> float:
    return sum(psutil.Process(server.process.popen.pid).cpu_times()[:2])


@contextmanager
def serving(database: str) -> Iterator[WebServer]:
    with common.scratch() as folder, Processes(folder, quiet=True) as processes:
        yield WebServer(processes, database)


@contextmanager
def timed(what: str, server: WebServer) -> Iterator[None]:
    wall, cpu = time.perf_counter(), cpu_seconds(server)
    yield
    wall, cpu = time.perf_counter() - wall, cpu_seconds(server) - cpu
    print(f"{what}: {cpu:.2f} s of CPU, {wall:.2f} s", flush=True)


def build_classified() -> None:
    """Nine in ten taxa are species, as at NCBI, and a lineage has about 20 steps."""
    rng, taxa = random.Random(1), {1: (1, "no rank", "root")}
    for n in range(2, TAXA + 1):
        if n <= HIGHER_TAXA:
            taxa[n] = (rng.randint(max(1, n * 2 // 5), n * 2 // 3), "clade", f"Clade{n}")
        else:
            taxa[n] = (rng.randint(HIGHER_TAXA // 2, HIGHER_TAXA), "species", f"Genus species{n}")
    species = rng.sample(range(HIGHER_TAXA + 1, TAXA), SPECIES_HIT)
    globins = read_fasta(EXAMPLES / "proteins.fa")
    copies = [(f"copy{n} OX={species[n % SPECIES_HIT]}", globins[n % 40][1]) for n in range(HITS)]
    build = [*common.HMMHIVE, "db", "build", write_fasta(Path("copies.fa"), copies), "-o"]
    subprocess.run([*build, "plain.hive"], check=True)
    dump = write_taxdump(Path("taxdump"), taxa, {}, {})
    subprocess.run([*build, "classified.hive", "--taxonomy", dump], check=True)


def taxonomy() -> None:
    if not os.path.exists("classified.hive"):
        build_classified()
    with serving("plain.hive") as server:
        print(f"Start without a taxonomy: {cpu_seconds(server):.2f} s of CPU")
    with serving("classified.hive") as server:
        print(f"Start with {TAXA:,} taxa: {cpu_seconds(server):.2f} s of CPU")
        for name, route in (("The page's", "/result/{}/taxa"), ("EBI's", "/taxonomy/{}/tree")):
            job = server.run("phmmer", HEMOGLOBIN, "classified")
            with timed(f"{name} tree, as the first request for a result", server):
                reply = server.http.get(route.format(job)).raise_for_status()
            print(
                f"  {reply.json()['tree']['hitcount']:,} hits, {reply.text.count('{') - 1:,} taxa"
            )
        with timed("Taxa by name", server):
            server.get("/taxonomy/search", q="species12", database="classified")


def download() -> None:
    profile, sequences = family()
    with serving(built(common.HMMHIVE, sequences)) as server, ThreadPoolExecutor(1) as pool:
        job, pid = (
            server.submit("hmmsearch", profile.read_text(), "family"),
            server.process.popen.pid,
        )
        while (hits := server.get(f"/search/{job}", wait=30)["number_of_hits"]) is None:
            assert server.status(job) != "FAILURE"

        def fetch() -> int:
            path = f"/download/{job}/stockholm?compress=false"
            with server.http.stream("GET", path, timeout=None) as reply:
                return sum(map(len, reply.raise_for_status().iter_raw()))

        memory, waits = [common.private_mb(pid)], []
        with timed("Download", server), httpx.Client() as http:
            size = pool.submit(fetch)
            while not size.done():
                before = cpu_seconds(server)
                reply = http.get(f"{server.url}/healthz", timeout=60)
                waits.append((reply.elapsed.total_seconds(), cpu_seconds(server) - before))
                memory.append(common.private_mb(pid))
                time.sleep(0.02)
        time.sleep(1)
        print(f"  {hits:,} hits, {size.result() / 1e6:,.0f} MB")
        wall, cpu = map(max, zip(*waits, strict=True))
        print(f"  Slowest of {len(waits):,} calls of /healthz: {cpu:.2f} s of CPU, {wall:.2f} s")
        after = common.private_mb(pid)
        print(
            f"  Memory: {memory[0]:,.0f} MB before, {max(memory):,.0f} at most, {after:,.0f} after"
        )


def main() -> None:
    parts = {"taxonomy": taxonomy, "download": download}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", type=parts.__getitem__)
    parser.add_argument("--keep", type=Path, help="for the generated inputs")
    arguments = parser.parse_args()
    common.fetch_reference()
    print(common.hardware())
    with nullcontext(arguments.keep) if arguments.keep else common.scratch() as folder:
        os.chdir(folder)
        for part in arguments.parts or parts.values():
            part()


if __name__ == "__main__":
    main()
