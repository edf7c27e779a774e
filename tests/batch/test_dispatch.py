"""Who gets which chunk, with workers that are coroutines."""

import asyncio

import pytest

from hmmhive.batch import dispatch
from hmmhive.batch.dispatch import Dispatcher, Worker
from hmmhive.batch.progress import Progress
from hmmhive.batch.spec import BatchSpec, Outcome
from hmmhive.batch.store import StoreWriter
from hmmhive.errors import HmmhiveError


async def answer(items):
    await asyncio.sleep(0.001)
    return [Outcome(item.position, b"V") for item in items]


def dispatch_to(*runs, queries=20):
    """The final counts and the warnings, with one worker for each of `runs`."""
    job, warnings = BatchSpec("fake"), []

    async def main(dispatcher):
        workers = [Worker(run.__name__, 1, run, lambda: True) for run in runs]
        employed = [asyncio.create_task(dispatcher.employ(worker)) for worker in workers]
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
