"""What HTTP adds to a search, 100 clients at once, and a table of 50,000 hits.

python benchmarks/web.py
"""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import common
import httpx

from hmmhive import Query, SearchOptions, open_database
from hmmhive.engine.compare import Engine
from hmmhive.engine.request import Request
from hmmhive.engine.search import stream
from support.processes import Processes
from support.samples import EXAMPLES, read_fasta, uniprot, write_fasta
from support.web import HEMOGLOBIN, WebServer

CLIENTS, SEARCHES_EACH = 100, 3
MOST_ADDED_MS = 30
EBI_DEFAULTS = Request(SearchOptions(E=1, domE=1, incdomE=0.03))


def milliseconds(action, *arguments, **named):
    start = time.perf_counter()
    action(*arguments, **named)
    return 1000 * (time.perf_counter() - start)


def ask(http, name, residues, page_size=50):
    """Submit, then wait for the first page of hits."""
    body = {"input": f">{name}\n{residues}\n", "database": "db20k"}
    job = http.post("/search/phmmer", json=body).raise_for_status().json()["id"]
    page = http.get(f"/result/{job}", params={"wait": 600, "page_size": page_size})
    return page.raise_for_status().json()["result"]["hits"]


def added_time(server, search, proteins):
    """Each query in this process and over HTTP, in turn."""
    pairs = [
        (
            milliseconds(search, [Query.from_sequence(*protein)]),
            milliseconds(ask, server.http, *protein),
        )
        for protein in proteins[:61]
    ][1:]
    direct, over_http = (statistics.median(side) for side in zip(*pairs, strict=True))
    added = [b - a for a, b in pairs]
    print(f"One search: {direct:.0f} ms in process, {over_http:.0f} ms over HTTP (medians of 60)")
    median, ninth_decile = statistics.median(added), statistics.quantiles(added, n=10)[-1]
    print(f"HTTP adds {median:.1f} ms (median), {ninth_decile:.1f} ms (90th percentile)")
    return median < MOST_ADDED_MS


def many_clients(server, search, proteins):
    results = search([Query.from_sequence(*protein) for protein in proteins])
    expected = [[(hit.name, hit.score, hit.evalue) for hit in result] for result in results]
    together = Barrier(CLIENTS + 1)

    def client(number):
        with httpx.Client(base_url=server.http.base_url, timeout=600, verify=False) as http:
            together.wait()
            right = 0
            for index in range(number, len(proteins), CLIENTS):
                hits = ask(http, *proteins[index], page_size=10_000)
                found = [(h["metadata"]["identifier"], h["score"], h["evalue"]) for h in hits]
                right += found == expected[index]
            return right

    with ThreadPoolExecutor(CLIENTS) as pool:
        counts = pool.map(client, range(CLIENTS))
        together.wait()
        start = time.perf_counter()
        right = sum(counts)
    seconds = time.perf_counter() - start
    print(
        f"{CLIENTS} clients at once: {right} of {len(proteins)} answers right, in {seconds:.1f} s"
    )
    return right == len(proteins)


def large_table(server):
    job = server.run("phmmer", HEMOGLOBIN, "many")
    assert server.get(f"/search/{job}")["number_of_hits"] == 50_000
    steps = {
        "first page": ("", {}),
        "figures": ("/overview", {}),
        "last page": ("", {"page": 1000}),
        "sort by name": ("", {"sort": "name"}),
        "filter": ("", {"filter": "copy49"}),
    }
    times = {
        n: milliseconds(server.get, f"/result/{job}{end}", **q) for n, (end, q) in steps.items()
    }
    print("50,000 hits:", ", ".join(f"{name} {ms:.0f} ms" for name, ms in times.items()))


def main():
    common.fetch_reference()
    print(common.hardware())
    usual = [(header.split()[0], residues) for header, residues in uniprot() if len(residues) < 500]
    proteins = usual[::40][: CLIENTS * SEARCHES_EACH]
    globins = read_fasta(EXAMPLES / "proteins.fa")
    database = open_database(common.DATA / "db20k.fa")
    with common.scratch() as folder, Processes(folder) as processes, Engine() as engine:
        copies = [(f"copy{n}", globins[n % 40][1]) for n in range(50_000)]
        server = WebServer(processes, database.name, write_fasta(folder / "many.fa", copies))

        def search(queries):
            return list(stream(engine, queries, database, EBI_DEFAULTS))

        met = [added_time(server, search, proteins), many_clients(server, search, proteins)]
        large_table(server)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
