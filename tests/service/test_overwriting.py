"""`cp` over a database in use: an error or the right answer, never a crash or a wrong one."""

import os
import shutil
import subprocess
import sys

import httpx
import pytest

import hmmhive
from hmmhive.database import access
from hmmhive.errors import DatabaseError
from support.compare import table_rows
from support.processes import wait_until
from support.samples import EXAMPLES
from support.web import SEVENLESS, WebServer

PROTEINS, PROFILES, QUERIES = (EXAMPLES / n for n in ("proteins.fa", "domains.hmm", "queries.fa"))
QUERY = SEVENLESS[:700]  # without filters, long enough to be caught under way


@pytest.mark.parametrize("source", [PROTEINS, PROFILES], ids=["sequences", "profiles"])
def test_a_server_outlasts_it_in_the_middle_of_searches(source, tmp_path, processes):
    path, same, other = (tmp_path / f"{name}.hive" for name in ("served", "same", "other"))
    hmmhive.build_database(source, same)
    hmmhive.build_database(PROTEINS if source == PROFILES else PROFILES, other)
    shutil.copyfile(same, path)
    server = WebServer(processes, path, "--cpu", 2)
    algo, ready = "hmmscan" if source == PROFILES else "phmmer", f"{server.url}/readyz"

    def rows(job):
        return table_rows(server.download(job, "tblout"))

    expected = rows(server.run(algo, QUERY, "served", max=True))
    for replacement in (None, other, same):
        jobs = [server.submit(algo, QUERY, "served", max=True) for _ in range(2)]
        wait_until(lambda: server.status(jobs[-1]) != "PENDING")  # noqa: B023
        path.write_bytes(replacement.read_bytes() if replacement else b"")
        for job in jobs:
            details = server.get(f"/search/{job}", wait=60)
            if details["task"]["status"] == "SUCCESS":
                assert rows(job) == expected
            else:
                assert "overwritten while being served" in details["error"]
        assert httpx.get(ready).status_code == (200 if replacement == same else 503)
        shutil.copyfile(same, path)
        assert httpx.get(ready).status_code == 200
    assert rows(server.run(algo, QUERY, "served", max=True)) == expected
    assert "Traceback" not in server.process.output()


def test_a_served_map_reads_zeros_past_the_end_and_comes_back(tmp_path):
    path = tmp_path / "served.hive"
    database = hmmhive.build_database(PROTEINS, path)
    whole = path.read_bytes()
    access.outlast_overwriting(database)
    path.write_bytes(b"")
    assert bytes(access.container(database).data) == bytes(len(whole))
    with pytest.raises(DatabaseError, match="overwritten"):
        access.require_intact(database)
    path.write_bytes(whole)
    access.require_intact(database)
    assert bytes(access.container(database).data) == whole


def test_a_search_refuses_an_overwritten_database_but_not_a_touched_one(tmp_path):
    path = tmp_path / "used.hive"
    database = hmmhive.build_database(PROTEINS, path)
    os.utime(path, (1, 1))
    assert next(iter(hmmhive.search(QUERIES, database)))[0].name == "HBB_CALAR"
    with open(path, "r+b") as file:
        file.seek(1000)
        file.write(bytes(100))
    with pytest.raises(DatabaseError, match="overwritten"):
        list(hmmhive.search(QUERIES, database))


def test_any_other_process_ends_with_a_message(tmp_path):
    hmmhive.build_database(PROTEINS, path := tmp_path / "used.hive")
    script = "import hmmhive, sys; d = hmmhive.open_database(sys.argv[1]); open(d.path, 'w'); d[90]"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert done.returncode == 1 and "used.hive was overwritten" in done.stderr
