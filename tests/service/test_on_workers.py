"""The service on a cluster whose workers run in this process."""

import asyncio
import statistics
from contextlib import asynccontextmanager

import pytest

import hmmhive
from hmmhive import Query, QueryError, SearchOptions
from hmmhive.cluster.settings import WorkerOptions
from hmmhive.cluster.worker import work
from hmmhive.engine.request import Request
from hmmhive.service import ClusterOptions, open_service
from support.processes import DEADLINE, free_port
from support.samples import read_fasta, uniprot, write_fasta


@asynccontextmanager
async def cluster(database, workers, tmp_path, **layout):
    options = ClusterOptions(free_port(), key=tmp_path / "key", **layout)
    joining = WorkerOptions(options.bind, options.port, cpu=1, key=options.key)
    async with asyncio.timeout(DEADLINE):
        async with open_service([database], cluster=options) as service:
            working = [asyncio.create_task(work(joining)) for _ in range(workers)]
            await until(lambda: service.status()["threads"] == workers)
            yield service
            await until(lambda: service.status()["threads"] == workers)
            service.dismiss_workers()
        await asyncio.gather(*working)


async def until(condition):
    while not (value := condition()):
        await asyncio.sleep(0.02)
    return value


@pytest.fixture
def query(samples):
    return Query.from_sequence("query", read_fasta(samples.queries)[0][1])


def test_an_arbitrary_seed_gives_every_shard_the_same_calibration(samples, query, tmp_path):
    """Under one calibration, log P-values lie on one line against scores."""
    database = hmmhive.open_database(samples.proteins)

    async def test():
        async with cluster(database, 3, tmp_path, shards=3, bind="localhost") as service:
            return await service.submit(query, database, Request(SearchOptions(seed=0)), client=1)

    hits = asyncio.run(test())
    assert max(hit.position for hit in hits) - min(hit.position for hit in hits) > 150
    line = statistics.linear_regression([h.score for h in hits], [h.log_pvalue for h in hits])
    assert all(abs(line.slope * h.score + line.intercept - h.log_pvalue) < 1e-3 for h in hits)


def test_a_short_search_overtakes_long_ones(query, samples, tmp_path):
    database = hmmhive.open_database(samples.proteins)

    async def test():
        async with cluster(database, 1, tmp_path) as service:
            long = Query.from_sequence("slow", query.sequence * 20)
            endless = Request(SearchOptions(max=True))
            slow = [service.submit(long, database, endless, client=1) for _ in range(32)]
            await until(lambda: service.status()["workers"][0]["tasks"])
            assert await service.submit(query, database, Request(), client=1)
            assert {search.state for search in slow} == {"queued", "running"}
            for search in slow:
                search.cancel()

    asyncio.run(test())


def test_a_search_shows_progress_and_is_given_up_if_its_workers_keep_dying(query, tmp_path):
    database = hmmhive.open_database(write_fasta(tmp_path / "many.fa", uniprot()))

    async def test():
        async with cluster(database, 3, tmp_path) as service:
            long = Query.from_sequence("slow", query.sequence * 20)
            search = service.submit(long, database, Request(SearchOptions(max=True)), client=1)
            await until(lambda: 0 < search.progress < 1)
            scheduler = service._backend._master.scheduler
            while search.state != "done":
                await until(lambda: service.status()["threads"] == 3)
                busiest = max(scheduler.workers.values(), key=lambda state: len(state.processing))
                await scheduler.remove_worker(busiest.address, stimulus_id="as if it had died")
                await asyncio.sleep(0.05)
            with pytest.raises(QueryError, match="3 workers died while searching it"):
                await search
            assert await service.submit(query, database, Request(), client=1)

    asyncio.run(test())
