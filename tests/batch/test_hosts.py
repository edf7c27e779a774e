"""One writer for a store, also where each host has its own locks, or none."""

import errno
import fcntl
import json
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hmmhive import StoreError, open_results
from hmmhive.batch.spec import BatchSpec, Item, Outcome
from hmmhive.batch.store_writer import StoreWriter
from hmmhive.batch.values import Codec
from hmmhive.files import lease
from support.batch import stored, write_names
from support.mounts import two_hosts
from support.processes import free_port, wait_until
from support.programs import hmmhive

SPEC, ORIGIN = BatchSpec("fake"), {"version": "", "database": {}}
QUERIES = [(b"%c\0\0\0" % name, 1, b"M") for name in b"abc"]


def outcome(position, content):
    return [Outcome(position, Codec(SPEC, ORIGIN, Item(1, b"", 1, b"")).encode(content))]


@pytest.fixture
def hosts(tmp_path):
    """One store's path on each of two hosts."""
    with two_hosts(tmp_path) as folders:
        yield [folder / "r.db" for folder in folders]


@pytest.fixture
def quick_beats(monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.2)
    monkeypatch.setattr(lease, "SILENCE_SECONDS", 0.5)


def test_a_second_run_is_refused_and_status_says_where_the_first_is(hosts, processes):
    here, there = hosts
    run = ("batch", "run", write_names(Path("q.fa"), 3), "--program=fake", "--store")
    first = processes.hmmhive(*run, here, "--no-local", "--wport", free_port())
    first.wait_for("listening for workers")
    writer = f"process {first.pid} on {socket.gethostname()}"
    assert f"another run is writing it ({writer})" in hmmhive(*run, there, status=1).stderr
    wait_until(lambda: lease.holder_of(Path(f"{there}-lock")).details)
    status = json.loads(hmmhive("batch", "status", "--json", there).stdout)
    assert (status["state"], status["pid"], status["pending"]) == ("running", first.pid, 3)
    assert f"writer    {writer}" in hmmhive("batch", "status", here).stdout
    with pytest.raises(StoreError, match="Read it on that host"):
        open_results(there)
    first.terminate()
    StoreWriter(there).close()
    assert os.listdir(there.parent) == ["r.db"]


def test_of_runs_that_start_together_one_writes(hosts):
    together = threading.Barrier(2)

    def start(path):
        together.wait()
        try:
            return StoreWriter(path)
        except StoreError as error:
            assert "another run is writing" in str(error)

    with ThreadPoolExecutor(2) as pool:
        [writer] = filter(None, pool.map(start, hosts))
    writer.close()


def test_a_silent_run_is_replaced_and_cannot_write_when_it_wakes(hosts, quick_beats):
    here, there = hosts
    said = []
    sleeper = StoreWriter(here)
    sleeper.begin(SPEC, ORIGIN, QUERIES)
    sleeper.commit(outcome(1, "before"), {})
    sleeper._lease._ended.set()  # its heart stops
    with StoreWriter(there, said.append) as successor:
        sleeper._lease._beat()  # it was stopped in the middle of one
        successor.commit(outcome(2, "after"), {})
        with pytest.raises(StoreError, match="has taken it over"):
            sleeper.commit(outcome(3, "stale"), {})
        sleeper.close()
        successor.commit(outcome(3, "last"), {})
        assert stored(there) == {"a": "before", "b": "after", "c": "last"}
    assert stored(there) == {"a": "before", "b": "after", "c": "last"}
    assert len(said) == 1 and "is still alive" in said[0]


def test_without_locks_the_remedy_is_given(monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(StoreError, match=r"has no file locks.*local disk.*Lustre"):
        StoreWriter("r.db")
    assert not os.listdir()
