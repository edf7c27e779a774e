"""The request log, and asking a server about itself by URL."""

import json
import shutil
import subprocess

import hmmhive as api
from support.daemon import READY, Daemon, request
from support.lab import Lab
from support.processes import DEADLINE, free_port
from support.programs import HMMHIVE, hmmhive

TOKEN = "a-secret-of-the-lab"


def test_one_line_for_each_request_through_any_door(processes, data, tmp_path, monkeypatch):
    database = shutil.copy(data.hmmdb, tmp_path / "Pfam.35.hmm")
    lab = Lab(processes, database, "--log-format", "json", "--token", TOKEN)
    one, two = data.sequences[0], "".join(data.sequences[:2])
    assert lab.http.post("/search/hmmscan", json={"input": one}).status_code == 401
    lab.http.headers["Authorization"] = f"Bearer {TOKEN}"
    monkeypatch.setenv("HMMHIVE_TOKEN", TOKEN)
    hits = len(lab.ask(request("--hmmdb 1", one)).hits)
    assert lab.ask(request("--hmmdb 1", ">x\n123")).status
    job = lab.submit("hmmscan", two, "Pfam.35")
    in_job = lab.http.get(f"/search/{job}", params={"wait": DEADLINE}).json()["number_of_hits"]
    lab.requests(4)
    streamed = sum(map(len, api.search(two, f"{lab.url}/Pfam.35.hmm")))
    lab.requests(5)
    assert lab.http.post("/search/hmmscan", json={"input": one}).status_code == 422

    lines = lab.requests(6)
    names = ("door", "database", "queries", "hits", "outcome")
    assert [tuple(map(line.get, names)) for line in lines] == [
        ("http", None, 0, 0, "denied"),
        ("socket", "Pfam", 1, hits, "ok"),
        ("socket", None, 0, 0, "refused"),
        ("http", "Pfam", 2, in_job, "ok"),
        ("http", "Pfam", 2, streamed, "ok"),
        ("http", None, 0, 0, "refused"),
    ]
    assert all(n["client"] == "127.0.0.1" and 0 <= n["wait"] <= n["duration"] for n in lines)
    log = lab.master.output()
    assert all("time" in json.loads(line) for line in log.splitlines())
    assert not any(secret in log for secret in (TOKEN, job, one.split()[0][1:], one.split()[-1]))

    for url in (lab.url, f"{lab.url}/Pfam/"):
        assert "server: ready" in hmmhive("status", url).stdout
    local = api.open_database(database).checksum
    assert f"checksum:           {local}\n" in hmmhive("db", "info", f"{lab.url}/Pfam.35").stdout
    assert "This server has Pfam" in hmmhive("db", "info", f"{lab.url}/other", status=1).stderr
    monkeypatch.delenv("HMMHIVE_TOKEN")
    assert "HMMHIVE_TOKEN" in hmmhive("status", lab.url, status=1).stderr


def test_a_log_that_nobody_reads_holds_nothing_up_and_is_kept(data):
    port, count = free_port(), 1500  # their lines are more than a pipe holds
    command = [*HMMHIVE, "serve", data.hmmdb, "--cport", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any(READY in line for line in server.stdout)
            with Daemon(None, port).connect() as client:
                assert all(client.ask(b"@\n//\n").status for _ in range(count))
            lines = [server.stdout.readline() for _ in range(count)]
        finally:
            server.kill()
    assert all(line.startswith("time=") and line.endswith(" outcome=refused\n") for line in lines)
