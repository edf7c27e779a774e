"""SIGHUP: new databases and settings, with no request lost."""

import os
import pty
import signal
import subprocess
from functools import partial

import pytest

import hmmhive
from support.daemon import READY, hmmpgmd, request
from support.holding import Gate
from support.lab import Lab
from support.processes import DEADLINE, wait_until
from support.programs import HMMHIVE
from support.releases import PROTEINS, QUERY, SEARCH, Releases, reload_under_load
from support.samples import EXAMPLES, write_fasta


@pytest.fixture
def releases(tmp_path):
    return Releases(tmp_path)


@pytest.mark.parametrize("workers", [0, 2])
def test_reloads_under_busy_clients(workers, processes, releases):
    lab = Lab(processes, "--config", releases.config, workers=workers)
    reload_under_load(lab, releases, reloads=4, clients=10)

    def versions_mapped():
        """Each is a file of its own. The newest stays, and one more for a short while."""
        counts = []
        for process in (p for each in (lab.master, *lab.workers) for p in each.family()):
            with open(f"/proc/{process.pid}/maps") as maps:
                files = {line.split()[4] for line in maps if ".hive" in line or ".shard" in line}
            counts.append(len(files))
        return max(counts)

    assert "Reloaded." in lab.reload()
    wait_until(lambda: 0 < versions_mapped() <= 2, "old versions to be let go")


@pytest.mark.parametrize("workers", [0, 1])
def test_running_searches_end_on_the_old_data_and_old_jobs_stay(
    workers, processes, releases, tmp_path
):
    gate = Gate(tmp_path / "gate")
    lab = Lab(processes, "--config", releases.config, workers=workers, command=gate.command)
    slow = ">slow\n" + QUERY.split("\n", 1)[1]
    old_job, old_reply = lab.submit("phmmer", QUERY, "p"), lab.ask(SEARCH)
    old = lab.finish(old_job)
    with lab.connect() as client:
        client.send(request("--seqdb 1", slow))
        held = lab.submit("phmmer", slow, "p")
        wait_until(lambda: lab.queue()["running"] == 2)
        for number in (1, 2):
            releases.publish(number)
            lab.reload()
        for worker in lab.workers:
            worker.popen.send_signal(signal.SIGHUP)
        assert lab.ask(SEARCH).stats["Z"] == 7
        with gate.opened():
            reply = client.receive()
            assert lab.finish(held) == old == lab.finish(old_job)
    assert (reply.stats["Z"], reply.names) == (5, old_reply.names)
    assert old[0] == "0"
    assert all(worker.alive for worker in lab.workers)


def test_a_bad_file_changes_nothing_and_settings_follow_the_config(processes, releases, tmp_path):
    lab = Lab(processes, "--config", releases.config)
    before = lab.ask(SEARCH).comparable()
    releases.publish(1)
    newer = releases.path.read_bytes()
    middle = newer.index(PROTEINS[5][0].split()[0].encode())
    hmmhive.build_database(EXAMPLES / "domains.hmm", tmp_path / "profiles.hive")
    for content, reason in [
        (newer[: len(newer) // 2], "proteins.hive"),
        (newer[:middle] + b"?" + newer[middle + 1 :], "damaged"),
        ((tmp_path / "profiles.hive").read_bytes(), "now holds profiles"),
    ]:
        (tmp_path / "next").write_bytes(content)
        (tmp_path / "next").replace(releases.path)
        assert reason in lab.reload().partition("Reload failed")[2]
        assert lab.ask(SEARCH).comparable() == before
    releases.publish(1, "max-jobs = 0")
    assert "'max-jobs'" in lab.reload().partition("Reload failed")[2]
    assert lab.ask(SEARCH).comparable() == before

    (tmp_path / "token").write_text("a-secret-of-the-lab\n")
    settings = 'token-file = "token"\nnames = true\nrequest-log = "requests"\nreply-format = "3.1"'
    releases.publish(1, settings)
    assert "'reply-format' takes effect only after a restart" in lab.reload()
    assert set(lab.ask(SEARCH).names) <= {header.split()[0] for header, _ in PROTEINS}
    assert lab.http.get("/status").status_code == 401
    lab.http.headers["Authorization"] = "Bearer a-secret-of-the-lab"
    metrics = lab.http.get(f"{lab.url}/metrics").text
    assert 'hmmhive_reloads_total{outcome="failed"} 4.0' in metrics
    assert 'hmmhive_database_searches_total{database="p",outcome="completed"} 6.0' in metrics
    assert 'hmmhive_database_entries{database="p"} 6.0' in metrics

    (tmp_path / "requests").rename(tmp_path / "requests.1")
    assert "'version'" not in lab.reload()
    lab.ask(SEARCH)
    for name in ("requests", "requests.1"):
        assert (tmp_path / name).read_text().count("database=p version=1 queries=1") == 1
    hmmhive.build_database(EXAMPLES / "proteins.fa", releases.path)
    assert "p has changed, but its 'version' in the config has not" in lab.reload()


def test_hmmpgmd_reloads_too(processes, tmp_path):
    daemon = hmmpgmd(processes, "--seqdb", write_fasta(tmp_path / "p.fa", PROTEINS[:5]))
    write_fasta(tmp_path / "p.fa", PROTEINS[:9])
    daemon.master.popen.send_signal(signal.SIGHUP)
    daemon.master.wait_for("Reloaded.")
    assert daemon.ask(SEARCH).stats["Z"] == 9
    (tmp_path / "p.fa").write_text("")  # as a failed download leaves it
    daemon.master.popen.send_signal(signal.SIGHUP)
    daemon.master.wait_for("p.fa: is now empty")
    assert daemon.ask(SEARCH).stats["Z"] == 9


def test_closing_its_terminal_stops_it(releases):
    terminal, its_end = pty.openpty()
    command = ["setsid", "--ctty", *HMMHIVE, "serve", "--cport", "0", releases.path]
    hear_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    server = subprocess.Popen(command, stdin=its_end, stdout=its_end, preexec_fn=hear_hangups)
    try:
        os.close(its_end)
        with open(terminal, "rb", buffering=0) as shown:
            assert any(READY.encode() in line for line in shown)
            server.send_signal(signal.SIGHUP)
            assert any(b"Reloaded." in line for line in shown)
        assert server.wait(DEADLINE) == 0
    finally:
        server.kill()
