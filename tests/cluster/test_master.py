"""Functions run on workers: results, errors, cancellation and deadly tasks."""

import asyncio
import os
import shutil
import socket
import ssl
from contextlib import asynccontextmanager

import pytest

from hmmhive import build_database
from hmmhive.cluster import members
from hmmhive.cluster.errors import WorkerLostError
from hmmhive.cluster.keys import create_key, tls_context
from hmmhive.cluster.master import Master
from hmmhive.cluster.settings import ClusterOptions, WorkerOptions
from hmmhive.cluster.worker import work
from hmmhive.errors import HmmhiveError, InputError
from support import tasks
from support.processes import DEADLINE
from support.programs import ROOT
from support.samples import write_fasta


def in_loop(test):
    def run(processes, tmp_path):
        asyncio.run(asyncio.wait_for(test(processes, tmp_path), DEADLINE))

    return run


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


def options_for(master, **more):
    return WorkerOptions("127.0.0.1", master.port, cpu=1, key=master.key_path, **more)


@asynccontextmanager
async def cluster(tmp_path, workers, **settings):
    """With light workers in this process."""
    async with Master(ClusterOptions(0, key=tmp_path / "key"), **settings) as master:
        working = [asyncio.create_task(work(options_for(master))) for _ in range(workers)]
        await until(lambda: len(master.workers) == workers)
        yield master
        master.dismiss_workers()
    await asyncio.gather(*working)


@in_loop
async def test_values_and_errors_come_back_and_nothing_is_kept(processes, tmp_path):
    async with cluster(tmp_path, 3, setup=tasks.threads) as master:
        values = [*range(100), None, os.urandom(20_000_000)]
        assert await asyncio.gather(*(master.submit(tasks.echo, v) for v in values)) == values
        assert await master.submit(tasks.state) == 1
        with pytest.raises(InputError, match=r"^bad$"):
            await master.submit(tasks.fail, InputError("bad"))
        with pytest.raises(KeyError) as bug:
            await master.submit(tasks.fail, KeyError("bug"))
        assert "tasks.py" in bug.value.__notes__[0]
        with pytest.raises(TypeError, match="pickle"):
            await master.submit(tasks.unpicklable)
        await until(lambda: not master.scheduler.tasks and not master._submitted)


@in_loop
async def test_a_cancelled_task_is_told(processes, tmp_path):
    async with cluster(tmp_path, 1) as master:
        fractions = []
        running = master.submit(tasks.until_cancelled, progress=fractions.append)
        await until(lambda: fractions == [0.5])
        running.cancel()
        assert await master.submit(tasks.echo, "the only slot is free") == "the only slot is free"


@in_loop
async def test_a_task_waits_for_a_worker_unless_it_is_pinned(processes, tmp_path):
    async with cluster(tmp_path, 1) as master:
        [member], fractions = master.workers, []
        pinned = master.submit(tasks.until_cancelled, workers=[member], progress=fractions.append)
        await until(lambda: fractions)
        free = master.submit(tasks.echo, 7)
        master.dismiss(member)
        with pytest.raises(WorkerLostError) as lost:
            await pinned
        assert (lost.value.deaths, member.present) == (0, False)
        late = asyncio.create_task(work(options_for(master)))
        assert await free == 7
    await late


@in_loop
async def test_a_task_that_kills_its_workers_fails_and_they_return(processes, tmp_path):
    async with Master(ClusterOptions(0, key=tmp_path / "key"), allowed_deaths=1) as master:
        worker = processes.start(options_for(master).command(), env={"PYTHONPATH": ROOT / "tests"})
        with pytest.raises(WorkerLostError, match="2 workers died"):
            await master.submit(tasks.die)
        assert await master.submit(tasks.echo, 1) == 1
        assert worker.output().count("starting another") == 2

        fractions = []
        master.submit(tasks.hang, progress=fractions.append)
        await until(lambda: fractions)
        assert await asyncio.to_thread(worker.terminate) == 0


@in_loop
async def test_a_worker_that_cannot_prepare_tells_both_sides(processes, tmp_path):
    events = []
    async with cluster(tmp_path, 0, setup=tasks.refuse, on_event=events.append) as master:
        with pytest.raises(InputError, match="no such filter"):
            await work(options_for(master))
        await until(lambda: len(events) == 2)
        assert [(e.kind, e.detail) for e in events] == [
            ("connected", ""),
            ("refused", "no such filter"),
        ]
        assert master.members == []


@in_loop
async def test_another_version_is_refused(processes, tmp_path):
    async with cluster(tmp_path, 0) as master:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(members, "__version__", "99.0")
            with pytest.raises(HmmhiveError, match=r"master runs hmmhive 99\.0"):
                await work(options_for(master))


@in_loop
async def test_the_master_speaks_only_to_holders_of_its_key(processes, tmp_path):
    def first_bytes(context):
        """Dask greets a peer as soon as it has accepted it."""
        with socket.create_connection(("127.0.0.1", master.port), DEADLINE) as plain:
            if context is not None:
                context.verify_mode = ssl.CERT_NONE
            try:
                with context.wrap_socket(plain) if context else plain as connection:
                    if context is None:
                        connection.sendall(b"hello\n")
                    return connection.recv(100)
            except (ssl.SSLError, ConnectionError):
                return b""

    create_key(tmp_path / "other")
    keyless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    keyless.check_hostname = False
    async with cluster(tmp_path, 0) as master:
        for context in (None, keyless, tls_context(tmp_path / "other", listening=False)):
            assert await asyncio.to_thread(first_bytes, context) == b""
        assert await asyncio.to_thread(first_bytes, tls_context(master.key_path, listening=False))


@in_loop
async def test_a_worker_stops_using_a_file_that_is_overwritten(processes, tmp_path):
    path = tmp_path / "targets.hive"
    master_copy = build_database(write_fasta(tmp_path / "a.fa", [("a", "MKVLAAGIVG")]), path)
    build_database(tmp_path / "a.fa", path)  # as on another host: the same name, another file
    other = build_database(write_fasta(tmp_path / "b.fa", [("b", "WWWWWWWWWW")]), tmp_path / "b")
    async with cluster(tmp_path, 1, databases=[master_copy]) as master:
        [member] = master.workers
        assert await master.submit(tasks.entries, master_copy.checksum) == list(master_copy)
        shutil.copyfile(other.name, path)
        with pytest.raises(WorkerLostError):
            await master.submit(tasks.entries, master_copy.checksum, workers=[member])
        await until(lambda: master.workers and not member.present)
        assert await master.submit(tasks.entries, master_copy.checksum) == list(master_copy)
