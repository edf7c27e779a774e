"""Who gets which chunk, with workers that are coroutines."""

import asyncio

import pytest

from hmmhive.batch import dispatch
from hmmhive.batch.dispatch import Dispatcher, Worker
from hmmhive.batch.progress import Progress
from hmmhive.batch.spec import BatchSpec, Outcome
from hmmhive.batch.store_writer import StoreWriter
from hmmhive.cluster.errors import WorkerLostError
from hmmhive.errors import HmmhiveError


async def answer(items):
    await asyncio.sleep(0.001)
    return [Outcome(item.position, b"V") for item in items]


def dispatch_to(*runs, queries=20):
    """The final counts and the warnings, with a worker for each of `runs`, replaced if it dies."""
    job, warnings = BatchSpec("fake"), []

    async def keep(dispatcher, run):
        async def mortal(items):
            try:
                return await run(items)
            except WorkerLostError:
                deaths.append(run)
                raise

        deaths = [None]
        while deaths:
            deaths.clear()
            await dispatcher.employ(Worker(run.__name__, 1, mortal, lambda: not deaths))

    async def main(dispatcher):
        employed = [asyncio.create_task(keep(dispatcher, run)) for run in runs]
        await asyncio.wait_for(dispatcher.run(lambda _: None), 60)
        for task in employed:
            task.cancel()

    with StoreWriter("r.db") as store:
        store.begin(job, {"version": "", "database": {}}, [(b"q\0\0\0", 1, b"M")] * queries)
        dispatcher = Dispatcher(store, job, 3, None, warnings.append)
        asyncio.run(main(dispatcher))
        dispatcher.close()
        return store.counts, warnings


def test_the_chunks_of_a_worker_that_hangs_but_stays_go_to_an_idle_one(monkeypatch):
    monkeypatch.setattr(dispatch, "OVERDUE_SECONDS", 0.1)
    taken = []

    async def hang(items):
        taken.append(items)
        await asyncio.Event().wait()

    assert dispatch_to(hang, answer) == ((20, 20, 0), [])
    assert taken


def test_a_broken_machine_fails_no_query():
    async def broken(items):
        raise HmmhiveError("its disk has gone.")

    counts, warnings = dispatch_to(broken, answer)
    assert (counts, warnings) == ((20, 20, 0), ["worker broken cannot work: its disk has gone."])


async def die(items):
    await asyncio.sleep(0.001)
    raise WorkerLostError("it died.", deaths=1)


def test_a_run_of_deaths_under_any_work_fails_no_query():
    fates = iter([die] * 30)

    async def unlucky(items):
        return await next(fates, answer)(items)

    assert dispatch_to(unlucky)[0] == (20, 20, 0)


def test_a_machine_that_dies_of_every_query_fails_none():
    async def feeble(items):
        return await (die if items else answer)(items)

    async def steady(items):
        await asyncio.sleep(0.05)
        return await answer(items)

    assert dispatch_to(steady, feeble)[0] == (20, 20, 0)


def test_workers_that_die_before_they_start_a_query_do_not_fail_it():
    fates = iter([die] * 10)

    async def cut_off(items):
        return await next(fates, answer)(items)

    assert dispatch_to(cut_off, queries=1)[0] == (1, 1, 0)


def test_only_the_query_that_kills_fails():
    async def allergic(items):
        return await (die if any(item.position == 8 for item in items) else answer)(items)

    assert dispatch_to(allergic, allergic)[0] == (20, 19, 1)


def test_the_rest_of_a_partly_answered_chunk_is_handed_out_again():
    answered = []

    async def first_only(items):
        answered.append(items[0].position)
        return await answer(items[:1])

    assert dispatch_to(first_only)[0] == (20, 20, 0)
    assert sorted(answered) == list(range(1, 21))


@pytest.mark.parametrize(
    ("progress", "text"),
    [
        (
            Progress(200_000, 50_000, 3, 12.5, 128),
            "50,000 of 200,000 done, 3 failed, 12.5 a second, 3:20:00 left, 128 workers",
        ),
        (Progress(5, 0, 0, 0.0, 1), "0 of 5 done, 0 failed, 1 worker"),
    ],
)
def test_progress(progress, text):
    assert str(progress) == text
