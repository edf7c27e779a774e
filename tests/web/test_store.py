"""The job store when its file is damaged, its disk is full, or another host has it."""

import asyncio
import os
import random
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from hmmhive import HmmhiveError
from hmmhive.files import lease
from hmmhive.web import store_file
from hmmhive.web.store import Job, JobStore
from support.damage import collecting, damaged_copies, flip_inside
from support.mounts import small_disk, two_hosts
from support.samples import EXAMPLES
from support.web import HEMOGLOBIN, SEVENLESS, WebServer, refusal

PROTEINS = EXAMPLES / "proteins.fa"


def job(number, /, **own):
    fields = {"algo": "phmmer", "input_type": "multi_sequence", "name": f"q{number}", "length": 9}
    fields |= {"database": "d", "checksum": "c", "owner": "o", "client": "c", "created": 1.5}
    return Job(id=f"job-{number:032}", summary={"best_evalue": 1e-9}, **fields, **own)


TOPS = [job(1, status="SUCCESS", ended=2.5), job(2)]
CHILDREN = [job(n, parent=TOPS[0].id, number=n, status="SUCCESS") for n in range(3, 9)]
BLOBS = {
    each.id: random.Random(n).randbytes(5000 if n == 4 else 300)
    for n, each in enumerate(TOPS + CHILDREN)
}


def test_a_thousand_flips_and_cuts(memory_folder, monkeypatch):
    monkeypatch.setattr(store_file, "RESERVE_BYTES", 0)
    path, seen = memory_folder / "jobs", Counter()
    with closing(JobStore(path)) as store:
        asyncio.run(store.save([(each, {"result": BLOBS[each.id]}) for each in TOPS + CHILDREN]))
    for case, _ in damaged_copies(path, 1000):
        refusals = []
        with collecting(refusals), closing(JobStore(path)) as store:
            for each in TOPS + CHILDREN:
                with collecting(refusals):
                    assert store.get(each.id) == each, case
                    assert store.blob(each.id, "result") == BLOBS[each.id], case
            with collecting(refusals):
                assert store.children(store.get(TOPS[0].id).id) == CHILDREN, case
            if not refusals:
                assert (store.owned_by("o", 9), store.unfinished()) == (TOPS[::-1], TOPS[1:]), case
        assert all(
            re.search("damaged|newer release|cannot keep jobs", text) for text in refusals
        ), (case, refusals)
        seen[min(len(refusals), 3)] += 1
    assert seen[0] > 100 and seen[1] + seen[2] > 400 and seen[3] < 300, seen


@pytest.mark.parametrize("name", ["jobs-0.1.0.sqlite", "jobs-version-1.sqlite"])
def test_format_1_is_upgraded_whole(tmp_path, name):
    def contents():
        with closing(sqlite3.connect(path)) as database:
            jobs = database.execute(f"SELECT {', '.join(store_file.COLUMNS)} FROM jobs").fetchall()
            return jobs, database.execute("SELECT job, kind, data FROM parts").fetchall()

    path = Path(shutil.copy(Path(__file__).with_name(name), tmp_path / "jobs"))
    jobs, parts = contents()
    with closing(JobStore(path)) as store:
        assert [store.blob(job, kind) for job, kind, _ in parts] == [data for *_, data in parts]
        assert sum(1 + len(store.children(row[0])) for row in jobs if not row[1]) == len(jobs) == 5
    assert contents() == (jobs, parts)
    assert os.listdir(tmp_path) == ["jobs"]


def test_a_damaged_result_is_refused_and_the_others_are_served(processes):
    server = WebServer(processes, PROTEINS, "--cpu", 1)
    good, bad = (server.run("phmmer", text, "proteins") for text in (HEMOGLOBIN, SEVENLESS))
    hits = server.hits(good)
    server.process.terminate()
    with closing(JobStore(server.jobs_file)) as store:
        stretch = store.blob(bad, "result")[32:232]
    flip_inside(server.jobs_file, stretch)
    server = WebServer(processes, PROTEINS, "--cpu", 1)
    assert "damaged" in refusal(server.http.get(f"/result/{bad}"), 500)
    assert "damaged" in refusal(server.http.get(f"/download/{bad}/tblout"), 409)
    assert server.hits(good) == hits
    assert server.http.delete(f"/search/{bad}").status_code == 204
    assert "Traceback" not in server.process.output()


def fill(folder):
    with suppress(OSError), open(folder / "other", "ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))


def test_on_a_full_disk_jobs_can_be_deleted_and_readiness_says_so(processes, tmp_path):
    with small_disk(tmp_path / "disk", 48) as disk:
        server = WebServer(processes, PROTEINS, "--cpu", 1, "--jobs-file", disk / "jobs")
        ready = f"{server.url}/readyz"
        large = server.run("phmmer", HEMOGLOBIN * 50, "proteins")
        small = server.run("phmmer", HEMOGLOBIN, "proteins")
        assert httpx.get(ready).status_code == 200
        fill(disk)
        reply = httpx.get(ready)
        assert reply.status_code == 503 and "No space left" in reply.json()["reason"]
        body = {"input": SEVENLESS * 999, "database": "proteins"}
        assert "full" in refusal(server.http.post("/search/phmmer", json=body), 507)
        assert server.hits(small)
        assert server.http.delete(f"/search/{large}").status_code == 204
        assert httpx.get(ready).status_code == 200
        assert server.hits(server.run("phmmer", HEMOGLOBIN, "proteins"))
        assert "Traceback" not in server.process.output()
        server.process.terminate()


def test_a_family_far_larger_than_the_reserve_is_deleted_on_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(store_file, "RESERVE_BYTES", 4 << 20)
    with small_disk(tmp_path / "disk", 48) as disk, closing(JobStore(disk / "jobs")) as store:
        for each in (TOPS[0], *CHILDREN, TOPS[1]):
            asyncio.run(store.save([(each, {"result": bytes(4 << 20)})]))
        fill(disk)
        assert store.problem()
        asyncio.run(store.delete(TOPS[0].id))
        assert store.problem() is None and shutil.disk_usage(disk).free > 24 << 20
        assert store.blob(TOPS[1].id, "result") == bytes(4 << 20)


def test_a_server_on_another_host_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.1)
    with (
        two_hosts(tmp_path) as (here, there),
        closing(JobStore(here / "jobs")),
        pytest.raises(
            HmmhiveError, match=rf"another server is using it \(process {os.getpid()} on"
        ),
    ):
        JobStore(there / "jobs")
