"""What a task costs the master, with few workers and with 128, and what a shared pass saves.

    python benchmarks/cluster.py [tasks] [searches] [passes]

The master runs in this process and the workers in others, so its CPU time is its own.
"""

import asyncio
import os
import statistics
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from common import DATA, ROOT, RatioTable, fetch_reference, hardware, private_mb, scratch

import hmmhive
from hmmhive.cluster.master import Master
from hmmhive.cluster.settings import ClusterOptions, WorkerOptions
from hmmhive.cluster.worker import work
from hmmhive.engine.queries import Query, as_queries
from hmmhive.engine.request import Request
from hmmhive.notices import Notices
from hmmhive.service import open_service
from support import tasks
from support.processes import Processes, free_port


def read(path: Path) -> list[Query]:
    return list(as_queries(path, Notices()))


@asynccontextmanager
async def workers(
    options: ClusterOptions, count: int, joined: Callable[[], int]
) -> AsyncIterator[None]:
    """One-thread workers, all in one other process."""
    with scratch() as folder, Processes(folder) as processes:
        processes.start([sys.executable, __file__, "workers", options.port, options.key, count])
        while joined() < count:
            await asyncio.sleep(0.1)
        yield
        processes.started.pop().close()


async def be_workers(port: str, key: str, count: str) -> None:
    options = WorkerOptions("127.0.0.1", int(port), cpu=1, key=Path(key), once=True, quiet=True)
    await asyncio.gather(*(work(options) for _ in range(int(count))))


async def clocked(step: Callable[[], Awaitable[Any]], times: int = 1) -> tuple[float, float]:
    """The median wall seconds of a step, and its mean CPU seconds in this process."""
    walls, cpu = [], time.process_time()
    for _ in range(times):
        start = time.perf_counter()
        await step()
        walls.append(time.perf_counter() - start)
    return statistics.median(walls), (time.process_time() - cpu) / times


async def task_costs(folder: Path) -> None:
    print("| Workers | Idle master | One task, round trip | Master CPU a task ", end="")
    print("| A task on each, round trip | Results | Master's memory |\n" + "|-" * 7 + "|")
    for count in (1, 16, 128):
        await task_cost(ClusterOptions(free_port(), key=folder / "key"), count)


async def task_cost(options: ClusterOptions, count: int) -> None:
    async with Master(options) as master, workers(options, count, lambda: len(master.workers)):

        def many(number: int) -> Awaitable[Any]:  # naming every holder, as the service does
            members = master.workers
            return asyncio.gather(
                *(master.submit(tasks.zeros, 1000, workers=members) for _ in range(number))
            )

        await many(2 * count)
        await asyncio.sleep(3)  # each worker's first heartbeat opens a connection
        idle_wall, idle_cpu = await clocked(lambda: asyncio.sleep(4))
        one, _ = await clocked(lambda: many(1), 50)
        _, cpu = await clocked(lambda: many(128), 8)
        each, _ = await clocked(lambda: many(count), 5)
        memory = private_mb(os.getpid())
        upload, _ = await clocked(lambda: master.submit(tasks.zeros, 20_000_000), 5)
        print(
            f"| {count} | {idle_cpu / idle_wall:.1%} of a core | {one * 1e3:.1f} ms "
            f"| {cpu / 128 * 1e3:.2f} ms | {each * 1e3:.0f} ms | {20 / upload:.0f} MB/s "
            f"| {memory:.0f} MB |",
            flush=True,
        )


async def searches(folder: Path) -> None:
    """One thread behind Dask, beside one thread in the server. Then memory over many searches."""
    database, queries = hmmhive.open_database(DATA / "sprot.fa"), read(DATA / "pf20.hmm")
    tiny = hmmhive.open_database(ROOT / "examples" / "queries.fa")
    [globin] = read(ROOT / "examples" / "globins.hmm")
    options = ClusterOptions(free_port(), key=folder / "key")
    async with (
        open_service([database], cpu=1) as local,
        open_service([database, tiny], cluster=options) as remote,
        workers(options, 1, lambda: remote.ready),
    ):
        seconds = {local: 0.0, remote: 0.0}
        for query in queries:
            answers = set()
            for service in seconds:
                start = time.perf_counter()
                answers.add((await service.submit(query, database, Request(), client=1))._records)
                seconds[service] += time.perf_counter() - start
            assert len(answers) == 1
        RatioTable().add("pf20.hmm x sprot.fa on one worker", "no worker", *seconds.values())

        sizes = []
        for _ in range(2):
            await clocked(lambda: remote.submit(globin, tiny, Request(), client=1), 2_500)
            sizes.append(private_mb(os.getpid()))
        print(
            "The master has {:.1f} MB after 2,500 searches and {:.1f} after 5,000.".format(*sizes)
        )


async def passes(_: Path) -> None:
    table = RatioTable()
    short = [query for query in read(DATA / "pfam.hmm") if query.length < 80][:24]
    await shared_pass(table, "24 profiles under 80 nodes", short, "sprot.fa")
    await shared_pass(table, "64 proteins", read(DATA / "proteome.fa")[:64], "pfam.hmm")


async def shared_pass(table: RatioTable, what: str, queries: list[Query], name: str) -> None:
    database = hmmhive.open_database(DATA / name)
    async with open_service([database], cpu=1) as service:

        def search(query: Query) -> Awaitable[Any]:
            return service.submit(query, database, Request(), client=query)

        await search(queries[0])
        singly = sum([(await clocked(lambda q=query: search(q)))[0] for query in queries])
        together, _ = await clocked(lambda: asyncio.gather(*map(search, queries)))
    table.add(f"{what} x {name}, at once", "one after another", singly, together)


PARTS = {"tasks": task_costs, "searches": searches, "passes": passes}

if __name__ == "__main__":
    if sys.argv[1:2] == ["workers"]:
        asyncio.run(be_workers(*sys.argv[2:]))
    else:
        fetch_reference()
        print(hardware())
        for part in sys.argv[1:] or PARTS:
            with scratch() as folder:
                asyncio.run(PARTS[part](folder))
