"""Nothing is lost, and nothing stored twice, when queries, workers, masters and disks fail."""

import json
import os
import random
import resource
import signal
import sqlite3
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from hmmhive import open_results
from support.batch import blast_table, count_stored, hmmer_report, stored, write_names
from support.compare import assert_same
from support.processes import free_port, has_ended, wait_until
from support.programs import hmmhive, run
from support.samples import EXAMPLES

FILTERS = """
import os, signal, sys, time

def note(record):
    with open("calls", "a") as calls:
        calls.write(record.query_name + "\\n")
    return record.query_name

def troubled(record):
    name = note(record)
    if not os.path.exists("mended"):
        if name == "q3":
            raise ZeroDivisionError("no luck")
        if name == "q5":
            sys.exit(0)
        if name == "q7":
            return lambda: None
        if name == "q11":
            os.kill(os.getpid(), signal.SIGKILL)
    return name

def unlucky(record):
    note(record)
    if len(open("calls").readlines()) <= 4:
        os.kill(os.getpid(), signal.SIGKILL)
    return record.query_name

def hanging(record):
    while note(record) == "q2" and not os.path.exists("mended"):
        time.sleep(0.1)
    return record.query_name

def slow(record):
    time.sleep(0.03)
    return record

def bulky(record):
    return note(record), os.urandom(20_000)
"""
HANGING_UP = """
import socket, time
from hmmhive.batch.local import LocalCores, _frame

class Echo:
    def run(self, items):
        return items

message = _frame((0, bytes(3_000_000)))
for sent in [message] * 10 + [message[:4], message[:8], message[:100]]:
    with LocalCores(Echo(), 1) as cores:
        with socket.socket(fileno=socket.recv_fds(cores._control, 1, 1)[1][0]) as worker:
            worker.sendall(sent)
            if sent == message:
                worker.recv(1)
        time.sleep(0.05)
"""


@pytest.fixture(autouse=True)
def filter_module(in_tmp_path):
    Path("mine.py").write_text(FILTERS)


def job(count, filter, *more):
    queries = write_names(Path("q.fa"), count)
    sides = (queries, EXAMPLES / "globins.hmm")
    return ["batch", "run", *sides, "--store", "r.db", "--filter", f"mine.{filter}", *more]


def blastp_that(folder, command):
    """An environment whose blastp runs `command` instead when it meets the query "lonely"."""
    folder.mkdir()
    (folder / "blastp").write_text(
        '#!/bin/sh\n[ "$1" = -version ] || input=$(cat)\n'
        f'case "$input" in *CWCHWCPW*) {command} ;; esac\n'
        f'echo "$input" | PATH="{os.environ["PATH"]}" blastp "$@"\n'
    )
    (folder / "blastp").chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def kill(process):
    """Whether it was alive, and has died of this."""
    with suppress(psutil.NoSuchProcess):
        if not has_ended(process):
            process.kill()
            return wait_until(lambda: has_ended(process), "it to die")
    return False


def calls():
    return Path("calls").read_text().split() if Path("calls").exists() else []


def status():
    return json.loads(hmmhive("batch", "status", "r.db", "--json", "--failures").stdout)


def test_failing_queries_are_isolated_and_retried_on_request(tmp_path):
    command = job(30, "troubled")
    done = hmmhive(*command, status=4)
    assert "26 of 30 done, 4 failed" in done.stderr
    reasons = status()["failures"]
    assert list(reasons) == ["q3", "q5", "q7", "q11"]
    assert "ZeroDivisionError: no luck (mine.py, line" in reasons["q3"]
    assert "SystemExit" in reasons["q5"] and "cannot be pickled" in reasons["q7"]
    assert "killed its worker" in reasons["q11"]
    assert "incomplete" in hmmhive("batch", "export", "r.db", status=4).stderr

    Path("calls").unlink()
    Path("mended").touch()
    hmmhive(*command, status=4)
    assert calls() == []
    Path("q.fa").unlink()
    hmmhive("batch", "retry", tmp_path / "r.db", cwd="/")
    assert sorted(calls()) == sorted(reasons)
    assert stored("r.db") == {f"q{n}": f"q{n}" for n in range(30)}


def test_a_query_that_kills_remote_workers_is_isolated(processes):
    port = free_port()
    master = processes.hmmhive(
        *job(12, "troubled", "--wport", port, "--no-local"), "--chunk-size=1"
    )
    processes.worker(port, "--cpu", 1)
    assert master.wait() == 4
    assert list(status()["failures"]) == ["q3", "q5", "q7", "q11"] and count_stored("r.db") == 8


def test_four_deaths_under_the_only_query_do_not_fail_it():
    hmmhive(*job(1, "unlucky"))
    assert (calls(), stored("r.db")) == (["q0"] * 5, {"q0": "q0"})


def test_a_query_that_hangs_fails_after_the_timeout():
    hmmhive(*job(3, "hanging", "--query-timeout", 1, "--chunk-size", 1), status=4)
    assert "took over 1 seconds" in status()["failures"]["q2"]
    assert list(stored("r.db")) == ["q0", "q1"]


def test_a_query_that_fails_in_blast_is_isolated(blast_samples, tmp_path):
    env = blastp_that(tmp_path / "bin", "kill -SEGV $$")
    sides = (blast_samples.queries("blastp"), blast_samples.database("blastp"))
    hmmhive("batch", "run", *sides, "--program=blastp", "--store=r.db", env=env, status=4)
    assert status()["failures"] == {"lonely": "blastp died: Segmentation fault."}
    hmmhive("batch", "retry", "r.db")
    table = hmmhive("batch", "export", "r.db", "--format=blast6").stdout
    assert table == blast_table("blastp", *sides)


def test_a_filter_that_cannot_be_imported_fails_at_once():
    assert "has no attribute 'absent'" in hmmhive(*job(3, "absent"), status=2).stderr
    assert not Path("r.db").exists()


def test_a_frozen_workers_chunk_goes_to_another(processes):
    port = free_port()
    options = ("--wport", port, "--no-local", "--worker-timeout", 3, "--chunk-size", 2)
    master = processes.hmmhive(*job(8, "hanging", *options))
    frozen = processes.worker(port, "--cpu", 1)
    wait_until(lambda: "q2" in calls(), "the first worker to take q2")
    frozen.freeze()
    running = status()
    assert (running["state"], running["queries"]) == ("running", 8)
    assert "another run is writing" in hmmhive(*job(8, "hanging"), status=1).stderr
    Path("mended").touch()
    processes.worker(port, "--cpu", 1)
    assert master.wait() == 0
    assert "stopped answering" in master.output() and count_stored("r.db") == 8


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_resumes_with_what_is_missing(number, processes):
    command = job(6, "hanging", "--chunk-size", 1)
    master = processes.hmmhive(*command)
    wait_until(lambda: "q2" in calls() and count_stored("r.db"), "a result")
    family = master.family()
    master.popen.send_signal(number)
    assert master.wait() == -number and "Traceback" not in master.output()
    assert ("Run the same command again to resume" in master.output()) == (number != signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, family)), "its workers to end")
    assert status()["state"] == "stopped"
    before = set(stored("r.db"))
    Path("calls").unlink()
    Path("mended").touch()
    hmmhive(*command)
    assert sorted([*calls(), *before]) == [f"q{n}" for n in range(6)]


def test_a_local_worker_whose_master_goes_in_mid_message_prints_nothing():
    """A killed master's sockets close a moment before its children are killed."""
    assert run([sys.executable, "-c", HANGING_UP]).stderr == ""


def test_a_full_disk_stops_the_run_and_it_resumes():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    command = job(120, "bulky", "--chunk-size", 5)
    done = hmmhive(*command, preexec_fn=limit_files, status=1)
    assert "make room and run the same command again" in done.stderr
    assert len(done.stderr.splitlines()) == 1
    before = stored("r.db")
    assert 0 < len(before) < 120
    hmmhive(*command)
    after = stored("r.db")
    assert len(after) == 120 and before.items() <= after.items()


def test_every_query_is_stored_once_under_kill_9_of_workers_and_master(
    samples, processes, tmp_path
):
    """Each round waits for some progress and a seeded delay, and then kills one process."""
    chance, port = random.Random(2008), free_port()
    sides = samples.sides("hmmscan")
    command = ["batch", "run", *sides, "--store", "r.db", "--filter", "mine.slow"]
    command += ["--chunk-size", 4, "--wport", port, "--cpu", 1]
    master = processes.hmmhive(*command)
    workers = [processes.worker(port, "--cpu", 1) for _ in range(2)]
    kills, seen = [], {}
    victims = ["master", "remote", "local", "remote's parent"]
    while True:
        before = count_stored("r.db")
        wait_until(lambda b=before, m=master: count_stored("r.db") > b or not m.alive, "progress")
        time.sleep(chance.uniform(0, 0.4))
        if not master.alive:
            break
        if len(kills) % len(victims) == 0:
            chance.shuffle(victims)
        victim = victims[len(kills) % len(victims)]
        number = chance.randrange(2)
        with open_results("r.db") as results:
            now = {name: record.statistics for name, record in results.items()}
        assert seen.items() <= now.items()  # with their times, so a second value would show
        seen = now
        owner = master if victim in ("master", "local") else workers[number]
        generation = {"local": 2, "remote": 1}.get(victim, 0)
        if any(map(kill, owner.family()[generation : generation + 1])):
            kills.append(victim)
        if victim == "master":
            master.wait()
            master = processes.hmmhive(*command)
        elif victim == "remote's parent":
            workers[number] = processes.worker(port, "--cpu", 1)
    assert master.wait() == 0, master.output()
    assert set(kills) == set(victims)
    with closing(sqlite3.connect("r.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        [(rows,)] = store.execute("SELECT count(*) FROM results")
    assert rows == count_stored("r.db") == sides[0].read_text().count(">")
    report = hmmhive("batch", "export", "r.db", "--format=hmmer").stdout
    assert_same(report, hmmer_report("hmmscan", *sides))


def test_a_worker_stops_its_blast_when_the_master_has_gone(blast_samples, processes, tmp_path):
    env = blastp_that(tmp_path / "bin", "exec sleep 600")
    sides, port = (blast_samples.queries("blastp"), blast_samples.database("blastp")), free_port()
    options = ("--program=blastp", "--store=r.db", "--wport", port, "--no-local")
    master = processes.hmmhive("batch", "run", *sides, *options)
    worker = processes.worker(port, env=env)

    def searches():
        with suppress(psutil.NoSuchProcess):
            return [process for process in worker.family() if process.name() == "sleep"]

    [search] = wait_until(searches, "the search to start")
    master.kill()
    wait_until(lambda: has_ended(search), "the search to end")
    assert worker.alive
