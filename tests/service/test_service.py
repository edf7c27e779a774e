"""Turns, shared passes, cancellation and limits, on the real engine."""

import asyncio
import dataclasses
import shutil
from contextlib import asynccontextmanager
from functools import partial

import pytest

import hmmhive
from hmmhive import DatabaseError, OptionError, Query, QueryError, SearchOptions
from hmmhive.engine.request import Request
from hmmhive.service import BusyError, Limits, Service, TimeLimitError, open_service
from hmmhive.service.backend import LocalBackend
from support.processes import DEADLINE
from support.samples import read_fasta, uniprot, write_fasta

PLAIN = Request()
ENDLESS = Request(SearchOptions(max=True))  # with `long`, which is held at the gate


@pytest.fixture(scope="module")
def proteins(samples):
    return hmmhive.open_database(samples.proteins)


@pytest.fixture(scope="module")
def queries(samples):
    return [Query.from_sequence(h.split()[0], s) for h, s in read_fasta(samples.queries)]


@pytest.fixture(scope="module")
def long(samples):
    return Query.from_sequence("slow", "".join(s for _, s in read_fasta(samples.queries)) * 4)


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    short = [record for record in uniprot() if len(record[1]) < 600]
    return hmmhive.open_database(write_fasta(tmp_path_factory.mktemp("many") / "many.fa", short))


@pytest.fixture(scope="module")
def profile(samples):
    return Query.from_hmm(hmmhive.open_database(samples.profiles)[0])


def run(coroutine):
    asyncio.run(asyncio.wait_for(coroutine, DEADLINE))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


def answer(result):
    return result.query, result._records, dataclasses.replace(result.statistics, elapsed=0)


class Gated(LocalBackend):
    """Notes each pass, and holds it until the gate opens."""

    def __init__(self):
        super().__init__(1, None)
        self.passes, self.gate, self.deadly = [], asyncio.Event(), None

    async def compare(self, queries, database, request, progress, priority):
        self.passes.append([query.name for query in queries])
        await self.gate.wait()
        if any(query.name == self.deadly for query in queries):
            raise QueryError("deadly")
        return await super().compare(queries, database, request, progress, priority)


@asynccontextmanager
async def gated(database, **limits):
    async with Gated() as backend:
        service = Service([database], backend, Limits(**limits))
        yield service, backend
        await service.close()


def peptide(name, length=20):
    return Query.from_sequence(name, ("MKVLAAGIVGWHDEPRSTNQ" * 100)[:length])


def test_queries_that_arrive_together_share_a_pass_and_get_their_own_answers(
    samples, proteins, queries, profile
):
    profiles, strict = hmmhive.open_database(samples.profiles), SearchOptions(E=1e-4)
    groups = [
        ([*queries, profile], proteins, SearchOptions()),
        (queries, proteins, strict),
        (queries, profiles, strict),
    ]

    async def test():
        async with open_service([proteins, profiles], cpu=2) as service:
            searches = [
                service.submit(query, database, Request(options), client=object())
                for group, database, options in groups
                for query in group
            ]
            results = await asyncio.gather(*searches)
            direct = [result for group in groups for result in hmmhive.search(*group, cpu=1)]
            assert all(results)
            assert list(map(answer, results)) == list(map(answer, direct))
            assert {(search.state, search.progress) for search in searches} == {("done", 1)}
            queue = service.status()["queue"]
            assert (queue["passes"], queue["completed"], queue["running"]) == (3, 13, 0)

    run(test())


def test_a_client_with_many_searches_does_not_hold_up_another(proteins):
    async def test():
        async with gated(proteins) as (service, backend):
            many = [
                service.submit(peptide(f"a{n}", 1500), proteins, PLAIN, client="a")
                for n in range(500)
            ]
            await until(lambda: len(backend.passes) >= 2)
            single = service.submit(peptide("b", 1500), proteins, PLAIN, client="b")
            assert (single.state, single.place) == ("queued", 1)
            assert many[-1].place == service.status()["queue"]["waiting"] - 1
            await until(lambda: single.state == "running")
            assert single.place is None
            assert backend.passes[:2] == [["a0"], ["a1"]]
            assert sum(search.state == "running" for search in many) <= 4

    run(test())


def test_waiting_clients_take_turns(proteins):
    async def test():
        async with gated(proteins) as (service, backend):
            names = ["a1", "a2", "a3", "b1", "b2", "c1"]
            searches = {n: service.submit(peptide(n), proteins, PLAIN, client=n[0]) for n in names}
            by_place = sorted(names, key=lambda name: searches[name].place)
            assert [searches[name].place for name in by_place] == list(range(6))
            await until(lambda: backend.passes)
            assert backend.passes == [by_place] == [["a1", "b1", "c1", "a2", "b2", "a3"]]

    run(test())


@pytest.mark.parametrize("clients", [1, 32])
def test_a_short_search_overtakes_long_ones_and_cancelling_frees_the_threads(
    clients, proteins, queries, long, many
):
    async def test():
        async with open_service([proteins, many], cpu=1) as service:
            slow = [service.submit(long, many, ENDLESS, client=n % clients) for n in range(32)]
            await until(lambda: slow[0].state == "running")
            assert await service.submit(queries[0], proteins, PLAIN, client=0)
            assert {search.state for search in slow} == {"queued", "running"}
            for search in slow:
                search.cancel()
            await until(lambda: not service._passes.tasks)
            assert service.status()["queue"]["cancelled"] == 32

    run(test())


def test_a_small_search_shares_no_pass_with_a_long_one(many):
    async def test():
        async with gated(many) as (service, backend):
            for query in (peptide("long", 1500), peptide("small", 4), peptide("tiny", 3)):
                service.submit(query, many, ENDLESS, client=1)
            await until(lambda: len(backend.passes) == 2)
            assert sorted(backend.passes) == [["long"], ["small", "tiny"]]

    run(test())


def test_searches_that_only_seemed_small_give_way(proteins, queries, monkeypatch):
    monkeypatch.setattr("hmmhive.service.passes._LONG_SECONDS", 0.02)

    async def test():
        async with open_service([proteins], cpu=1) as service:
            slow = [service.submit(peptide("slow"), proteins, PLAIN, client=1) for _ in range(12)]
            small = service.submit(peptide("small"), proteins, PLAIN, client=1)
            assert small.size == slow[0].size == 0
            assert (await small).error is None
            assert not any(search.state == "done" for search in slow)
            for search in slow:
                search.cancel()

    run(test())


def test_a_pass_is_not_blamed_for_an_overloaded_machine(proteins, monkeypatch):
    monkeypatch.setattr("hmmhive.service.passes._LONG_SECONDS", 0.005)
    monkeypatch.setattr("hmmhive.service.passes._MISJUDGED_RATIO", 0)
    looks = []
    monkeypatch.setattr("os.getloadavg", lambda: looks.append(load) or [load])

    async def test():
        nonlocal load
        async with gated(proteins) as (service, backend):
            searches = [service.submit(peptide(name), proteins, PLAIN, client=1) for name in "ab"]
            await until(lambda: len(looks) > 10 and backend.passes)
            assert backend.passes == [["a", "b"]]
            load = 0
            await until(lambda: ["a"] in backend.passes)
            backend.gate.set()
            await asyncio.gather(*searches)

    load = 1e9
    run(test())


def test_cancelling_one_of_a_shared_pass_spares_the_others(proteins, queries):
    async def test():
        async with gated(proteins) as (service, backend):
            first, kept, second = (
                asyncio.ensure_future(service.submit(query, proteins, PLAIN, client=query))
                for query in queries[:3]
            )
            await until(lambda: backend.passes)
            first.cancel()
            await until(lambda: len(backend.passes) == 2)
            second.cancel()
            await until(lambda: service.status()["queue"]["cancelled"] == 2)
            backend.gate.set()
            assert answer(await kept) == answer(next(hmmhive.search(queries[1], proteins)))
            names = [query.name for query in queries[:3]]
            assert backend.passes == [names, names[1:]]  # restarted once, and only once

    run(test())


def test_a_query_that_breaks_a_shared_pass_fails_alone(proteins, queries):
    async def test():
        async with gated(proteins) as (service, backend):
            backend.deadly = queries[1].name
            backend.gate.set()
            searches = [service.submit(query, proteins, PLAIN, client=1) for query in queries]
            outcomes = await asyncio.gather(*searches, return_exceptions=True)
            assert [isinstance(o, QueryError) for o in outcomes] == [False, True, False, False]
            assert list(map(len, backend.passes)) == [4, 1, 1, 1, 1]

    run(test())


def test_the_time_limit_stops_a_search(long, many):
    async def test():
        async with open_service([many], limits=Limits(max_search_seconds=0.3)) as service:
            with pytest.raises(TimeLimitError, match=r"query slow: .* 0\.3 seconds"):
                await service.submit(long, many, ENDLESS, client=1)
            assert service.status()["queue"]["failed"] == 1

    run(test())


def test_the_memory_bound_fails_one_query(proteins, queries):
    async def test():
        async with open_service([proteins], max_memory="100K") as service:
            big, small = (
                service.submit(query, proteins, PLAIN, client=1)
                for query in (queries[2], Query.from_sequence("small", "WWWWWWWW"))
            )
            with pytest.raises(QueryError, match="--max-memory"):
                await big
            assert (await small).error is None

    run(test())


def test_a_full_queue_and_a_bad_request_are_refused_at_once(proteins):
    async def test():
        async with gated(proteins, max_queued=2) as (service, _):
            with pytest.raises(OptionError, match="no member database 9"):
                service.submit(peptide("p"), proteins, Request(member=9), client=1)
            first, _ = (service.submit(peptide("p"), proteins, PLAIN, client=1) for _ in range(2))
            with pytest.raises(BusyError, match="--max-queued"):
                service.submit(peptide("p"), proteins, PLAIN, client=2)
            first.cancel()
            await asyncio.sleep(0)
            assert service.submit(peptide("p"), proteins, PLAIN, client=2).state == "queued"

    run(test())


def test_closing_refuses_new_searches_and_fails_the_unfinished(proteins, queries, long, many):
    async def test():
        async with open_service([proteins]) as service:
            accepted = service.submit(queries[0], proteins, PLAIN, client=1)
            assert service.ready
            assert await accepted
            await service.close()
            assert (accepted.state, service.ready) == ("done", False)
            with pytest.raises(BusyError, match="stopping"):
                service.submit(queries[0], proteins, PLAIN, client=1)
        async with open_service([many]) as service:
            searches = [service.submit(long, many, ENDLESS, client=1) for _ in range(9)]
            await until(lambda: searches[0].state == "running")
        for search in searches:
            with pytest.raises(BusyError, match="stopping"):
                await search

    run(test())


def test_ids_are_file_names_without_extensions(samples, tmp_path):
    paths = [tmp_path / name for name in ("sprot.fa", "sprot.2024.fa", "other.fasta")]
    for path in paths:
        path.symlink_to(samples.queries)

    async def test():
        async with open_service(list(map(hmmhive.open_database, paths))) as service:
            assert list(service.databases) == ["sprot", "sprot-2", "other"]

    run(test())


def test_a_database_overwritten_in_place_is_not_searched(samples, queries, tmp_path):
    path = tmp_path / "served.hive"
    database = hmmhive.build_database(samples.proteins, path)
    original = path.read_bytes()
    hmmhive.build_database(samples.queries, tmp_path / "other.hive")

    async def test():
        async with open_service([database]) as service:
            search = partial(service.submit, queries[0], database, PLAIN, client=1)
            expected = answer(await search())
            shutil.copyfile(tmp_path / "other.hive", path)
            with pytest.raises(DatabaseError, match="overwritten while being served"):
                await search()
            assert not service.ready
            path.write_bytes(original)
            assert answer(await search()) == expected
            (tmp_path / "other.hive").replace(path)
            assert answer(await search()) == expected
            assert service.ready

    run(test())
